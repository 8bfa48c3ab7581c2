// SPDX-License-Identifier: GPL-2.0
/* Read a module's file, and lay it out as layout_sections() in the kernel did. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "ktext/image/module.h"
#include "ktext/image/vmlinux.h"
#include "string2.h"
#include "symbol.h"

#define MAX_MODULE_SIZE		(1U << 30)
#define A64_PLT_ALIGN		64
#define A64_FTRACE_PLTS_SIZE	24

/* The loader puts these in this order, and begins a new page for each. */
enum group {
	GROUP_TEXT,
	GROUP_READ_ONLY,
	GROUP_RO_AFTER_INIT,
	GROUP_WRITABLE,
	/* These are allocated apart, or not at all. */
	GROUP_INIT,
	GROUP_ELSEWHERE,
};

const char *text_module__symbol(const struct text_module *module, size_t index, GElf_Sym *sym)
{
	if (index > INT32_MAX || !gelf_getsym(module->symtab, index, sym))
		return NULL;
	return elf_strptr(module->elf, module->strtab, sym->st_name) ?: "";
}

struct text_section *text_module__section(const struct text_module *module, const char *name)
{
	size_t i;

	for (i = 0; i < module->nr_sections; i++) {
		if (!strcmp(module->sections[i].name, name))
			return &module->sections[i];
	}
	return NULL;
}

bool text_module__imports(const struct text_module *module, const char *glob)
{
	const char *name;
	GElf_Sym sym;
	size_t i;

	for (i = 1; module->path && (name = text_module__symbol(module, i, &sym)); i++) {
		if (sym.st_shndx == SHN_UNDEF && strglobmatch(name, glob))
			return true;
	}
	return false;
}

/* The loader gives arm64's PLTs their room. That of ".plt" shows in what follows it. */
static void size_plt(struct text_section *section)
{
	GElf_Shdr *shdr = &section->shdr;

	if (!strcmp(section->name, ".plt")) {
		shdr->sh_addralign = A64_PLT_ALIGN;
		shdr->sh_size = 0;
	} else if (!strcmp(section->name, ".text.ftrace_trampoline")) {
		shdr->sh_addralign = 4;
		shdr->sh_size = A64_FTRACE_PLTS_SIZE;
	} else {
		return;
	}
	shdr->sh_type = SHT_NOBITS;
	shdr->sh_flags = SHF_ALLOC | SHF_EXECINSTR;
}

static int read_sections(struct text_module *module, u16 elf_machine)
{
	size_t i, names, nr;
	GElf_Ehdr ehdr;

	if (!gelf_getehdr(module->elf, &ehdr) || ehdr.e_type != ET_REL ||
	    ehdr.e_machine != elf_machine ||
	    elf_getshdrnum(module->elf, &nr) || elf_getshdrstrndx(module->elf, &names) ||
	    !nr || nr >= SHN_LORESERVE)
		return -ENOEXEC;

	module->sections = calloc(nr, sizeof(*module->sections));
	if (!module->sections)
		return -ENOMEM;
	module->nr_sections = nr;

	for (i = 0; i < nr; i++) {
		struct text_section *section = &module->sections[i];
		Elf_Scn *scn = elf_getscn(module->elf, i);

		if (!gelf_getshdr(scn, &section->shdr) || section->shdr.sh_size > MAX_MODULE_SIZE ||
		    section->shdr.sh_addralign > MAX_MODULE_SIZE)
			return -ENOEXEC;
		section->name = elf_strptr(module->elf, names, section->shdr.sh_name) ?: "";
		size_plt(section);
		if (section->shdr.sh_type == SHT_SYMTAB) {
			module->symtab = elf_getdata(scn, NULL);
			module->strtab = section->shdr.sh_link;
		}
	}
	return module->symtab ? 0 : -ENOEXEC;
}

static enum group group_of(const struct text_section *section, const struct text_modules *modules)
{
	const char *name = section->name;
	u64 addr;

	if (!(section->shdr.sh_flags & SHF_ALLOC) || !strcmp(name, ".modinfo") ||
	    !strcmp(name, "__versions") || !strcmp(name, ".data..percpu"))
		return GROUP_ELSEWHERE;
	/* A kernel that cannot unload modules has no such function, and frees their exit text. */
	if (strstarts(name, ".init") ||
	    (strstarts(name, ".exit") &&
	     !text_vmlinux__global(modules->vmlinux, "try_module_get", &addr)))
		return GROUP_INIT;

	if (section->shdr.sh_flags & SHF_EXECINSTR)
		return GROUP_TEXT;
	if (!(section->shdr.sh_flags & SHF_WRITE))
		return GROUP_READ_ONLY;
	if (!strcmp(name, ".data..ro_after_init") || !strcmp(name, "__jump_table"))
		return GROUP_RO_AFTER_INIT;
	return GROUP_WRITABLE;
}

