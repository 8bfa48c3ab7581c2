// SPDX-License-Identifier: GPL-2.0
/*
 * Put a module's text in the registry of dynamic text, and its symbols in
 * perf's records. A profile then needs neither the module nor its file.
 */
#include <linux/buildid.h>
#include <linux/dyn_text.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/perf_text.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/text_journal.h>

#include "internal.h"

#ifdef CONFIG_KALLSYMS
/* Not a local label, nor one of Arm's mapping symbols. */
static bool names_code(const char *name)
{
	return *name && *name != '$' && !strstarts(name, ".L");
}

/* Assembly may leave a symbol without a size. It then reaches to the next. */
static unsigned long symbol_size(const struct mod_kallsyms *syms, const Elf_Sym *sym,
				 unsigned long text_end)
{
	unsigned long start = kallsyms_symbol_value(sym), end = text_end;
	const Elf_Sym *other;

	if (sym->st_size)
		return min_t(unsigned long, sym->st_size, end - start);

	for (other = syms->symtab + 1; other < syms->symtab + syms->num_symtab; other++) {
		unsigned long addr = kallsyms_symbol_value(other);

		if (addr > start && addr < end && names_code(syms->strtab + other->st_name))
			end = addr;
	}
	return end - start;
}

static void record_symbols(struct module *mod, struct module_text text, bool leaving)
{
	/* Only the task that loads or unloads the module changes this. */
	const struct mod_kallsyms *syms = rcu_dereference_protected(mod->kallsyms, true);
	unsigned long base = (unsigned long)text.base;
	const Elf_Sym *sym;

	if (!perf_event_text_poke_enabled() && !text_journal_active())
		return;

	for (sym = syms->symtab + 1; sym < syms->symtab + syms->num_symtab; sym++) {
		unsigned long addr = kallsyms_symbol_value(sym);
		const char *name = syms->strtab + sym->st_name;

		if (sym->st_shndx == SHN_UNDEF || addr - base >= text.size ||
		    !names_code(name))
			continue;

		text_journal_throttle();
		perf_text_ksymbol(PERF_TEXT_POKES, PERF_RECORD_KSYMBOL_TYPE_MODULE, addr,
				  symbol_size(syms, sym, base + text.size), leaving,
				  name, mod->name);
		cond_resched();
	}
}
#else
static void record_symbols(struct module *mod, struct module_text text, bool leaving)
{
}
#endif /* CONFIG_KALLSYMS */

/* Leaves @hex alone if the module has none. */
static void find_build_id(const struct load_info *info, char *hex)
{
	unsigned char id[BUILD_ID_SIZE_MAX] = {};
	const Elf_Shdr *section;

	for (section = info->sechdrs; section < info->sechdrs + info->hdr->e_shnum; section++) {
		if (section->sh_type == SHT_NOTE && section->sh_flags & SHF_ALLOC &&
		    !build_id_parse_buf((void *)section->sh_addr, id, section->sh_size)) {
			*bin2hex(hex, id, sizeof(id)) = '\0';
			return;
		}
	}
}

/* The path is only a hint of where to find that build ID. */
static void record_file(struct module *mod, const struct load_info *info)
{
	char build_id[2 * BUILD_ID_SIZE_MAX + 1] = "";
	struct module_text text = module_text_of(mod, false);
	char *buf = kmalloc(PATH_MAX, GFP_KERNEL);
	struct file *file = module_file_get(info);
	const char *path = buf && file ? file_path(file, buf, PATH_MAX) : NULL;

	find_build_id(info, build_id);
	text_journal_throttle();
	text_journal_module(text.base, text.size, mod->name, build_id,
			    IS_ERR_OR_NULL(path) ? "" : path);
	if (file)
		fput(file);
	kfree(buf);
}

/* Where the last section in @text ends. */
static size_t used_text(struct module_text text, const struct load_info *info)
{
	const Elf_Shdr *section, *end = info->sechdrs + info->hdr->e_shnum;
	size_t offset, used = 0;

	for (section = info->sechdrs; section < end; section++) {
		offset = section->sh_addr - (unsigned long)text.base;
		if (offset < text.size)
			used = max_t(size_t, used, offset + section->sh_size);
	}
	return used;
}

static void add_text(struct module *mod, const struct load_info *info,
		     struct module_text text, enum dyn_text_type type)
{
	if (!text.size)
		return;

	record_symbols(mod, text, false);
	WARN_ON_ONCE(dyn_text_register_module(type, text.base, text.size,
					      used_text(text, info), mod->name));
}

static void remove_text(struct module *mod, struct module_text text)
{
	TEXT_JOURNAL_SCOPE(TEXT_BY_MODULE, NULL);

	if (!text.size)
		return;

	dyn_text_unregister(text.base);
	record_symbols(mod, text, true);
}

/*
 * Call this when the loader is done with the text, and nobody else can write to
 * it yet. Every later change then is a recorded poke.
 */
void module_text_add(struct module *mod, const struct load_info *info)
{
	TEXT_JOURNAL_SCOPE(TEXT_BY_MODULE, NULL);

	if (text_journal_active())
		record_file(mod, info);
	add_text(mod, info, module_text_of(mod, false), DYN_TEXT_MODULE);
	add_text(mod, info, module_text_of(mod, true), DYN_TEXT_MODULE_INIT);
}

/* While mod->kallsyms still has the init symbols. */
void module_text_remove_init(struct module *mod)
{
	remove_text(mod, module_text_of(mod, true));
}

void module_text_remove(struct module *mod)
{
	remove_text(mod, module_text_of(mod, true));
	remove_text(mod, module_text_of(mod, false));
}
