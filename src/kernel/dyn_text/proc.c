// SPDX-License-Identifier: GPL-2.0
/* /proc/dyn_text: what exists now, for a profiler that has just started to listen. */
#include <linux/init.h>
#include <linux/perf_text.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "internal.h"

static const char * const type_names[] = {
	[DYN_TEXT_JIT]			= "jit",
	[DYN_TEXT_BPF_PROG]		= "bpf_prog",
	[DYN_TEXT_BPF_IMAGE]		= "bpf_image",
	[DYN_TEXT_BPF_CLASSIC]		= "bpf_classic",
	[DYN_TEXT_BPF_STRUCT_OPS]	= "bpf_struct_ops",
	[DYN_TEXT_FTRACE]		= "ftrace",
	[DYN_TEXT_KPROBE]		= "kprobe",
	[DYN_TEXT_THUNK]		= "thunk",
	[DYN_TEXT_MODULE]		= "module",
	[DYN_TEXT_MODULE_INIT]		= "module_init",
};

struct listing {
	unsigned int access;
	/* The line at the current position is the first range that ends after this. */
	unsigned long addr;
};

static void *find_line(struct listing *listing)
{
	const struct dyn_text *text;

	if (!(listing->access & PERF_TEXT_ADDRESSES))
		return NULL;

	text = dyn_text_find_next(listing->addr);
	if (text)
		listing->addr = text->start;
	return (void *)text;
}

static void *listing_start(struct seq_file *m, loff_t *pos)
	__acquires(RCU)
{
	struct listing *listing = m->private;

	rcu_read_lock();
	if (*pos)
		return find_line(listing);

	listing->addr = 0;
	return SEQ_START_TOKEN;
}

static void *listing_next(struct seq_file *m, void *line, loff_t *pos)
{
	struct listing *listing = m->private;
	const struct dyn_text *text = line;

	++*pos;
	if (line != SEQ_START_TOKEN)
		listing->addr = text->end;
	return find_line(listing);
}

static void listing_stop(struct seq_file *m, void *line)
	__releases(RCU)
{
	rcu_read_unlock();
}

static void show_withheld(struct seq_file *m, unsigned int access)
{
	seq_puts(m, "# withheld:");
	if (!(access & PERF_TEXT_ADDRESSES))
		seq_puts(m, " addresses");
	else if (!(access & PERF_TEXT_BYTES))
		seq_puts(m, " bytes");
	if (IS_ENABLED(CONFIG_BPF_JIT) && !bpf_jit_kallsyms_enabled())
		seq_puts(m, " bpf");
	seq_putc(m, '\n');
}

/* A module may call itself anything. */
static void show_word(struct seq_file *m, const char *word, char after)
{
	seq_escape(m, word, " \t\n\v\f\r\\");
	seq_putc(m, after);
}

static int listing_show(struct seq_file *m, void *line)
{
	const struct listing *listing = m->private;
	const struct dyn_text *text = line;

	if (line == SEQ_START_TOKEN) {
		show_withheld(m, listing->access);
	} else if (dyn_text_is(text, dyn_text_visible_types())) {
		seq_printf(m, "%lx %lu %s ", text->start, text->end - text->start,
			   type_names[text->type]);
		show_word(m, text->owner, ' ');
		show_word(m, text->name, '\n');
	}
	return 0;
}

static const struct seq_operations listing_ops = {
	.start	= listing_start,
	.next	= listing_next,
	.stop	= listing_stop,
	.show	= listing_show,
};

static int listing_open(struct inode *inode, struct file *file)
{
	struct listing *listing = __seq_open_private(file, &listing_ops, sizeof(*listing));

	if (!listing)
		return -ENOMEM;

	listing->access = perf_text_access(true);
	return 0;
}

static const struct proc_ops listing_proc_ops = {
	.proc_open	= listing_open,
	.proc_read	= seq_read,
	.proc_lseek	= seq_lseek,
	.proc_release	= seq_release_private,
};

static int __init dyn_text_proc_init(void)
{
	return proc_create("dyn_text", 0444, NULL, &listing_proc_ops) ? 0 : -ENOMEM;
}
device_initcall(dyn_text_proc_init);