static u64 kernel_page_size(const struct text_modules *modules)
{
	u64 reserved, swapper;

	/* arm64 has three sizes. These two tables are a page apart. */
	if (text_vmlinux__global(modules->vmlinux, "reserved_pg_dir", &reserved) &&
	    text_vmlinux__global(modules->vmlinux, "swapper_pg_dir", &swapper) &&
	    (swapper - reserved == 16384 || swapper - reserved == 65536))
		return swapper - reserved;
	return 4096;
}

/* What the recording and the file have under one name. */
struct namesakes {
	u64 addr;
	u32 recorded, in_file;
};

static struct text_section *section_of(const struct text_module *module, const GElf_Sym *sym)
{
	return sym->st_shndx && sym->st_shndx < module->nr_sections ?
	       &module->sections[sym->st_shndx] : NULL;
}

/* Gives an address to each section that has a recorded symbol whose name is unique. */
static int anchor_sections(struct text_module *module)
{
	struct text_table names = {};
	struct namesakes *same;
	const char *name;
	GElf_Sym sym;
	size_t i;

	for (i = 0; i < module->nr_syms; i++) {
		same = text_table__findnew_name(&names, module->syms[i]->name, 0, sizeof(*same));
		if (!same) {
			text_table__exit(&names);
			return -ENOMEM;
		}
		same->addr = module->syms[i]->start;
		same->recorded++;
	}

	for (i = 1; (name = text_module__symbol(module, i, &sym)); i++) {
		same = text_table__find_name(&names, name, 0);
		if (same)
			same->in_file++;
	}

	for (i = 1; (name = text_module__symbol(module, i, &sym)); i++) {
		struct text_section *section = section_of(module, &sym);

		same = text_table__find_name(&names, name, 0);
		if (section && same && same->recorded == 1 && same->in_file == 1) {
			section->addr = same->addr - sym.st_value;
			section->known = ~0ULL;
		}
	}
	text_table__exit(&names);
	return 0;
}

static u64 align_for(const struct text_section *section, u64 offset)
{
	return roundup(offset, max_t(u64, section->shdr.sh_addralign, 1));
}

/* The first section that has an address tells where the text begins. */
static int find_base(struct text_module *module, const struct text_modules *modules)
{
	u64 offset = 0;
	size_t i;

	for (i = 0; i < module->nr_sections; i++) {
		const struct text_section *section = &module->sections[i];

		if (group_of(section, modules) != GROUP_TEXT)
			continue;
		offset = align_for(section, offset);
		if (section->known) {
			module->addr = section->addr - offset;
			return 0;
		}
		offset += section->shdr.sh_size;
	}

	/* There is only init text. */
	return offset ? -ENOEXEC : 0;
}

/*
 * Linux 6.12 allocates each group of data by itself. Unless a symbol says where,
 * it is at @spare until text_modules__link() finds out. Returns its size.
 */
static u64 lay_out_apart(struct text_module *module, const struct text_modules *modules,
			 enum group group, u64 spare)
{
	struct text_section *section, *end = module->sections + module->nr_sections;
	u64 offset = 0, base = spare, known = TEXT_PAGE_OFFSET_BITS;

	for (section = module->sections; section < end; section++) {
		if (group_of(section, modules) != group)
			continue;
		offset = align_for(section, offset);
		if (section->known) {
			base = section->addr - offset;
			known = ~0ULL;
		}
		section->region = group;
		section->addr = offset;
		offset += section->shdr.sh_size;
	}

	for (section = module->sections; section < end; section++) {
		if (section->region == group) {
			section->addr += base;
			section->known = known;
		}
	}
	return offset;
}

static int lay_out(struct text_module *module, const struct text_modules *modules)
{
	struct text_section *plt = NULL;
	enum group group;
	u64 offset = 0, addr;
	bool has_regions = text_vmlinux__global(modules->vmlinux, "execmem_alloc", &addr);
	size_t i;

	for (group = GROUP_TEXT; group <= GROUP_WRITABLE; group++) {
		bool apart = has_regions && group != GROUP_TEXT;

		if (apart)
			offset += lay_out_apart(module, modules, group, module->addr + offset);
		for (i = 0; i < module->nr_sections && !apart; i++) {
			struct text_section *section = &module->sections[i];

			if (group_of(section, modules) != group)
				continue;

			offset = align_for(section, offset);
			if (section->known ? section->addr - module->addr < offset : !!plt)
				return -ENOEXEC;
			if (section->known)
				offset = section->addr - module->addr;
			if (offset > MAX_MODULE_SIZE)
				return -ENOEXEC;

			section->addr = module->addr + offset;
			section->known = ~0ULL;
			section->is_text = group == GROUP_TEXT;
			offset += section->shdr.sh_size;

			if (plt)
				plt->shdr.sh_size = section->addr - plt->addr;
			plt = section->is_text && !strcmp(section->name, ".plt") ? section : NULL;
		}
		offset = roundup(offset, kernel_page_size(modules));
		if (group == GROUP_TEXT)
			module->len = offset;
	}
	return module->addr + offset < module->addr ? -ENOEXEC : 0;
}

