// SPDX-License-Identifier: GPL-2.0
/*
 * A kprobe's trap is handled with interrupts off. An interrupt that falls due
 * meanwhile is taken at the instruction where the trap resumes, so the samples
 * there measure the trap. They also include that one instruction, which is next
 * to nothing beside it.
 *
 * The trap of an arm64 kretprobe resumes at the function's return address. Which
 * addresses those are is known, from the best source to the worst:
 *
 *  1. from stacks that lead through the function;
 *  2. from a BL to the function, if the bytes can be had;
 *  3. from stacks that start in it, where the unwinder may have skipped the caller;
 *  4. for a function with no frame, as the hottest address in its caller.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/kernel.h>

#include "ktext/cmd/cost/blame.h"
#include "ktext/cmd/cost/breakpoints.h"

/* The return trap costs at least this part of the two at the entry. */
#define MIN_RETURN_COST	0.25

/* That the function of @bp may return to an address, or was entered under one. */
struct link {
	struct text_breakpoint *bp;
	bool certain;
	double period;
};

struct traps {
	struct text_breakpoints breakpoints;
	const struct text_stacks *stacks;
	struct kernel_text *text;
	const struct text_arch *arch;
	/* Both by address, with indexes in @links. */
	struct text_table returns, entries;
	struct link *links;
	size_t nr_links;
};

static bool is_outside_tracers(const struct text_stack *stack)
{
	return stack->nr && stack->frames->sym && !stack->in_tracer;
}

/* The nearest one that could be the instruction before @frame's. */
static struct text_breakpoint *breakpoint_before(struct traps *t, const struct text_frame *frame)
{
	u64 back, most = t->arch->max_insn_len;
	struct text_breakpoint *bp = NULL;

	for (back = 1; !bp && back <= min(most, frame->ip - frame->sym->start); back++)
		bp = text_breakpoints__find(&t->breakpoints, frame->ip - back);
	return bp;
}

static struct text_breakpoint *resumed_from(struct traps *t, const struct text_stack *stack)
{
	struct text_breakpoint *bp;

	if (!is_outside_tracers(stack))
		return NULL;
	bp = breakpoint_before(t, stack->frames);
	return bp && bp->resumes_at == stack->frames->ip ? bp : NULL;
}

/* The length of an x86 instruction under an INT3 is not known, but no sample lies within it. */
static int find_resumption(struct traps *t, const struct text_stack *stack)
{
	struct text_breakpoint *bp;
	u64 ip;

	if (!is_outside_tracers(stack))
		return 0;

	ip = stack->frames->ip;
	if (t->arch->insn_align == t->arch->max_insn_len &&
	    text_breakpoints__look_at(&t->breakpoints, ip - t->arch->insn_align))
		return -ENOMEM;

	bp = breakpoint_before(t, stack->frames);
	if (bp)
		bp->resumes_at = min(bp->resumes_at ?: ip, ip);
	return 0;
}

static struct link *find_link(struct traps *t, struct text_table *table, u64 addr,
			      const struct text_breakpoint *bp)
{
	const struct text_ids *ids = text_table__find(table, addr);
	u32 i;

	for (i = 0; ids && i < ids->nr; i++) {
		if (t->links[ids->id[i]].bp == bp)
			return &t->links[ids->id[i]];
	}
	return NULL;
}

static int add_link(struct traps *t, struct text_table *table, u64 addr, struct link more)
{
	struct link *link = find_link(t, table, addr, more.bp);

	if (!link) {
		link = text_append(t->links, t->nr_links);
		if (!link || !text_table__add_id(table, addr, t->nr_links - 1))
			return -ENOMEM;
	}
	link->bp = more.bp;
	link->certain |= more.certain;
	link->period += more.period;
	return 0;
}

static int add_entry(struct traps *t, const struct text_stack *stack)
{
	struct text_breakpoint *bp = resumed_from(t, stack);

	if (!bp || bp->addr != stack->frames->sym->start || bp->hooks_return == TEXT_NO)
		return 0;

	bp->period += stack->weight.period;
	if (stack->nr < 2)
		return 0;
	return add_link(t, &t->entries, stack->frames[1].ip,
			(struct link){ bp, .period = stack->weight.period });
}

