/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_X86_THUNK_TEXT_H
#define _ASM_X86_THUNK_TEXT_H

#include <linux/text_base.h>
#include <linux/types.h>

#include <asm/sections.h>

extern char __indirect_thunk_start[], __indirect_thunk_end[];
extern char __rethunk_safe_start[], __rethunk_safe_end[];

/* Is @addr in one of the image's retpolines or return thunks? */
static inline bool in_thunk_text(unsigned long addr)
{
	void *p = (void *)addr;

	if (IS_ENABLED(CONFIG_MITIGATION_RETPOLINE) &&
	    memory_contains(__indirect_thunk_start, __indirect_thunk_end, p, 1))
		return true;

	/* Zen 3 and 4 need theirs at a special address. */
	return IS_ENABLED(CONFIG_MITIGATION_SRSO) &&
	       memory_contains(__rethunk_safe_start, __rethunk_safe_end, p, 1);
}

#endif /* _ASM_X86_THUNK_TEXT_H */
