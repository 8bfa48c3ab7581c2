/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_X86_UNWIND_OPTPROBE_H
#define _ASM_X86_UNWIND_OPTPROBE_H

#include <linux/types.h>

struct pt_regs;
struct unwind_state;

#if defined(CONFIG_OPTPROBES) && defined(CONFIG_X86_64) && !defined(CONFIG_UNWINDER_GUESS)
void unwind_optprobe_init(void);
bool unwind_leave_optprobe(struct unwind_state *state);
void unwind_start_in_optprobe(struct unwind_state *state, struct pt_regs *regs);
#else
static inline void unwind_optprobe_init(void) { }
static inline bool unwind_leave_optprobe(struct unwind_state *state) { return false; }
static inline void unwind_start_in_optprobe(struct unwind_state *state, struct pt_regs *regs) { }
#endif

#endif /* _ASM_X86_UNWIND_OPTPROBE_H */
