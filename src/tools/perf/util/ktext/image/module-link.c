// SPDX-License-Identifier: GPL-2.0
/* Apply the relocations of modules, as apply_relocate_add() in the kernel did. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "ktext/arch/insn.h"
#include "ktext/image/module.h"
#include "ktext/image/vmlinux.h"

#define SHN_LIVEPATCH		0xff20

/* An address, as an offset into a section. Without a section it is absolute. */
struct reference {
	struct text_section *section;
	u64 offset;
};

/* A symbol that a module may import. */
struct export {
	struct reference at;
	bool found, sought;
};

struct linker {
	struct text_modules *modules;
	struct text_module *module;
	struct text_table exports;	/* a struct export for each name */
	const struct text_arch *arch;
	struct text_plt plt;		/* of @module */
	int err;
};

struct relocation {
	const struct text_howto *howto;	/* NULL for a type that is not known here */
	u64 place;
	u8 *bytes;
	bool in_text, resolved;
	struct reference to;
};

static int add_exports(struct linker *l, struct text_module *module)
{
	struct export *export;
	const char *name;
	GElf_Sym sym;
	size_t i;

	for (i = 1; (name = text_module__symbol(module, i, &sym)); i++) {
		if (strstarts(name, "__ksymtab_") &&
		    !text_table__findnew_name(&l->exports, name + strlen("__ksymtab_"), 0,
					      sizeof(*export)))
			return -ENOMEM;
	}

	for (i = 1; (name = text_module__symbol(module, i, &sym)); i++) {
		export = text_table__find_name(&l->exports, name, 0);
		if (!export || export->found || GELF_ST_BIND(sym.st_info) == STB_LOCAL ||
		    !sym.st_shndx || sym.st_shndx >= module->nr_sections)
			continue;
		export->at = (struct reference){ &module->sections[sym.st_shndx], sym.st_value };
		export->found = true;
	}
	return 0;
}

/* The @nth symbol called @name in the module @owner, or in any module. The first is 0 or 1. */
static bool find_recorded(struct linker *l, const char *owner, const char *name, int nth, u64 *addr)
{
	const struct text_sym *sym;
	size_t i;

	for (i = 0; (sym = text_symbols__at(&l->modules->text->symbols, i)); i++) {
		if ((owner ? !strcmp(sym->owner, owner) : *sym->owner) &&
		    !strcmp(sym->name, name) && text_sym__is_live(sym, l->modules->time) &&
		    --nth <= 0) {
			*addr = sym->start;
			return true;
		}
	}
	return false;
}

/* See Documentation/livepatch/module-elf-format.rst. */
static bool resolve_livepatch(struct linker *l, const char *spec, u64 *addr)
{
	char owner[64], name[512];
	int nth;

	return sscanf(spec, ".klp.sym.%63[^.].%511[^,],%d", owner, name, &nth) == 3 &&
	       find_recorded(l, strcmp(owner, "vmlinux") ? owner : "", name, nth, addr);
}

/* From a module's file, from vmlinux, or else from the recorded symbols of a module. */
static bool resolve_import(struct linker *l, const char *name, struct reference *to)
{
	struct export *export = text_table__findnew_name(&l->exports, name, 0, sizeof(*export));

	if (!export) {
		l->err = -ENOMEM;
		return false;
	}
	if (!export->found && !export->sought)
		export->found = text_vmlinux__global(l->modules->vmlinux, name,
						     &export->at.offset) ||
				find_recorded(l, NULL, name, 0, &export->at.offset);
	export->sought = true;
	*to = export->at;
	return export->found;
}

static bool resolve(struct linker *l, size_t index, struct reference *to)
{
	GElf_Sym sym;
	const char *name = text_module__symbol(l->module, index, &sym);

	if (!name)
		return false;
	*to = (struct reference){ NULL, sym.st_value };

	if (sym.st_shndx == SHN_LIVEPATCH)
		return resolve_livepatch(l, name, &to->offset);
	if (sym.st_shndx && sym.st_shndx < l->module->nr_sections)
		to->section = &l->module->sections[sym.st_shndx];
	if (sym.st_shndx)
		return to->section || sym.st_shndx == SHN_ABS;
	return resolve_import(l, name, to) || GELF_ST_BIND(sym.st_info) == STB_WEAK;
}

