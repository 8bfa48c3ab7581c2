// SPDX-License-Identifier: GPL-2.0
/*
 * An optimized probe overwrites five bytes, its window. Find out whether
 * anything can resume inside it, past the first byte:
 *
 *	from				found by
 *	a branch in the function	decoding the function
 *	a branch in its .cold part	following the branches that leave it
 *	assembly that shares a tail	decoding the symbols nearby
 *	a jump label			the jump table, as it may be a NOP now
 *	an exception			the fixups in the exception table
 *	an indirect jump		nothing: one that is no tail call rules it out
 *
 * The caller holds kprobe_mutex, text_mutex and the jump label lock.
 */
#include <linux/dyn_text.h>
#include <linux/extable.h>
#include <linux/jump_label.h>
#include <linux/kallsyms.h>
#include <linux/kgdb.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/text_base.h>
#include <linux/uaccess.h>

#include <asm/nospec-branch.h>
#include <asm/sections.h>
#include <asm/thunk_text.h>

#include "common.h"

/* Routines that jump into each other are in one file. copy_user_64.S spans 400 bytes so. */
#define NEARBY		1024
/* Room for a test and two jumps in .altinstr_aux. */
#define STUB_SIZE	32

struct symbol {
	unsigned long start, end;
	bool cold;
};

struct search {
	unsigned long window;
	struct symbol function;
	/* The last symbol that a branch was followed to */
	struct symbol followed;
	const char *refusal;
};

enum scan_depth {
	BRANCHES,	/* of unrelated code: only where its direct branches go */
	PART,		/* of a part of the function: it must be fully understood */
	FUNCTION,	/* and the branches that leave it are followed */
};

static void scan(struct search *search, unsigned long start, unsigned long end,
		 enum scan_depth depth);

static bool holds(const struct symbol *symbol, unsigned long addr)
{
	return addr >= symbol->start && addr < symbol->end;
}

static noinline_for_stack bool find_symbol(unsigned long addr, struct symbol *symbol)
{
	unsigned long size, offset;
	char name[KSYM_NAME_LEN];

	if (!core_kernel_text(addr) && !is_module_text_address(addr))
		return false;
	if (!kallsyms_lookup(addr, &size, &offset, NULL, name) || offset >= size)
		return false;

	symbol->start = addr - offset;
	symbol->end = symbol->start + size;
	symbol->cold = strstr(name, ".cold");
	return true;
}

static bool in_thunks(unsigned long addr)
{
	return in_thunk_text(addr) || is_dyn_text_address(addr, BIT(DYN_TEXT_THUNK));
}

static bool is_return_thunk(unsigned long addr)
{
#ifdef CONFIG_MITIGATION_RETHUNK
	return addr == (unsigned long)x86_return_thunk || addr == (unsigned long)__x86_return_thunk;
#else
	return false;
#endif
}

/* static_call_text_reserved() knows only the call sites. */
static bool is_static_call_trampoline(unsigned long addr)
{
	static const u8 signature[] = { 0x0f, 0xb9, 0xcc };
	u8 bytes[sizeof(signature)];

	return !copy_from_kernel_nofault(bytes, (void *)addr + JMP32_INSN_SIZE, sizeof(bytes)) &&
	       !memcmp(bytes, signature, sizeof(bytes));
}

/*
 * Decodes what the next instruction would be without probes. To recover one is
 * slow, so that is done only up to @probed_end, which starts as 0.
 */
static bool decode(struct insn *insn, u8 *buf, unsigned long addr, unsigned long *probed_end)
{
	if (copy_from_kernel_nofault(buf, (void *)addr, MAX_INSN_SIZE))
		return false;

	if ((*buf == INT3_INSN_OPCODE || *buf == JMP32_INSN_OPCODE || *buf == CALL_INSN_OPCODE) &&
	    get_kprobe((void *)addr))
		*probed_end = addr + JMP32_INSN_SIZE;
	if (addr < *probed_end && !recover_probed_instruction(buf, addr))
		return false;

#ifdef CONFIG_KGDB
	if (*buf == INT3_INSN_OPCODE && kgdb_has_hit_break(addr))
		return false;
#endif
	return !insn_decode_kernel(insn, buf);
}

/* Where the direct jump or call at @addr goes, or 0 if @insn is not one. */
static unsigned long branch_target(struct insn *insn, unsigned long addr)
{
	if (insn_is_avx(insn))
		return 0;

	switch (insn->opcode.bytes[0]) {
	case 0x0f:
		if ((insn->opcode.bytes[1] & 0xf0) != 0x80)
			return 0;
		fallthrough;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case CALL_INSN_OPCODE:
	case JMP32_INSN_OPCODE:
	case JMP8_INSN_OPCODE:
		return addr + insn->length + insn->immediate.value;
	}
	return 0;
}

static bool is_indirect_jump(struct insn *insn)
{
	return insn->opcode.bytes[0] == 0xff && (X86_MODRM_REG(insn->modrm.value) & 6) == 4;
}

/* A jump that follows a POP of a callee-saved register leaves the function. */
static bool ends_epilogue(struct insn *insn)
{
	u8 opcode = insn->opcode.bytes[0];

	if (insn_is_avx(insn))
		return false;
	if (X86_REX_B(insn->rex_prefix.value))
		return opcode >= 0x5c && opcode <= 0x5f;	/* %r12 to %r15 */
	return opcode == 0x5b || opcode == 0x5d;		/* %rbx, %rbp */
}

