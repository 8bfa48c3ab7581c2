/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Hook a function's return without an exception. A hook is known by the frame
 * pointer of the function's caller, which is the same on entry and on return.
 * <linux/rethook.h> includes this.
 */
#ifndef __ASM_RETHOOK_H
#define __ASM_RETHOOK_H

#include <asm/ptrace.h>

static __always_inline void arch_rethook_prepare(struct rethook_node *node, struct pt_regs *regs,
						 bool mcount)
{
	node->ret_addr = procedure_link_pointer(regs);
	node->frame = frame_pointer(regs);
	procedure_link_pointer_set(regs, (unsigned long)arch_rethook_trampoline);
}

/* The trampoline returns through this, and the unwinder needs it once the hook is gone. */
static __always_inline void arch_rethook_fixup_return(struct pt_regs *regs,
						      unsigned long correct_ret_addr)
{
	procedure_link_pointer_set(regs, correct_ret_addr);
}

#endif /* __ASM_RETHOOK_H */