/* Reads the relocated word from the recording, unless something has patched its instruction. */
static bool read_relocated(struct linker *l, const struct relocation *r, u64 *word)
{
	u8 bytes[sizeof(*word) + 1];

	if (r->place == l->module->addr ||
	    text_history__read_known(l->plt.history, l->plt.time, r->place - 1, r->howto->size + 1,
				     bytes) <= r->howto->size)
		return false;

	*word = text_howto__read(r->howto, bytes + 1);
	if (l->arch->insn_align > 1)
		return !((*word ^ text_howto__read(r->howto, r->bytes)) &
			 ~text_howto__mask(r->howto));
	return bytes[0] == r->bytes[-1];
}

/*
 * Nothing records where a module's per-CPU data is, or where its init sections
 * were. The first reference to such a section says so, and the others must agree.
 */
static void learn_address(struct linker *l, const struct relocation *r)
{
	struct text_section *section = r->to.section;
	const struct text_howto *howto = r->howto;
	u64 word, value;

	if (!r->in_text || !r->resolved || !section || section->known == ~0ULL ||
	    !read_relocated(l, r, &word))
		return;

	if (howto->bits >= 32) {
		value = howto->size == 8 ? word : (u64)(s32)word;
		section->addr = value + (howto->base == TEXT_RELATIVE ? r->place : 0) -
				r->to.offset;
		section->known = ~0ULL;
	} else if (howto->bits == 26) {
		value = a64_target(r->place, word);
		section->addr = value - r->to.offset;
		section->known = value - l->module->addr < l->module->len ? 0 : ~0ULL;
	} else if (howto->position == 10 && !section->known) {
		section->addr = ((word >> 10 << howto->shift) - r->to.offset) &
				TEXT_PAGE_OFFSET_BITS;
		section->known = TEXT_PAGE_OFFSET_BITS;
	} else if (howto->base == TEXT_PAGE_RELATIVE && section->known) {
		value = (r->place & ~TEXT_PAGE_OFFSET_BITS) + a64_adr_imm(word) * 4096;
		section->addr = value + ((section->addr + r->to.offset) & TEXT_PAGE_OFFSET_BITS) -
				r->to.offset;
		section->known = ~0ULL;
	}
}

/*
 * A region keeps its layout, and begins on a page. As one reference may be damaged, it
 * takes two in a row that agree. A lone one is seen twice, once in each pass.
 */
static void learn_region(struct linker *l, const struct relocation *r)
{
	struct text_section *section = r->to.section, *other;
	struct text_module *module;
	u64 before, moved;

	if (!r->resolved || !section || section->known == ~0ULL)
		return;
	before = section->addr;
	learn_address(l, r);
	if (!section->region || section->known != ~0ULL)
		return;

	moved = section->addr - before;
	section->addr = before;
	section->known = TEXT_PAGE_OFFSET_BITS;
	if (moved & TEXT_PAGE_OFFSET_BITS)
		return;

	/* It may be another module's. */
	for (module = l->modules->modules; section < module->sections ||
	     section >= module->sections + module->nr_sections; module++)
		;
	for (other = module->sections; other < module->sections + module->nr_sections; other++) {
		if (other->region != section->region)
			continue;
		if (other->vote == moved + 1) {
			other->addr += moved;
			other->known = ~0ULL;
		}
		other->vote = moved + 1;
	}
}