/* Is each recorded symbol one of the file's, at the place that it has been given? */
static int check_symbols(struct text_module *module, const struct text_modules *modules)
{
	struct text_table places = {};
	const char *name;
	GElf_Sym sym;
	int err = 0;
	size_t i;

	for (i = 1; !err && (name = text_module__symbol(module, i, &sym)); i++) {
		const struct text_section *section = section_of(module, &sym);
		u64 *size;

		if (!section || !section->known)
			continue;
		size = text_table__findnew_name(&places, name, section->addr + sym.st_value,
						sizeof(*size));
		if (size)
			*size = sym.st_size;
		else
			err = -ENOMEM;
	}

	for (i = 0; !err && i < module->nr_syms; i++) {
		const struct text_sym *recorded = module->syms[i];
		const u64 *size = text_table__find_name(&places, recorded->name, recorded->start);

		/* Only a symbol that arrived during the recording has its true size. */
		if (!size || (recorded->from && *size && *size != recorded->len))
			err = -ENOEXEC;
		/* Without a registry, init text that was freed keeps the names that ftrace saw. */
		else if (recorded->start - module->addr >= module->len)
			module->has_init_text = modules->text->info.flags & TEXT_HAS_REGISTRY;
	}
	text_table__exit(&places);
	return err;
}

static int copy_sections(struct text_module *module)
{
	size_t i;

	module->built = calloc(2, module->len ?: 1);
	if (!module->built)
		return -ENOMEM;
	module->unresolved = module->built + module->len;

	for (i = 0; i < module->nr_sections; i++) {
		struct text_section *section = &module->sections[i];
		size_t size = section->shdr.sh_size;
		Elf_Data *data;

		if (section->is_text)
			section->data = module->built + (section->addr - module->addr);
		if (section->shdr.sh_type == SHT_NOBITS || !size || !section->known) {
			/* A file with nothing but debug information has no code. */
			if (section->is_text && size && !strstr(section->name, ".plt") &&
			    !strstr(section->name, ".ftrace_trampoline"))
				return -ENOEXEC;
			continue;
		}

		data = elf_rawdata(elf_getscn(module->elf, i), NULL);
		if (!data || !data->d_buf || data->d_size != size)
			return -ENOEXEC;
		section->data = section->data ?: malloc(size);
		if (!section->data)
			return -ENOMEM;
		memcpy(section->data, data->d_buf, size);
	}
	return 0;
}

static const u8 *built_at(struct text_file *file, u64 addr, size_t *len)
{
	const struct text_module *module = container_of(file, struct text_module, file);

	addr -= module->addr;
	*len = addr < module->len ? module->len - addr : 0;
	return *len ? module->built + addr : NULL;
}

int text_module__open(struct text_module *module, const struct text_modules *modules,
		      const char *path)
{
	int err, fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return errno == ENOMEM ? -ENOMEM : -ENOEXEC;

	/* There may be more modules than file descriptors. */
	errno = 0;
	module->elf = elf_begin(fd, PERF_ELF_C_READ_MMAP, NULL);
	err = module->elf && !elf_cntl(module->elf, ELF_C_FDREAD) ? 0 :
	      errno == ENOMEM ? -ENOMEM : -ENOEXEC;
	close(fd);

	module->file.at = built_at;
	err = err ?: read_sections(module, text_arch(modules->text)->file->elf_machine) ?:
	      anchor_sections(module) ?: find_base(module, modules) ?: lay_out(module, modules) ?:
	      check_symbols(module, modules) ?: copy_sections(module);
	if (err)
		text_module__close(module);
	return err;
}

void text_module__close(struct text_module *module)
{
	size_t i;

	for (i = 0; i < module->nr_sections; i++) {
		if (!module->sections[i].is_text)
			free(module->sections[i].data);
	}
	free(module->sections);
	free(module->built);
	free(module->path);
	elf_end(module->elf);

	*module = (struct text_module){
		.name = module->name, .syms = module->syms, .nr_syms = module->nr_syms,
		.misfit = module->misfit,
	};
}
