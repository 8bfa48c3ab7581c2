/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_X86_UNWIND_GENERATED_H
#define _ASM_X86_UNWIND_GENERATED_H

#include <linux/types.h>

struct orc_entry;
struct unwind_state;

bool unwind_leave_detour(struct unwind_state *state);
bool unwind_may_return_to_entry(unsigned long ip);
struct orc_entry *orc_generated_find(unsigned long ip, bool interrupted);

#endif /* _ASM_X86_UNWIND_GENERATED_H */
