// SPDX-License-Identifier: GPL-2.0
/* Read the tables in which vmlinux and the modules list their patch sites. */
#include <string.h>
#include <linux/kernel.h>

#include "ktext/arch/insn.h"
#include "ktext/image/module.h"

#define STATIC_TRAMPOLINE_SIZE	8
/* An entry for an alternative on x86 has flags since Linux 6.3. */
#define ALT_FLAGS_SIZE		2

#define CONSTANT(name) \
	{ NULL, "__start_runtime_" name, "__stop_runtime_" name, TEXT_SITE_CONSTANT, 4, false }

/* Each entry begins with where its site is. */
static const struct table {
	const char *section;		/* in a module */
	const char *start, *end;	/* in vmlinux */
	enum text_site_kind kind;
	u8 entry_size;
	bool absolute;			/* rather than a 32-bit offset from the entry */
} tables[] = {
	{ "__jump_table", "__start___jump_table", "__stop___jump_table",
	  TEXT_SITE_JUMP_LABEL, 16, false },
	{ "__mcount_loc", "__start_mcount_loc", "__stop_mcount_loc",
	  TEXT_SITE_FTRACE, 8, true },
	{ "__patchable_function_entries", NULL, NULL,
	  TEXT_SITE_FTRACE, 8, true },
	{ ".static_call_sites", "__start_static_call_sites", "__stop_static_call_sites",
	  TEXT_SITE_STATIC_CALL, 8, false },
	{ ".static_call.text", "__static_call_text_start", "__static_call_text_end",
	  TEXT_SITE_STATIC_TRAMPOLINE, STATIC_TRAMPOLINE_SIZE, false },
	{ ".altinstructions", "__alt_instructions", "__alt_instructions_end",
	  TEXT_SITE_ALTERNATIVE, 12, false },
	{ ".parainstructions", "__parainstructions", "__parainstructions_end",
	  TEXT_SITE_PARAVIRT, 16, true },
	{ ".retpoline_sites", "__retpoline_sites", "__retpoline_sites_end",
	  TEXT_SITE_RETPOLINE, 4, false },
	{ ".return_sites", "__return_sites", "__return_sites_end",
	  TEXT_SITE_RETURN, 4, false },
	{ ".smp_locks", "__smp_locks", "__smp_locks_end",
	  TEXT_SITE_LOCK, 4, false },
	{ ".ibt_endbr_seal", "__ibt_endbr_seal", "__ibt_endbr_seal_end",
	  TEXT_SITE_ENDBR, 4, false },
	{ NULL, "__hyp_reloc_begin", "__hyp_reloc_end",
	  TEXT_SITE_HYP_POINTER, 4, false },
	CONSTANT("shift_d_hash_shift"),
	CONSTANT("ptr_dentry_hashtable"),
	CONSTANT("ptr_USER_PTR_MAX"),
};

/* The branches in ftrace's own trampolines. */
static const struct {
	const char *symbol;
	enum text_site_kind kind;
} ftrace_calls[] = {
	{ "ftrace_call", TEXT_SITE_TRACER_CALL },
	{ "ftrace_regs_call", TEXT_SITE_TRACER_CALL },
	{ "ftrace_graph_call", TEXT_SITE_GRAPH_JUMP },
};

struct reader {
	struct text_sites *sites;
	struct text_file *file;
	const struct text_arch_file *arch;
	/* Of the table at hand */
	u64 start;
	size_t entry_size;
};

static int add_entry(struct reader *r, const struct table *table, u64 addr, const u8 *entry)
{
	struct text_site site = { .kind = table->kind };

	site.addr = table->absolute ? text_le64(entry) + r->file->slide :
				      addr + (s32)text_le32(entry);

	switch ((int)table->kind) {
	case TEXT_SITE_STATIC_TRAMPOLINE:
		/* This is no table but the trampolines: a jump and a signature each. */
		site.addr = addr;
		site.len = X86_BRANCH_LEN;
		break;
	case TEXT_SITE_ALTERNATIVE:
		site.target = addr + 4 + (s32)text_le32(entry + 4);
		site.len = entry[r->entry_size - 2];
		site.target_len = entry[r->entry_size - 1];
		break;
	case TEXT_SITE_JUMP_LABEL:
		site.target = addr + 4 + (s32)text_le32(entry + 4);
		site.len = r->arch->site_len(r->file, site.addr);
		break;
	case TEXT_SITE_PARAVIRT:
		site.len = entry[9];
		break;
	case TEXT_SITE_LOCK:
		site.len = 1;
		break;
	case TEXT_SITE_ENDBR:
		site.len = 4;
		break;
	case TEXT_SITE_HYP_POINTER:
		site.len = 8;
		break;
	case TEXT_SITE_CONSTANT:
		site.target = r->start;
		site.len = strstr(table->start, "_ptr_") ? r->arch->pointer_constant_len :
							   r->arch->shift_constant_len;
		break;
	default:
		site.target = site.addr;
		site.len = r->arch->site_len(r->file, site.addr);
	}
	return text_sites__add(r->sites, site);
}