/* The function goes on at @to. Unless that is a tail call, it may come back. */
static void follow(struct search *search, unsigned long to)
{
	struct symbol part;

	if (holds(&search->function, to) || holds(&search->followed, to))
		return;

	if (!find_symbol(to, &part)) {
		/* static_cpu_has(), until alternatives are patched */
		scan(search, to, to + STUB_SIZE, BRANCHES);
	} else if (part.cold || to != part.start) {
		search->followed = part;
		scan(search, part.start, part.end, PART);
	}
}

static void check_target(struct search *search, unsigned long to, const char *refusal)
{
	if (to > search->window && to < search->window + JMP32_INSN_SIZE)
		search->refusal = refusal;
}

static void scan(struct search *search, unsigned long start, unsigned long end,
		 enum scan_depth depth)
{
	unsigned long addr, to, probed_end = 0;
	u8 buf[MAX_INSN_SIZE];
	struct insn insn;
	bool leaving;

	for (addr = start; addr < end && !search->refusal; addr += insn.length) {
		leaving = addr != start && ends_epilogue(&insn);
		if (!decode(&insn, buf, addr, &probed_end)) {
			if (depth != BRANCHES)
				search->refusal = "function cannot be decoded";
			return;
		}

		to = branch_target(&insn, addr);
		check_target(search, to, "branch target in the window");
		if (depth == BRANCHES || insn.opcode.bytes[0] == CALL_INSN_OPCODE ||
		    is_return_thunk(to))
			continue;

		if (to ? in_thunks(to) : is_indirect_jump(&insn)) {
			if (!leaving)
				search->refusal = "indirect jump in the function";
		} else if (to && depth == FUNCTION) {
			follow(search, to);
		}
	}
}

static void scan_nearby(struct search *search)
{
	unsigned long limit = search->window + NEARBY;
	struct symbol other = search->function;

	while (other.start > search->window - NEARBY && find_symbol(other.start - 1, &other))
		scan(search, other.start, other.end, BRANCHES);

	other = search->function;
	while (other.end < limit && find_symbol(other.end, &other))
		scan(search, other.start, min(other.end, limit), BRANCHES);
}

static void check_table_entry(struct search *search, unsigned long from, unsigned long to,
			      const char *refusal)
{
	check_target(search, to, refusal);
	if (holds(&search->function, from))
		follow(search, to);
}

static void check_fixups(struct search *search, struct module *mod)
{
	const struct exception_table_entry *entry = __start___ex_table, *end = __stop___ex_table;

#ifdef CONFIG_MODULES
	if (mod) {
		entry = mod->extable;
		end = entry + mod->num_exentries;
	}
#endif
	for (; entry < end; entry++)
		check_table_entry(search, (unsigned long)&entry->insn + entry->insn,
				  (unsigned long)&entry->fixup + entry->fixup,
				  "exception fixup in the window");
}

static void check_jump_labels(struct search *search, struct module *mod)
{
#ifdef CONFIG_JUMP_LABEL
	const struct jump_entry *entry = __start___jump_table, *end = __stop___jump_table;

#ifdef CONFIG_MODULES
	if (mod) {
		entry = mod->jump_entries;
		end = entry + mod->num_jump_entries;
	}
#endif
	for (; entry < end; entry++)
		check_table_entry(search, jump_entry_code(entry), jump_entry_target(entry),
				  "jump label target in the window");
#endif
}

/* INT3 does not count: it pads what was a jump to a thunk, and nothing runs it. */
static bool holds_one_insn(unsigned long window)
{
	unsigned long addr, probed_end = window + JMP32_INSN_SIZE;
	u8 buf[MAX_INSN_SIZE];
	struct insn insn;

	for (addr = window; addr < window + JMP32_INSN_SIZE; addr += insn.length) {
		if (!decode(&insn, buf, addr, &probed_end) ||
		    (addr != window && *buf != INT3_INSN_OPCODE))
			return false;
	}
	return true;
}

/* Returns why the five bytes at @addr must not be overwritten, or NULL. */
const char *optprobe_check_window(unsigned long addr)
{
	struct search search = { .window = addr };
	struct module *mod;

	/* Its stack and registers are not those that the template expects. */
	if (addr >= (unsigned long)__entry_text_start && addr < (unsigned long)__entry_text_end)
		return "entry code";
	/* A CPU that is starting runs it at its physical address. */
	if (addr >= (unsigned long)_text && addr < (unsigned long)__head_text_end)
		return "startup code";
	/* The one works only at its own address, the other is rewritten. */
	if (in_thunks(addr) || is_static_call_trampoline(addr))
		return "thunk or static call trampoline";
	if (!find_symbol(addr, &search.function) || search.function.end - addr < JMP32_INSN_SIZE)
		return "end of the function";

	if (holds_one_insn(addr))
		return NULL;

	/* Nothing here need lead to the rest of the function, and a trap is cheap if rare. */
	if (search.function.cold)
		return "cold part of a function";

	/* Whoever registers the probe holds a reference. */
	preempt_disable();
	mod = __module_text_address(addr);
	preempt_enable();

	scan(&search, search.function.start, search.function.end, FUNCTION);
	check_fixups(&search, mod);
	check_jump_labels(&search, mod);
	scan_nearby(&search);
	return search.refusal;
}
