/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Call a probe's handlers as an exception would, without taking one.
 *
 * They get a whole pt_regs. Of PSTATE, the flags, the masks, the mode, PAN, DIT,
 * SSBS, TCO and ALLINT are read. The rest is zero:
 *
 *	UAO, IL, SS	An exception clears these. The kernel sets only SS, for a
 *			debugger that steps.
 *	BTYPE		No instruction can read it. It lasts for one instruction after
 *			an indirect branch, and matters only at a landing pad.
 *	SSBS		On a CPU that has it but no way to read it, before FEAT_SSBS2.
 *			An ERET then turns the mitigation on until the next exception.
 *
 * Any change that they make takes effect, but one to SP: the return from an
 * exception ignores that too.
 */
#ifndef _ARM_KERNEL_PROBES_TRAPLESS_H
#define _ARM_KERNEL_PROBES_TRAPLESS_H

#include <linux/text_base.h>

#ifdef __ASSEMBLY__

#include <asm/alternative.h>
#include <asm/asm-offsets.h>
#include <asm/assembler.h>
#include <asm/ptrace.h>

#define PSTATE_FLAGS		(PSR_N_BIT | PSR_Z_BIT | PSR_C_BIT | PSR_V_BIT)

/* Each of these has its bit where a saved PSTATE has it. */
#define SYS_PSTATE_PAN		sys_reg(3, 0, 4, 2, 3)
#define SYS_PSTATE_DIT		sys_reg(3, 3, 4, 2, 5)
#define SYS_PSTATE_SSBS		sys_reg(3, 3, 4, 2, 6)
#define SYS_PSTATE_TCO		sys_reg(3, 3, 4, 2, 7)
#define SYS_PSTATE_ALLINT	sys_reg(3, 0, 4, 3, 0)

	.macro	add_pstate_field, pstate, tmp, field, cap
alternative_if \cap
	mrs_s	\tmp, \field
	orr	\pstate, \pstate, \tmp
