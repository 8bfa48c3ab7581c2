// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <linux/zalloc.h>

#include "ktext/image/lines.h"
#include "ktext/image/module-file.h"
#include "ktext/image/vmlinux.h"

struct text_dwarf {
	Dwfl *dwfl;
	Dwfl_Module *module;		/* NULL if the file is of no use */
	struct text_table functions;	/* by name */
};

struct function {
	u64 addr;	/* where libdw has laid it out, or 0 if the name is not unique */
	u64 size;
};

static struct text_dwarf *open_once(struct text_dwarf **kept, const char *path)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = dwfl_standard_find_debuginfo,
		.section_address = dwfl_offline_section_address,
	};
	struct text_dwarf *dwarf = *kept;

	if (!dwarf && path) {
		dwarf = zalloc(sizeof(*dwarf));
		*kept = dwarf;
		if (dwarf)
			dwarf->dwfl = dwfl_begin(&callbacks);
		if (dwarf && dwarf->dwfl) {
			dwarf->module = dwfl_report_offline(dwarf->dwfl, "", path, -1);
			dwfl_report_end(dwarf->dwfl, NULL, NULL);
		}
	}
	return dwarf && dwarf->module ? dwarf : NULL;
}

static void list_functions(struct text_dwarf *dwarf)
{
	int i, nr = dwfl_module_getsymtab(dwarf->module);
	struct function *function;
	const char *name;
	GElf_Addr addr;
	GElf_Sym sym;

	for (i = 1; i < nr; i++) {
		name = dwfl_module_getsym_info(dwarf->module, i, &sym, &addr, NULL, NULL, NULL);
		if (!name || GELF_ST_TYPE(sym.st_info) != STT_FUNC)
			continue;
		function = text_table__findnew_name(&dwarf->functions, name, 0, sizeof(*function));
		if (function)
			*function = (struct function){
				function->size ? 0 : addr, sym.st_size ?: 1
			};
	}
}

static const struct function *find_in_module(const struct text_sym *sym)
{
	const struct function *function;
	struct text_dwarf *dwarf;

	dwarf = sym->build ? open_once(&sym->build->dwarf, text_build__file(sym->build)) : NULL;
	if (!dwarf)
		return NULL;
	if (!dwarf->functions.map.sz)
		list_functions(dwarf);

	function = text_table__find_name(&dwarf->functions, sym->name, 0);
	return function && function->addr ? function : NULL;
}

static const char *line_at(struct text_dwarf *dwarf, u64 addr, int *line)
{
	return dwfl_lineinfo(dwfl_module_getsrc(dwarf->module, addr), NULL, line, NULL, NULL, NULL);
}

const char *text_lines__find(struct text_source *source, const struct text_sym *sym, u64 addr,
			     int *line)
{
	const struct function *function = find_in_module(sym);
	struct text_vmlinux *vmlinux = NULL;
	struct text_dwarf *dwarf;
	GElf_Addr bias;

	if (function)
		return line_at(sym->build->dwarf, function->addr + (addr - sym->start), line);

	if (source && sym->kind == TEXT_KIND_KERNEL)
		vmlinux = text_source__vmlinux(source, NULL);
	dwarf = vmlinux ? open_once(&source->dwarf, vmlinux->path) : NULL;
	if (!dwarf || !dwfl_module_getelf(dwarf->module, &bias))
		return NULL;
	return line_at(dwarf, addr - vmlinux->file.slide + bias, line);
}

const u8 *text_lines__code(const struct text_sym *sym)
{
	const struct function *function = find_in_module(sym);
	Dwarf_Addr bias, offset = function ? function->addr : 0;
	Elf_Scn *section = NULL;
	Elf_Data *data;

	if (function)
		section = dwfl_module_address_section(sym->build->dwarf->module, &offset, &bias);
	data = section ? elf_getdata(section, NULL) : NULL;
	return data && data->d_buf && offset + sym->len <= data->d_size ? data->d_buf + offset :
									  NULL;
}

static void close_file(struct text_dwarf *dwarf)
{
	if (!dwarf)
		return;
	text_table__exit(&dwarf->functions);
	dwfl_end(dwarf->dwfl);
	free(dwarf);
}

void text_lines__exit(struct text_source *source)
{
	size_t i;

	close_file(source->dwarf);
	for (i = 0; i < source->text->builds.nr; i++)
		close_file(source->text->builds.all[i]->dwarf);
}