/* The breakpoint at @addr, if it is a function's first instruction and may hook its return. */
static struct text_breakpoint *return_hook_at(struct traps *t, u64 addr)
{
	struct text_breakpoint *bp = text_breakpoints__find(&t->breakpoints, addr);

	return bp && bp->period ? bp : NULL;
}

static int add_returns_in_stack(struct traps *t, const struct text_stack *stack)
{
	struct text_breakpoint *bp;
	int err = 0;
	u32 i;

	for (i = 0; i + 1 < stack->nr && !err; i++) {
		bp = stack->frames[i].sym ? return_hook_at(t, stack->frames[i].sym->start) : NULL;
		if (bp)
			err = add_link(t, &t->returns, stack->frames[i + 1].ip,
				       (struct link){ bp, .certain = i });
	}
	return err;
}

/* Is the instruction before @ip a call? Sets *@target if it is a direct one. */
static enum text_answer follows_call(struct traps *t, u64 ip, u64 *target)
{
	u32 len = t->arch->insn_align;
	u8 insn[4], state[4];

	*target = 0;
	if (text_source__read(t->breakpoints.source, t->text->end, ip - len, len, insn, state) ||
	    *state < TEXT_BYTE_DOUBTFUL)
		return TEXT_MAYBE;
	if (!t->arch->is_call(insn))
		return TEXT_NO;

	*target = t->arch->branch_target(ip - len, insn, len);
	return TEXT_YES;
}

static int add_return_after_bl(struct traps *t, const struct text_stack *stack)
{
	struct text_breakpoint *bp;
	u64 target;

	if (!is_outside_tracers(stack))
		return 0;
	follows_call(t, stack->frames->ip, &target);
	bp = return_hook_at(t, target);
	return bp ? add_link(t, &t->returns, stack->frames->ip, (struct link){ bp, true, 0 }) : 0;
}

/* What was sampled at one address, under one return address. */
struct spot {
	u64 ip;
	double period;
};

static int add_spot(struct traps *t, struct text_table *index, struct spot **spots, size_t *nr,
		    const struct text_stack *stack)
{
	const struct text_ids *ids;
	struct spot *spot = NULL;
	u32 i;

	if (!is_outside_tracers(stack) || stack->nr < 2 || resumed_from(t, stack) ||
	    !text_table__find(&t->entries, stack->frames[1].ip))
		return 0;

	ids = text_table__find(index, stack->frames[1].ip);
	for (i = 0; ids && i < ids->nr && !spot; i++) {
		if ((*spots)[ids->id[i]].ip == stack->frames->ip)
			spot = &(*spots)[ids->id[i]];
	}
	if (!spot) {
		spot = text_append(*spots, *nr);
		if (!spot || !text_table__add_id(index, stack->frames[1].ip, *nr - 1))
			return -ENOMEM;
	}
	spot->ip = stack->frames->ip;
	spot->period += stack->weight.period;
	return 0;
}

/* The stacks at @entry lack the caller, so those of the caller itself go on just as they do. */
static int add_hottest_return(struct traps *t, struct link entry, const struct text_ids *ids,
			      const struct spot *spots)
{
	struct spot best = { .period = MIN_RETURN_COST * entry.period };
	enum text_answer call;
	u64 target;
	u32 i;

	for (i = 0; ids && i < ids->nr; i++) {
		const struct spot *spot = &spots[ids->id[i]];

		if (find_link(t, &t->returns, spot->ip, entry.bp))
			return 0;
		if (spot->period <= best.period)
			continue;

		/* Another function's return address is this one's too only after a BLR. */
		call = follows_call(t, spot->ip, &target);
		if (text_table__find(&t->returns, spot->ip) && (call != TEXT_YES || target))
			continue;
		if (call == TEXT_YES || (call == TEXT_MAYBE && entry.bp->hooks_return == TEXT_YES))
			best = *spot;
	}
	return best.ip ? add_link(t, &t->returns, best.ip, (struct link){ entry.bp, true, 0 }) : 0;
}

