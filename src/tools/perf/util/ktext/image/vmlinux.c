// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "build-id.h"
#include "ktext/image/vmlinux.h"
#include "symbol.h"

#define vmlinux_of(file) container_of(file, struct text_vmlinux, file)

static Elf_Data *section_by_name(struct text_vmlinux *vmlinux, const char *name, GElf_Shdr *shdr)
{
	Elf_Scn *section = NULL;
	GElf_Ehdr ehdr;

	if (gelf_getehdr(vmlinux->elf, &ehdr))
		section = elf_section_by_name(vmlinux->elf, &ehdr, shdr, name, NULL);
	return section ? elf_getdata(section, NULL) : NULL;
}

static const u8 *section_data(struct text_file *file, const char *name, size_t *len)
{
	GElf_Shdr shdr;
	Elf_Data *data = section_by_name(vmlinux_of(file), name, &shdr);

	*len = data && data->d_buf ? data->d_size : 0;
	return *len ? data->d_buf : NULL;
}

static u64 linked_address(struct text_vmlinux *vmlinux, const char *name)
{
	GElf_Shdr shdr;
	Elf_Data *symtab = section_by_name(vmlinux, ".symtab", &shdr);
	GElf_Sym sym;
	int i;

	for (i = 0; symtab && gelf_getsym(symtab, i, &sym); i++) {
		if (!strcmp(elf_strptr(vmlinux->elf, shdr.sh_link, sym.st_name) ?: "", name))
			return sym.st_value;
	}
	return 0;
}

/* A question takes a pass over all symbols, so the answer is kept. */
static u64 remember(struct text_vmlinux *vmlinux, const char *name, u64 number, u64 answer)
{
	u64 *kept = text_table__findnew_name(&vmlinux->answers, name, number, sizeof(*kept));

	if (kept)
		*kept = answer;
	return answer;
}

static u64 symbol(struct text_file *file, const char *name)
{
	struct text_vmlinux *vmlinux = vmlinux_of(file);
	u64 *kept = text_table__find_name(&vmlinux->answers, name, 0);
	u64 linked = kept ? *kept : remember(vmlinux, name, 0, linked_address(vmlinux, name));

	return linked ? linked + file->slide : 0;
}

int text_vmlinux__index_globals(struct text_vmlinux *vmlinux)
{
	GElf_Shdr shdr;
	Elf_Data *symtab = section_by_name(vmlinux, ".symtab", &shdr);
	GElf_Sym sym, *copy;
	const char *name;
	int i;

	for (i = 0; symtab && gelf_getsym(symtab, i, &sym); i++) {
		name = elf_strptr(vmlinux->elf, shdr.sh_link, sym.st_name);
		if (!name || GELF_ST_BIND(sym.st_info) == STB_LOCAL || sym.st_shndx == SHN_UNDEF)
			continue;
		copy = text_table__findnew_name(&vmlinux->globals, name, 0, sizeof(sym));
		if (!copy)
			return -ENOMEM;
		*copy = sym;
	}
	return 0;
}

bool text_vmlinux__global(struct text_vmlinux *vmlinux, const char *name, u64 *addr)
{
	const GElf_Sym *sym = text_table__find_name(&vmlinux->globals, name, 0);

	/* x86's per-CPU symbols are small offsets, which KASLR does not move. */
	if (sym)
		*addr = sym->st_value + ((s64)sym->st_value < 0 ? vmlinux->file.slide : 0);
	return sym;
}

static u64 room(struct text_file *file, u64 addr)
{
	struct text_vmlinux *vmlinux = vmlinux_of(file);
	u64 *kept = text_table__find_name(&vmlinux->answers, "", addr - file->slide);
	GElf_Shdr shdr;
	Elf_Data *symtab = section_by_name(vmlinux, ".symtab", &shdr);
	GElf_Sym sym;
	int i;

	if (kept)
		return *kept;
	addr -= file->slide;
	for (i = 0; symtab && gelf_getsym(symtab, i, &sym); i++) {
		if (GELF_ST_TYPE(sym.st_info) == STT_OBJECT && addr - sym.st_value < sym.st_size)
			return remember(vmlinux, "", addr, sym.st_value + sym.st_size - addr);
	}
	return remember(vmlinux, "", addr, 0);
}

