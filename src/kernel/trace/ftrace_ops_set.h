/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sets of ftrace_ops, for call sites that more than one traces.
 *
 * A set poses as an ftrace_ops whose function calls its members, so a site can
 * point at one as at any other. It never changes. Sites with the same members
 * share it, and it goes when the last of them lets go. The caller serializes
 * all of this but the call itself.
 */
#ifndef _KERNEL_TRACE_FTRACE_OPS_SET_H
#define _KERNEL_TRACE_FTRACE_OPS_SET_H

#include <linux/ftrace.h>
#include <linux/ftrace_call_ops.h>
#include <linux/llist.h>

/**
 * struct ftrace_ops_set - the tracers of a call site
 * @ops: what the site points at; its ->trampoline is @direct, if that is all
 * @hash_node: in ops_sets, while sites use it
 * @retired_node: in retired_sets, after that
 * @sites: how many point at it
 * @direct: the site's direct call, or 0
 * @count: of @members
 * @added: how many of those have been filled in
 * @needs_care: a member cannot simply be called
 * @members: in the order of ftrace_ops_list, then NULL
 */
struct ftrace_ops_set {
	struct ftrace_ops ops;
	union {
		struct hlist_node hash_node;
		struct llist_node retired_node;
	};
	unsigned long sites;
	unsigned long direct;
	unsigned int count, added;
	bool needs_care;
	struct ftrace_ops *members[];
};

static __always_inline struct ftrace_ops_set *set_of(const struct ftrace_ops *ops)
{
	return container_of(ops, struct ftrace_ops_set, ops);
}

/*
 * The guard against recursion, for a call that is not within another. That needs
 * no bit for its own context, which is slow to work out, and takes a task's. If
 * that is taken, use trace_test_and_set_recursion(). Each disables preemption.
 */
#define OUTERMOST_CALL	(TRACE_LIST_START + TRACE_CTX_NORMAL)

static __always_inline bool guard_outermost_call(void)
{
	if (unlikely(trace_recursion_test(OUTERMOST_CALL)))
		return false;

	trace_recursion_set(OUTERMOST_CALL);
	barrier();
	preempt_disable_notrace();
	return true;
}

/* These two need the guard. */
static __always_inline void call_each(unsigned long ip, unsigned long parent_ip,
				      struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	struct ftrace_ops **next = set_of(ops)->members, *op = *next;
	struct {
		unsigned long ip, parent_ip;
		struct ftrace_regs *fregs;
	} args = { ip, parent_ip, fregs };

	/* Loading these again is quicker than freeing registers to keep them in. */
	barrier_data(&args);
	do {
		op->func(args.ip, args.parent_ip, op, args.fregs);
	} while ((op = *++next));
}

static __always_inline void call_each_with_care(unsigned long ip, unsigned long parent_ip,
						struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	struct ftrace_ops **next = set_of(ops)->members, *op;

	while ((op = *next++)) {
		unsigned long flags = op->flags;

		/* A stub, or on its way out and so without its PID filter. */
		if (READ_ONCE(op->regs_call_func) == ftrace_stub)
			continue;

		/* Registers are missing only until a new member's site has been patched. */
		if (((flags & FTRACE_OPS_FL_SAVE_REGS) && !ftrace_get_regs(fregs)) ||
		    ((flags & FTRACE_OPS_FL_RCU) && !rcu_is_watching()))
			continue;

		if (IS_ENABLED(CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS) &&
		    (flags & FTRACE_OPS_FL_DIRECT))
			ftrace_regs_set_direct_caller(fregs, set_of(ops)->direct);
		else
			op->func(ip, parent_ip, op, fregs);
	}
}

bool ftrace_ops_is_set(const struct ftrace_ops *ops);
/* Ends with NULL. */
struct ftrace_ops *const *ftrace_ops_set_members(const struct ftrace_ops *set);
/* The address of the site's direct call, or 0. */
unsigned long ftrace_ops_set_direct(const struct ftrace_ops *set);

/*
 * To make a set, call these three in order. The first returns NULL if memory is
 * short. The last returns a reference to this set or to an equal one, or NULL if
 * fewer than @count members were added.
 */
struct ftrace_ops *ftrace_ops_set_new(unsigned long count, unsigned long direct, gfp_t gfp);
void ftrace_ops_set_add(struct ftrace_ops *set, struct ftrace_ops *member);
const struct ftrace_ops *ftrace_ops_set_share(struct ftrace_ops *set);

const struct ftrace_ops *ftrace_ops_set_get(const struct ftrace_ops *set);
/* Returns true if that was the last reference. */
bool ftrace_ops_set_put(const struct ftrace_ops *set);

/* Waits until no trampoline uses an ops or a set that it loaded before now. */
void ftrace_ops_synchronize(void);

#endif /* _KERNEL_TRACE_FTRACE_OPS_SET_H */
