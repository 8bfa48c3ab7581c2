/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between the architectures, in one table each. */
#ifndef __PERF_KTEXT_ARCH_H
#define __PERF_KTEXT_ARCH_H

#include "ktext/model/text.h"

struct text_arch {
	const char *machine;		/* as in uname; NULL if perf does not know its code */
	const char *bfd_name;
	u8 insn_align, max_insn_len;
	u8 branch_len;			/* of a call or a jump that can reach any function */
	u8 ftrace_call_end;		/* where a function goes on after its ftrace site */
	u8 first_line;			/* where the compiler's source lines for a function begin */
	u8 literal_reach;		/* how far before a function its ops pointer may be */
	bool int3_guards;		/* as in struct text_replay */
	bool stock_records_pokes;	/* even a kernel without the registry does */
	bool link_register;		/* a call leaves its return address in a register */

	/* The length of the instruction within these @len bytes, or 0. */
	u32 (*insn_len)(const u8 *insn, size_t len);
	/* Where a direct call or jump leads, or 0 for any other instruction. */
	u64 (*branch_target)(u64 addr, const u8 *insn, u32 len);
	/* Direct or not. Only with @link_register. */
	bool (*is_call)(const u8 *insn);
	bool (*is_breakpoint)(const u8 *insn, u32 len);
	/* Is @value, the 8 bytes at @addr, a pointer among code? @last: no bytes follow. */
	bool (*is_literal)(struct kernel_text *text, u64 time, u64 addr, u64 value, bool last);
	/* For text_poke__mechanism(), once the symbols have not told. NULL if unclear. */
	const char *(*mechanism)(const struct text_poke *poke, const struct text_sym *sym,
				 const struct text_sym *target, const u8 *old, const u8 *new);
	/*
	 * Could one of the kernel's mechanisms have turned *@old, the byte at @addr,
	 * into *@new? Both have TEXT_PATCH_CONTEXT more bytes on either side.
	 */
	bool (*may_patch)(struct kernel_text *text, u64 time, u64 addr, const u8 *old,
			  const u8 *new);

	const struct text_arch_file *file;	/* see file.h */
	const struct text_arch_check *check;	/* see check.h */
};

#define TEXT_PATCH_CONTEXT 8

extern const struct text_arch text_arch_arm64, text_arch_x86;

/* Never NULL. For an unknown architecture, @machine and all operations are. */
const struct text_arch *text_arch(const struct kernel_text *text);

/* The function that an ftrace_ops pointer at @addr would belong to, or NULL. */
struct text_sym *text_site__literal_owner(struct kernel_text *text, u64 time, u64 addr);
/* The symbol that a poke of @len bytes is about, which may begin after it. */
const struct text_sym *text_site__symbol(struct kernel_text *text, u64 time, u64 addr, u32 len);
/* What a direct call or jump leads to, or NULL. */
const struct text_sym *text_site__target(struct kernel_text *text, u64 time, u64 addr,
					 const u8 *insn, u32 len);
bool text_site__is_breakpoint(const struct kernel_text *text, const u8 *insn, u32 len);
/* The records do not name the mechanism. It follows from the place and the instructions. */
const char *text_poke__mechanism(struct kernel_text *text, const struct text_poke *poke);

#endif /* __PERF_KTEXT_ARCH_H */
