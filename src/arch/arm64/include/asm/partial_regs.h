/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A pt_regs that was saved without an exception, by ftrace_regs_caller or
 * arch_rethook_trampoline, has x0-x30, SP and PC. Of PSTATE it has the mode,
 * without which it would pass for user space, and DAIF. The rest is zero.
 */
#ifndef __ASM_PARTIAL_REGS_H
#define __ASM_PARTIAL_REGS_H

#include <asm/ptrace.h>

#ifdef __ASSEMBLY__
#include <asm/asm-offsets.h>

	/* Fill in what comes after PC in the pt_regs at SP, but for its frame record. */
	.macro	finish_partial_regs, tmp1, tmp2
	mrs	\tmp1, CurrentEL
	mrs	\tmp2, daif
	orr	\tmp1, \tmp1, \tmp2
	orr	\tmp1, \tmp1, #(PSR_MODE_EL1h ^ PSR_MODE_EL1t)
	stp	\tmp1, xzr, [sp, #S_PSTATE]		// and orig_x0
	stp	xzr, xzr, [sp, #(S_PSTATE + 16)]	// syscallno, sdei_ttbr1
	str	xzr, [sp, #S_PMR_SAVE]
	stp	xzr, xzr, [sp, #(S_STACKFRAME + 16)]	// lockdep_hardirqs, exit_rcu
	.endm

#else /* !__ASSEMBLY__ */

static_assert(offsetof(struct pt_regs, pmr_save) == offsetof(struct pt_regs, pstate) + 32);
static_assert(offsetof(struct pt_regs, stackframe) + 32 == sizeof(struct pt_regs));

static inline bool arch_fprobe_reg_is_real(unsigned int offset)
{
	return offset < offsetof(struct pt_regs, pstate);
}

#endif /* __ASSEMBLY__ */
#endif /* __ASM_PARTIAL_REGS_H */