alternative_else_nop_endif
	.endm

	/* Make the frame record of the pt_regs at SP, as an exception at @pc would. */
	.macro	enter_probe_frame, pc
	stp	x28, x29, [sp, #S_X28]
	stp	x29, \pc, [sp, #S_STACKFRAME]
	add	x29, sp, #S_STACKFRAME
	.endm

	/*
	 * Fill in the rest, but for x0, x1 and LR, which this keeps. Leaves PSTATE in x20.
	 * Then mask interrupts, so that no probe in one is missed.
	 */
	.macro	save_probe_regs, pc
	stp	x2, x3, [sp, #S_X2]
	stp	x4, x5, [sp, #S_X4]
	stp	x6, x7, [sp, #S_X6]
	stp	x8, x9, [sp, #S_X8]
	stp	x10, x11, [sp, #S_X10]
	stp	x12, x13, [sp, #S_X12]
	stp	x14, x15, [sp, #S_X14]
	stp	x16, x17, [sp, #S_X16]
	stp	x18, x19, [sp, #S_X18]
	stp	x20, x21, [sp, #S_X20]
	stp	x22, x23, [sp, #S_X22]
	stp	x24, x25, [sp, #S_X24]
	stp	x26, x27, [sp, #S_X26]
	add	x2, sp, #PT_REGS_SIZE
	stp	x2, \pc, [sp, #S_SP]

	mrs	x20, nzcv
	mrs	x3, daif
	orr	x20, x20, x3
	mrs	x3, CurrentEL
	orr	x20, x20, x3
	orr	x20, x20, #(PSR_MODE_EL1h ^ PSR_MODE_EL1t)
	add_pstate_field x20, x3, SYS_PSTATE_PAN, ARM64_HAS_PAN
	add_pstate_field x20, x3, SYS_PSTATE_DIT, ARM64_HAS_DIT
	add_pstate_field x20, x3, SYS_PSTATE_SSBS, ARM64_HAS_SSBS2
	add_pstate_field x20, x3, SYS_PSTATE_TCO, ARM64_HAS_TCO
	add_pstate_field x20, x3, SYS_PSTATE_ALLINT, ARM64_HAS_ALLINT

	stp	x20, xzr, [sp, #S_PSTATE]		// and orig_x0
	stp	xzr, xzr, [sp, #S_SYSCALLNO & ~7]	// and sdei_ttbr1
	str	xzr, [sp, #S_PMR_SAVE]
	stp	xzr, xzr, [sp, #(S_STACKFRAME + 16)]	// lockdep_hardirqs, exit_rcu

	msr	daifset, #3
#ifdef CONFIG_ARM64_PSEUDO_NMI
alternative_if ARM64_HAS_GIC_PRIO_MASKING
	mrs_s	x2, SYS_ICC_PMR_EL1
	str	x2, [sp, #S_PMR_SAVE]
	mov	x2, #GIC_PRIO_IRQON | GIC_PRIO_PSR_I_SET
	msr_s	SYS_ICC_PMR_EL1, x2
alternative_else_nop_endif
#endif
	.endm

	.macro	restore_priority_mask
#ifdef CONFIG_ARM64_PSEUDO_NMI
alternative_if ARM64_HAS_GIC_PRIO_MASKING
	ldr	x2, [sp, #S_PMR_SAVE]
	msr_s	SYS_ICC_PMR_EL1, x2

	dsb	sy	// so that the GIC sees it
alternative_else_nop_endif
#endif
	.endm

	/* x2 to x29. The last ends the frame. */
	.macro	load_probe_regs
	ldp	x2, x3, [sp, #S_X2]
	ldp	x4, x5, [sp, #S_X4]
	ldp	x6, x7, [sp, #S_X6]
	ldp	x8, x9, [sp, #S_X8]
	ldp	x10, x11, [sp, #S_X10]
	ldp	x12, x13, [sp, #S_X12]
	ldp	x14, x15, [sp, #S_X14]
	ldp	x16, x17, [sp, #S_X16]
	ldp	x18, x19, [sp, #S_X18]
	ldp	x20, x21, [sp, #S_X20]
	ldp	x22, x23, [sp, #S_X22]
	ldp	x24, x25, [sp, #S_X24]
	ldp	x26, x27, [sp, #S_X26]
	ldp	x28, x29, [sp, #S_X28]
	.endm

	/* The same, with PSTATE. Changes x0 and x1. Goes to @by_eret if only that will do. */
	.macro	restore_probe_regs, by_eret
#ifdef CONFIG_KASAN_HW_TAGS
	/* A handler that reads memory with care leaves TCO clear. */
	b	\by_eret
#endif
	ldr	x0, [sp, #S_PSTATE]
	eor	x1, x0, x20
	tst	x1, #(~PSTATE_FLAGS)

	b.ne	\by_eret

	restore_priority_mask
	and	x1, x0, #(PSR_D_BIT | PSR_A_BIT | PSR_I_BIT | PSR_F_BIT)
	msr	daif, x1
	and	x0, x0, #PSTATE_FLAGS
	msr	nzcv, x0

	load_probe_regs
	.endm

#else /* !__ASSEMBLY__ */

#include <linux/context_tracking.h>
#include <linux/kprobes.h>

#include <asm/exception.h>

/*
 * A probe can be where RCU is not watching, and lockdep has to hear that interrupts
 * are masked. arm64_enter_el1_dbg() deals with both.
 */
static __always_inline bool needs_exception_entry(void)
{
	return IS_ENABLED(CONFIG_TRACE_IRQFLAGS) || !rcu_is_watching_curr_cpu();
}

asmlinkage void kretprobe_return_handler(struct pt_regs *regs);

#endif /* __ASSEMBLY__ */
#endif /* _ARM_KERNEL_PROBES_TRAPLESS_H */
