/* SPDX-License-Identifier: GPL-2.0-only */
/* What the slot of every optimized kprobe calls, with x0, x1 and LR in a pt_regs at SP. */
#include <linux/linkage.h>

#include <asm/optprobe.h>

#include "trapless.h"

	.section ".kprobes.text", "ax"

SYM_CODE_START(optprobe_trampoline)
#ifdef CONFIG_ARM64_BTI_KERNEL
	bti	c
#endif
	add	x0, x30, #(OPTPROBE_LITERALS - OPTPROBE_RETURN)
	ldp	x0, x1, [x0]
	enter_probe_frame x1
	save_probe_regs x1

	mov	x19, x30
	mov	x1, sp
	bl	optprobe_handler
	tbnz	w0, #0, 2f

	mov	x30, x19
	restore_probe_regs 1f
	ret

1:	add	x0, x19, #(OPTPROBE_DISPLACED - OPTPROBE_RETURN)
	str	x0, [sp, #S_PC]
2:	b	probe_resume
SYM_CODE_END(optprobe_trampoline)