/* How many entries would lead into the file, if they were of that size? */
static size_t count_plausible(struct reader *r, const u8 *data, size_t size, size_t entry_size)
{
	size_t at, count = 0;

	for (at = 0; size % entry_size == 0 && at < size; at += entry_size)
		count += !!text_file__read(r->file, r->start + at + (s32)text_le32(data + at), 1);
	return count;
}

/* Alternatives that are nested at one address are all padded to the longest. */
static void pad_nested(struct text_site *sites, size_t nr)
{
	size_t i;

	for (i = 1; i < nr; i++) {
		if (sites[i].addr == sites[i - 1].addr)
			sites[i].len = max(sites[i].len, sites[i - 1].len);
	}
	while (--i) {
		if (sites[i].addr == sites[i - 1].addr)
			sites[i - 1].len = sites[i].len;
	}
}

static int read_table(struct reader *r, const struct table *table, u64 addr, const u8 *data,
		      size_t size)
{
	size_t at, needed, first = r->sites->nr;
	bool has_flags;
	int err = 0;

	if (!data)
		return 0;

	r->start = addr;
	has_flags = table->kind == TEXT_SITE_ALTERNATIVE &&
		    count_plausible(r, data, size, table->entry_size + ALT_FLAGS_SIZE) >
		    count_plausible(r, data, size, table->entry_size);
	r->entry_size = table->entry_size + (has_flags ? ALT_FLAGS_SIZE : 0);

	/* The last entry for paravirt is not padded. */
	needed = table->kind == TEXT_SITE_PARAVIRT ? 10 : r->entry_size;
	for (at = 0; at + needed <= size && !err; at += r->entry_size)
		err = add_entry(r, table, addr + at, data + at);

	if (has_flags && r->sites->nr > first)
		pad_nested(r->sites->sites + first, r->sites->nr - first);
	return err;
}

static int read_kernel_table(struct reader *r, const struct table *table)
{
	u64 start = table->start ? r->file->symbol(r->file, table->start) : 0;
	const u8 *data;
	size_t size;

	if (!start)
		return 0;
	data = r->file->at(r->file, start, &size);
	return read_table(r, table, start, data,
			  min_t(u64, size, r->file->symbol(r->file, table->end) - start));
}

int text_sites__read_kernel(struct text_sites *sites, struct text_file *kernel,
			    const struct text_arch *arch)
{
	struct reader r = { .sites = sites, .file = kernel, .arch = arch->file };
	int err = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(tables) && !err; i++)
		err = read_kernel_table(&r, &tables[i]);

	for (i = 0; i < ARRAY_SIZE(ftrace_calls) && !err; i++) {
		struct text_site site = { .kind = ftrace_calls[i].kind, .len = arch->branch_len };

		site.addr = kernel->symbol(kernel, ftrace_calls[i].symbol);
		err = site.addr ? text_sites__add(sites, site) : 0;
	}

	err = err ?: arch->file->finish_sites(sites, kernel, true);
	text_sites__sort(sites);
	return err;
}

int text_sites__read_module(struct text_sites *sites, struct text_module *module,
			    const struct text_sites *kernel, const struct text_arch *arch)
{
	struct reader r = { .sites = sites, .file = &module->file, .arch = arch->file };
	size_t i, j;
	int err = 0;

	sites->lists_relocations = true;
	sites->ftrace_padding = kernel->ftrace_padding;

	for (i = 0; i < module->nr_sections; i++) {
		const struct text_section *section = &module->sections[i];

		for (j = 0; j < ARRAY_SIZE(tables) && !err; j++) {
			if (tables[j].section && !strcmp(tables[j].section, section->name))
				err = read_table(&r, &tables[j], section->addr, section->data,
						 section->shdr.sh_size);
		}
	}

	err = err ?: arch->file->finish_sites(sites, &module->file, false);
	text_sites__sort(sites);
	return err;
}
