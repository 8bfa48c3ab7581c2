// SPDX-License-Identifier: GPL-2.0
/*
 * Decide which ftrace_ops each call site points at: its one tracer, the set of
 * its tracers, or ftrace_list_ops, which is always right.
 *
 * The trampoline takes no lock and can be preempted between any two of its
 * loads, so an ops is published in this order:
 *
 * 1. ftrace_call_ops_prepare() sets the functions that the trampoline calls.
 * 2. ftrace_call_ops_update() points the site at the ops, or at a new set with
 *    it. The architecture orders this store after all earlier ones; the
 *    trampoline's loads are ordered by their address dependency.
 * 3. The site's branch is patched in, or moved to the other trampoline.
 *
 * and retired, from all its sites or from those it no longer wants, in this one:
 *
 * 4. ftrace_call_ops_update() points those sites elsewhere.
 * 5. RCU-tasks and RCU-tasks-rude grace periods end any run of the trampoline
 *    that loaded the old pointer. ftrace_shutdown() waits for them after an ops
 *    unregisters, ftrace_call_ops_settle() after its filter changed, and a
 *    worker before a set is freed.
 *
 * Core kernel data never goes away. For such an ops ftrace has never waited in
 * step 5, and idle sites may go on pointing at it while it is unregistered.
 *
 * The table of sites holds only sets, even of one. It is read with preemption
 * off, as the list is, so a change of filter needs no step 5 there.
 */
#include <linux/ftrace.h>
#include <linux/ftrace_call_ops.h>
#include <linux/kallsyms.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/seq_file.h>

#include "ftrace_internal.h"
#include "ftrace_ops_set.h"

const struct ftrace_ops ftrace_list_ops = {
	.call_func	= ftrace_ops_walk,
	.regs_call_func	= ftrace_ops_walk,
};

/* A registered ops that can be freed has left a site, and step 5 is due. */
static bool unsettled;

/* A tracer that starts on many sites wants the same set for most of them. */
static const struct ftrace_ops *last_set;

/* Names are slow to look up, and a list of functions has the same ones on most lines. */
static struct {
	const struct ftrace_ops *ops;
	ftrace_func_t func;
	char text[2 * KSYM_SYMBOL_LEN];
} last_shown;

/* Called on registering @ops, and again whenever ftrace changes its ->func. */
void ftrace_call_ops_prepare(struct ftrace_ops *ops)
{
	/* Not ops->func, which would lose the RECURSION and RCU protection. */
	ftrace_func_t func = ftrace_ops_get_func(ops);

	/* Another module may have come to the same addresses. */
	last_shown.ops = NULL;

	if (ops->flags & FTRACE_OPS_FL_STUB)
		func = ftrace_stub;

	WRITE_ONCE(ops->regs_call_func, func);

	/*
	 * Before step 3, or having branched before it, a task can find an ops
	 * that needs a pt_regs from the trampoline that saves none. The list
	 * walk passes over such an ops.
	 */
	if (ops->flags & FTRACE_OPS_FL_SAVE_REGS)
		func = ftrace_ops_walk;

	WRITE_ONCE(ops->call_func, func);
}

/* Called on unregistering @ops. Its sites still have their branches. */
void ftrace_call_ops_silence(struct ftrace_ops *ops)
{
	WRITE_ONCE(ops->call_func, ftrace_stub);
	WRITE_ONCE(ops->regs_call_func, ftrace_stub);
}

static bool is_core_ops(const struct ftrace_ops *ops)
{
	return is_kernel_core_data((unsigned long)ops);
}

static bool ftrace_ops_traces(const struct ftrace_ops *ops, struct dyn_ftrace *rec)
{
	return (ops->flags & FTRACE_OPS_FL_ENABLED) && ftrace_ops_traces_ip(ops, rec->ip);
}

