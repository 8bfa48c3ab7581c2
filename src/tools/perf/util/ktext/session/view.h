/* SPDX-License-Identifier: GPL-2.0 */
/* A stretch of kernel text at one moment, as bytes and as instructions. */
#ifndef __PERF_KTEXT_VIEW_H
#define __PERF_KTEXT_VIEW_H

#include "ktext/arch/arch.h"
#include "ktext/image/source.h"

struct text_insn {
	u64 addr;
	u32 len;
	char *text;	/* NULL if the bytes are not known */
	u64 target;	/* an address that belongs at the end of @text, or 0 */
};

struct text_view {
	u64 time, addr;
	u32 len;
	u32 context;	/* so many bytes at the end only serve to complete an instruction */
	bool raw;	/* not to be taken for instructions */
	u8 *bytes, *state;
	struct text_insn *insns;
	size_t nr_insns;
};

int text_view__read(struct text_view *view, struct text_source *source, u64 time, u64 addr,
		    u32 len);
/*
 * As text_view__read(), but on arm64 with the function's own ftrace_ops literal
 * in front, and without that of the next function.
 */
int text_view__read_function(struct text_view *view, struct text_source *source, u64 time,
			     u64 addr, u32 len);
void text_view__exit(struct text_view *view);
/* One bit for each enum text_byte in it. */
u32 text_view__states(const struct text_view *view);
/* Do the views both know bytes from @addr on, and differ in them? */
bool text_view__differs(const struct text_view *a, const struct text_view *b, u64 addr, u32 len);

/* Fills in the instructions. @style is as for objdump's -M, or NULL. Prints why it fails. */
int text_view__disassemble(struct text_view *view, struct kernel_text *text, const char *style);
/* In objdump's manner, "call ADDRESS <name>", with @bias taken off the address. */
char *text_insn__format(const struct text_insn *insn, struct kernel_text *text, u64 time, u64 bias,
			char *buf, size_t size);

#endif /* __PERF_KTEXT_VIEW_H */
