/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A direct trampoline for arm64, which calls @func and then the traced function.
 *
 * It starts with the function's LR in x9, and with its own LR just past the patch
 * site. x0-x8 are the function's. @setup may put other arguments in for @func.
 */
#ifndef _SAMPLES_FTRACE_DIRECT_ARM64_H
#define _SAMPLES_FTRACE_DIRECT_ARM64_H

#define PASS_ARGS	""
#define PASS_IP		"	sub	x0, x30, #4\n"

#define DIRECT_TRAMPOLINE(name, func, setup)			\
"	.pushsection	.text, \"ax\", @progbits\n"		\
"	.type		" #name ", @function\n"			\
"	.globl		" #name "\n"				\
#name ":\n"							\
"	hint	#34\n"			/* BTI C */		\
"	stp	x29, x9, [sp, #-16]!\n"				\
"	mov	x29, sp\n"					\
"	stp	x29, x30, [sp, #-96]!\n"			\
"	mov	x29, sp\n"					\
"	stp	x0, x1, [sp, #16]\n"				\
"	stp	x2, x3, [sp, #32]\n"				\
"	stp	x4, x5, [sp, #48]\n"				\
"	stp	x6, x7, [sp, #64]\n"				\
"	str	x8, [sp, #80]\n"				\
	setup							\
"	bl	" #func "\n"					\
"	ldp	x0, x1, [sp, #16]\n"				\
"	ldp	x2, x3, [sp, #32]\n"				\
"	ldp	x4, x5, [sp, #48]\n"				\
"	ldp	x6, x7, [sp, #64]\n"				\
"	ldr	x8, [sp, #80]\n"				\
"	ldp	x29, x9, [sp], #96\n"				\
"	ldp	x29, x30, [sp], #16\n"				\
"	ret	x9\n"						\
"	.size		" #name ", .-" #name "\n"		\
"	.popsection\n"

#endif /* _SAMPLES_FTRACE_DIRECT_ARM64_H */
