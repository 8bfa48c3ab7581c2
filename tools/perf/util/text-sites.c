// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "text-sites.h"
#include "text-table.h"
#include "text-vmlinux.h"

#define MAX_SITE_LEN	255
#define A64_NOP		0xd503201f
#define A64_BTI_C	0xd503245f

/* Each entry begins with where its site is. */
static const struct table {
	const char *start, *end, *kind;
	u8 entry_size;
	bool absolute;	/* rather than a 32-bit offset from the entry */
	u8 len_at;	/* where the entry has the site's length, if it does */
	u8 len;		/* or that length; if neither, one instruction */
} tables[] = {
	{ "__start___jump_table", "__stop___jump_table", "jump label", 16, false, 0, 0 },
	{ "__start_mcount_loc", "__stop_mcount_loc", "ftrace", 8, true, 0, 0 },
	{ "__start_static_call_sites", "__stop_static_call_sites", "static call", 8, false, 0, 0 },
	{ "__alt_instructions", "__alt_instructions_end", "alternative", 12, false, 10, 0 },
	{ "__parainstructions", "__parainstructions_end", "paravirt", 16, true, 9, 0 },
	{ "__retpoline_sites", "__retpoline_sites_end", "retpoline", 4, false, 0, 0 },
	{ "__return_sites", "__return_sites_end", "return thunk", 4, false, 0, 0 },
	{ "__smp_locks", "__smp_locks_end", "lock prefix", 4, false, 0, 1 },
	{ "__ibt_endbr_seal", "__ibt_endbr_seal_end", "sealed endbr", 4, false, 0, 4 },
};

static const char * const ftrace_calls[] = {
	"ftrace_call", "ftrace_regs_call", "ftrace_graph_call",
};

struct reader {
	struct text_sites *sites;
	struct text_vmlinux *vmlinux;
	bool arm64;
};

/* The padding in front of an arm64 function, and the NOPs that it begins with. */
static u32 patchable_entry_len(const u8 *code, size_t size)
{
	u32 len, insn;

	for (len = 0; len < 6 * sizeof(insn) && len + sizeof(insn) <= size; len += sizeof(insn)) {
		memcpy(&insn, code + len, sizeof(insn));
		if (insn != A64_NOP && insn != A64_BTI_C)
			break;
	}
	return len;
}

/* Sites hold only NOPs, calls and jumps. */
static u32 insn_len(struct reader *r, u64 addr, const char *kind)
{
	size_t size;
	const u8 *code = text_vmlinux__at(r->vmlinux, addr, true, &size);
	u32 prefix;

	if (size < 4)
		return 0;
	if (r->arm64)
		return !strcmp(kind, "ftrace") ? patchable_entry_len(code, size) ?: 4 : 4;

	prefix = *code == 0x2e;
	code += prefix;
	if (*code == 0x66 || *code == 0xeb)
		return 2;
	return prefix + 5 + (code[0] == 0x0f && code[1] >> 4 == 8);
}

static int add_site(struct reader *r, u64 addr, u32 len, const char *kind)
{
	struct text_site *site = text_append(r->sites->sites, r->sites->nr);

	if (!site)
		return -ENOMEM;
	*site = (struct text_site){ addr, len ?: insn_len(r, addr, kind), kind };
	return 0;
}

static int read_table(struct reader *r, const struct table *table)
{
	u64 start = text_vmlinux__symbol(r->vmlinux, table->start), addr;
	size_t size, at;
	const u8 *data = text_vmlinux__at(r->vmlinux, start, false, &size);
	int err = 0;
	s32 offset;

	size = start ? min_t(u64, size, text_vmlinux__symbol(r->vmlinux, table->end) - start) : 0;
	for (at = 0; at + table->entry_size <= size && !err; at += table->entry_size) {
		if (table->absolute) {
			memcpy(&addr, data + at, sizeof(addr));
			addr += text_vmlinux__slide(r->vmlinux);
		} else {
			memcpy(&offset, data + at, sizeof(offset));
			addr = start + at + offset;
		}
		err = add_site(r, addr, table->len_at ? data[at + table->len_at] : table->len,
			       table->kind);
	}
	return err;
}

/* A relocatable arm64 kernel has zeroes in its tables of pointers until it runs. */
static int read_relocations(struct reader *r)
{
	u64 start = text_vmlinux__symbol(r->vmlinux, "__start_mcount_loc");
	u64 end = text_vmlinux__symbol(r->vmlinux, "__stop_mcount_loc");
	u64 slide = text_vmlinux__slide(r->vmlinux);
	size_t size, at;
	u64 section = text_vmlinux__section(r->vmlinux, ".rela.dyn", &size);
	const u8 *data = section ? text_vmlinux__at(r->vmlinux, section, false, &size) : NULL;
	Elf64_Rela rela;
	int err = 0;

	for (at = 0; data && at + sizeof(rela) <= size && !err; at += sizeof(rela)) {
		memcpy(&rela, data + at, sizeof(rela));
		if (rela.r_offset + slide - start < end - start)
			err = add_site(r, rela.r_addend + slide, 0, "ftrace");
		else
			err = add_site(r, rela.r_offset + slide, sizeof(u64), "relocation");
	}
	return err;
}

static int read_symbols(struct reader *r)
{
	u64 addr = text_vmlinux__symbol(r->vmlinux, "__static_call_text_start");
	u64 end = text_vmlinux__symbol(r->vmlinux, "__static_call_text_end");
	int err = 0;
	size_t i;

	/* The trampolines of static calls: a jump and a signature each. */
	for (; addr && addr + 8 <= end && !err; addr += 8)
		err = add_site(r, addr, 5, "static call");

	for (i = 0; i < ARRAY_SIZE(ftrace_calls) && !err; i++) {
		addr = text_vmlinux__symbol(r->vmlinux, ftrace_calls[i]);
		if (addr)
			err = add_site(r, addr, r->arm64 ? 4 : 5, "ftrace");
	}
	return err;
}

static int cmp_sites(const void *a, const void *b)
{
	const struct text_site *x = a, *y = b;

	if (x->addr != y->addr)
		return x->addr < y->addr ? -1 : 1;
	return (int)x->len - (int)y->len ?: strcmp(x->kind, y->kind);
}

int text_sites__read(struct text_sites *sites, struct text_vmlinux *vmlinux, bool arm64)
{
	struct reader r = { sites, vmlinux, arm64 };
	int err = read_symbols(&r) ?: read_relocations(&r);
	size_t i;

	for (i = 0; i < ARRAY_SIZE(tables) && !err; i++)
		err = read_table(&r, &tables[i]);
	if (sites->nr)
		qsort(sites->sites, sites->nr, sizeof(*sites->sites), cmp_sites);
	return err;
}

const struct text_site *text_sites__find(const struct text_sites *sites, u64 addr)
{
	size_t low = 0, high = sites->nr;

	while (low < high) {
		size_t mid = (low + high) / 2;

		if (sites->sites[mid].addr <= addr)
			low = mid + 1;
		else
			high = mid;
	}

	/* Sites nest. */
	while (low-- && addr - sites->sites[low].addr < MAX_SITE_LEN) {
		if (addr - sites->sites[low].addr < sites->sites[low].len)
			return &sites->sites[low];
	}
	return NULL;
}
