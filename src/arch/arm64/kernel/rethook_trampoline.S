/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a function with a rethook returns to. */
#include <linux/linkage.h>

#include <asm/asm-offsets.h>
#include <asm/assembler.h>
#include <asm/partial_regs.h>

	.section ".kprobes.text", "ax"

SYM_CODE_START(arch_rethook_trampoline)
	sub	sp, sp, #PT_REGS_SIZE
	stp	x0, x1, [sp, #S_X0]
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
	stp	x28, x29, [sp, #S_X28]

	/* The saved FP and LR are the frame record. LR says that this is a hook. */
	adr	x10, arch_rethook_trampoline
	add	x11, sp, #PT_REGS_SIZE
	stp	x10, x11, [sp, #S_LR]
	str	x10, [sp, #S_PC]
	stp	xzr, xzr, [sp, #S_STACKFRAME]
	finish_partial_regs x10, x11

	mov	x0, sp
	mov	x1, x29
	add	x29, sp, #S_FP
	bl	rethook_trampoline_handler

	/* The result is in x0-x7 at most. C code has kept the callee-saved registers. */
	ldp	x0, x1, [sp, #S_X0]
	ldp	x2, x3, [sp, #S_X2]
	ldp	x4, x5, [sp, #S_X4]
	ldp	x6, x7, [sp, #S_X6]
	ldp	x29, x30, [sp, #S_FP]
	add	sp, sp, #PT_REGS_SIZE
	ret
SYM_CODE_END(arch_rethook_trampoline)