static const struct ftrace_ops *find_lone_ops(struct dyn_ftrace *rec)
{
	struct ftrace_ops *ops;

	do_for_each_ftrace_op(ops, ftrace_ops_list) {
		if (ftrace_ops_traces(ops, rec))
			return ops;
	} while_for_each_ftrace_op(ops);

	return NULL;
}

static unsigned long direct_call_of(struct dyn_ftrace *rec)
{
	return rec->flags & FTRACE_FL_DIRECT ? ftrace_find_rec_direct(rec->ip) : 0;
}

/* The order needs no check: an ops changes its place only by leaving every set. */
static bool set_suits(const struct ftrace_ops *set, struct dyn_ftrace *rec)
{
	struct ftrace_ops *const *members = ftrace_ops_set_members(set);
	unsigned long i;

	for (i = 0; members[i]; i++) {
		if (!ftrace_ops_traces(members[i], rec))
			return false;
	}
	return i == ftrace_rec_count(rec) && ftrace_ops_set_direct(set) == direct_call_of(rec);
}

/* Returns NULL if memory is short, or if the filters and the site's count disagree. */
static const struct ftrace_ops *get_set(struct dyn_ftrace *rec, gfp_t gfp)
{
	struct ftrace_ops *set, *ops;

	if (last_set && set_suits(last_set, rec))
		return ftrace_ops_set_get(last_set);

	set = ftrace_ops_set_new(ftrace_rec_count(rec), direct_call_of(rec), gfp);
	if (!set)
		return NULL;

	do_for_each_ftrace_op(ops, ftrace_ops_list) {
		if (ftrace_ops_traces(ops, rec))
			ftrace_ops_set_add(set, ops);
	} while_for_each_ftrace_op(ops);

	last_set = ftrace_ops_set_share(set);
	return last_set;
}

void __weak arch_ftrace_flush_call_ops(void)
{
}

static void put_set(const struct ftrace_ops *set)
{
	lockdep_assert_held(&ftrace_lock);

	/* Step 5 may start at once. */
	if (set_of(set)->sites == 1)
		arch_ftrace_flush_call_ops();
	if (ftrace_ops_set_put(set) && set == last_set)
		last_set = NULL;
}

static bool uses_shared_trampoline(struct dyn_ftrace *rec)
{
	return ftrace_rec_count(rec) > !!(rec->flags & FTRACE_FL_TRAMP);
}

/* A set other than @old comes with a reference. NULL stands for the list walk. */
static const struct ftrace_ops *wanted_ops(struct dyn_ftrace *rec, const struct ftrace_ops *old,
					   gfp_t gfp)
{
	/* While ftrace is off, ops unregister without step 4. */
	if (!ftrace_enabled)
		return NULL;

	if (IS_ENABLED(CONFIG_FTRACE_SITE_TABLE) && !uses_shared_trampoline(rec))
		return NULL;

	/* A tracer that has stopped is silent, and if it comes back there is nothing to write. */
	if (!ftrace_rec_count(rec))
		return is_core_ops(old) && !(old->flags & FTRACE_OPS_FL_ENABLED) ? old : NULL;

	/* A direct call's address is the site's, not the ops', and only a set has room for it. */
	if (ftrace_rec_count(rec) == 1 && !(rec->flags & FTRACE_FL_DIRECT) &&
	    !IS_ENABLED(CONFIG_FTRACE_SITE_TABLE))
		return ftrace_ops_traces(old, rec) ? old : find_lone_ops(rec);

	if (ftrace_ops_is_set(old) && set_suits(old, rec))
		return old;

	return ftrace_site_table_reserve(gfp) ? get_set(rec, gfp) : NULL;
}

static void note_if_refiltered(const struct ftrace_ops *ops, struct dyn_ftrace *rec)
{
	if ((ops->flags & FTRACE_OPS_FL_ENABLED) && (ops->flags & FTRACE_OPS_FL_DYNAMIC) &&
	    !IS_ENABLED(CONFIG_FTRACE_SITE_TABLE) && !ftrace_ops_traces(ops, rec))
		unsettled = true;
}

