/* SPDX-License-Identifier: GPL-2.0 */
/* One instruction of each class that a kprobe can be on, and a way to run it in a known state. */
#ifndef KERNEL_TEXT_OPTPROBE_SITES_ARM64_H
#define KERNEL_TEXT_OPTPROBE_SITES_ARM64_H

#include <linux/types.h>

/* x29 is not loaded, nor is x18 if it holds the shadow call stack. */
struct cpu_state {
	u64 x[31];
	u64 nzcv, daif, sp;
};

struct site {
	const char *name;
	void *start, *probed;
};

/* Ends with an empty entry. The first is a plain ADD to x4. */
extern const struct site optprobe_sites[];

/* Loads @state, runs the code at @start, and stores it again. */
void optprobe_run(struct cpu_state *state, void *start);
/* Code that a handler may send that to. It sets x5 to 55. */
void optprobe_elsewhere(void);

/* A branch that is taken skips the change to x6. */
asm(
".macro site name, before, probed, after\n"
"1:	\\before\n"
"2:	\\probed\n"
"	add x6, x6, #1\n"
"3:	hint #38\n"
"	\\after\n"
"	b .Ldone\n"
"	.pushsection .rodata.names, \"a\"; 4: .asciz \"\\name\"; .popsection\n"
"	.pushsection .rodata; .quad 4b, 1b, 2b; .popsection\n"
".endm\n"

".macro all_registers op\n"
"	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17\n"
"	\\op x\\n, [x30, #8 * \\n]; .endr\n"
"	.irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28; \\op x\\n, [x30, #8 * \\n]; .endr\n"
#ifndef CONFIG_SHADOW_CALL_STACK
"	\\op x18, [x30, #8 * 18]\n"
#endif
".endm\n"

".macro callee_saved op\n"
"	.irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28\n"
"	\\op x\\n, [x29, #8 * \\n - 96]; .endr\n"
".endm\n"

".pushsection .rodata; .balign 8; optprobe_sites: .popsection\n"
".pushsection .text\n"
".balign 8\n"
".type optprobe_run, %function\n"
"optprobe_run: hint #34\n"
"	stp x29, x30, [sp, #-144]!; mov x29, sp\n"
"	callee_saved str\n"
"	mrs x2, daif; stp x0, x1, [x29, #16]; str x2, [x29, #32]\n"
"	ldr x2, [x0, #8 * 31]; msr nzcv, x2\n"
"	mov x30, x0; all_registers ldr\n"
"	ldr x30, [x29, #24]; ret\n"

"	site add, , \"add x4, x4, x3\"\n"
"	site flags, , \"adcs x4, x2, x3\"\n"
"	site select, , \"csel x0, x1, x30, eq\"\n"
"	site mrs, , \"mrs x4, nzcv\"\n"
"	site push, , \"stp x0, x30, [sp, #-16]!\", \"ldp x7, x8, [sp], #16\"\n"
"	site pop, \"stp x3, x4, [sp, #-16]!\", \"ldp x1, x30, [sp], #16\"\n"
#ifndef CONFIG_ARM64_BTI_KERNEL
"	site paciasp, , \"hint #25\", \"hint #29\"\n"
#endif
"	site b, , \"b 3f\"\n"
"	site bl, , \"bl 3f\"\n"
"	site b.eq, , \"b.eq 3f\"\n"
"	site cbz, , \"cbz x2, 3f\"\n"
"	site cbnz, , \"cbnz w2, 3f\"\n"
"	site tbz, , \"tbz x2, #40, 3f\"\n"
"	site tbnz, , \"tbnz w2, #0, 3f\"\n"
"	site br, \"adr x9, 3f\", \"br x9\"\n"
"	site blr, \"adr x9, 3f\", \"blr x9\"\n"
"	site blr-x30, \"adr x30, 3f\", \"blr x30\"\n"
"	site ret, \"adr x30, 3f\", \"ret\"\n"
"	site adr, , \"adr x4, optprobe_run + 1\"\n"
"	site adr-xzr, , \"adr xzr, 3f\"\n"
"	site adrp, , \"adrp x4, optprobe_sites\"\n"
"	site ldr-x, , \"ldr x4, .Lliteral\"\n"
"	site ldr-w, , \"ldr w4, .Lliteral\"\n"
"	site ldrsw, , \"ldrsw x4, .Lliteral\"\n"

"optprobe_elsewhere:\n"
"	mov x5, #55\n"
".Ldone:\n"
"	str x30, [x29, #24]; ldr x30, [x29, #16]; all_registers str\n"
"	ldr x0, [x29, #24]; mrs x1, nzcv; mrs x2, daif; mov x3, sp\n"
"	stp x0, x1, [x30, #8 * 30]; stp x2, x3, [x30, #8 * 32]\n"
"	ldr x2, [x29, #32]; msr daif, x2\n"
"	callee_saved ldr\n"
"	ldp x29, x30, [sp], #144; ret\n"
".balign 8\n"
".Lliteral: .quad 0x8123456789abcdef\n"
".size optprobe_run, . - optprobe_run\n"
".popsection\n"
".pushsection .rodata; .quad 0, 0, 0; .popsection\n"
);

#endif /* KERNEL_TEXT_OPTPROBE_SITES_ARM64_H */
