// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <linux/text_journal.h>

#include "ktext/arch/arch.h"
#include "ktext/arch/insn.h"
#include "string2.h"

const struct text_arch *text_arch(const struct kernel_text *text)
{
	static const struct text_arch unknown = { .insn_align = 1, .max_insn_len = 1 };

	if (!strcmp(text->info.machine, text_arch_arm64.machine))
		return &text_arch_arm64;
	return strcmp(text->info.machine, text_arch_x86.machine) ? &unknown : &text_arch_x86;
}

/* See arch/arm64/include/asm/ftrace_site.h. */
struct text_sym *text_site__literal_owner(struct kernel_text *text, u64 time, u64 addr)
{
	u64 func, reach = addr % 8 ? 0 : text_arch(text)->literal_reach;

	for (func = addr + 8; func - addr <= reach; func += 4) {
		struct text_sym *sym = text_symbols__find(&text->symbols, time, func);

		if (sym && sym->start == func &&
		    (sym->kind == TEXT_KIND_KERNEL || sym->kind == TEXT_KIND_MODULE))
			return sym;
	}
	return NULL;
}

const struct text_sym *text_site__symbol(struct kernel_text *text, u64 time, u64 addr, u32 len)
{
	const struct text_sym *sym = len == 8 ? text_site__literal_owner(text, time, addr) : NULL;

	return sym ?: text_symbols__find(&text->symbols, time, addr);
}

const struct text_sym *text_site__target(struct kernel_text *text, u64 time, u64 addr,
					 const u8 *insn, u32 len)
{
	const struct text_arch *arch = text_arch(text);
	u64 target = arch->branch_target ? arch->branch_target(addr, insn, len) : 0;

	return target ? text_symbols__find(&text->symbols, time, target) : NULL;
}

bool text_site__is_breakpoint(const struct kernel_text *text, const u8 *insn, u32 len)
{
	const struct text_arch *arch = text_arch(text);

	return arch->is_breakpoint && arch->is_breakpoint(insn, len);
}

/* A breakpoint, or a jump to a kprobe's slot. */
static bool is_kprobe(struct kernel_text *text, u64 time, u64 addr, const u8 *insn, u32 len)
{
	const struct text_sym *target = text_site__target(text, time, addr, insn, len);

	return (target && target->kind == TEXT_KIND_KPROBE) ||
	       text_site__is_breakpoint(text, insn, len);
}

static bool is_ftrace_code(const struct text_sym *sym)
{
	return sym && (sym->kind == TEXT_KIND_FTRACE ||
		       (sym->kind == TEXT_KIND_KERNEL && strglobmatch(sym->name, "ftrace*_call*")));
}

static const char *guess_mechanism(struct kernel_text *text, const struct text_poke *poke)
{
	const u8 *old = text_poke__old(&text->history, poke);
	const u8 *new = text_poke__new(&text->history, poke);
	const struct text_sym *sym, *target;
	const char *mechanism = NULL;

	sym = text_site__symbol(text, poke->time, poke->addr, poke->old_len);
	if (poke->old_len != poke->new_len)
		return sym && text_sym__is_dynamic(sym) ? text_kind__name(sym->kind) : "other";

	if (is_kprobe(text, poke->time, poke->addr, old, poke->old_len) ||
	    is_kprobe(text, poke->time, poke->addr, new, poke->new_len))
		return sym && sym->kind == TEXT_KIND_BPF ? "bpf" : "kprobe";
	if (sym && sym->kind > TEXT_KIND_MODULE)
		return text_kind__name(sym->kind);

	target = text_site__target(text, poke->time, poke->addr, new, poke->new_len) ?:
		 text_site__target(text, poke->time, poke->addr, old, poke->old_len);
	if (target && target->kind == TEXT_KIND_BPF)
		return "bpf";
	if (is_ftrace_code(sym) || is_ftrace_code(target))
		return "ftrace";

	if (text_arch(text)->mechanism)
		mechanism = text_arch(text)->mechanism(poke, sym, target, old, new);

	/* Of what is left, relocations by livepatch are the likeliest. */
	if (!mechanism && sym && sym->kind == TEXT_KIND_MODULE)
		return "module";
	/* x86 fills in a trampoline's call just before it announces the trampoline. */
	if (!mechanism && !sym && target && *new == X86_CALL)
		return "ftrace";
	return mechanism ?: "other";
}

const char *text_poke__mechanism(struct kernel_text *text, const struct text_poke *poke)
{
	static const char * const names[] = {
		[TEXT_BY_JUMP_LABEL]	= "jump label",
		[TEXT_BY_STATIC_CALL]	= "static call",
		[TEXT_BY_FTRACE]	= "ftrace",
		[TEXT_BY_KPROBE]	= "kprobe",
		[TEXT_BY_BPF]		= "bpf",
		[TEXT_BY_MODULE]	= "module",
		[TEXT_BY_LIVEPATCH]	= "livepatch",
		[TEXT_BY_KGDB]		= "kgdb",
		[TEXT_BY_JIT]		= "jit",
	};

	return names[poke->mechanism] ?: guess_mechanism(text, poke);
}
