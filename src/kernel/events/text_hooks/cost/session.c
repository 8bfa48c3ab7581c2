// SPDX-License-Identifier: GPL-2.0
/* /proc/text_cost: all hooks are measured from the open until TEXT_COST_IOC_STOP. */
#include <linux/ftrace.h>
#include <linux/math64.h>
#include <linux/proc_fs.h>
#include <linux/rcupdate_trace.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>

#include "../../../trace/ftrace_internal.h"
#include "internal.h"

/* For the hooks that are there at any time in one session. */
#define MAX_METERS	262144

/* Serializes the calls on the file. text_hooks_mutex protects what hooks change as they come. */
static DEFINE_MUTEX(session_mutex);
static DEFINE_XARRAY(meters);

static struct {
	bool open, measuring, priced;
	unsigned long nr_meters;
	int err;
	u64 started, elapsed;
	struct text_viewer viewer;
} session;

void text_cost_lock(void)
{
	mutex_lock(&ftrace_lock);
	tracepoints_lock();
	mutex_lock(&text_hooks_mutex);
}

void text_cost_unlock(void)
{
	mutex_unlock(&text_hooks_mutex);
	tracepoints_unlock();
	mutex_unlock(&ftrace_lock);
}

/* It lasts as long as the session. If this returns NULL, the session will fail. */
struct text_meter *text_meter_new(void)
{
	struct text_meter *meter;

	lockdep_assert_held(&text_hooks_mutex);

	if (session.nr_meters == MAX_METERS) {
		session.err = -E2BIG;
		return NULL;
	}

	meter = kzalloc(sizeof(*meter), GFP_KERNEL);
	if (meter)
		meter->counts = alloc_percpu(struct text_counts);
	if (meter && meter->counts && !xa_insert(&meters, session.nr_meters, meter, GFP_KERNEL)) {
		session.nr_meters++;
		return meter;
	}

	if (meter)
		free_percpu(meter->counts);
	kfree(meter);
	session.err = -ENOMEM;
	return NULL;
}

void text_cost_join(struct text_hook *hook)
{
	struct text_meter *meter;

	/* Anybody could otherwise use the meters up. The carrier's cost goes to the others then. */
	if (!session.measuring || (hook->unprivileged && session.nr_meters > MAX_METERS / 2))
		return;

	meter = text_meter_new();
	if (meter)
		text_meter_attach(meter, hook);
}

void text_cost_leave(struct text_hook *hook, bool replaced)
{
	struct text_meter *meter = hook->meter;

	if (!meter)
		return;

	text_meter_detach(meter, hook);
	if (replaced || !session.measuring)
		return;

	meter->cost.group = hook->group ? hook->group->id : 0;
	meter->cost.flags = (text_hook_is_carrier(hook) ? TEXT_COST_CARRIER : 0) |
			    (meter->counts_hits ? TEXT_COST_COUNTED : 0);
	meter->record = text_record_new(TEXT_JOURNAL_ATTACH, &hook->facts, &hook->owner,
					GFP_KERNEL | __GFP_NOFAIL);
}

static void start_measuring(void)
{
	struct text_meter *spare;
	struct text_hook *hook;

	static_branch_inc(&bpf_hook_timing_key);
	static_branch_enable(&text_meter_graph_key);

	text_cost_lock();
	spare = text_meter_new();
	if (spare)
		text_meter_find_overhead(spare);

	session.measuring = true;
	session.started = ktime_get_ns();
	for_each_text_hook(hook) {
		if (hook->listed || text_hook_is_carrier(hook))
			text_cost_join(hook);
		cond_resched();
	}
	/* Starting and stopping go in the same order, so on average this is each hook's time. */
	session.started += (ktime_get_ns() - session.started) / 2;
	text_cost_unlock();
}

static void stop_measuring(void)
{
	struct text_hook *hook;
	u64 stopped;

	text_cost_lock();
	stopped = ktime_get_ns();
	for_each_text_hook(hook) {
		text_cost_leave(hook, false);
		cond_resched();
	}
	session.elapsed = stopped + (ktime_get_ns() - stopped) / 2 - session.started;
	session.measuring = false;

	for_each_text_hook(hook) {
		if (hook->way == TEXT_WAY_TRACEPOINT)
			tracepoint_settle((struct tracepoint *)hook->key.a);
	}
	text_cost_unlock();

	static_branch_disable(&text_meter_graph_key);
	static_branch_dec(&bpf_hook_timing_key);
}

