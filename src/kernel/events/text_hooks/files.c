// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/text_hooks, /proc/text_hook_sites and /proc/text_log. A position is an ID or
 * a serial number, so what comes and goes between two reads moves nothing else.
 */
#include <linux/ftrace.h>
#include <linux/init.h>
#include <linux/perf_text.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "../../trace/ftrace_internal.h"
#include "internal.h"

struct listing {
	struct text_viewer viewer;
	struct text_hook *hook;
	char name[TEXT_SITE_NAME_LEN];
};

static void *find_hook(loff_t *pos)
{
	struct text_hook *hook = text_hook_next(*pos);

	if (hook)
		*pos = hook->facts.info.id;
	return hook;
}

static void *hooks_start(struct seq_file *m, loff_t *pos)
{
#ifdef CONFIG_DYNAMIC_FTRACE
	mutex_lock(&ftrace_lock);
#endif
	mutex_lock(&text_hooks_mutex);
	return find_hook(pos);
}

static void *hooks_next(struct seq_file *m, void *hook, loff_t *pos)
{
	++*pos;
	return find_hook(pos);
}

static void hooks_stop(struct seq_file *m, void *hook)
{
	mutex_unlock(&text_hooks_mutex);
#ifdef CONFIG_DYNAMIC_FTRACE
	mutex_unlock(&ftrace_lock);
#endif
}

static int hooks_show(struct seq_file *m, void *item)
{
	struct listing *listing = m->private;
	struct text_hook *hook = item;
	struct text_record *record;

	if (!hook->listed)
		return 0;

	text_hook_update_place(hook);
	record = text_record_new(TEXT_JOURNAL_ATTACH, &hook->facts, &hook->owner, GFP_KERNEL);
	if (!record)
		return -ENOMEM;
	text_record_show(m, record, &listing->viewer);
	text_record_free(record);
	return 0;
}

static void show_site(unsigned long addr, void *arg)
{
	struct seq_file *m = arg;
	struct listing *listing = m->private;
	const struct text_hook_info *info = &listing->hook->facts.info;
	bool exact = info->type == TEXT_HOOK_KPROBE || info->type == TEXT_HOOK_TRACEPOINT;

	if (seq_has_overflowed(m))
		return;

	seq_printf(m, "%llu %lx ", info->id,
		   listing->viewer.access & PERF_TEXT_ADDRESSES ? addr : 0);
	seq_escape(m, text_site_name(listing->name, addr, exact), "\n");
	seq_putc(m, '\n');
	cond_resched();
}

static int sites_show(struct seq_file *m, void *item)
{
	struct listing *listing = m->private;

	listing->hook = item;
	if (listing->hook->listed)
		text_hook_visit_sites(listing->hook, show_site, m);
	return 0;
}

static void *log_start(struct seq_file *m, loff_t *pos)
	__acquires(&text_log_lock)
{
	spin_lock_irq(&text_log_lock);
	return (void *)text_log_get((u64 *)pos);
}

static void *log_next(struct seq_file *m, void *record, loff_t *pos)
{
	++*pos;
	return (void *)text_log_get((u64 *)pos);
}

static void log_stop(struct seq_file *m, void *record)
	__releases(&text_log_lock)
{
	spin_unlock_irq(&text_log_lock);
}

static int log_show(struct seq_file *m, void *record)
{
	struct listing *listing = m->private;

	text_record_show(m, record, &listing->viewer);
	return 0;
}

static const struct seq_operations hooks_ops = {
	.start = hooks_start, .next = hooks_next, .stop = hooks_stop, .show = hooks_show,
};

static const struct seq_operations sites_ops = {
	.start = hooks_start, .next = hooks_next, .stop = hooks_stop, .show = sites_show,
};

static const struct seq_operations log_ops = {
	.start = log_start, .next = log_next, .stop = log_stop, .show = log_show,
};

static int listing_open(struct inode *inode, struct file *file)
{
	struct listing *listing = __seq_open_private(file, pde_data(inode), sizeof(*listing));
	int err;

	if (!listing)
		return -ENOMEM;

	err = text_viewer_init(&listing->viewer);
	if (err)
		seq_release_private(inode, file);
	return err;
}

static int listing_release(struct inode *inode, struct file *file)
{
	struct listing *listing = ((struct seq_file *)file->private_data)->private;

	text_viewer_exit(&listing->viewer);
	return seq_release_private(inode, file);
}

static const struct proc_ops listing_proc_ops = {
	.proc_open	= listing_open,
	.proc_read	= seq_read,
	.proc_lseek	= seq_lseek,
	.proc_release	= listing_release,
};

static int __init create_listing(const char *name, const struct seq_operations *ops)
{
	return proc_create_data(name, 0444, NULL, &listing_proc_ops, (void *)ops) ? 0 : -ENOMEM;
}

static int __init text_hooks_init(void)
{
	return create_listing("text_hooks", &hooks_ops) ?:
	       create_listing("text_hook_sites", &sites_ops) ?:
	       create_listing("text_log", &log_ops);
}
device_initcall(text_hooks_init);
