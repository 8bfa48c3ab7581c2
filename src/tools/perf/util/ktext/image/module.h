/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The text of the recorded modules as the kernel's loader made it from their
 * files, before anything patched it.
 *
 *   module-search.c  lists the modules and finds their files.
 *   module.c         reads a file and gives its sections their addresses.
 *   module-link.c    applies the relocations.
 */
#ifndef __PERF_KTEXT_MODULE_H
#define __PERF_KTEXT_MODULE_H

#include <gelf.h>

#include "ktext/image/vmlinux.h"

struct text_section {
	const char *name;
	GElf_Shdr shdr;
	u8 *data;		/* a copy, of code and of the tables that list patch sites */
	u64 addr;
	u64 known;		/* the bits of @addr that are known */
	u64 vote;		/* one more than how far the last reference would move its region */
	u8 region;		/* if not 0, it moves with the other sections that have this one */
	bool is_text;		/* @data lies in text_module.built */
};

struct text_module {
	/* From the recording. */
	const char *name;
	const struct text_sym **syms;
	size_t nr_syms;

	char *path;		/* NULL if no file fits, and then nothing below is set */
	char *misfit;		/* a file of that name which is another build */
	bool by_build_id;	/* otherwise it is known by its symbols alone */
	bool has_init_text;	/* which is not part of @built */

	struct text_file file;
	u64 addr;
	size_t len;
	u8 *built;
	u8 *unresolved;		/* nonzero for a byte that refers to an unknown address */

	struct text_section *sections;
	size_t nr_sections;

	/* private: */
	Elf *elf;
	Elf_Data *symtab;
	size_t strtab;
};

struct text_modules {
	/* The caller fills these in. */
	struct kernel_text *text;
	struct text_vmlinux *vmlinux;
	u64 time;

	struct text_module *modules;
	size_t nr;
};

/*
 * Finds, lays out and links each module that was loaded at @modules->time.
 * @release is the kernel's, as in uname, or NULL.
 * @search is a list of files and directories with colons between, or NULL.
 */
int text_modules__load(struct text_modules *modules, const char *release, const char *search);
int text_modules__link(struct text_modules *modules);
struct text_module *text_modules__find(const struct text_modules *modules, const char *name);
void text_modules__exit(struct text_modules *modules);

/* Returns 0, -ENOMEM, or -ENOEXEC unless @path has the recorded symbols of @module. */
int text_module__open(struct text_module *module, const struct text_modules *modules,
		      const char *path);
void text_module__close(struct text_module *module);
/* Fills in @sym and returns its name, or returns NULL past the last symbol. */
const char *text_module__symbol(const struct text_module *module, size_t index, GElf_Sym *sym);
/* The first section of that name, or NULL. */
struct text_section *text_module__section(const struct text_module *module, const char *name);
/* Does it use a symbol from elsewhere whose name matches @glob? */
bool text_module__imports(const struct text_module *module, const char *glob);

/* In sites.c. */
int text_sites__read_kernel(struct text_sites *sites, struct text_file *kernel,
			    const struct text_arch *arch);
int text_sites__read_module(struct text_sites *sites, struct text_module *module,
			    const struct text_sites *kernel, const struct text_arch *arch);

#endif /* __PERF_KTEXT_MODULE_H */
