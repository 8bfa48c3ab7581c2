/* SPDX-License-Identifier: GPL-2.0 */
/* Functions with one place to probe each, and what a probe there should become. */
#ifndef KERNEL_TEXT_OPTPROBE_TARGETS_H
#define KERNEL_TEXT_OPTPROBE_TARGETS_H

#include <linux/jump_label.h>
#include <linux/objtool.h>

#include <asm/asm.h>
#include <asm/frame.h>
#include <asm/ibt.h>
#include <asm/nops.h>

struct target {
	const char *name;
	void *function;
	unsigned long offset;
	/* The first byte at the probe, once the optimizer is done; 0 for any */
	unsigned long opcode;
};

extern const struct target optprobe_targets[], optprobe_targets_end[];
void optprobe_marker(void);
void optprobe_neighbour(void);

/* 32-bit kernels optimize only what stock does, and that has grown with its releases. */
#define TRAPS		"0xcc"
#define ALWAYS_JUMPS	"0xe9"
#ifdef CONFIG_X86_64
#define JUMPS		"0xe9"
#define CALLS		"0xe8"
#define NOW_JUMPS	JUMPS
#else
#define JUMPS		TRAPS
#define CALLS		TRAPS
#define NOW_JUMPS	"0"
#endif

#if defined(CONFIG_RETPOLINE) || defined(CONFIG_MITIGATION_RETPOLINE)
#define JUMP_TO_RCX	"jmp __x86_indirect_thunk_rcx\n"
#else
#define JUMP_TO_RCX	"jmp *%rcx\n"
#endif

/* The probe goes at the label 0. */
#define BEGIN(name, opcode)	"begin_target " name ", " opcode "\n"
#define LEAVE			"pop %" _ASM_BX "\n" FRAME_END
#define END(name)		LEAVE ASM_RET "end_target " name "\n"
#define TARGET(name, opcode, code)	BEGIN(name, opcode) code "\n" END(name)

