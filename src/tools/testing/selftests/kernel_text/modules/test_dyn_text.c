// SPDX-License-Identifier: GPL-2.0
/* The interface of the registry. The ranges are data: nothing here runs them. */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kallsyms.h>
#include <linux/kthread.h>
#include <linux/nmi.h>
#include <linux/vmalloc.h>

#include "cases.h"

#ifdef CONFIG_DYN_TEXT
#include <linux/dyn_text.h>

#ifdef CONFIG_X86
#include <asm/apic.h>
#endif

#define RANGES		512
#define RANGE_SIZE	16

static char *area;

static int add(size_t offset, size_t size, const char *name)
{
	return dyn_text_register(area + offset, size, name, KBUILD_MODNAME);
}

static bool prints_as(size_t offset, const char *expected)
{
	char name[KSYM_SYMBOL_LEN];

	sprint_symbol(name, (unsigned long)area + offset);
	return strstarts(name, expected);
}

static void a_range_has_its_name_while_registered(void)
{
	EXPECT(!add(16, 16, "first"));
	EXPECT(!add(32, 8, "second"));
	EXPECT(prints_as(15, "0x"));
	EXPECT(prints_as(16, "first+0x0/0x10 [test_dyn_text]"));
	EXPECT(prints_as(31, "first+0xf/0x10"));
	EXPECT(prints_as(32, "second+0x0/0x8"));
	EXPECT(prints_as(40, "0x"));

	/* Only its start unregisters a range. */
	dyn_text_unregister(area + 17);
	EXPECT(prints_as(17, "first"));
	dyn_text_unregister(area + 16);
	dyn_text_unregister(area + 32);
	EXPECT(prints_as(16, "0x"));
}

static void overlapping_ranges_are_refused(void)
{
	EXPECT(!add(16, 16, "taken"));
	EXPECT(add(16, 16, "same") == -EEXIST);
	EXPECT(add(8, 9, "before") == -EEXIST);
	EXPECT(add(31, 8, "after") == -EEXIST);
	EXPECT(add(20, 4, "inside") == -EEXIST);
	EXPECT(add(0, 64, "around") == -EEXIST);
	EXPECT(dyn_text_register(vfree, 4, "kernel", KBUILD_MODNAME) == -EEXIST);
	EXPECT(dyn_text_register(prints_as, 4, "module", KBUILD_MODNAME) == -EEXIST);
	EXPECT(prints_as(16, "taken+"));
	dyn_text_unregister(area + 16);
}

static void bad_sizes_and_names_are_refused(void)
{
	static char long_name[KSYM_NAME_LEN + 1];

	memset(long_name, 'x', KSYM_NAME_LEN);
	EXPECT(add(0, 0, "empty") == -EINVAL);
	EXPECT(add(0, SZ_4G, "huge") == -EINVAL);
	EXPECT(dyn_text_register((void *)-8L, 16, "wraps", KBUILD_MODNAME) == -EINVAL);
	EXPECT(add(0, 8, "") == -EINVAL);
	EXPECT(add(0, 8, NULL) == -EINVAL);
	EXPECT(add(0, 8, "two\nlines") == -EINVAL);
	EXPECT(add(0, 8, long_name) == -ENAMETOOLONG);
	EXPECT(dyn_text_register(area, 8, "name", "own]er") == -EINVAL);
	EXPECT(prints_as(0, "0x"));
}

static atomic_t lookups, wrong_lookups;

/* Even ranges stay. Odd ones come and go, and may have their own name or none. */
static void look_up(void)
{
	size_t offset = atomic_inc_return(&lookups) * 2 % RANGES * RANGE_SIZE;

	if (!prints_as(offset + 1, "stays+0x1/") ||
	    prints_as(offset + RANGE_SIZE, "stays"))
		atomic_inc(&wrong_lookups);
}

#ifdef CONFIG_X86
static DEFINE_PER_CPU(bool, nmi_sent);

static int look_up_in_nmi(unsigned int type, struct pt_regs *regs)
{
	if (!this_cpu_xchg(nmi_sent, false))
		return NMI_DONE;

	look_up();
	return NMI_HANDLED;
}
#endif

/* A lookup that took the writer's lock, or waited for it, would never return. */
static enum hrtimer_restart interrupt_writer(struct hrtimer *timer)
{
	look_up();
#ifdef CONFIG_X86
	this_cpu_write(nmi_sent, true);
	apic->send_IPI(smp_processor_id(), NMI_VECTOR);
	while (this_cpu_read(nmi_sent))
		cpu_relax();
#endif
	hrtimer_forward_now(timer, NSEC_PER_MSEC);
	return HRTIMER_RESTART;
}

static int keep_looking_up(void *unused)
{
	while (!kthread_should_stop()) {
		look_up();
		cond_resched();
	}
	return 0;
}

static void lookups_hold_while_ranges_come_and_go(void)
{
	unsigned long end = jiffies + 2 * HZ;
	struct task_struct *reader;
	struct hrtimer timer;
	int i;

	for (i = 0; i < RANGES; i += 2)
		EXPECT(!add(i * RANGE_SIZE, RANGE_SIZE, "stays"));
#ifdef CONFIG_X86
	EXPECT(!register_nmi_handler(NMI_LOCAL, look_up_in_nmi, 0, KBUILD_MODNAME));
#endif
	reader = kthread_run(keep_looking_up, NULL, "dyn_text_test");
	migrate_disable();
	hrtimer_init_on_stack(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	timer.function = interrupt_writer;
	hrtimer_start(&timer, 0, HRTIMER_MODE_REL_PINNED);

	while (time_before(jiffies, end)) {
		for (i = 1; i < RANGES; i += 2)
			EXPECT(!add(i * RANGE_SIZE, RANGE_SIZE, "passes"));
		for (i = 1; i < RANGES; i += 2)
			dyn_text_unregister(area + i * RANGE_SIZE);
	}

	hrtimer_cancel(&timer);
	destroy_hrtimer_on_stack(&timer);
	migrate_enable();
	if (EXPECT(!IS_ERR(reader)))
		kthread_stop(reader);
#ifdef CONFIG_X86
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
#endif
	for (i = 0; i < RANGES; i += 2)
		dyn_text_unregister(area + i * RANGE_SIZE);
	EXPECT(atomic_read(&lookups) > RANGES && !atomic_read(&wrong_lookups));
}

static struct test_case cases[] = {
	TEST_CASE(a_range_has_its_name_while_registered),
	TEST_CASE(overlapping_ranges_are_refused),
	TEST_CASE(bad_sizes_and_names_are_refused),
	TEST_CASE(lookups_hold_while_ranges_come_and_go),
	{}
};
MODULE_TEST_CASES(cases);

static int __init test_dyn_text_init(void)
{
	area = vzalloc(RANGES * RANGE_SIZE);
	return area ? 0 : -ENOMEM;
}
module_init(test_dyn_text_init);

static void __exit test_dyn_text_exit(void)
{
	vfree(area);
}
module_exit(test_dyn_text_exit);
#endif /* CONFIG_DYN_TEXT */

MODULE_LICENSE("GPL");
