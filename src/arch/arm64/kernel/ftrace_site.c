// SPDX-License-Identifier: GPL-2.0-only
/*
 * Find, check and update the ftrace_ops literal of a patch site.
 * <asm/ftrace_site.h> shows the layout.
 */
#define pr_fmt(fmt) "ftrace: " fmt

#include <linux/align.h>
#include <linux/ftrace.h>
#include <linux/ftrace_call_ops.h>
#include <linux/module.h>

#include <asm/cacheflush.h>
#include <asm/ftrace_site.h>
#include <asm/insn.h>
#include <asm/patching.h>

#include "ftrace_literal.h"

static unsigned long literal_of(unsigned long branch)
{
	unsigned long lr = branch + AARCH64_INSN_SIZE;

	return ALIGN_DOWN(lr, FTRACE_LITERAL_SIZE) - FTRACE_LITERAL_LR_OFFSET;
}

static u32 insn_at(unsigned long addr)
{
	return le32_to_cpu(*(__le32 *)addr);
}

static bool are_nops(unsigned long addr, int count)
{
	for (; count; count--, addr += AARCH64_INSN_SIZE) {
		if (insn_at(addr) != (aarch64_insn_get_hint_value() | AARCH64_INSN_HINT_NOP))
			return false;
	}
	return true;
}

/* Return where the BL goes, or 0 if @pad does not start an untouched patch site. */
static unsigned long find_branch(unsigned long pad)
{
	unsigned long func = pad + FTRACE_SITE_PAD_NOPS * AARCH64_INSN_SIZE;
	unsigned long mov = func;

	if (insn_at(func) == (aarch64_insn_get_hint_value() | AARCH64_INSN_HINT_BTIC))
		mov += AARCH64_INSN_SIZE;

	if (!are_nops(pad, FTRACE_SITE_PAD_NOPS) || !are_nops(mov, 2))
		return 0;

	return mov + AARCH64_INSN_SIZE;
}

/* It does not if the compiler has left the function misaligned, as GCC does for cold code. */
static bool literal_fits(unsigned long pad, unsigned long branch)
{
	unsigned long func = pad + FTRACE_SITE_PAD_NOPS * AARCH64_INSN_SIZE;

	return literal_of(branch) >= pad && literal_of(branch) + FTRACE_LITERAL_SIZE <= func;
}

/* For ftrace_call_adjust(). @pad is an entry of __patchable_function_entries. */
unsigned long ftrace_site_branch(unsigned long pad)
{
	unsigned long branch;

	/* The linker leaves zeroes for discarded functions. */
	if (!pad)
		return 0;

	branch = find_branch(pad);
	if (branch && !literal_fits(pad, branch))
		branch = 0;
	WARN_RATELIMIT(!branch, pr_fmt("cannot trace the function after %pS: bad patch site\n"),
		       (void *)pad);
	return branch;
}

/* Writing a literal in front of a site that has no room for one would corrupt code. */
int ftrace_site_check_module(struct module *mod)
{
	unsigned int i;

	for (i = 0; i < mod->num_ftrace_callsites; i++) {
		unsigned long pad = mod->ftrace_callsites[i];

		if (pad && (!within_module(pad, mod) || !find_branch(pad))) {
			pr_err("module %s has no room for ftrace_ops literals: rebuild it with this kernel's compiler flags\n",
			       mod->name);
			return -ENOEXEC;
		}
	}
	return 0;
}

/* For ftrace_init_nop(): fill in the literal and the MOV of a site that was found good. */
int ftrace_site_init(struct module *mod, unsigned long branch, u32 mov)
{
	unsigned long mov_addr = branch - AARCH64_INSN_SIZE;
	u64 *literal = (u64 *)literal_of(branch), ops = (unsigned long)&ftrace_list_ops;

	if (!mod)
		return aarch64_insn_write_literal_u64(literal, ops) ?:
		       aarch64_insn_patch_text_nosync((void *)mov_addr, mov);

	/* The module is still writable, and is not yet text that anyone runs or records. */
	*literal = ops;
	*(__le32 *)mov_addr = cpu_to_le32(mov);
	caches_clean_inval_pou(mov_addr, branch);
	return 0;
}

bool ftrace_site_is_literal(unsigned long addr)
{
	unsigned long lr = ALIGN_DOWN(addr, FTRACE_LITERAL_SIZE) + FTRACE_LITERAL_LR_OFFSET;

	/* The inverse of literal_of(): a BL that sets LR to lr or to the next word. */
	return ftrace_location_range(lr - AARCH64_INSN_SIZE, lr);
}

const struct ftrace_ops *arch_ftrace_get_call_ops(struct dyn_ftrace *rec)
{
	return *(const struct ftrace_ops **)literal_of(rec->ip);
}

int arch_ftrace_set_call_ops(struct dyn_ftrace *rec, const struct ftrace_ops *ops)
{
	/* Pairs with the address dependency between the two loads in ftrace_invoke. */
	smp_wmb();

	return ftrace_modify_literal(literal_of(rec->ip), (unsigned long)ops);
}
