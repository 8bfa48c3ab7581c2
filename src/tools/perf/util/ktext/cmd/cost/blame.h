/* SPDX-License-Identifier: GPL-2.0 */
/* Put the stacks that lie in a tracer down to its mechanism and to the hooked function. */
#ifndef __PERF_KTEXT_BLAME_H
#define __PERF_KTEXT_BLAME_H

#include "ktext/arch/arch.h"
#include "ktext/cmd/cost/stacks.h"
#include "ktext/image/source.h"

struct text_share {
	enum text_tracer tracer;
	const struct text_sym *function;	/* NULL if not known */
	struct text_weight weight;
};

/* Starts out as zeroes. */
struct text_blame {
	struct text_share *shares;		/* one for each tracer and function */
	size_t nr_shares;

	/* private: */
	struct text_table index;
};

/* Goes by each stack's weight, and sets its in_tracer. @env has the types of BPF programs. */
int text_blame__add_stacks(struct text_blame *blame, struct text_stacks *stacks,
			   const struct kernel_text *text, struct perf_env *env);
int text_blame__add(struct text_blame *blame, enum text_tracer tracer,
		    const struct text_sym *function, struct text_weight weight, double times);
void text_blame__exit(struct text_blame *blame);

/* Then adds the samples that stand for time in a kprobe's trap, though they lie outside it. */
int text_traps__blame(struct text_blame *blame, const struct text_stacks *stacks,
		      struct text_source *source);

#endif /* __PERF_KTEXT_BLAME_H */
