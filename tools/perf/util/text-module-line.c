// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "build-id.h"
#include "dso.h"
#include "machine.h"
#include "probe-finder.h"
#include "symbol.h"
#include "text-module-line.h"

struct module_file {
	struct debuginfo *info;
	bool tried;
};

static struct debuginfo *open_if_same(struct dso *dso, const char *path)
{
	struct build_id bid;

	if (!path || filename__read_build_id(path, &bid) < 0 ||
	    (dso->has_build_id && !dso__build_id_equal(dso, &bid)))
		return NULL;
	return debuginfo__new(path);
}

static struct debuginfo *open_module(struct machine *machine, const char *owner)
{
	struct debuginfo *info;
	char name[128], *cached;
	struct dso *dso;

	scnprintf(name, sizeof(name), "[%s]", owner);
	dso = __dsos__find(&machine->dsos, name, true);
	if (!dso)
		return NULL;

	cached = dso__build_id_filename(dso, NULL, 0, false);
	info = open_if_same(dso, cached) ?: open_if_same(dso, dso->long_name);
	free(cached);
	return info;
}

/* Where libdw has laid the function out, or 0 if that name is not unique. */
static u64 find_function(struct debuginfo *info, const char *name)
{
	int i, nr = dwfl_module_getsymtab(info->mod);
	GElf_Addr addr, found = 0;
	GElf_Sym sym;

	for (i = 1; i < nr; i++) {
		const char *its = dwfl_module_getsym_info(info->mod, i, &sym, &addr, NULL, NULL,
							  NULL);

		if (!its || strcmp(its, name) || GELF_ST_TYPE(sym.st_info) != STT_FUNC)
			continue;
		if (found)
			return 0;
		found = addr;
	}
	return found;
}

bool text_module_lines__find(struct text_module_lines *lines, struct machine *machine,
			     const struct text_sym *sym, u64 offset, char *buf, size_t size)
{
	struct module_file *file;
	const char *source;
	u64 start;
	int nr;

	/* Nothing tells which file a later load came from. */
	if (sym->from)
		return false;

	file = text_table__findnew(&lines->files, text_table__hash(sym->owner), sizeof(*file));
	if (!file)
		return false;
	if (!file->tried)
		file->info = open_module(machine, sym->owner);
	file->tried = true;

	start = file->info ? find_function(file->info, sym->name) : 0;
	source = start ? dwfl_lineinfo(dwfl_module_getsrc(file->info->mod, start + offset), NULL,
				       &nr, NULL, NULL, NULL) : NULL;
	if (source)
		scnprintf(buf, size, "%s:%d", basename(source), nr);
	return source;
}

void text_module_lines__exit(struct text_module_lines *lines)
{
	struct text_slot *slot;

	text_table__for_each(&lines->files, slot) {
		struct module_file *file = slot->value;

		if (file)
			debuginfo__delete(file->info);
	}
	text_table__exit(&lines->files);
}
