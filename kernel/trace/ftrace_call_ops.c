// SPDX-License-Identifier: GPL-2.0
/*
 * Decide which ftrace_ops each call site points at.
 *
 * A site points at an ops only while that ops is the one tracer on it, and at
 * ftrace_list_ops otherwise. The trampoline takes no lock and can be preempted
 * between any two of its loads, so an ops is published in this order:
 *
 * 1. ftrace_call_ops_prepare() sets the functions that the trampoline calls.
 * 2. ftrace_call_ops_update() points the site at the ops. The architecture
 *    orders this store after step 1; the trampoline's loads are ordered by
 *    their address dependency.
 * 3. The site's branch is patched in, or moved to the other trampoline.
 *
 * and retired in this one:
 *
 * 4. The ops leaves ftrace_ops_list, and ftrace_call_ops_update() points all
 *    its sites elsewhere.
 * 5. Unless the ops is core kernel data, ftrace_shutdown() waits for RCU-tasks
 *    and RCU-tasks-rude grace periods, which end any run of the trampoline that
 *    loaded the old pointer. Only then may the ops or its module go away.
 */
#include <linux/ftrace.h>
#include <linux/ftrace_call_ops.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>

#include "ftrace_internal.h"

const struct ftrace_ops ftrace_list_ops = {
	.call_func	= arch_ftrace_ops_list_func,
	.regs_call_func	= arch_ftrace_ops_list_func,
};

/* Called on registering @ops, and again whenever ftrace changes its ->func. */
void ftrace_call_ops_prepare(struct ftrace_ops *ops)
{
	/* Not ops->func, which would lose the RECURSION and RCU protection. */
	ftrace_func_t func = ftrace_ops_get_func(ops);

	if (ops->flags & FTRACE_OPS_FL_STUB)
		func = ftrace_stub;

	WRITE_ONCE(ops->regs_call_func, func);

	/*
	 * Before step 3, or having branched before it, a task can find an ops
	 * that needs a pt_regs from the trampoline that saves none. The list
	 * walk passes over such an ops.
	 */
	if (ops->flags & FTRACE_OPS_FL_SAVE_REGS)
		func = arch_ftrace_ops_list_func;

	WRITE_ONCE(ops->call_func, func);
}

static bool ops_traces(const struct ftrace_ops *ops, struct dyn_ftrace *rec)
{
	/* Any non-NULL pointer will do for the registers. */
	return (ops->flags & FTRACE_OPS_FL_ENABLED) &&
	       ftrace_ops_test((struct ftrace_ops *)ops, rec->ip, rec);
}

static const struct ftrace_ops *wanted_ops(struct dyn_ftrace *rec, const struct ftrace_ops *old)
{
	struct ftrace_ops *ops;

	/* While ftrace is off, ops unregister without step 4. */
	if (!ftrace_enabled || ftrace_rec_count(rec) != 1)
		return &ftrace_list_ops;

	/* Most sites have not changed, and need not search the list. */
	if (ops_traces(old, rec))
		return old;

	do_for_each_ftrace_op(ops, ftrace_ops_list) {
		if (ops_traces(ops, rec))
			return ops;
	} while_for_each_ftrace_op(ops);

	return &ftrace_list_ops;
}

static void change_ops(struct dyn_ftrace *rec, const struct ftrace_ops *old,
		       const struct ftrace_ops *new)
{
	int err;

	lockdep_assert_held(&ftrace_lock);

	if (new == old)
		return;

	err = arch_ftrace_set_call_ops(rec, new);
	if (err)
		ftrace_bug(err, rec);
}

void ftrace_call_ops_update(struct dyn_ftrace *rec)
{
	const struct ftrace_ops *old = arch_ftrace_get_call_ops(rec);

	change_ops(rec, old, wanted_ops(rec, old));
}

/*
 * A pass of its own, because patching the branches skips sites whose flags stay
 * the same and stops at the first error. Step 4 can afford neither.
 */
void ftrace_call_ops_update_all(bool may_sleep)
{
	struct ftrace_rec_iter *iter;

	for_ftrace_rec_iter(iter) {
		ftrace_call_ops_update(ftrace_rec_iter_record(iter));
		if (may_sleep)
			cond_resched();
	}
}

/* Step 4 will miss sites whose records are dropped, though their code may still run. */
void ftrace_call_ops_reset(struct dyn_ftrace *recs, int count)
{
	struct dyn_ftrace *rec;

	for (rec = recs; rec < recs + count; rec++)
		change_ops(rec, arch_ftrace_get_call_ops(rec), &ftrace_list_ops);
}

/* Step 5, for an ops that stays registered but frees what it kept for some sites. */
void ftrace_call_ops_synchronize(void)
{
	synchronize_rcu_tasks_rude();
	if (IS_ENABLED(CONFIG_PREEMPTION))
		synchronize_rcu_tasks();
}