static void change_ops(struct dyn_ftrace *rec, const struct ftrace_ops *old,
		       const struct ftrace_ops *new)
{
	struct ftrace_ops *const *member;
	int err;

	lockdep_assert_held(&ftrace_lock);

	if (new == old)
		return;

	err = arch_ftrace_set_call_ops(rec, new);
	if (err) {
		ftrace_bug(err, rec);
	} else if (ftrace_ops_is_set(old)) {
		for (member = ftrace_ops_set_members(old); *member; member++)
			note_if_refiltered(*member, rec);
		put_set(old);
	} else {
		note_if_refiltered(old, rec);
	}
}

static void update_site(struct dyn_ftrace *rec, gfp_t gfp)
{
	const struct ftrace_ops *old = arch_ftrace_get_call_ops(rec);

	change_ops(rec, old, wanted_ops(rec, old, gfp) ?: &ftrace_list_ops);
}

void ftrace_call_ops_update(struct dyn_ftrace *rec)
{
	update_site(rec, GFP_KERNEL);
}

/*
 * For a pass of its own, because patching the branches skips sites whose flags
 * stay the same and stops at the first error. Step 4 can afford neither.
 */
void ftrace_call_ops_update_many(struct dyn_ftrace *recs, int count, bool may_sleep)
{
	int i;

	for (i = 0; i < count; i++) {
		update_site(&recs[i], may_sleep ? GFP_KERNEL : GFP_ATOMIC);
		if (may_sleep && !(i % 64))
			cond_resched();
	}
}

/* Step 4 will miss sites whose records are dropped, though their code may still run. */
void ftrace_call_ops_reset(struct dyn_ftrace *recs, int count)
{
	struct dyn_ftrace *rec;

	for (rec = recs; rec < recs + count; rec++) {
		const struct ftrace_ops *old = arch_ftrace_get_call_ops(rec);

		if (!is_core_ops(old))
			change_ops(rec, old, &ftrace_list_ops);
	}
}

/* The record of init text is dropped. That code will not run again. */
void ftrace_call_ops_forget(struct dyn_ftrace *rec)
{
	const struct ftrace_ops *old = arch_ftrace_get_call_ops(rec);

	if (IS_ENABLED(CONFIG_FTRACE_SITE_TABLE))
		change_ops(rec, old, &ftrace_list_ops);
	else if (ftrace_ops_is_set(old))
		put_set(old);
}

/* Once this returns, an ops gets no calls from sites that its filter has dropped. */
void ftrace_call_ops_settle(void)
{
	if (unsettled)
		ftrace_ops_synchronize();
	unsettled = false;
}

static void show_ops(struct seq_file *m, const struct ftrace_ops *ops)
{
	if (last_shown.ops != ops || last_shown.func != ops->func) {
		last_shown.ops = ops;
		last_shown.func = ops->func;
		snprintf(last_shown.text, sizeof(last_shown.text), "\tops: %ps (%ps)", ops,
			 last_shown.func);
	}
	seq_puts(m, last_shown.text);
}

/* For enabled_functions, which names an ops with a trampoline of its own already. */
void ftrace_call_ops_show(struct seq_file *m, struct dyn_ftrace *rec)
{
	const struct ftrace_ops *site = arch_ftrace_get_call_ops(rec);
	struct ftrace_ops *const *member, *ops;

	/* An idle site may still point at an ops that has stopped. */
	if (!ftrace_rec_count(rec))
		return;

	if (ftrace_ops_is_set(site)) {
		for (member = ftrace_ops_set_members(site); *member; member++)
			show_ops(m, *member);
	} else if (site != &ftrace_list_ops) {
		show_ops(m, site);
	} else if (uses_shared_trampoline(rec)) {
		do_for_each_ftrace_op(ops, ftrace_ops_list) {
			if (ftrace_ops_traces(ops, rec))
				show_ops(m, ops);
		} while_for_each_ftrace_op(ops);
		seq_puts(m, "\t[list walk]");
	}
}
