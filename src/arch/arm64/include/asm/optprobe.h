/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An optimized kprobe has a B in place of its BRK. That leads to a slot:
 *
 *	 0	stp	x0, x1, [sp, #-PT_REGS_SIZE]!
 *	 4	str	x30, [sp, #S_LR]
 *	 8	adrp	x30, optprobe_trampoline
 *	12	add	x30, x30, :lo12:optprobe_trampoline
 *	16	blr	x30
 *	20	ldr	x30, [sp, #S_LR]
 *	24	ldp	x0, x1, [sp], #PT_REGS_SIZE
 *	28	up to three instructions that do what the probed one did, and go on
 *	48	.quad	the struct optprobe_slot
 *	56	.quad	the address of the probe
 */
#ifndef __ASM_OPTPROBE_H
#define __ASM_OPTPROBE_H

#define OPTPROBE_RETURN		20
#define OPTPROBE_DISPLACED	28
#define OPTPROBE_LITERALS	48
#define OPTPROBE_SLOT_SIZE	64

#ifndef __ASSEMBLY__
#include <linux/types.h>

#define MAX_OPTIMIZED_LENGTH	4
#define MAX_OPTINSN_SIZE	(OPTPROBE_SLOT_SIZE / 4)

struct arch_optimized_insn {
	struct optprobe_slot *slot;
};

/* If @pc is in a slot, the address of that probe, and otherwise 0. Works in any context. */
unsigned long optprobe_slot_site(unsigned long pc);

#endif /* __ASSEMBLY__ */
#endif /* __ASM_OPTPROBE_H */
