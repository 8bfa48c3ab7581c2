// SPDX-License-Identifier: GPL-2.0
/*
 * The set of ftrace_ops of each call site, by address, for an architecture that has
 * no room for a pointer beside the site.
 *
 * The table is open-addressed and at most half full. A slot keeps its address for
 * as long as the table lasts, and its set is NULL before and after it has one. So a
 * reader needs no order between the two. Without a set it walks the list, which is
 * always right. Readers have preemption off, and writers hold ftrace_lock.
 */
#include <linux/hash.h>
#include <linux/kprobes.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "ftrace_internal.h"
#include "ftrace_ops_set.h"

#define MIN_BITS 6

struct slot {
	unsigned long ip;
	struct ftrace_ops *set;
};

struct site_table {
	u32 factor;	/* that of hash_32(), which is quicker to load than to make */
	unsigned int shift, used, live;
	struct slot *last;
	struct llist_node retired;
	struct slot slots[];
};

/* Every address leads to its one slot. */
static struct site_table no_sites = { .shift = 31, .slots = { {} } };
static struct site_table *sites __read_mostly = &no_sites;
static LLIST_HEAD(retired_tables);

static __always_inline struct slot *first_slot(struct site_table *table, unsigned long ip)
{
	return &table->slots[(u32)ip * table->factor >> table->shift];
}

static __always_inline struct slot *find_slot(struct site_table *table, unsigned long ip)
{
	struct slot *slot = first_slot(table, ip);
	unsigned long key;

	while (unlikely((key = READ_ONCE(slot->ip)) != ip) && key)
		slot = slot == table->last ? table->slots : slot + 1;
	return key ? slot : NULL;
}

static __always_inline struct ftrace_ops *find_set(unsigned long ip)
{
	struct site_table *table = READ_ONCE(sites);
	struct slot *slot = first_slot(table, ip);
	struct ftrace_ops *set = READ_ONCE(slot->set);

	if (likely(READ_ONCE(slot->ip) == ip))
		return set;

	slot = find_slot(table, ip);
	return slot ? READ_ONCE(slot->set) : NULL;
}

/*
 * These two are apart, so that the usual case has few registers to save. @set comes
 * last so that it does not take a register that the members' arguments need.
 */
static noinline void call_members_carefully(unsigned long ip, unsigned long parent_ip,
					    struct ftrace_ops *unused, struct ftrace_regs *fregs,
					    struct ftrace_ops *set)
{
	call_each_with_care(ip, parent_ip, set, fregs);
}
NOKPROBE_SYMBOL(call_members_carefully);

static noinline void call_members_nested(unsigned long ip, unsigned long parent_ip,
					 struct ftrace_regs *fregs)
{
	int bit = trace_test_and_set_recursion(ip, parent_ip, TRACE_LIST_START);
	struct ftrace_ops *set;

	if (bit < 0)
		return;

	set = find_set(ip);
	if (set)
		call_members_carefully(ip, parent_ip, NULL, fregs, set);
	trace_clear_recursion(bit);
	if (!set)
		ftrace_ops_walk(ip, parent_ip, NULL, fregs);
}
NOKPROBE_SYMBOL(call_members_nested);

/* What the shared trampolines call, unless there is only one ops in the system. */
void arch_ftrace_ops_list_func(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *op,
			       struct ftrace_regs *fregs)
{
	struct ftrace_ops *set;

	if (!guard_outermost_call()) {
		call_members_nested(ip, parent_ip, fregs);
		return;
	}

	set = find_set(ip);
	if (unlikely(!set)) {
		/* This walks the list, under a guard of its own. */
		trace_recursion_clear(OUTERMOST_CALL);
		ftrace_ops_walk(ip, parent_ip, NULL, fregs);
		trace_recursion_set(OUTERMOST_CALL);
	} else if (unlikely(set_of(set)->needs_care)) {
		call_members_carefully(ip, parent_ip, NULL, fregs, set);
	} else {
		call_each(ip, parent_ip, set, fregs);
	}
	trace_clear_recursion(OUTERMOST_CALL);
}
NOKPROBE_SYMBOL(arch_ftrace_ops_list_func);

static void free_retired_tables(struct work_struct *work)
{
	struct llist_node *retired = llist_del_all(&retired_tables);
	struct site_table *table, *next;

	synchronize_rcu_tasks_rude();
	llist_for_each_entry_safe(table, next, retired, retired)
		kvfree(table);
}

static DECLARE_WORK(free_work, free_retired_tables);

static void replace_table(struct site_table *new)
{
	struct site_table *old = sites;

	/* Pairs with the address dependency in find_set(). */
	smp_store_release(&sites, new);
	if (old != &no_sites && llist_add(&old->retired, &retired_tables))
		queue_work(system_unbound_wq, &free_work);
}

static struct slot *add_slot(struct site_table *table, unsigned long ip)
{
	struct slot *slot = first_slot(table, ip);

	while (slot->ip)
		slot = slot == table->last ? table->slots : slot + 1;
	WRITE_ONCE(slot->ip, ip);
	table->used++;
	return slot;
}

static bool rebuild(gfp_t gfp)
{
	unsigned int bits = max(order_base_2(4 * sites->live + 1), MIN_BITS);
	size_t size = struct_size(sites, slots, 1UL << bits);
	struct site_table *new;
	struct slot *slot;

	new = gfpflags_allow_blocking(gfp) ? kvzalloc(size, gfp | __GFP_NOWARN) :
					     kzalloc(size, gfp | __GFP_NOWARN);
	if (!new)
		return false;

	new->factor = GOLDEN_RATIO_32;
	new->shift = 32 - bits;
	new->last = &new->slots[(1UL << bits) - 1];
	for (slot = sites->slots; new->live < sites->live; slot++) {
		if (!slot->set)
			continue;
		add_slot(new, slot->ip)->set = slot->set;
		new->live++;
	}
	replace_table(new);
	return true;
}

bool ftrace_site_table_reserve(gfp_t gfp)
{
	unsigned long size = 1UL << (32 - sites->shift);

	lockdep_assert_held(&ftrace_lock);

	if (sites == &no_sites || sites->used >= size / 2)
		return rebuild(gfp);

	/* Most sites have left. If this fails, there is still room. */
	if (size > 1 << MIN_BITS && sites->live < size / 16)
		rebuild(gfp);
	return true;
}

const struct ftrace_ops *arch_ftrace_get_call_ops(struct dyn_ftrace *rec)
{
	return find_set(rec->ip) ?: &ftrace_list_ops;
}

int arch_ftrace_set_call_ops(struct dyn_ftrace *rec, const struct ftrace_ops *ops)
{
	struct ftrace_ops *set = ops == &ftrace_list_ops ? NULL : (struct ftrace_ops *)ops;
	struct slot *slot = find_slot(sites, rec->ip) ?: add_slot(sites, rec->ip);

	sites->live += !!set - !!slot->set;
	/* Pairs with the address dependency in the calls of its members. */
	smp_store_release(&slot->set, set);

	if (!sites->live)
		replace_table(&no_sites);
	return 0;
}
