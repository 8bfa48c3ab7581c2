// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hook a function's return without an exception. A hook is known by the frame
 * pointer of the function's caller, which is the same on entry and on return.
 */
#include <linux/kprobes.h>
#include <linux/rethook.h>

#include <asm/partial_regs.h>

void arch_rethook_prepare(struct rethook_node *node, struct pt_regs *regs, bool mcount)
{
	node->ret_addr = procedure_link_pointer(regs);
	node->frame = frame_pointer(regs);
	procedure_link_pointer_set(regs, (unsigned long)arch_rethook_trampoline);
}
NOKPROBE_SYMBOL(arch_rethook_prepare);

/* The trampoline returns through this, and the unwinder needs it once the hook is gone. */
void arch_rethook_fixup_return(struct pt_regs *regs, unsigned long correct_ret_addr)
{
	procedure_link_pointer_set(regs, correct_ret_addr);
}
NOKPROBE_SYMBOL(arch_rethook_fixup_return);
