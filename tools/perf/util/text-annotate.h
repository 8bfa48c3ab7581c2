/* SPDX-License-Identifier: GPL-2.0 */
/* What perf annotate shows of a kernel function, going by the times of its samples. */
#ifndef __PERF_TEXT_ANNOTATE_H
#define __PERF_TEXT_ANNOTATE_H

#include <linux/types.h>
#include <stddef.h>

struct annotation_options;
struct map_symbol;

struct text_listing {
	struct text_line {
		s64 offset;	/* -1 for a remark */
		char *text;	/* as objdump would print it */
	} *lines;
	size_t nr_lines, nr_insns;
};

void text_annotate__add_sample(struct map_symbol *ms, u64 time);
/*
 * Leaves @listing empty if the recording has no history of kernel text, and with
 * remarks alone if that does not have this function's bytes.
 */
int text_listing__init(struct text_listing *listing, struct map_symbol *ms,
		       const struct annotation_options *options);
void text_listing__exit(struct text_listing *listing);

#endif /* __PERF_TEXT_ANNOTATE_H */
