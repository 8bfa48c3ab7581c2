// SPDX-License-Identifier: GPL-2.0
/*
 * While loaded, keeps "count" ranges in the registry of dynamic text. Reading
 * "cost" gives the instructions for one lookup by address.
 */
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "measure.h"

#ifdef CONFIG_DYN_TEXT
#include <linux/dyn_text.h>

#define RANGE_SIZE	16

static uint count;
module_param(count, uint, 0);

static char *area;

/* kallsyms_lookup() is not exported, and this adds the least to it. */
static void look_up(void)
{
	static char name[KSYM_SYMBOL_LEN];
	static unsigned int next;

	/* A prime step visits the whole tree. */
	next = (next + 7919) % count;
	sprint_symbol_no_offset(name, (unsigned long)area + next * RANGE_SIZE);
}

static int show_cost(char *buf, const struct kernel_param *param)
{
	return sysfs_emit(buf, "%llu\n", count ? INSTRUCTIONS(20000, look_up()) : 0);
}

static const struct kernel_param_ops cost_ops = { .get = show_cost };
module_param_cb(cost, &cost_ops, NULL, 0444);

static void remove_ranges(unsigned int added)
{
	while (added--)
		dyn_text_unregister(area + added * RANGE_SIZE);
	vfree(area);
}

static int __init many_ranges_init(void)
{
	unsigned int i;
	int err;

	area = vzalloc((size_t)count * RANGE_SIZE + 1);
	if (!area)
		return -ENOMEM;

	for (i = 0; i < count; i++) {
		err = dyn_text_register(area + i * RANGE_SIZE, RANGE_SIZE, "r", "b");
		if (err) {
			remove_ranges(i);
			return err;
		}
	}
	return 0;
}
module_init(many_ranges_init);

static void __exit many_ranges_exit(void)
{
	remove_ranges(count);
}
module_exit(many_ranges_exit);
#endif /* CONFIG_DYN_TEXT */

MODULE_DESCRIPTION("Measures the registry of dynamic text");
MODULE_LICENSE("GPL");
