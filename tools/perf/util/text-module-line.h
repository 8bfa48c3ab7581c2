/* SPDX-License-Identifier: GPL-2.0 */
/* Source lines in a module, from the file that it had when the recording began. */
#ifndef __PERF_TEXT_MODULE_LINE_H
#define __PERF_TEXT_MODULE_LINE_H

#include <linux/compiler.h>

#include "text-symbols.h"

struct machine;

/* Keeps the files open. Starts out as zeroes. */
struct text_module_lines {
	struct text_table files;
};

#ifdef HAVE_DWARF_SUPPORT
/* Writes "file:line" for @offset in @sym. */
bool text_module_lines__find(struct text_module_lines *lines, struct machine *machine,
			     const struct text_sym *sym, u64 offset, char *buf, size_t size);
void text_module_lines__exit(struct text_module_lines *lines);
#else
#define text_module_lines__find(lines, machine, sym, offset, buf, size) false
static inline void text_module_lines__exit(struct text_module_lines *lines __maybe_unused) {}
#endif

#endif /* __PERF_TEXT_MODULE_LINE_H */
