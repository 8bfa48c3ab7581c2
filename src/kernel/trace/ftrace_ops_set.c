// SPDX-License-Identifier: GPL-2.0
/* Make, share, call and free sets of ftrace_ops. The caller says who is in a set. */
#include <linux/ftrace_call_ops.h>
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/kprobes.h>
#include <linux/llist.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
/* This one needs the types of those above. */
#include <linux/fault-inject.h>

#include "ftrace_ops_set.h"
#include "trace.h"

/* A member with one of these cannot simply be called. */
#define NEEDS_CARE	(FTRACE_OPS_FL_RCU | FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_STUB | \
			 FTRACE_OPS_FL_DIRECT | FTRACE_OPS_FL_PID)

static DEFINE_HASHTABLE(ops_sets, 8);
static LLIST_HEAD(retired_sets);

static atomic_long_t allocated_sets, allocated_bytes;

/* As the list walk does: one guard against recursion for all, and no preemption. */
static noinline void call_members_in_any_context(unsigned long ip, unsigned long parent_ip,
						 struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	int bit = trace_test_and_set_recursion(ip, parent_ip, TRACE_LIST_START);

	if (bit < 0)
		return;

	call_each(ip, parent_ip, ops, fregs);
	trace_clear_recursion(bit);
}
NOKPROBE_SYMBOL(call_members_in_any_context);

static void call_members(unsigned long ip, unsigned long parent_ip,
			 struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	if (!guard_outermost_call()) {
		call_members_in_any_context(ip, parent_ip, ops, fregs);
		return;
	}

	call_each(ip, parent_ip, ops, fregs);
	trace_clear_recursion(OUTERMOST_CALL);
}
NOKPROBE_SYMBOL(call_members);

/* Most sets have two members, and those need no loop. */
static void call_members_of_pair(unsigned long ip, unsigned long parent_ip,
				 struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	struct ftrace_ops *first = set_of(ops)->members[0];
	struct {
		unsigned long ip, parent_ip;
		struct ftrace_ops *op;
		struct ftrace_regs *fregs;
	} second = { ip, parent_ip, set_of(ops)->members[1], fregs };

	/* Keeps it in memory, as call_each() does its arguments. */
	barrier_data(&second);
	if (!guard_outermost_call()) {
		call_members_in_any_context(ip, parent_ip, ops, fregs);
		return;
	}

	first->func(ip, parent_ip, first, fregs);
	second.op->func(second.ip, second.parent_ip, second.op, second.fregs);
	trace_clear_recursion(OUTERMOST_CALL);
}
NOKPROBE_SYMBOL(call_members_of_pair);

static void call_members_with_care(unsigned long ip, unsigned long parent_ip,
				   struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	int bit = trace_test_and_set_recursion(ip, parent_ip, TRACE_LIST_START);

	if (bit < 0)
		return;

	call_each_with_care(ip, parent_ip, ops, fregs);
	trace_clear_recursion(bit);
}
NOKPROBE_SYMBOL(call_members_with_care);

bool ftrace_ops_is_set(const struct ftrace_ops *ops)
{
	return ops->call_func == call_members || ops->call_func == call_members_of_pair ||
	       ops->call_func == call_members_with_care;
}

struct ftrace_ops *const *ftrace_ops_set_members(const struct ftrace_ops *set)
{
	return set_of(set)->members;
}

unsigned long ftrace_ops_set_direct(const struct ftrace_ops *set)
{
	return set_of(set)->direct;
}

static size_t set_size(const struct ftrace_ops_set *set, unsigned long count)
{
	return struct_size(set, members, count + 1);
}

#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS
static DECLARE_FAULT_ATTR(fail_set);

static bool should_fail_set(void)
{
	return should_fail(&fail_set, 1);
}

static int __init fail_set_init_debugfs(void)
{
	return PTR_ERR_OR_ZERO(fault_create_debugfs_attr("fail_ftrace_ops_set", NULL, &fail_set));
}
late_initcall(fail_set_init_debugfs);
#else
static bool should_fail_set(void)
{
	return false;
}
#endif

static struct ftrace_ops_set *ftrace_ops_set_alloc(unsigned long count, gfp_t gfp)
{
	struct ftrace_ops_set *set;

