// SPDX-License-Identifier: GPL-2.0
/* /proc/text_journal */
#include <linux/init.h>
#include <linux/log2.h>
#include <linux/nospec.h>
#include <linux/perf_event.h>
#include <linux/perf_text.h>
#include <linux/pid_namespace.h>
#include <linux/poll.h>
#include <linux/proc_fs.h>
#include <linux/sched/clock.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/sysctl.h>
#include <linux/text_base.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "internal.h"

/* Names come one at a time, from writers that can wait. */
#define MAX_NAMES_SIZE	SZ_1M

static int queue_kb = SZ_8M / SZ_1K;

static int journal_open(struct inode *inode, struct file *file)
{
	struct text_reader *reader;
	int err;

	/* It tells what all tasks do, as an event on every CPU would. */
	err = perf_allow_all_cpus();
	if (err)
		return err;

	reader = kzalloc(sizeof(*reader), GFP_KERNEL_ACCOUNT);
	if (!reader)
		return -ENOMEM;

	mutex_init(&reader->mutex);
	reader->access = perf_text_access(true);
	reader->trusted = reader->access & PERF_TEXT_HOOKS;
	reader->ns = get_pid_ns(task_active_pid_ns(current));
	file->private_data = reader;
	return stream_open(inode, file);
}

static int journal_release(struct inode *inode, struct file *file)
{
	struct text_reader *reader = file->private_data;

	if (reader->buffer)
		text_reader_detach(reader);
	vfree(reader->buffer);
	put_pid_ns(reader->ns);
	kfree(reader);
	return 0;
}

static u64 perf_default_clock(void)
{
	return local_clock();
}

static int set_clock(struct text_reader *reader, int clockid)
{
	static u64 (* const clocks[])(void) = {
		[CLOCK_REALTIME]	= ktime_get_real_fast_ns,
		[CLOCK_MONOTONIC]	= ktime_get_mono_fast_ns,
		[CLOCK_MONOTONIC_RAW]	= ktime_get_raw_fast_ns,
		[CLOCK_BOOTTIME]	= ktime_get_boot_fast_ns,
		[CLOCK_TAI]		= ktime_get_tai_fast_ns,
	};

	if (clockid == TEXT_JOURNAL_PERF_CLOCK)
		reader->clock = perf_default_clock;
	else if (clockid >= 0 && clockid < ARRAY_SIZE(clocks))
		reader->clock = clocks[array_index_nospec(clockid, ARRAY_SIZE(clocks))];
	else
		reader->clock = NULL;
	return reader->clock ? 0 : -EINVAL;
}

static int start_reader(struct text_reader *reader, const struct text_journal_start *start)
{
	unsigned int size = rounddown_pow_of_two(READ_ONCE(queue_kb)) * SZ_1K;
	void *buffer;
	int err;

	if (reader->buffer)
		return -EBUSY;
	if (start->flags & ~(TEXT_JOURNAL_POKES | TEXT_JOURNAL_HOOKS) ||
	    set_clock(reader, start->clockid))
		return -EINVAL;

	reader->wants_hooks = start->flags & TEXT_JOURNAL_HOOKS;
	reader->wants_pokes = start->flags & TEXT_JOURNAL_POKES;
	if (!reader->wants_pokes)
		size = min_t(unsigned int, size, MAX_NAMES_SIZE);

	buffer = __vmalloc(size, GFP_KERNEL_ACCOUNT);
	if (!buffer)
		return -ENOMEM;

	err = kfifo_init(&reader->queue, buffer, size) ?: text_reader_attach(reader);
	if (err) {
		vfree(buffer);
		return err;
	}
	/* Pairs with has_started(). */
	smp_store_release(&reader->buffer, buffer);
	return 0;
}

static bool has_started(struct text_reader *reader)
{
	/* Pairs with start_reader(). */
	return smp_load_acquire(&reader->buffer);
}

static long journal_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct text_reader *reader = file->private_data;
	struct text_journal_start start;
	u64 time;
	int err;

	switch (cmd) {
	case TEXT_JOURNAL_IOC_START:
		if (copy_from_user(&start, (void __user *)arg, sizeof(start)))
			return -EFAULT;
		mutex_lock(&reader->mutex);
		err = start_reader(reader, &start);
		mutex_unlock(&reader->mutex);
		return err;
	case TEXT_JOURNAL_IOC_TIME:
		if (!has_started(reader))
			return -EINVAL;
		time = text_reader_time(reader);
		return copy_to_user((void __user *)arg, &time, sizeof(time)) ? -EFAULT : 0;
	default:
		return -ENOTTY;
	}
}

static ssize_t take(struct text_reader *reader, char __user *buf, size_t count)
{
	unsigned int copied = 0;
	int err;

	if (mutex_lock_interruptible(&reader->mutex))
		return -ERESTARTSYS;
	count = min_t(size_t, count, text_reader_available(reader));
	err = kfifo_to_user(&reader->queue, buf, count, &copied);
	mutex_unlock(&reader->mutex);

	if (!copied)
		return err ?: -EAGAIN;
	text_reader_made_room();
	return copied;
}

static ssize_t journal_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct text_reader *reader = file->private_data;
	ssize_t ret;

	if (!has_started(reader))
		return -EINVAL;
	if (!count)
		return 0;

	for (;;) {
		ret = take(reader, buf, count);
		if (ret != -EAGAIN || file->f_flags & O_NONBLOCK)
			return ret;
		if (wait_event_interruptible(text_journal_news, text_reader_available(reader)))
			return -ERESTARTSYS;
	}
}

static __poll_t journal_poll(struct file *file, poll_table *wait)
{
	struct text_reader *reader = file->private_data;

	poll_wait(file, &text_journal_news, wait);
	return has_started(reader) && text_reader_available(reader) ? EPOLLIN | EPOLLRDNORM : 0;
}

static const struct proc_ops journal_proc_ops = {
	.proc_open		= journal_open,
	.proc_release		= journal_release,
	.proc_ioctl		= journal_ioctl,
#ifdef CONFIG_COMPAT
	.proc_compat_ioctl	= compat_ptr_ioctl,
#endif
	.proc_read		= journal_read,
	.proc_poll		= journal_poll,
};

static int min_queue_kb = 64, max_queue_kb = SZ_1G / SZ_1K;

static struct ctl_table journal_sysctls[] __maybe_unused = {
	{
		.procname	= "text_journal_kb",
		.data		= &queue_kb,
		.maxlen		= sizeof(queue_kb),
		.mode		= 0644,
		.proc_handler	= proc_dointvec_minmax,
		.extra1		= &min_queue_kb,
		.extra2		= &max_queue_kb,
	},
	SYSCTL_TABLE_END
};

static int __init text_journal_init(void)
{
#ifdef CONFIG_SYSCTL
	register_sysctl_init("kernel", journal_sysctls);
#endif
	return proc_create("text_journal", 0444, NULL, &journal_proc_ops) ? 0 : -ENOMEM;
}
device_initcall(text_journal_init);
