// SPDX-License-Identifier: GPL-2.0
/*
 * The outermost frame in a tracer tells which hook a stack is in, and most often
 * the hooked function comes next:
 *
 *	handler, trampoline, hooked function, its caller, the caller's caller
 *
 * But a function that has returned is not on the stack, and a frame-pointer
 * unwinder skips the caller of code that has no frame. Such a stack is shared out
 * among the hooks that complete stacks show under the same return address, in
 * proportion to their weight. So only a function that is hooked is ever named.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "ktext/cmd/cost/blame.h"

/* How far from the hooked function a frame is. */
enum depth {
	HOOKED,
	CALLER,
	CALLERS_CALLER,
	NR_DEPTHS
};

struct hook {
	enum text_tracer tracer;
	u32 outermost;				/* its frame */
	bool only_dispatch;			/* no handler tells whose it is */
	const struct text_sym *function;	/* if the stack shows it */
};

struct blamer {
	struct text_blame *blame;
	struct perf_env *env;
	const struct text_arch *arch;
	bool has_callchains;
	/* The places in BPF trampolines that call anything but the hooked function. */
	struct text_table own_calls;
	/* By address, the indexes in @seen of the hooks that have a frame there. */
	struct text_table below[NR_DEPTHS];
	struct text_share *seen;
	size_t nr_seen;
};

/* @table maps @key to indexes in *@shares. */
static struct text_share *findnew_share(struct text_table *table, u64 key,
					struct text_share **shares, size_t *nr,
					enum text_tracer tracer, const struct text_sym *function)
{
	const struct text_ids *ids = text_table__find(table, key);
	struct text_share *share;
	u32 i;

	for (i = 0; ids && i < ids->nr; i++) {
		share = &(*shares)[ids->id[i]];
		if (share->tracer == tracer && share->function == function)
			return share;
	}

	share = text_append(*shares, *nr);
	if (!share || !text_table__add_id(table, key, *nr - 1))
		return NULL;
	share->tracer = tracer;
	share->function = function;
	return share;
}

int text_blame__add(struct text_blame *blame, enum text_tracer tracer,
		    const struct text_sym *function, struct text_weight weight, double times)
{
	struct text_share *share;

	/* An LSM program is attached as an fentry program is, but it is not tracing. */
	if (tracer == TEXT_TRACER_BPF && function && strstarts(function->name, "bpf_lsm_"))
		return 0;

	share = findnew_share(&blame->index, (uintptr_t)function, &blame->shares,
			      &blame->nr_shares, tracer, function);
	if (!share)
		return -ENOMEM;
	text_weight__add(&share->weight, weight, times);
	return 0;
}

void text_blame__exit(struct text_blame *blame)
{
	free(blame->shares);
	text_table__exit(&blame->index);
}

static int find_own_calls(struct blamer *b, const struct text_stack *stack)
{
	u32 i;

	for (i = 1; i < stack->nr; i++) {
		enum text_role callee = stack->frames[i - 1].part.role;

		if (stack->frames[i].part.role == TEXT_ROLE_TRAMPOLINE &&
		    (callee == TEXT_ROLE_PROGRAM || callee == TEXT_ROLE_TRAMPOLINE_HELPER) &&
		    !text_table__findnew(&b->own_calls, stack->frames[i].ip, 1))
			return -ENOMEM;
	}
	return 0;
}

static bool is_in_hook(const struct blamer *b, const struct text_stack *stack, u32 i)
{
	const struct text_frame *frame = &stack->frames[i];

	if (frame->part.role == TEXT_ROLE_TRAMPOLINE && i)
		return text_table__find(&b->own_calls, frame->ip);
	return frame->part.tracer > TEXT_TRACER_BUFFER;
}

/* Is this where the call at a function's ftrace site returns to? A landing pad may come first. */
static bool follows_site(const struct blamer *b, const struct text_frame *frame)
{
	u64 offset = frame->ip - frame->sym->start, end = b->arch->ftrace_call_end;

	return offset == end || offset == end + 4;
}

