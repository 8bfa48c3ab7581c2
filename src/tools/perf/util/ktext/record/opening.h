/* SPDX-License-Identifier: GPL-2.0 */
/* What a file begins with: the modules and symbols that were there before its first entry. */
#ifndef __PERF_KTEXT_OPENING_H
#define __PERF_KTEXT_OPENING_H

#include "ktext/record/journal.h"
#include "ktext/record/scan.h"

struct machine;
struct text_output;

/* The modules that arrived in earlier files and are still there. Start from all zeroes. */
struct text_opening {
	struct text_table symbols;	/* their entries, by address */
	struct text_table modules;	/* by a hash of the name */
};

/* Returns 0 or -ENOMEM. */
int text_opening__follow(struct text_opening *opening, const struct text_journal_entry *entry);
bool text_opening__has_module(const struct text_opening *opening, const char *name);
void text_opening__exit(struct text_opening *opening);

/* @pending is all that has happened between the file's start and the end of @scan. */
int text_opening__write(struct text_opening *opening, struct text_output *out,
			const struct text_scan *scan, const struct text_entries *pending,
			struct machine *machine);

#endif /* __PERF_KTEXT_OPENING_H */