static int price(struct text_calibration *calibration, struct text_meter *meter)
{
	struct text_counts counts = text_meter_read(meter);
	struct text_hook_cost *cost = &meter->cost;

	cost->hits = counts.hits;
	cost->missed += counts.missed;
	/* A run that was not timed is taken to be like the others. */
	if (counts.timed)
		cost->handler_ns = counts.ns + div64_s64(counts.ns, counts.timed) * counts.untimed;
	return text_path_cost(calibration, meter, &counts, &cost->mechanism_ns);
}

static int price_all(void)
{
	struct text_calibration *calibration __free(kfree) = NULL;
	struct text_meter *meter;
	unsigned long i;
	int err;

	calibration = kzalloc(sizeof(*calibration), GFP_KERNEL);
	err = calibration ? 0 : -ENOMEM;
	xa_for_each(&meters, i, meter) {
		if (meter->record && !err)
			err = price(calibration, meter);
		cond_resched();
	}
	return err;
}

static long cost_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	int err;

	if (cmd != TEXT_COST_IOC_STOP)
		return -ENOTTY;

	guard(mutex)(&session_mutex);
	if (!session.measuring)
		return -EINVAL;

	stop_measuring();
	err = session.err ?: price_all() ?: session.err;
	session.priced = !err;
	return err ?: copy_to_user((void __user *)arg, &session.elapsed, sizeof(u64)) ? -EFAULT : 0;
}

static void *cost_start(struct seq_file *m, loff_t *pos)
{
	mutex_lock(&session_mutex);
	return session.priced ? xa_load(&meters, *pos) : ERR_PTR(-EINVAL);
}

static void *cost_next(struct seq_file *m, void *meter, loff_t *pos)
{
	return xa_load(&meters, ++*pos);
}

static void cost_stop(struct seq_file *m, void *meter)
{
	mutex_unlock(&session_mutex);
}

static int cost_show(struct seq_file *m, void *item)
{
	const struct text_meter *meter = item;
	struct text_journal_entry entry = {
		.size = sizeof(entry) + sizeof(meter->cost), .kind = TEXT_JOURNAL_COST,
	};

	if (meter->record) {
		text_record_show(m, meter->record, &session.viewer);
		seq_write(m, &entry, sizeof(entry));
		seq_write(m, &meter->cost, sizeof(meter->cost));
	}
	return 0;
}

static const struct seq_operations cost_ops = {
	.start = cost_start, .next = cost_next, .stop = cost_stop, .show = cost_show,
};

static int cost_open(struct inode *inode, struct file *file)
{
	struct text_viewer viewer;
	int err = text_viewer_init(&viewer);

	if (err)
		return err;

	guard(mutex)(&session_mutex);
	err = session.open ? -EBUSY : seq_open(file, &cost_ops);
	if (err) {
		text_viewer_exit(&viewer);
		return err;
	}

	session.open = true;
	session.priced = false;
	session.err = 0;
	session.viewer = viewer;
	start_measuring();
	return 0;
}

static int cost_release(struct inode *inode, struct file *file)
{
	struct text_meter *meter;
	unsigned long i;

	guard(mutex)(&session_mutex);
	if (session.measuring)
		stop_measuring();

	xa_for_each(&meters, i, meter)
		text_meter_withdraw(meter);
	/* A wrapper may run where RCU is not watching, be preempted, or sleep in a BPF program. */
	synchronize_rcu_tasks_rude();
	synchronize_rcu_tasks();
	synchronize_rcu_tasks_trace();

	xa_for_each(&meters, i, meter) {
		text_record_free(meter->record);
		free_percpu(meter->counts);
		kfree(meter);
	}
	xa_destroy(&meters);
	session.nr_meters = 0;
	session.open = false;
	text_viewer_exit(&session.viewer);
	return seq_release(inode, file);
}

static const struct proc_ops cost_proc_ops = {
	.proc_open		= cost_open,
	.proc_release		= cost_release,
	.proc_ioctl		= cost_ioctl,
#ifdef CONFIG_COMPAT
	.proc_compat_ioctl	= compat_ptr_ioctl,
#endif
	.proc_read		= seq_read,
	.proc_lseek		= seq_lseek,
};

static int __init text_cost_init(void)
{
	return proc_create("text_cost", 0444, NULL, &cost_proc_ops) ? 0 : -ENOMEM;
}
device_initcall(text_cost_init);