static const struct text_sym *hooked_function(const struct blamer *b,
					      const struct text_stack *stack, u32 outermost)
{
	const struct text_frame *frame = &stack->frames[outermost], *next = frame + 1;

	if (outermost + 1 == stack->nr || !next->sym || frame->part.role == TEXT_ROLE_RETURN ||
	    frame->part.tracer == TEXT_TRACER_PATCHING)
		return NULL;

	/* Code that has made a call has a frame. The unwinder knows its way out of a slot. */
	if (frame->part.role == TEXT_ROLE_PROBE)
		return outermost || frame->sym->kind == TEXT_KIND_KPROBE ||
		       !strcmp(frame->sym->name, "optprobe_trampoline") ? next->sym : NULL;
	return follows_site(b, next) ? next->sym : NULL;
}

/* For a stack that is in no hook. */
static enum text_tracer other_tracer(const struct blamer *b, const struct text_stack *stack)
{
	u32 i;

	if (stack->nr == 1 && stack->frames->part.role == TEXT_ROLE_PROGRAM &&
	    text_tracer__is_tracing_program(b->env, stack->frames->sym))
		return TEXT_TRACER_BPF;

	for (i = 0; i < stack->nr; i++) {
		if (stack->frames[i].part.tracer == TEXT_TRACER_BUFFER)
			return TEXT_TRACER_BUFFER;
	}
	return TEXT_TRACER_NONE;
}

static struct hook find_hook(const struct blamer *b, const struct text_stack *stack)
{
	struct hook hook = { TEXT_TRACER_FTRACE, .only_dispatch = true };
	u32 i = stack->nr;

	while (i && !is_in_hook(b, stack, i - 1))
		i--;
	if (!i)
		return (struct hook){ other_tracer(b, stack), .outermost = stack->nr };

	hook.outermost = i - 1;
	hook.function = hooked_function(b, stack, hook.outermost);
	while (i--) {
		struct text_part part = stack->frames[i].part;

		if (part.role == TEXT_ROLE_DISPATCH)
			continue;
		if (part.tracer > TEXT_TRACER_BUFFER) {
			hook.tracer = part.tracer;
			hook.only_dispatch = false;
			break;
		}
		/* Some module's handler. The innermost frame may be just a thunk. */
		if (i)
			hook.only_dispatch = false;
	}
	return hook;
}

/* For a complete stack. */
static int blame_and_remember(struct blamer *b, const struct text_stack *stack,
			      const struct hook *hook)
{
	u32 depth, first = hook->outermost + 1;

	for (depth = 0; depth < NR_DEPTHS && first + depth < stack->nr; depth++) {
		struct text_share *share = findnew_share(&b->below[depth],
							 stack->frames[first + depth].ip, &b->seen,
							 &b->nr_seen, hook->tracer, hook->function);

		if (!share)
			return -ENOMEM;
		text_weight__add(&share->weight, stack->weight, 1);
	}
	return text_blame__add(b->blame, hook->tracer, hook->function, stack->weight, 1);
}

static bool may_be(const struct hook *hook, const struct text_share *share)
{
	return hook->only_dispatch ? share->tracer != TEXT_TRACER_TRACEPOINT :
				     share->tracer == hook->tracer;
}

/* Takes the frame after the hook to lie at @depth. Returns 1 if no hook is known below it. */
static int share_out(struct blamer *b, const struct text_stack *stack, const struct hook *hook,
		     enum depth depth)
{
	const struct text_ids *ids = NULL;
	const struct text_share *share;
	double total = 0;
	int err = 0;
	u32 i;

	if (hook->outermost + 1 < stack->nr)
		ids = text_table__find(&b->below[depth], stack->frames[hook->outermost + 1].ip);

	for (i = 0; ids && i < ids->nr; i++) {
		share = &b->seen[ids->id[i]];
		total += may_be(hook, share) ? share->weight.period : 0;
	}
	if (!total)
		return 1;