const u8 *text_vmlinux__at(struct text_vmlinux *vmlinux, u64 addr, bool code, size_t *len)
{
	Elf_Scn *section = NULL;
	GElf_Shdr shdr;
	Elf_Data *data;

	*len = 0;
	addr -= vmlinux->file.slide;
	while ((section = elf_nextscn(vmlinux->elf, section))) {
		if (!gelf_getshdr(section, &shdr) || addr - shdr.sh_addr >= shdr.sh_size ||
		    !(shdr.sh_flags & (code ? SHF_EXECINSTR : SHF_ALLOC)))
			continue;

		data = elf_getdata(section, NULL);
		if (!data || !data->d_buf || addr - shdr.sh_addr >= data->d_size)
			return NULL;
		*len = data->d_size - (addr - shdr.sh_addr);
		return data->d_buf + (addr - shdr.sh_addr);
	}
	return NULL;
}

static const u8 *bytes_at(struct text_file *file, u64 addr, size_t *len)
{
	return text_vmlinux__at(vmlinux_of(file), addr, false, len);
}

static const char *check_identity(struct text_vmlinux *vmlinux, const char *path,
				  struct kernel_text *text)
{
	struct text_sym *stext = text_symbols__find_fixed_by_name(&text->symbols, "_stext");
	struct text_sym *etext = text_symbols__find_fixed_by_name(&text->symbols, "_etext");
	u64 linked = linked_address(vmlinux, "_stext");
	char build_id[SBUILD_ID_SIZE];

	if (!linked)
		return "it is not a kernel image with symbols";

	if (*text->info.build_id && (filename__sprintf_build_id(path, build_id) < 0 ||
				     strcmp(build_id, text->info.build_id)))
		return "its build ID is not that of the recorded kernel";

	if (!stext || !etext)
		return "the recording lacks the kernel's addresses";

	vmlinux->file.slide = stext->start - linked;
	if (symbol(&vmlinux->file, "_etext") != etext->start)
		return "its text is not as long as that of the recorded kernel";
	return NULL;
}

struct text_vmlinux *text_vmlinux__open(const char *path, struct kernel_text *text,
					const char **why)
{
	struct text_vmlinux *vmlinux = zalloc(sizeof(*vmlinux));

	if (vmlinux)
		vmlinux->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (!vmlinux || vmlinux->fd < 0) {
		*why = strerror(errno);
		free(vmlinux);
		return NULL;
	}

	vmlinux->file = (struct text_file){ 0, bytes_at, section_data, symbol, room };
	scnprintf(vmlinux->path, sizeof(vmlinux->path), "%s", path);
	errno = 0;
	vmlinux->elf = elf_begin(vmlinux->fd, PERF_ELF_C_READ_MMAP, NULL);
	*why = check_identity(vmlinux, path, text);
	if (*why) {
		/* To its caller, libelf without memory looks like a file without symbols. */
		if (errno == ENOMEM)
			*why = strerror(ENOMEM);
		text_vmlinux__close(vmlinux);
		return NULL;
	}
	return vmlinux;
}

struct text_vmlinux *text_vmlinux__from_symbols(struct kernel_text *text)
{
	struct text_vmlinux *vmlinux = zalloc(sizeof(*vmlinux));
	const struct text_sym *sym;
	GElf_Sym *global;
	size_t i;

	if (!vmlinux)
		return NULL;
	vmlinux->fd = -1;
	vmlinux->file = (struct text_file){ 0, bytes_at, section_data, symbol, room };

	for (i = 0; i < text->symbols.nr_fixed; i++) {
		sym = text->symbols.fixed[i];
		global = text_table__findnew_name(&vmlinux->globals, sym->name, 0, sizeof(*global));
		if (!global) {
			text_vmlinux__close(vmlinux);
			return NULL;
		}
		global->st_value = remember(vmlinux, sym->name, 0, sym->start);
	}
	return vmlinux;
}

void text_vmlinux__close(struct text_vmlinux *vmlinux)
{
	if (!vmlinux)
		return;
	text_table__exit(&vmlinux->globals);
	text_table__exit(&vmlinux->answers);
	elf_end(vmlinux->elf);
	close(vmlinux->fd);
	free(vmlinux);
}
