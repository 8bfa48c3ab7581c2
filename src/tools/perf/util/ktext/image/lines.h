/* SPDX-License-Identifier: GPL-2.0 */
/* What vmlinux and the modules' files say about a function: source lines, and code as built. */
#ifndef __PERF_KTEXT_LINES_H
#define __PERF_KTEXT_LINES_H

#include "ktext/image/source.h"

#ifdef HAVE_DWARF_SUPPORT
/* Returns the source file of @addr and sets *@line, or returns NULL. @source may be NULL. */
const char *text_lines__find(struct text_source *source, const struct text_sym *sym, u64 addr,
			     int *line);
/* A module's function, with its calls to other files left open. Returns NULL if not known. */
const u8 *text_lines__code(const struct text_sym *sym);
void text_lines__exit(struct text_source *source);
#else
#define text_lines__find(source, sym, addr, line) ((void)(addr), (void)(line), (const char *)NULL)
#define text_lines__code(sym) ((const u8 *)NULL)
#define text_lines__exit(source) ((void)0)
#endif

#endif /* __PERF_KTEXT_LINES_H */