asm(
".macro begin_function name\n"
"	.type \\name, @function\n"
"\\name:\n"
".endm\n"

".macro begin_target name, opcode\n"
"	.pushsection .rodata\n"
"98:	.asciz \"\\name\"\n"
"	.popsection\n"
"	.pushsection .data\n"
	_ASM_PTR "98b, optprobe_\\name, 0f - optprobe_\\name, \\opcode\n"
"	.popsection\n"
"	begin_function optprobe_\\name\n"
	ASM_ENDBR FRAME_BEGIN
"	push %" _ASM_BX "\n"
".endm\n"

".macro end_target name\n"
"	.fill 4, 1, 0xcc\n"
"	.size optprobe_\\name, . - optprobe_\\name\n"
".endm\n"

".pushsection .data\n"
".balign 8\n"
"optprobe_targets:\n"
".popsection\n"
".pushsection .text\n"

TARGET("plain", ALWAYS_JUMPS, "0: mov $1, %eax")
TARGET("shifts", NOW_JUMPS, "0: shl $3, %ecx; neg %ecx; mov %ecx, %eax")
TARGET("tests", NOW_JUMPS, "0: test $1, %cl; incb %cl; mov %ecx, %eax")
TARGET("bit", JUMPS, "0: bts $9, %ecx; mov %ecx, %eax")

TARGET("call", CALLS, "0: call optprobe_where")
TARGET("call_c", CALLS, "0: call optprobe_callee; xor %edx, %edx")
TARGET("late_call", JUMPS, "0: mov %ecx, %edx; call optprobe_where")
TARGET("late_call_c", JUMPS, "0: mov %ecx, %edx; call optprobe_callee; xor %edx, %edx")
/* A return to the call's last byte runs a harmless ADD in place of the CLC. */
TARGET("long_call", JUMPS, "0: .byte 0x2e; call optprobe_where; clc")

TARGET("jump", JUMPS, "jz 2f; 0: .byte 0xe9; .long 1f - 2f; 2: mov $1, %eax; 1:")
TARGET("short_jump", JUMPS, "0: jmp 1f; int3; int3; int3; 1:")
TARGET("late_jump", JUMPS, "jz 2f; 0: lea 1(%" _ASM_CX "), %eax; jmp 1f; 2: mov $1, %eax; 1:")
TARGET("two_jumps", JUMPS, "0: jz 1f; jc 2f; mov $1, %eax; 1: not %eax; 2:")
TARGET("loop", JUMPS, "0: dec %ecx; jnz 0b; mov $1, %eax")

".irp cc, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, a, b, c, d, e, f\n"
TARGET("jcc32_\\cc", JUMPS, "0: .byte 0x0f, 0x8\\cc; .long 1f - 2f; 2: mov $1, %eax; 1:")
TARGET("jcc8_\\cc", JUMPS, "0: .byte 0x7\\cc, 5; mov $1, %eax")
".endr\n"

TARGET("branch_past", NOW_JUMPS, "jz 1f; 0: mov $1, %eax; 1:")
TARGET("branch_inside", TRAPS, "jz 1f; 0: not %eax; 1: mov $1, %edx")
TARGET("jecxz", TRAPS, "0: .byte 0xe3, 5; mov $1, %eax")
TARGET("fixup_elsewhere", JUMPS, "0: not %eax; mov $1, %edx; 1: nop; 2:" _ASM_EXTABLE(1b, 2b))
TARGET("fixup_inside", TRAPS, "1: nop; 0: not %eax; 2: mov $1, %edx;" _ASM_EXTABLE(1b, 2b))

#ifdef CONFIG_X86_64
BEGIN("tail", JUMPS) "0:" END("tail")
BEGIN("return", JUMPS) LEAVE "0:" ASM_RET "end_target return\n"
BEGIN("tail_call", JUMPS) LEAVE "0: .byte 0xe9; .long optprobe_where - . - 4\n"
"end_target tail_call\n"

TARGET("relative_operand", JUMPS, "0: jz 1f; mov optprobe_targets(%rip), %rax; 1:")

BEGIN("whole_before_indirect", JUMPS) "0: lea optprobe_where(%rip), %rcx\n"
LEAVE JUMP_TO_RCX "end_target whole_before_indirect\n"
BEGIN("parts_before_indirect", TRAPS) "0: not %edx; lea optprobe_where(%rip), %rcx\n"
LEAVE "not %edx\n" JUMP_TO_RCX "end_target parts_before_indirect\n"
BEGIN("parts_before_tail_call", JUMPS) "0: not %edx; lea optprobe_where(%rip), %rcx\n"
LEAVE JUMP_TO_RCX "end_target parts_before_tail_call\n"

TARGET("from_neighbour", TRAPS, "0: not %eax; 1: mov $1, %edx")
"begin_function optprobe_neighbour\n"
"	jmp 1b\n"
"	.size optprobe_neighbour, . - optprobe_neighbour\n"

TARGET("from_cold", TRAPS, "jz optprobe_from_cold.cold; 0: not %eax; 1: mov $1, %edx")
".pushsection .text.unlikely, \"ax\"\n"
/* Too far to be a neighbour */
"	.fill 2048, 1, 0xcc\n"
"begin_function optprobe_from_cold.cold\n"
"	jmp 1b\n"
"	.size optprobe_from_cold.cold, . - optprobe_from_cold.cold\n"
".popsection\n"

#ifdef CONFIG_JUMP_LABEL
BEGIN("from_jump_label", TRAPS) "1: .byte " __stringify(BYTES_NOP5) "\n"
"0: not %eax; 2: mov $1, %edx\n" END("from_jump_label")
".pushsection __jump_table, \"aw\"\n"
"	.balign 8\n"
"	.long 1b - ., 2b - .\n"
"	.quad optprobe_key - .\n"
".popsection\n"
#endif
#endif /* CONFIG_X86_64 */

/* Returns its return address. */
"begin_function optprobe_where\n"
	ASM_ENDBR
"	mov (%" _ASM_SP "), %" _ASM_AX "\n"
	ASM_RET
"	.size optprobe_where, . - optprobe_where\n"

/* Never runs. Any kernel can optimize a probe here. */
"begin_function optprobe_marker\n"
"	mov $1, %eax\n"
"	ud2\n"
"	.size optprobe_marker, . - optprobe_marker\n"

".popsection\n"
".pushsection .data\n"
"optprobe_targets_end:\n"
".popsection\n"
);
STACK_FRAME_NON_STANDARD(optprobe_neighbour);

static __used DEFINE_STATIC_KEY_FALSE(optprobe_key);

#endif /* KERNEL_TEXT_OPTPROBE_TARGETS_H */