	for (i = 0; i < ids->nr && !err; i++) {
		share = &b->seen[ids->id[i]];
		if (may_be(hook, share))
			err = text_blame__add(b->blame, share->tracer, share->function,
					      stack->weight, share->weight.period / total);
	}
	return err;
}

/*
 * On arm64 the return address is in a register until a trampoline stores it in a
 * frame record, which function_graph's never does. The unwinder also knows it
 * while the first instruction after the return is yet to run.
 */
static bool shows_caller(const struct blamer *b, const struct text_stack *stack,
			 const struct hook *hook)
{
	const struct text_frame *frame = &stack->frames[hook->outermost];

	if (!b->arch->link_register || frame->part.role == TEXT_ROLE_PROBE)
		return true;
	return frame->part.role == TEXT_ROLE_RETURN &&
	       (frame->ip == frame->sym->start ||
		!strcmp(frame->sym->name, "__kretprobe_trampoline") ||
		(hook->outermost && hook->tracer == TEXT_TRACER_KPROBE));
}

static int blame_incomplete(struct blamer *b, const struct text_stack *stack,
			    const struct hook *hook)
{
	enum text_role role;
	bool caller;
	int ret;

	if (hook->outermost == stack->nr)
		return text_blame__add(b->blame, hook->tracer, NULL, stack->weight, 1);

	role = stack->frames[hook->outermost].part.role;
	caller = shows_caller(b, stack, hook);
	ret = role == TEXT_ROLE_PROBE ? share_out(b, stack, hook, HOOKED) : 1;
	if (ret == 1)
		ret = share_out(b, stack, hook, caller ? CALLER : CALLERS_CALLER);
	if (ret == 1)
		ret = share_out(b, stack, hook, caller ? CALLERS_CALLER : CALLER);
	if (ret != 1)
		return ret;

	/* The trampolines of struct_ops call these too. */
	if (role == TEXT_ROLE_TRAMPOLINE_HELPER && b->has_callchains)
		return 0;
	return text_blame__add(b->blame, hook->tracer, NULL, stack->weight, 1);
}

/* Each pass builds on what those before it have seen. */
enum pass {
	PASS_COMPLETE,
	PASS_DISPATCH,
	PASS_INCOMPLETE,
	NR_PASSES
};

static int blame_stack(struct blamer *b, struct text_stack *stack, enum pass pass)
{
	struct hook hook = find_hook(b, stack);
	int ret;

	stack->in_tracer = hook.tracer;
	if (!hook.tracer || !stack->weight.period)
		return 0;

	if (!hook.function)
		return pass == PASS_INCOMPLETE ? blame_incomplete(b, stack, &hook) : 0;
	if (!hook.only_dispatch)
		return pass == PASS_COMPLETE ? blame_and_remember(b, stack, &hook) : 0;
	if (pass != PASS_DISPATCH)
		return 0;

	/* The way to the handlers is part of what they cost. */
	ret = share_out(b, stack, &hook, HOOKED);
	return ret == 1 ? blame_and_remember(b, stack, &hook) : ret;
}

int text_blame__add_stacks(struct text_blame *blame, struct text_stacks *stacks,
			   const struct kernel_text *text, struct perf_env *env)
{
	struct blamer b = {
		.blame = blame, .env = env, .arch = text_arch(text),
		.has_callchains = stacks->has_callchains,
	};
	int pass, err = 0;
	size_t i;

	for (i = 0; i < stacks->nr_stacks && !err; i++)
		err = find_own_calls(&b, stacks->stacks[i]);

	for (pass = 0; pass < NR_PASSES; pass++) {
		for (i = 0; i < stacks->nr_stacks && !err; i++)
			err = blame_stack(&b, stacks->stacks[i], pass);
	}

	text_table__exit(&b.own_calls);
	for (i = 0; i < NR_DEPTHS; i++)
		text_table__exit(&b.below[i]);
	free(b.seen);
	return err;
}
