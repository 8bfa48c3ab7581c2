// SPDX-License-Identifier: GPL-2.0
/* /proc/text_seal: reading it checks all text. */
#include <linux/init.h>
#include <linux/kallsyms.h>
#include <linux/perf_text.h>
#include <linux/proc_fs.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "internal.h"

#define MAX_LISTED	256

struct check {
	struct text_seal_walk walk;
	unsigned int access;
	char name[KSYM_SYMBOL_LEN];
};

static void show_place(struct seq_file *m, const char *verdict, unsigned long addr, size_t len,
		       const u8 *expected)
{
	struct check *check = m->private;

	seq_printf(m, "%s %lx %zu ", verdict, check->access & PERF_TEXT_ADDRESSES ? addr : 0, len);
	if (expected && check->access & PERF_TEXT_BYTES)
		seq_printf(m, "%*phN ", (int)len, expected);
	else
		seq_puts(m, "- ");

	sprint_symbol(check->name, addr);
	seq_escape(m, strstarts(check->name, "0x") ? "?" : check->name, "\n");
	seq_putc(m, '\n');
}

static void show_each_symbol(struct seq_file *m, const char *verdict)
{
	const struct text_seal_walk *walk = &((struct check *)m->private)->walk;
	unsigned long addr, size, offset, len;

	for (addr = walk->addr; addr < walk->next; addr += len) {
		len = walk->next - addr;
		if (kallsyms_lookup_size_offset(addr, &size, &offset) && size > offset)
			len = min(len, size - offset);
		show_place(m, verdict, addr, len, NULL);
	}
}

static void show_damage(struct seq_file *m)
{
	const struct text_seal_walk *walk = &((struct check *)m->private)->walk;
	int first = 0, end = 8, offset;
	const u8 *actual;
	u8 expected[8];

	offset = text_seal_locate(walk, expected);
	if (offset < 0) {
		show_each_symbol(m, "suspect");
		return;
	}

	actual = (u8 *)walk->words + offset;
	end = min(end, TEXT_SEAL_BLOCK - offset);
	while (actual[first] == expected[first])
		first++;
	while (actual[end - 1] == expected[end - 1])
		end--;
	show_place(m, "damaged", walk->addr + offset + first, end - first, expected + first);
}

/*
 * A JIT announces a write, and makes it before it next sleeps. Returns 1 if the block
 * is still wrong after that, 0 if it is right or gone, and -EBUSY if it keeps changing.
 */
static int look_again(struct text_seal_walk *walk)
{
	unsigned long addr = walk->addr, bytes = walk->bytes, blocks = walk->blocks;
	unsigned long next = walk->next;
	int tries, ret = -EBUSY;
	u64 sum;

	for (tries = 0; tries < 8 && ret == -EBUSY; tries++) {
		sum = walk->sum;
		synchronize_rcu_tasks();
		walk->next = addr;
		if (text_seal_check(walk) != 1 || walk->addr != addr)
			ret = 0;
		else if (walk->sum == sum)
			ret = 1;
	}
	walk->next = next;
	walk->bytes = bytes;
	walk->blocks = blocks;
	return ret;
}

static int seal_show(struct seq_file *m, void *unused)
{
	struct text_seal_walk *walk = &((struct check *)m->private)->walk;
	unsigned long wrong = 0;
	int ret;

	memset(walk, 0, sizeof(*walk));
	while ((ret = text_seal_check(walk)) >= 0) {
		if (ret && walk->is_jit)
			ret = look_again(walk);
		if (ret == -EBUSY)
			show_each_symbol(m, "busy");
		else if (ret && wrong++ < MAX_LISTED)
			show_damage(m);

		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	if (ret != -ENOENT)
		return ret;

	seq_printf(m, "checked %lu %zu %lu\n", walk->bytes, walk->blocks * sizeof(u64), wrong);
	return 0;
}

static int seal_open(struct inode *inode, struct file *file)
{
	unsigned int access = perf_text_access(true);
	struct check *check;
	int err;

	if (!(access & PERF_TEXT_HOOKS))
		return -EACCES;

	check = kmalloc(sizeof(*check), GFP_KERNEL_ACCOUNT);
	if (!check)
		return -ENOMEM;
	check->access = access;

	/* If that turns out too small, all is checked again. */
	err = single_open_size(file, seal_show, check, SZ_16K);
	if (err)
		kfree(check);
	return err;
}

static int seal_release(struct inode *inode, struct file *file)
{
	kfree(((struct seq_file *)file->private_data)->private);
	return single_release(inode, file);
}

static const struct proc_ops seal_proc_ops = {
	.proc_open	= seal_open,
	.proc_read	= seq_read,
	.proc_lseek	= seq_lseek,
	.proc_release	= seal_release,
};

static int __init text_seal_proc_init(void)
{
	return proc_create("text_seal", 0444, NULL, &seal_proc_ops) ? 0 : -ENOMEM;
}
device_initcall(text_seal_proc_init);
