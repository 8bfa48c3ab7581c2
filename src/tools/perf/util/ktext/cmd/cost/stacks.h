/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's samples, with each distinct kernel stack stored once. */
#ifndef __PERF_KTEXT_STACKS_H
#define __PERF_KTEXT_STACKS_H

#include "ktext/cmd/cost/tracers.h"

struct evsel;
struct perf_sample;

/* Fractions arise where a stack is shared out among several functions. */
struct text_weight {
	double period, samples;
};

static inline void text_weight__add(struct text_weight *sum, struct text_weight more, double times)
{
	sum->period += more.period * times;
	sum->samples += more.samples * times;
}

struct text_frame {
	u64 ip;
	const struct text_sym *sym;	/* as of the sample's time, or NULL */
	struct text_part part;
};

struct text_stack {
	struct text_weight weight;	/* of the samples that count */
	bool in_tracer;			/* see blame.h */
	u32 nr;				/* 0 for user space */
	/* The sampled address, then return addresses, as far as the innermost interrupt. */
	struct text_frame frames[];
};

struct text_stack_sample {
	u64 time, period;
	struct evsel *evsel;
	size_t stack;
};

struct text_stacks {
	struct text_stack **stacks;
	size_t nr_stacks;
	struct text_stack_sample *samples;
	size_t nr_samples;
	bool has_callchains;

	/* private: */
	struct text_table by_hash, parts;
};

int text_stacks__add(struct text_stacks *stacks, struct text_symbols *symbols,
		     const struct perf_sample *sample, struct evsel *evsel);
void text_stacks__exit(struct text_stacks *stacks);

#endif /* __PERF_KTEXT_STACKS_H */
