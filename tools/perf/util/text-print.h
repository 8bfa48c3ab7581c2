/* SPDX-License-Identifier: GPL-2.0 */
/* Pieces of perf text's output, for a terminal and as JSON, on stdout. */
#ifndef __PERF_TEXT_PRINT_H
#define __PERF_TEXT_PRINT_H

#include "text-cmd.h"

/* A site before and after a change. */
struct text_patch {
	struct text_view old, new;
};

/* These return one of a few static buffers. */
const char *text_print__time(u64 time);
const char *text_print__name(const char *name);
/* "name+0x10 [module]", or the bare address. */
const char *text_print__place(const struct text_sym *sym, u64 addr);
const char *text_print__hex(const u8 *bytes, size_t len, const char *separator);

/* JSON members, each with a comma in front. Addresses are strings: they don't fit a double. */
void text_json__string(const char *key, const char *value);
void text_json__time(const char *key, u64 time);
void text_json__task(const struct text_task *task);
void text_json__place(const struct text_sym *sym, u64 addr);
/* Opens the @n-th object of an array with its first member. */
void text_json__open(size_t n, const char *key, const char *value);

/* With @context, also read on so that x86 instructions which start at the site are whole. */
int text_patch__read(struct text_patch *patch, struct text_source *source, u64 old_time,
		     u64 new_time, u64 addr, u32 len, bool context);
int text_patches__disassemble(struct text_cmd *cmd, struct text_patch *patches, size_t nr);
void text_patches__delete(struct text_patch *patches, size_t nr);
/* Ends the line with its source line, then gives the instructions. Or as JSON members. */
void text_patch__print(struct text_cmd *cmd, const struct text_patch *patch);

#endif /* __PERF_TEXT_PRINT_H */
