// SPDX-License-Identifier: GPL-2.0
/* The relocations, PLTs and patch sites in arm64's vmlinux and modules. */
#include <elf.h>
#include <string.h>
#include <linux/kernel.h>

#include "ktext/arch/file.h"
#include "ktext/arch/insn.h"

#define A64_ADD		0x91000000
#define A64_BR_X16	0xd61f0200
#define PLT_ENTRY_SIZE	12
#define BRANCH_RANGE	(128ULL << 20)
/* Erratum 843419 forbids an ADRP in the last two words of a page. */
#define FIRST_BAD_ADRP	0xff8

static const struct text_howto howtos[] = {
	{ R_AARCH64_CALL26,			TEXT_RELATIVE,		4,  2, 26,  0 },
	{ R_AARCH64_JUMP26,			TEXT_RELATIVE,		4,  2, 26,  0 },
	{ R_AARCH64_ADR_PREL_PG_HI21,		TEXT_PAGE_RELATIVE,	4, 12, 21, TEXT_SPLIT },
	{ R_AARCH64_ADR_PREL_PG_HI21_NC,	TEXT_PAGE_RELATIVE,	4, 12, 21, TEXT_SPLIT },
	{ R_AARCH64_ADR_PREL_LO21,		TEXT_RELATIVE,		4,  0, 21, TEXT_SPLIT },
	{ R_AARCH64_ADD_ABS_LO12_NC,		TEXT_ABSOLUTE,		4,  0, 12, 10 },
	{ R_AARCH64_LDST8_ABS_LO12_NC,		TEXT_ABSOLUTE,		4,  0, 12, 10 },
	{ R_AARCH64_LDST16_ABS_LO12_NC,		TEXT_ABSOLUTE,		4,  1, 11, 10 },
	{ R_AARCH64_LDST32_ABS_LO12_NC,		TEXT_ABSOLUTE,		4,  2, 10, 10 },
	{ R_AARCH64_LDST64_ABS_LO12_NC,		TEXT_ABSOLUTE,		4,  3,  9, 10 },
	{ R_AARCH64_LDST128_ABS_LO12_NC,	TEXT_ABSOLUTE,		4,  4,  8, 10 },
	{ R_AARCH64_LD_PREL_LO19,		TEXT_RELATIVE,		4,  2, 19,  5 },
	{ R_AARCH64_CONDBR19,			TEXT_RELATIVE,		4,  2, 19,  5 },
	{ R_AARCH64_TSTBR14,			TEXT_RELATIVE,		4,  2, 14,  5 },
	{ R_AARCH64_MOVW_UABS_G0_NC,		TEXT_ABSOLUTE,		4,  0, 16,  5 },
	{ R_AARCH64_MOVW_UABS_G1_NC,		TEXT_ABSOLUTE,		4, 16, 16,  5 },
	{ R_AARCH64_MOVW_UABS_G2_NC,		TEXT_ABSOLUTE,		4, 32, 16,  5 },
	{ R_AARCH64_MOVW_UABS_G3,		TEXT_ABSOLUTE,		4, 48, 16,  5 },
	{ R_AARCH64_ABS64,			TEXT_ABSOLUTE,		8,  0, 64,  0 },
	{ R_AARCH64_ABS32,			TEXT_ABSOLUTE,		4,  0, 32,  0 },
	{ R_AARCH64_PREL64,			TEXT_RELATIVE,		8,  0, 64,  0 },
	{ R_AARCH64_PREL32,			TEXT_RELATIVE,		4,  0, 32,  0 },
	{}
};

/* ADRP and ADD to put @value in register @reg, then @branch. */
static void make_plt_entry(u8 *bytes, u64 addr, u64 value, u32 reg, u32 branch)
{
	text_put_le(bytes, a64_with_adr_imm(A64_ADRP | reg, (value >> 12) - (addr >> 12)), 4);
	text_put_le(bytes + 4, A64_ADD | (value & TEXT_PAGE_OFFSET_BITS) << 10 | reg << 5 | reg, 4);
	text_put_le(bytes + 8, branch, 4);
}

static bool read_recorded(struct text_plt *plt, u64 addr, u8 *buf, size_t len)
{
	return text_history__read_known(plt->history, plt->time, addr, len, buf) == len;
}

/* If the recording has this entry in the PLT at @addr, that is how it was built. */
static bool adopt_plt_entry(struct text_plt *plt, u64 addr, u64 value, u32 reg, u32 branch)
{
	u8 entry[PLT_ENTRY_SIZE], recorded[PLT_ENTRY_SIZE];
	u64 offset = addr - plt->addr;

	if (offset >= plt->size || offset + sizeof(entry) > plt->size || offset % sizeof(entry))
		return false;

	make_plt_entry(entry, addr, value, reg, branch);
	if (!read_recorded(plt, addr, recorded, sizeof(entry)) ||
	    memcmp(entry, recorded, sizeof(entry)))
		return false;
	memcpy(plt->data + offset, entry, sizeof(entry));
	return true;
}

/* Which entry of the PLT the loader gave to a far branch. Any that leads to @target will do. */
static u64 find_plt_entry(struct text_plt *plt, u64 place, u64 target)
{
	u64 addr, found = target;
	u8 insn[4];

	if (!read_recorded(plt, place, insn, sizeof(insn)))
		return target;

	addr = a64_target(place, text_le32(insn));
	if (adopt_plt_entry(plt, addr, target, 16, A64_BR_X16))
		return addr;

	/* Something has patched the branch. */
	for (addr = plt->addr; addr < plt->addr + plt->size; addr += PLT_ENTRY_SIZE) {
		if (adopt_plt_entry(plt, addr, target, 16, A64_BR_X16))
			found = addr;
	}
	return found;
}