static void apply(struct linker *l, const struct relocation *r)
{
	const struct text_section *section = r->to.section;
	u64 target = r->to.offset + (section ? section->addr : 0);

	if (!r->resolved || (section && section->known != ~0ULL)) {
		/* In a table this is a site in init text. It then points at the table itself. */
		if (r->in_text)
			memset(l->module->unresolved + (r->place - l->module->addr), 1,
			       r->howto ? r->howto->size : 4);
	} else if (r->in_text && l->plt.data && l->arch->file->relocate) {
		l->arch->file->relocate(r->howto, &l->plt, r->place, r->bytes, target);
	} else {
		text_howto__apply(r->howto, r->place, r->bytes, target);
	}
}

static const struct text_howto *find_howto(struct linker *l, u32 type)
{
	const struct text_howto *howto = l->arch->file->howtos;

	while (howto->size && howto->type != type)
		howto++;
	return howto->size ? howto : NULL;
}

/* A livepatch is linked against a module only once that is loaded. */
static bool is_pending(struct linker *l, const struct text_section *relas)
{
	char owner[64];

	return sscanf(relas->name, ".klp.rela.%63[^.]", owner) == 1 && strcmp(owner, "vmlinux") &&
	       !text_modules__find(l->modules, owner);
}

static void visit_section(struct linker *l, size_t index,
			  void (*visit)(struct linker *l, const struct relocation *r))
{
	struct text_module *module = l->module;
	const struct text_section *relas = &module->sections[index], *section;
	Elf_Data *data;
	GElf_Rela rela;
	int i;

	if (relas->shdr.sh_type != SHT_RELA || relas->shdr.sh_info >= module->nr_sections ||
	    is_pending(l, relas))
		return;
	section = &module->sections[relas->shdr.sh_info];
	data = section->data ? elf_getdata(elf_getscn(module->elf, index), NULL) : NULL;

	for (i = 0; data && gelf_getrela(data, i, &rela); i++) {
		struct relocation r = {
			.howto = find_howto(l, GELF_R_TYPE(rela.r_info)),
			.place = section->addr + rela.r_offset,
			.in_text = section->is_text,
		};

		if (!GELF_R_TYPE(rela.r_info) || rela.r_offset >= section->shdr.sh_size ||
		    section->shdr.sh_size - rela.r_offset < (r.howto ? r.howto->size : 4U))
			continue;
		r.bytes = section->data + rela.r_offset;
		r.resolved = r.howto && resolve(l, GELF_R_SYM(rela.r_info), &r.to);
		r.to.offset += rela.r_addend;
		visit(l, &r);
	}
}

static void visit_all(struct linker *l, void (*visit)(struct linker *l, const struct relocation *r))
{
	const struct text_section *plt;
	size_t i, j;

	for (i = 0; i < l->modules->nr; i++) {
		l->module = &l->modules->modules[i];
		plt = text_module__section(l->module, ".plt");
		l->plt.data = plt && plt->is_text ? plt->data : NULL;
		l->plt.addr = plt ? plt->addr : 0;
		l->plt.size = plt ? plt->shdr.sh_size : 0;
		for (j = 0; j < l->module->nr_sections; j++)
			visit_section(l, j, visit);
	}
}

int text_modules__link(struct text_modules *modules)
{
	struct linker l = {
		.modules = modules, .arch = text_arch(modules->text),
		.plt = { .history = &modules->text->history, .time = modules->time },
	};
	struct text_module *module;
	struct text_section *plts;

	for (module = modules->modules; module < modules->modules + modules->nr && !l.err;
	     module++) {
		l.err = module->path ? add_exports(&l, module) : 0;
		plts = text_module__section(module, ".text.ftrace_trampoline");
		if (plts && plts->is_text && l.arch->file->fill_ftrace_plts)
			l.arch->file->fill_ftrace_plts(&modules->vmlinux->file, plts->data,
						       plts->addr);
	}

	if (!l.err) {
		/* An address may come in two halves, and the low one has to be learnt first. */
		visit_all(&l, learn_region);
		visit_all(&l, learn_region);
		visit_all(&l, apply);
	}
	text_table__exit(&l.exports);
	return l.err;
}
