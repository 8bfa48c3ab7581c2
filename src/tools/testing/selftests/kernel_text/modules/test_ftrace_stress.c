// SPDX-License-Identifier: GPL-2.0
/*
 * Register, refilter and free ftrace_ops for as long as the module is loaded,
 * while the functions that they trace run on every CPU. Any fault is a WARN.
 */
#include <linux/delay.h>
#include <linux/ftrace.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>

#define FUNCTIONS	4
#define ALL_FUNCTIONS	GENMASK(FUNCTIONS - 1, 0)
#define CALLERS		6
#define CHURNERS	3

struct tracer {
	struct ftrace_ops ops;
	/* The functions in its filter, and during a change those in the old one too. */
	unsigned long allowed;
};

static unsigned long rounds;
module_param(rounds, ulong, 0444);

/* Each takes a counter for the resident ops to bump. */
#define DEFINE_FUNCTION(n)					\
void ops_stress_##n(unsigned long *seen);			\
noinline void ops_stress_##n(unsigned long *seen)		\
{								\
	asm volatile("/* " #n " */" : : "r" (seen) : "memory");	\
}

DEFINE_FUNCTION(0)
DEFINE_FUNCTION(1)
DEFINE_FUNCTION(2)
DEFINE_FUNCTION(3)

static void (*const functions[FUNCTIONS])(unsigned long *) = {
	ops_stress_0, ops_stress_1, ops_stress_2, ops_stress_3
};

static notrace int function_at(unsigned long ip)
{
	int i, best = 0;

	for (i = 1; i < FUNCTIONS; i++) {
		if (ip - (unsigned long)functions[i] < ip - (unsigned long)functions[best])
			best = i;
	}
	return best;
}

static notrace void check_filter(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *op,
				 struct ftrace_regs *fregs)
{
	struct tracer *tracer = container_of(op, struct tracer, ops);

	WARN_ONCE(!(READ_ONCE(tracer->allowed) & BIT(function_at(ip))),
		  "a call from outside the filter\n");
	WARN_ONCE((op->flags & FTRACE_OPS_FL_SAVE_REGS) && !ftrace_get_regs(fregs),
		  "a call without the registers asked for\n");
}

static notrace void note_call(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *op,
			      struct ftrace_regs *fregs)
{
#ifdef _LINUX_FTRACE_REGS_H
	++*(unsigned long *)ftrace_regs_get_argument(fregs, 0);
#endif
}

/* It is static in a module, and on the first two functions only: the others go idle. */
static struct ftrace_ops resident = { .func = note_call };

static void call_all(void *unused)
{
	unsigned long seen, i;

	for (i = 0; i < FUNCTIONS; i++) {
		seen = 0;
		functions[i](&seen);
		WARN_ONCE(seen != (i < 2), "a missed or repeated call\n");
	}
}

static int keep_calling(void *unused)
{
	int i;

	while (!kthread_should_stop()) {
		for (i = 0; i < 250; i++)
			call_all(NULL);
		/* From interrupts too, some of which land in another caller's callbacks. */
		smp_call_function(call_all, NULL, true);
		schedule_timeout_interruptible(1);
	}
	return 0;
}

static int set_filter(struct ftrace_ops *ops, unsigned long wanted)
{
	unsigned long ips[FUNCTIONS], i;
	int count = 0;

	for_each_set_bit(i, &wanted, FUNCTIONS)
		ips[count++] = (unsigned long)functions[i];
	return ftrace_set_filter_ips(ops, ips, count, 0, 1);
}

static void refilter(struct tracer *tracer)
{
	unsigned long wanted = 1 + get_random_u32() % ALL_FUNCTIONS;

	WRITE_ONCE(tracer->allowed, tracer->allowed | wanted);
	if (WARN_ON(set_filter(&tracer->ops, wanted)))
		return;

	/* The list walk gives its callbacks in flight a grace period, and no less. */
	synchronize_rcu();
	/* A task can be preempted in an ops' own trampoline, which tests no filter. */
	if (IS_ENABLED(CONFIG_X86))
		synchronize_rcu_tasks();
	WRITE_ONCE(tracer->allowed, wanted);
}

static int keep_churning(void *unused)
{
	static const unsigned long flags[] = {
		0, 0, FTRACE_OPS_FL_RECURSION, FTRACE_OPS_FL_RCU, FTRACE_OPS_FL_SAVE_REGS
	};

	while (!kthread_should_stop()) {
		struct tracer *tracer = kzalloc(sizeof(*tracer), GFP_KERNEL | __GFP_NOFAIL);

		tracer->ops.func = check_filter;
		tracer->ops.flags = flags[get_random_u32() % ARRAY_SIZE(flags)];
		refilter(tracer);
		WARN_ON(register_ftrace_function(&tracer->ops));
		while (get_random_u32() % 3)
			refilter(tracer);
		WARN_ON(unregister_ftrace_function(&tracer->ops));

		WRITE_ONCE(tracer->allowed, 0);
		ftrace_free_filter(&tracer->ops);
		kfree(tracer);
		rounds++;
	}
	return 0;
}

static struct task_struct *threads[CALLERS + CHURNERS];

static int __init stress_init(void)
{
	int i, err;

#ifndef _LINUX_FTRACE_REGS_H
	/* note_call() cannot count without the accessors. */
	return -EOPNOTSUPP;
#endif
	err = set_filter(&resident, BIT(0) | BIT(1)) ?: register_ftrace_function(&resident);
	if (err)
		return err;

	for (i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = kthread_run(i < CALLERS ? keep_calling : keep_churning, NULL,
					 "ops_stress");
	return 0;
}
module_init(stress_init);

static void __exit stress_exit(void)
{
	int i;

	for (i = ARRAY_SIZE(threads); i--;) {
		if (!IS_ERR(threads[i]))
			kthread_stop(threads[i]);
	}
	unregister_ftrace_function(&resident);
	ftrace_free_filter(&resident);
}
module_exit(stress_exit);

MODULE_LICENSE("GPL");
