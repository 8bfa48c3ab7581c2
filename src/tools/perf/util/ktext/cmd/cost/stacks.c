// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "callchain.h"
#include "event.h"
#include "ktext/cmd/cost/stacks.h"
#include "ktext/model/history.h"

struct known_part {
	struct text_part part;
	bool known;
};

static struct text_part part_of(struct text_stacks *stacks, const struct text_sym *sym)
{
	struct known_part *kept = text_table__findnew(&stacks->parts, (uintptr_t)sym,
						      sizeof(*kept));

	if (!kept)
		return text_tracer__part_of(sym);
	if (!kept->known)
		*kept = (struct known_part){ text_tracer__part_of(sym), true };
	return kept->part;
}

/* Returns false at an interrupt, which costs the same whatever it interrupts. */
static bool add_frame(struct text_stacks *stacks, struct text_symbols *symbols,
		      struct text_stack *stack, u64 ip)
{
	struct text_frame frame = { .ip = ip, .sym = text_symbols__find(symbols, TEXT_NOW, ip) };

	if (frame.sym)
		frame.part = part_of(stacks, frame.sym);
	if (frame.part.role == TEXT_ROLE_INTERRUPT)
		return false;

	/* A hooked return address that the unwinder has not undone. That hook is yet to run. */
	if (stack->nr && frame.part.role == TEXT_ROLE_RETURN && ip == frame.sym->start)
		return true;

	stack->frames[stack->nr++] = frame;
	return true;
}

static struct text_stack *read_stack(struct text_stacks *stacks, struct text_symbols *symbols,
				     const struct perf_sample *sample)
{
	const struct ip_callchain *chain = sample->callchain;
	u64 i, nr = chain ? chain->nr : 0;
	struct text_stack *stack = calloc(1, sizeof(*stack) + (nr + 1) * sizeof(*stack->frames));
	bool first = true;

	if (!stack || sample->cpumode != PERF_RECORD_MISC_KERNEL ||
	    !add_frame(stacks, symbols, stack, sample->ip))
		return stack;

	for (i = 0; i < nr && chain->ips[i] != PERF_CONTEXT_USER; i++) {
		if (chain->ips[i] >= PERF_CONTEXT_MAX)
			continue;
		/* The chain starts with the sampled address, give or take some skid. */
		if (!first && !add_frame(stacks, symbols, stack, chain->ips[i]))
			break;
		first = false;
	}
	return stack;
}

static u64 hash_of(const struct text_stack *stack)
{
	u64 hash = 0;
	u32 i;

	for (i = 0; i < stack->nr; i++)
		hash = (hash ^ stack->frames[i].ip) * 0x9e3779b97f4a7c15ULL + (hash >> 32);
	return hash;
}

static bool are_same(const struct text_stack *a, const struct text_stack *b)
{
	u32 i;

	for (i = 0; i < a->nr && i < b->nr; i++) {
		if (a->frames[i].ip != b->frames[i].ip || a->frames[i].sym != b->frames[i].sym)
			return false;
	}
	return a->nr == b->nr;
}

/* Takes @stack over. Of stacks with one hash, only the newest is found again. */
static int intern(struct text_stacks *stacks, struct text_stack *stack, size_t *index)
{
	size_t *known = text_table__findnew(&stacks->by_hash, hash_of(stack), sizeof(*known));

	if (known && *known && are_same(stacks->stacks[*known - 1], stack)) {
		free(stack);
	} else if (known && text_append(stacks->stacks, stacks->nr_stacks)) {
		*known = stacks->nr_stacks;
		stacks->stacks[*known - 1] = stack;
	} else {
		free(stack);
		return -ENOMEM;
	}
	*index = *known - 1;
	return 0;
}

int text_stacks__add(struct text_stacks *stacks, struct text_symbols *symbols,
		     const struct perf_sample *sample, struct evsel *evsel)
{
	struct text_stack_sample *added, new = { sample->time, sample->period ?: 1, evsel, 0 };
	struct text_stack *stack = read_stack(stacks, symbols, sample);

	if (!stack || intern(stacks, stack, &new.stack))
		return -ENOMEM;
	added = text_append(stacks->samples, stacks->nr_samples);
	if (!added)
		return -ENOMEM;
	*added = new;
	stacks->has_callchains |= !!sample->callchain;
	return 0;
}

void text_stacks__exit(struct text_stacks *stacks)
{
	while (stacks->nr_stacks)
		free(stacks->stacks[--stacks->nr_stacks]);
	free(stacks->stacks);
	free(stacks->samples);
	text_table__exit(&stacks->by_hash);
	text_table__exit(&stacks->parts);
}
