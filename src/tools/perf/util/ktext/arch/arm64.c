// SPDX-License-Identifier: GPL-2.0
/* The instructions that arm64 patches into its text. */
#include <linux/kernel.h>

#include "ktext/arch/check.h"
#include "ktext/arch/insn.h"

static u32 insn_len(const u8 *insn __maybe_unused, size_t len)
{
	return len >= 4 ? 4 : 0;
}

static u64 branch_target(u64 addr, const u8 *bytes, u32 len)
{
	u32 insn = len >= 4 ? text_le32(bytes) : 0;

	return a64_is_b(insn) || a64_is_bl(insn) ? a64_target(addr, insn) : 0;
}

/* BL, or BLR with or without authentication. */
static bool is_call(const u8 *insn)
{
	return a64_is_bl(text_le32(insn)) || (text_le32(insn) & 0xfeff0000) == 0xd63f0000;
}

static bool is_breakpoint(const u8 *insn, u32 len)
{
	return len >= 4 && text_le32(insn) == A64_BRK_KPROBE;
}

/* A kernel pointer, perhaps tagged. No instruction looks like its upper half. */
static bool is_literal(struct kernel_text *text __maybe_unused, u64 time __maybe_unused, u64 addr,
		       u64 value, bool last __maybe_unused)
{
	return addr % sizeof(value) == 0 && (value >> 48 & 0xf0ff) == 0xf0ff;
}

static bool is_jump_label(u32 old, u32 new)
{
	return (old == A64_NOP && a64_is_b(new)) || (new == A64_NOP && a64_is_b(old));
}

static const char *mechanism(const struct text_poke *poke,
			     const struct text_sym *sym __maybe_unused,
			     const struct text_sym *target __maybe_unused, const u8 *old,
			     const u8 *new)
{
	if (poke->old_len != 4)
		return poke->old_len == 8 ? "ftrace" : NULL;
	if (a64_is_bl(text_le32(old)) || a64_is_bl(text_le32(new)) ||
	    text_le32(new) == A64_MOV_X9_LR)
		return "ftrace";
	return is_jump_label(text_le32(old), text_le32(new)) ? "jump label" : NULL;
}

static bool may_patch(struct kernel_text *text, u64 time, u64 addr, const u8 *old_byte,
		      const u8 *new_byte)
{
	u32 old = text_le32(old_byte - addr % 4), new = text_le32(new_byte - addr % 4);

	if (old == A64_BRK_KPROBE || new == A64_BRK_KPROBE || is_jump_label(old, new) ||
	    text_site__literal_owner(text, time, round_down(addr, 8)))
		return true;
	return (a64_is_bl(old) && (a64_is_bl(new) || new == A64_NOP)) ||
	       (old == A64_NOP && a64_is_bl(new));
}

const struct text_arch text_arch_arm64 = {
	.machine		= "aarch64",
	.bfd_name		= "aarch64",
	.insn_align		= 4,
	.max_insn_len		= 4,
	.branch_len		= 4,
	.ftrace_call_end	= 8,
	.first_line		= 8,
	.literal_reach		= 12,
	.link_register		= true,
	.insn_len		= insn_len,
	.branch_target		= branch_target,
	.is_call		= is_call,
	.is_breakpoint		= is_breakpoint,
	.is_literal		= is_literal,
	.mechanism		= mechanism,
	.may_patch		= may_patch,
	.file			= &text_file_arm64,
	.check			= &text_check_arm64,
};
