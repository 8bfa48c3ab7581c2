/* SPDX-License-Identifier: GPL-2.0 */
/* The few x86 and arm64 instructions that the kernel patches into its text. */
#ifndef __PERF_KTEXT_INSN_H
#define __PERF_KTEXT_INSN_H

#include <linux/types.h>
#include <stdbool.h>

#define X86_NOP		0x90
#define X86_RET		0xc3
#define X86_INT3	0xcc
#define X86_CALL	0xe8
#define X86_JMP		0xe9
#define X86_JMP8	0xeb
#define X86_CS		0x2e
#define X86_DS		0x3e
#define X86_LOCK	0xf0
/* Of a call or a jump with a 32-bit displacement. */
#define X86_BRANCH_LEN	5

#define A64_NOP		0xd503201f
#define A64_BTI_C	0xd503245f
#define A64_MOV_X9_LR	0xaa1e03e9
#define A64_BRK_KPROBE	0xd4200080
#define A64_BRK_STEP	0xd42000c0
#define A64_PUSH_X0_X1	0xa98007e0	/* stp x0, x1, [sp, #imm7]! */
#define A64_IMM7	0x003f8000
#define A64_B		0x14000000
#define A64_BL		0x94000000
#define A64_IMM26	0x03ffffff
#define A64_ADR		0x10000000
#define A64_ADRP	0x90000000
#define A64_ADR_OPCODE	0x9f000000
#define A64_ADR_IMM	0x60ffffe0

static inline u32 text_le32(const u8 *p)
{
	return p[0] | p[1] << 8 | p[2] << 16 | (u32)p[3] << 24;
}

static inline u64 text_le64(const u8 *p)
{
	return text_le32(p) | (u64)text_le32(p + 4) << 32;
}

static inline void text_put_le(u8 *p, u64 value, unsigned int len)
{
	for (; len; len--, value >>= 8)
		*p++ = value;
}

/* A conditional jump with a 32-bit displacement. */
static inline bool x86_is_jcc(const u8 *insn)
{
	return insn[0] == 0x0f && insn[1] >> 4 == 8;
}

/* Where the @len bytes of @insn at @addr lead, if they end in a 32-bit displacement. */
static inline u64 x86_target(u64 addr, const u8 *insn, u32 len)
{
	return addr + len + (s32)text_le32(insn + len - 4);
}

static inline bool a64_is_b(u32 insn)
{
	return (insn & ~A64_IMM26) == A64_B;
}

static inline bool a64_is_bl(u32 insn)
{
	return (insn & ~A64_IMM26) == A64_BL;
}

/* Where a B or BL at @addr leads. */
static inline u64 a64_target(u64 addr, u32 insn)
{
	return addr + ((s32)(insn << 6) >> 4);
}

static inline u32 a64_branch(u32 opcode, u64 addr, u64 target)
{
	return opcode | ((target - addr) >> 2 & A64_IMM26);
}

/* The immediate of an ADR or ADRP. */
static inline s64 a64_adr_imm(u32 insn)
{
	return (s32)((insn << 8 & 0xffffe000) | (insn >> 29 & 3) << 11) >> 11;
}

static inline u32 a64_with_adr_imm(u32 insn, u64 imm)
{
	return (insn & ~A64_ADR_IMM) | (imm & 3) << 29 | (imm >> 2 & 0x7ffff) << 5;
}

#endif /* __PERF_KTEXT_INSN_H */
