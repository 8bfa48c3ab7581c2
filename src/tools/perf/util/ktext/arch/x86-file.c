// SPDX-License-Identifier: GPL-2.0
/* The relocations and patch sites in x86's vmlinux and modules. */
#include <elf.h>
#include <string.h>

#include "ktext/arch/file.h"
#include "ktext/arch/insn.h"

static const struct text_howto howtos[] = {
	{ R_X86_64_64,				TEXT_ABSOLUTE,		8,  0, 64,  0 },
	{ R_X86_64_32,				TEXT_ABSOLUTE,		4,  0, 32,  0 },
	{ R_X86_64_32S,				TEXT_ABSOLUTE,		4,  0, 32,  0 },
	{ R_X86_64_PC32,			TEXT_RELATIVE,		4,  0, 32,  0 },
	{ R_X86_64_PLT32,			TEXT_RELATIVE,		4,  0, 32,  0 },
	{ R_X86_64_PC64,			TEXT_RELATIVE,		8,  0, 64,  0 },
	{}
};

/* Sites hold only NOPs, calls and jumps. */
static u32 site_len(struct text_file *file, u64 addr)
{
	const u8 *code = text_file__read(file, addr, 2);

	if (!code)
		return 0;
	if (*code == 0x66 || *code == X86_JMP8)
		return 2;
	return X86_BRANCH_LEN + (*code == X86_CS || x86_is_jcc(code));
}

/* KASLR changes addresses, and the distance from an instruction to a per-CPU variable. */
static int finish_sites(struct text_sites *sites, struct text_file *file, bool is_kernel)
{
	struct text_site site = { .len = 4, .kind = TEXT_SITE_RELOCATION };
	size_t size = 0, at;
	const u8 *data = is_kernel ? file->section(file, ".rela.text", &size) : NULL;
	Elf64_Rela rela;
	int err = 0;

	sites->lists_relocations |= !!data;
	for (at = 0; at + sizeof(rela) <= size && !err; at += sizeof(rela)) {
		memcpy(&rela, data + at, sizeof(rela));
		site.addr = rela.r_offset + file->slide;
		if (ELF64_R_TYPE(rela.r_info) != R_X86_64_PLT32)
			err = text_sites__add(sites, site);
	}
	return err;
}

const struct text_arch_file text_file_x86 = {
	.elf_machine		= EM_X86_64,
	.howtos			= howtos,
	.pointer_constant_len	= 8,
	.shift_constant_len	= 1,
	.site_len		= site_len,
	.finish_sites		= finish_sites,
};
