// SPDX-License-Identifier: GPL-2.0
/*
 * Time handlers, in any context. No meter is freed before its session is over, and
 * the grace periods that follow have covered code where RCU is not watching.
 *
 * Hooks nest: a handler calls a traced function, or an interrupt runs one. Each CPU
 * keeps the sum of the time that is accounted for, measuring included, and a run of
 * a handler leaves out what was added to that sum meanwhile.
 */
#include <linux/hashtable.h>
#include <linux/kprobes.h>
#include <linux/math64.h>

#include "internal.h"

static DEFINE_HASHTABLE(meters, 11);
static DEFINE_PER_CPU(u64, accounted);

/* What measuring takes between a stamp's start and its stop, and after that. */
static u64 overhead_within, overhead_after;

static __always_inline struct hlist_head *bucket(const void *a, const void *b)
{
	return &meters[hash_long((long)a + 31 * (long)b, HASH_BITS(meters))];
}

void text_meter_publish(struct text_meter *meter, const struct text_hook_key *key)
{
	meter->key = *key;
	hlist_add_head_rcu(&meter->node, bucket(key->a, key->b));
}

void text_meter_withdraw(struct text_meter *meter)
{
	hlist_del_init_rcu(&meter->node);
}

/* The next with that key, or after NULL the first. */
struct text_meter *text_meter_next(struct text_meter *meter, const void *a, const void *b)
{
	struct hlist_node *node = meter ? READ_ONCE(meter->node.next) :
					  READ_ONCE(bucket(a, b)->first);

	for (; node; node = READ_ONCE(node->next)) {
		meter = hlist_entry(node, struct text_meter, node);
		if (meter->key.a == a && meter->key.b == b)
			return meter;
	}
	return NULL;
}
NOKPROBE_SYMBOL(text_meter_next);

/* @hooks have taken @path together. That is 0 if it is the short one that a lone hook has. */
void text_meter_hit(struct text_meter *meter, enum text_path path, unsigned int hooks)
{
	if (!meter)
		return;

	if (READ_ONCE(meter->path) != path)
		WRITE_ONCE(meter->path, path);
	this_cpu_inc(meter->counts->hits);
	if (hooks) {
		this_cpu_inc(meter->counts->shared);
		this_cpu_add(meter->counts->shares, TEXT_COST_SCALE / hooks);
	}
}
NOKPROBE_SYMBOL(text_meter_hit);

static __always_inline unsigned long switches(void)
{
	return READ_ONCE(current->nvcsw) + READ_ONCE(current->nivcsw);
}

/* @entered is when the caller began to measure. @meter may be NULL. */
noinline void text_meter_start(struct text_stamp *stamp, struct text_meter *meter, u64 entered)
{
	stamp->meter = meter;
	stamp->entered = entered;
	stamp->switches = switches();
	stamp->accounted = this_cpu_read(accounted);
	stamp->started = sched_clock();
}
NOKPROBE_SYMBOL(text_meter_start);

noinline void text_meter_stop(struct text_stamp *stamp)
{
	u64 now = sched_clock(), nested;

	if (!stamp->meter)
		return;

	preempt_disable_notrace();
	if (stamp->switches == switches()) {
		nested = this_cpu_xchg(accounted, stamp->accounted + now - stamp->entered +
				       overhead_after) - stamp->accounted;
		this_cpu_add(stamp->meter->counts->ns,
			     now - stamp->started - nested - overhead_within);
		this_cpu_inc(stamp->meter->counts->timed);
	} else {
		this_cpu_inc(stamp->meter->counts->untimed);
	}
	preempt_enable_notrace();
}
NOKPROBE_SYMBOL(text_meter_stop);

struct text_counts text_meter_read(const struct text_meter *meter)
{
	struct text_counts sum = {};
	int cpu, i;

	for_each_possible_cpu(cpu) {
		const u64 *counts = (u64 *)per_cpu_ptr(meter->counts, cpu);

		for (i = 0; i < sizeof(sum) / sizeof(u64); i++)
			((u64 *)&sum)[i] += READ_ONCE(counts[i]);
	}
	return sum;
}

/* By measuring nothing, with a spare @meter. The least of several rounds had no interrupt. */
void text_meter_find_overhead(struct text_meter *meter)
{
	u64 within = U64_MAX, after = U64_MAX, time, ns, before;
	struct text_stamp stamp;
	int round, i;

	overhead_within = 0;
	overhead_after = 0;
	for (round = 0; round < 8; round++) {
		local_irq_disable();
		ns = __this_cpu_read(meter->counts->ns);
		before = __this_cpu_read(accounted);
		time = sched_clock();
		for (i = 0; i < 256; i++) {
			text_meter_start(&stamp, meter, sched_clock());
			text_meter_stop(&stamp);
		}
		time = sched_clock() - time;
		within = min(within, __this_cpu_read(meter->counts->ns) - ns);
		after = min(after, time - (__this_cpu_read(accounted) - before));
		local_irq_enable();
	}
	overhead_within = DIV_ROUND_CLOSEST_ULL(within, 256);
	overhead_after = DIV_ROUND_CLOSEST_ULL(after, 256);
}
