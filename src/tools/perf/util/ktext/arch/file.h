/* SPDX-License-Identifier: GPL-2.0 */
/* What an architecture knows about its kernel image and its modules. */
#ifndef __PERF_KTEXT_FILE_H
#define __PERF_KTEXT_FILE_H

#include "ktext/arch/arch.h"
#include "ktext/model/sites.h"

/* vmlinux or a module as it was built, at the recording's addresses. A module has only @at. */
struct text_file {
	u64 slide;	/* how far KASLR moved it */
	/* These two return the bytes and set how many there are, or return NULL and set 0. */
	const u8 *(*at)(struct text_file *file, u64 addr, size_t *len);
	const u8 *(*section)(struct text_file *file, const char *name, size_t *len);
	/* The address of a symbol, or 0. */
	u64 (*symbol)(struct text_file *file, const char *name);
	/* How many bytes there are from @addr to the end of the variable that holds it, or 0. */
	u64 (*room)(struct text_file *file, u64 addr);
};

static inline const u8 *text_file__read(struct text_file *file, u64 addr, size_t len)
{
	size_t there;
	const u8 *bytes = file->at(file, addr, &there);

	return there >= len ? bytes : NULL;
}

enum text_base { TEXT_ABSOLUTE, TEXT_RELATIVE, TEXT_PAGE_RELATIVE };

/* A relocation: bits @shift and up of the value go to @bits bits from @position on. */
struct text_howto {
	u32 type;
	enum text_base base;
	u8 size, shift, bits, position;
};

/* As a position: the two pieces of the immediate of an ADR or ADRP. */
#define TEXT_SPLIT		0xff
#define TEXT_PAGE_OFFSET_BITS	0xfffULL

/* The module's PLT, in which the loader made an entry for each branch that is out of range. */
struct text_plt {
	struct text_history *history;	/* shows which entries it made */
	u64 time, addr, size;
	u8 *data;
};

struct text_arch_file {
	u16 elf_machine;
	const struct text_howto *howtos;	/* ends with zeroes */
	/* What the kernel rewrites for runtime_const_ptr() and runtime_const_shift_right_32() */
	u8 pointer_constant_len, shift_constant_len;
	u32 (*site_len)(struct text_file *file, u64 addr);
	/* Adds the sites that no common table lists. */
	int (*finish_sites)(struct text_sites *sites, struct text_file *file, bool is_kernel);
	/* Optional: as text_howto__apply(), for code that may need the PLT. */
	void (*relocate)(const struct text_howto *howto, struct text_plt *plt, u64 place, u8 *bytes,
			 u64 target);
	/* Optional: fills the section .text.ftrace_trampoline. */
	void (*fill_ftrace_plts)(struct text_file *kernel, u8 *data, u64 addr);
};

extern const struct text_arch_file text_file_arm64, text_file_x86;

u64 text_howto__mask(const struct text_howto *howto);
u64 text_howto__read(const struct text_howto *howto, const u8 *bytes);
/* Makes @bytes, which will lie at @place, refer to @target. */
void text_howto__apply(const struct text_howto *howto, u64 place, u8 *bytes, u64 target);

#endif /* __PERF_KTEXT_FILE_H */