	set = should_fail_set() ? NULL : kzalloc(set_size(NULL, count), gfp | __GFP_NOWARN);
	if (set) {
		set->count = count;
		atomic_long_inc(&allocated_sets);
		atomic_long_add(ksize(set), &allocated_bytes);
	}
	return set;
}

static void free_set(struct ftrace_ops_set *set)
{
	atomic_long_dec(&allocated_sets);
	atomic_long_sub(ksize(set), &allocated_bytes);
	kfree(set);
}

struct ftrace_ops *ftrace_ops_set_new(unsigned long count, unsigned long direct, gfp_t gfp)
{
	struct ftrace_ops_set *set = ftrace_ops_set_alloc(count, gfp);

	if (!set)
		return NULL;

	set->direct = direct;
	set->ops.trampoline = count == 1 ? direct : 0;
	set->ops.call_func = count == 2 ? call_members_of_pair : call_members;
	set->ops.regs_call_func = set->ops.call_func;
	return &set->ops;
}

void ftrace_ops_set_add(struct ftrace_ops *ops, struct ftrace_ops *member)
{
	struct ftrace_ops_set *set = set_of(ops);

	if (set->added == set->count)
		return;

	set->members[set->added++] = member;
	if (member->flags & NEEDS_CARE) {
		set->needs_care = true;
		ops->call_func = call_members_with_care;
		ops->regs_call_func = call_members_with_care;
	}
}

static bool are_equal(const struct ftrace_ops_set *a, const struct ftrace_ops_set *b)
{
	return a->count == b->count && a->direct == b->direct &&
	       !memcmp(a->members, b->members, flex_array_size(a, members, a->count));
}

const struct ftrace_ops *ftrace_ops_set_share(struct ftrace_ops *ops)
{
	struct ftrace_ops_set *new = set_of(ops), *set;
	u32 key = jhash(new->members, flex_array_size(new, members, new->count), new->direct);

	if (new->added != new->count) {
		free_set(new);
		return NULL;
	}

	hash_for_each_possible(ops_sets, set, hash_node, key) {
		if (are_equal(set, new)) {
			free_set(new);
			return ftrace_ops_set_get(&set->ops);
		}
	}

	hash_add(ops_sets, &new->hash_node, key);
	return ftrace_ops_set_get(ops);
}

const struct ftrace_ops *ftrace_ops_set_get(const struct ftrace_ops *set)
{
	set_of(set)->sites++;
	return set;
}

void ftrace_ops_synchronize(void)
{
	synchronize_rcu_tasks_rude();
	if (IS_ENABLED(CONFIG_PREEMPTION))
		synchronize_rcu_tasks();
}

static void free_retired_sets(struct work_struct *work)
{
	struct llist_node *retired = llist_del_all(&retired_sets);
	struct ftrace_ops_set *set, *next;

	ftrace_ops_synchronize();

	llist_for_each_entry_safe(set, next, retired, retired_node)
		free_set(set);
}

/* It waits a little, so that a run of detaches shares the IPIs of one grace period. */
static DECLARE_DELAYED_WORK(free_work, free_retired_sets);

/* The site points elsewhere by now, but a trampoline may still have the old pointer. */
bool ftrace_ops_set_put(const struct ftrace_ops *ops)
{
	struct ftrace_ops_set *set = set_of(ops);

	if (--set->sites)
		return false;

	hash_del(&set->hash_node);
	/* Tracing can start before timers do. */
	if (llist_add(&set->retired_node, &retired_sets))
		queue_delayed_work(system_unbound_wq, &free_work,
				   system_state == SYSTEM_BOOTING ? 0 : HZ / 4);
	return true;
}

static int ops_sets_show(struct seq_file *m, void *unused)
{
	seq_printf(m, "sets: %ld bytes: %ld\n", atomic_long_read(&allocated_sets),
		   atomic_long_read(&allocated_bytes));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(ops_sets);

static int __init ops_sets_init_tracefs(void)
{
	if (!tracing_init_dentry())
		trace_create_file("dyn_ftrace_ops_sets", TRACE_MODE_READ, NULL, NULL,
				  &ops_sets_fops);
	return 0;
}
fs_initcall(ops_sets_init_tracefs);