/* On CPUs with the erratum, such an ADRP became an ADR or a branch to a veneer. */
static void avoid_bad_adrp(struct text_plt *plt, u64 place, u8 *bytes, u64 page)
{
	u32 now, reg = text_le32(bytes) & 0x1f;
	u8 insn[4];
	u64 veneer;

	if (!read_recorded(plt, place, insn, sizeof(insn)))
		return;

	now = text_le32(insn);
	veneer = a64_target(place, now);
	if (((now & ~A64_ADR_IMM) == (A64_ADR | reg) && place + a64_adr_imm(now) == page) ||
	    (a64_is_b(now) &&
	     adopt_plt_entry(plt, veneer, page, reg, a64_branch(A64_B, veneer + 8, place + 4))))
		memcpy(bytes, insn, sizeof(insn));
}

static void relocate(const struct text_howto *howto, struct text_plt *plt, u64 place, u8 *bytes,
		     u64 target)
{
	if (howto->bits == 26 && target - place + BRANCH_RANGE >= 2 * BRANCH_RANGE)
		target = find_plt_entry(plt, place, target);
	text_howto__apply(howto, place, bytes, target);
	if (howto->base == TEXT_PAGE_RELATIVE && (place & TEXT_PAGE_OFFSET_BITS) >= FIRST_BAD_ADRP)
		avoid_bad_adrp(plt, place, bytes, target & ~TEXT_PAGE_OFFSET_BITS);
}

static void fill_ftrace_plts(struct text_file *kernel, u8 *data, u64 addr)
{
	static const char * const names[] = { "ftrace_caller", "ftrace_regs_caller" };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(names); i++) {
		u64 target = kernel->symbol(kernel, names[i]), offset = i * PLT_ENTRY_SIZE;

		if (target)
			make_plt_entry(data + offset, addr + offset, target, 16, A64_BR_X16);
	}
}

static u32 site_len(struct text_file *file __maybe_unused, u64 addr __maybe_unused)
{
	return 4;
}

static int add_site(struct text_sites *sites, enum text_site_kind kind, u64 addr, u8 len,
		    u64 target)
{
	return text_sites__add(sites, (struct text_site){ addr, target, len, 0, kind });
}

/* A relocatable kernel has zeroes in place of its pointers until it runs. */
static int read_relocations(struct text_sites *sites, struct text_file *kernel)
{
	u64 start = kernel->symbol(kernel, "__start_mcount_loc");
	u64 end = kernel->symbol(kernel, "__stop_mcount_loc");
	size_t size, at, packed;
	const u8 *data = kernel->section(kernel, ".rela.dyn", &size);
	Elf64_Rela rela;
	int err = 0;

	sites->lists_relocations = !kernel->section(kernel, ".relr.dyn", &packed);
	for (at = 0; at + sizeof(rela) <= size && !err; at += sizeof(rela)) {
		u64 place, value;

		memcpy(&rela, data + at, sizeof(rela));
		place = rela.r_offset + kernel->slide;
		value = rela.r_addend + kernel->slide;
		if (place - start < end - start)
			err = add_site(sites, TEXT_SITE_FTRACE, value, 4, value);
		else
			err = add_site(sites, TEXT_SITE_RELOCATION, place, 8, value);
	}
	return err;
}

static u32 word_at(struct text_file *file, u64 addr)
{
	const u8 *code = text_file__read(file, addr, 4);

	return code ? text_le32(code) : 0;
}

/* See arch/arm64/include/asm/ftrace_site.h. Three NOPs in front of a function make five in all. */
static u8 find_ftrace_padding(const struct text_sites *sites, struct text_file *file)
{
	const struct text_site *site;

	for (site = sites->sites; site < sites->sites + sites->nr; site++) {
		if (site->kind == TEXT_SITE_FTRACE && word_at(file, site->addr) == A64_NOP &&
		    (word_at(file, site->addr + 8) != A64_NOP ||
		     word_at(file, site->addr + 16) != A64_NOP))
			return 8;
	}
	return 12;
}

/* The tables say where a function's NOPs begin. Those become a literal, a MOV and the call. */
static int finish_sites(struct text_sites *sites, struct text_file *file, bool is_kernel)
{
	int err = is_kernel ? read_relocations(sites, file) : 0;
	size_t i, nr = sites->nr;

	/* A module begins with the kernel's padding, which is a guess if that has no file. */
	if (is_kernel ? file->symbol(file, "ftrace_list_ops") : sites->ftrace_padding == 12)
		sites->ftrace_padding = find_ftrace_padding(sites, file);

	for (i = 0; i < nr && !err; i++) {
		struct text_site *site = &sites->sites[i];
		u64 mov = site->addr + sites->ftrace_padding, call;

		/* An older compiler gives a call to _mcount instead. */
		if (site->kind != TEXT_SITE_FTRACE || word_at(file, site->addr) != A64_NOP)
			continue;

		mov += word_at(file, mov) == A64_BTI_C ? 4 : 0;
		call = mov + 4;
		site->addr = call;
		site->target = call;

		err = add_site(sites, TEXT_SITE_FTRACE_MOV, mov, 4, call);
		if (!err && sites->ftrace_padding)
			err = add_site(sites, TEXT_SITE_FTRACE_LITERAL,
				       round_down(call + 4, 8) - 16, 8, call);
	}
	return err;
}

const struct text_arch_file text_file_arm64 = {
	.elf_machine		= EM_AARCH64,
	.howtos			= howtos,
	.pointer_constant_len	= 16,
	.shift_constant_len	= 4,
	.site_len		= site_len,
	.finish_sites		= finish_sites,
	.relocate		= relocate,
	.fill_ftrace_plts	= fill_ftrace_plts,
};
