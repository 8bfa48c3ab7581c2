// SPDX-License-Identifier: GPL-2.0
/* The instructions that x86 patches into its text. */
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "intel-pt-decoder/intel-pt-insn-decoder.h"
#include "ktext/arch/check.h"
#include "ktext/arch/insn.h"

static u32 insn_len(const u8 *bytes __maybe_unused, size_t len __maybe_unused)
{
#ifdef HAVE_AUXTRACE_SUPPORT
	struct intel_pt_insn insn;

	if (len && !intel_pt_get_insn(bytes, len, true, &insn))
		return insn.length;
#endif
	return 0;
}

static u64 branch_target(u64 addr, const u8 *insn, u32 len)
{
	if (len < X86_BRANCH_LEN || (*insn != X86_CALL && *insn != X86_JMP))
		return 0;
	return x86_target(addr, insn, X86_BRANCH_LEN);
}

static bool is_breakpoint(const u8 *insn, u32 len)
{
	return len && *insn == X86_INT3;
}

/* An ftrace trampoline ends in a pointer to its ops. */
static bool is_literal(struct kernel_text *text, u64 time, u64 addr, u64 value, bool last)
{
	const struct text_sym *sym = last ? text_symbols__find(&text->symbols, time, addr) : NULL;

	return sym && sym->kind == TEXT_KIND_FTRACE &&
	       addr + sizeof(value) == sym->start + sym->len;
}

static bool is_nop(const u8 *insn)
{
	return (insn[0] == 0x0f && insn[1] == 0x1f) || (insn[0] == 0x66 && insn[1] == 0x90);
}

static const char *mechanism(const struct text_poke *poke, const struct text_sym *sym,
			     const struct text_sym *target, const u8 *old, const u8 *new)
{
	const u8 *other;

	if (poke->old_len == 1)
		return *old == X86_LOCK || *new == X86_LOCK ? "lock prefix" : NULL;
	if (sym && strstarts(sym->name, "__SCT__"))
		return "static call";

	other = is_nop(old) ? new : is_nop(new) ? old : NULL;
	if (other && (*other == X86_JMP || *other == X86_JMP8))
		return "jump label";
	if (poke->old_len != 5 && poke->old_len != 6)
		return NULL;

	/* __fentry__ comes first in a function, or after an ENDBR. */
	if ((*old == X86_CALL || *new == X86_CALL) && sym &&
	    (poke->addr == sym->start || (poke->addr == sym->start + 4 && !target)))
		return "ftrace";
	return sym || (*old != X86_CALL && *new != X86_CALL) ? "static call" : NULL;
}

/* The length of @insn if it is one that x86 patches in or out while it runs, or else 0. */
static u32 patchable_len(const u8 *insn)
{
	static const u8 whole[][X86_BRANCH_LEN] = {
		{ 0x0f, 0x1f, 0x44, 0x00, 0x00 },
		{ X86_RET, X86_INT3, X86_INT3, X86_INT3, X86_INT3 },
		{ X86_CS, X86_CS, X86_CS, 0x31, 0xc0 },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(whole); i++) {
		if (!memcmp(insn, whole[i], X86_BRANCH_LEN))
			return X86_BRANCH_LEN;
	}
	if (*insn == X86_JMP8 || (insn[0] == 0x66 && insn[1] == X86_NOP))
		return 2;
	return *insn == X86_CALL || *insn == X86_JMP ? X86_BRANCH_LEN : x86_is_jcc(insn) ? 6 : 0;
}

static bool may_patch(struct kernel_text *text, u64 time, u64 addr, const u8 *old, const u8 *new)
{
	u32 back, len;

	if (*old == X86_INT3 || *new == X86_INT3 || (*old == X86_DS && *new == X86_LOCK))
		return true;

	for (back = 0; back < 6; back++, addr--, old--, new--) {
		const struct text_sym *was = text_site__target(text, time, addr, old,
							       X86_BRANCH_LEN);
		const struct text_sym *target = text_site__target(text, time, addr, new,
								  X86_BRANCH_LEN);

		if (back < X86_BRANCH_LEN &&
		    ((*old == X86_JMP && was && was->kind == TEXT_KIND_KPROBE) ||
		     (*new == X86_JMP && (!target || target->kind == TEXT_KIND_KPROBE))))
			return true;

		len = patchable_len(old);
		if (len <= back || len != patchable_len(new))
			continue;
		/* A branch is turned only to the start of code, whose name may be lost too. */
		if (*old != *new || (len > 2 && (!target || text_sym__is_dynamic(target) ||
						  target->start == x86_target(addr, new, len))))
			return true;
	}
	return false;
}

const struct text_arch text_arch_x86 = {
	.machine		= "x86_64",
	.bfd_name		= "i386:x86-64",
	.insn_align		= 1,
	.max_insn_len		= 15,
	.branch_len		= X86_BRANCH_LEN,
	.ftrace_call_end	= X86_BRANCH_LEN,
	.int3_guards		= true,
	.stock_records_pokes	= true,
	.insn_len		= insn_len,
	.branch_target		= branch_target,
	.is_breakpoint		= is_breakpoint,
	.is_literal		= is_literal,
	.mechanism		= mechanism,
	.may_patch		= may_patch,
	.file			= &text_file_x86,
	.check			= &text_check_x86,
};