static int add_hottest_returns(struct traps *t)
{
	struct text_table index = {};
	struct spot *spots = NULL;
	struct hashmap_entry *entry;
	size_t i, nr = 0;
	int err = 0;

	for (i = 0; i < t->stacks->nr_stacks && !err; i++)
		err = add_spot(t, &index, &spots, &nr, t->stacks->stacks[i]);

	text_table__for_each(&t->entries, entry) {
		const struct text_ids *entries = text_table__value(entry);

		for (i = 0; i < entries->nr && !err; i++)
			err = add_hottest_return(
				t, t->links[entries->id[i]],
				text_table__find(&index, text_table__number(entry)), spots);
	}
	text_table__exit(&index);
	free(spots);
	return err;
}

static int visit_stacks(struct traps *t, int (*fn)(struct traps *t, const struct text_stack *s))
{
	int err = 0;
	size_t i;

	for (i = 0; i < t->stacks->nr_stacks && !err; i++)
		err = fn(t, t->stacks->stacks[i]);
	return err;
}

static int find_returns(struct traps *t)
{
	return visit_stacks(t, add_entry) ?: visit_stacks(t, add_returns_in_stack) ?:
	       visit_stacks(t, add_return_after_bl) ?: add_hottest_returns(t);
}

static int blame_probe(struct traps *t, struct text_blame *blame, const struct text_breakpoint *bp,
		       const struct text_stack_sample *sample, double times)
{
	return text_blame__add(blame, TEXT_TRACER_KPROBE,
			       text_symbols__find(&t->text->symbols, sample->time, bp->addr),
			       (struct text_weight){ sample->period, 1 }, times);
}

static double weight_of(struct traps *t, const struct link *link, bool certain, u64 time)
{
	if (link->certain != certain || !text_breakpoint__is_armed(&t->breakpoints, link->bp, time))
		return 0;
	return link->bp->period;
}

/* After an indirect call, several functions may have returned here. */
static int blame_return(struct traps *t, struct text_blame *blame, const struct text_ids *ids,
			const struct text_stack_sample *sample)
{
	double weight, total = 0;
	bool certain = false;
	int err = 0;
	u32 i;

	for (i = 0; i < ids->nr; i++)
		certain |= t->links[ids->id[i]].certain;
	for (i = 0; i < ids->nr; i++)
		total += weight_of(t, &t->links[ids->id[i]], certain, sample->time);

	for (i = 0; i < ids->nr && !err; i++) {
		weight = weight_of(t, &t->links[ids->id[i]], certain, sample->time);
		if (weight)
			err = blame_probe(t, blame, t->links[ids->id[i]].bp, sample,
					  weight / total);
	}
	return err;
}

static int blame_sample(struct traps *t, struct text_blame *blame,
			const struct text_stack_sample *sample)
{
	const struct text_stack *stack = t->stacks->stacks[sample->stack];
	const struct text_breakpoint *bp = resumed_from(t, stack);
	const struct text_ids *ids;

	if (bp && text_breakpoint__is_armed(&t->breakpoints, bp, sample->time))
		return blame_probe(t, blame, bp, sample, 1);

	ids = is_outside_tracers(stack) ? text_table__find(&t->returns, stack->frames->ip) : NULL;
	return ids ? blame_return(t, blame, ids, sample) : 0;
}

int text_traps__blame(struct text_blame *blame, const struct text_stacks *stacks,
		      struct text_source *source)
{
	struct traps t = {
		.stacks = stacks, .text = source->text, .arch = text_arch(source->text),
	};
	int err = text_breakpoints__init(&t.breakpoints, source);
	size_t i;

	err = err ?: visit_stacks(&t, find_resumption);
	if (!err && t.breakpoints.by_addr.map.sz && t.arch->link_register)
		err = find_returns(&t);
	for (i = 0; i < stacks->nr_samples && t.breakpoints.by_addr.map.sz && !err; i++)
		err = blame_sample(&t, blame, &stacks->samples[i]);

	text_breakpoints__exit(&t.breakpoints);
	text_table__exit(&t.returns);
	text_table__exit(&t.entries);
	free(t.links);
	return err;
}
