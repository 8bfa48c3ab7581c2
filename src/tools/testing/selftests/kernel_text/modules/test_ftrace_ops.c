// SPDX-License-Identifier: GPL-2.0
/* What an ftrace callback can rely on, however the trampoline reaches it. */
#include <linux/delay.h>
#include <linux/ftrace.h>
#include <linux/kallsyms.h>
#include <linux/kthread.h>
#include <linux/slab.h>

#include "cases.h"

#define BYSTANDERS	4

struct tracer {
	struct ftrace_ops ops;
	atomic_long_t hits;
	unsigned long caller;
	int turn;
	bool had_regs, preemptible, unwatched;
	int depth, max_depth;
};

#define tracer_of(op)	container_of(op, struct tracer, ops)

long ops_test_hot(long a, long b, long c, long d, long e, long f, long g, long h);
void ops_test_other(void);
void ops_test_elsewhere(void);

noinline long ops_test_hot(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

noinline void ops_test_other(void)
{
	barrier();
}

noinline void ops_test_elsewhere(void)
{
	asm volatile("nop");
}

#define HOT_RESULT	204

/* Through a pointer, so that the compiler assumes nothing about the callee. */
static noinline long call_hot(void)
{
	typeof(ops_test_hot) *hot = ops_test_hot;
	long result;

	OPTIMIZER_HIDE_VAR(hot);
	result = hot(1, 2, 3, 4, 5, 6, 7, 8);
	OPTIMIZER_HIDE_VAR(result);
	return result;
}

static int turns;

static notrace void count(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *op,
			  struct ftrace_regs *fregs)
{
	struct tracer *tracer = tracer_of(op);

	atomic_long_inc(&tracer->hits);
	tracer->caller = _RET_IP_;
	tracer->turn = turns++;
	tracer->had_regs = ftrace_get_regs(fregs);
	tracer->preemptible |= preemptible();
	tracer->unwatched |= !rcu_is_watching();
}

static void set_filter(struct tracer *tracer, const char *functions)
{
	char buf[32];

	strscpy(buf, functions, sizeof(buf));
	EXPECT(!ftrace_set_filter(&tracer->ops, buf, strlen(buf), 1));
}

static struct tracer *attach(const char *functions, ftrace_func_t func, unsigned long flags)
{
	struct tracer *tracer = kzalloc(sizeof(*tracer), GFP_KERNEL | __GFP_NOFAIL);

	tracer->ops.func = func;
	tracer->ops.flags = flags;
	set_filter(tracer, functions);
	EXPECT(!register_ftrace_function(&tracer->ops));
	return tracer;
}

/* Returns the hits. A trampoline that still used the ops would crash on the poison. */
static long detach(struct tracer *tracer)
{
	long hits;

	EXPECT(tracer->ops.flags & FTRACE_OPS_FL_ENABLED &&
	       !unregister_ftrace_function(&tracer->ops));
	ftrace_free_filter(&tracer->ops);
	hits = atomic_long_read(&tracer->hits);
	memset(tracer, 0x6b, sizeof(*tracer));
	kfree(tracer);
	return hits;
}

/* With a table of sites, the function that has the list's name looks the set up. */
#ifdef CONFIG_FTRACE_SITE_TABLE
#define LIST_WALK	"ftrace_ops_walk"
#else
#define LIST_WALK	"list_func"
#endif

static bool is_named(unsigned long addr, const char *part)
{
	char name[KSYM_SYMBOL_LEN];

	sprint_symbol_no_offset(name, addr);
	return strstr(name, part);
}

static void lone_ops_skips_the_list(void)
{
	struct tracer *tracer = attach("ops_test_hot", count, 0), *others[BYSTANDERS];
	int i;

	for (i = 0; i < BYSTANDERS; i++)
		others[i] = attach("ops_test_elsewhere", count, 0);

	EXPECT(call_hot() == HOT_RESULT);
	EXPECT(!is_named(tracer->caller, LIST_WALK));
	EXPECT(detach(tracer) == 1);

	for (i = 0; i < BYSTANDERS; i++)
		EXPECT(detach(others[i]) == 0);
}

#ifdef CONFIG_ARM64
static void shared_site_skips_the_list_and_keeps_its_order(void)
{
	static const unsigned long flags[] = {
		0, FTRACE_OPS_FL_RECURSION, FTRACE_OPS_FL_RCU, FTRACE_OPS_FL_SAVE_REGS
	};
	struct tracer *bystander = attach("ops_test_elsewhere", count, 0);
	struct tracer *tracers[ARRAY_SIZE(flags)];
	int i, j;

	for (i = 0; i < ARRAY_SIZE(flags); i++) {
		tracers[i] = attach("ops_test_hot", count, flags[i]);
		tracers[0]->preemptible = false;
		turns = 0;
		EXPECT(call_hot() == HOT_RESULT);

		/* The last to register is the first to be called. */
		for (j = 0; j <= i; j++) {
			EXPECT(tracers[j]->turn == i - j);
			EXPECT(!is_named(tracers[j]->caller, LIST_WALK));
			EXPECT(!i || !tracers[j]->preemptible);
		}
	}
	while (i--)
		EXPECT(detach(tracers[i]) == ARRAY_SIZE(flags) - i);
	EXPECT(detach(bystander) == 0);
}
#endif

static void sites_follow_their_ops(void)
{
	struct tracer *first = attach("ops_test_hot", count, 0), *second, *third;

	call_hot();
	second = attach("ops_test_hot", count, 0);
	call_hot();
	third = attach("ops_test_hot", count, 0);
	call_hot();
	EXPECT(detach(first) == 3);
	call_hot();
	set_filter(second, "ops_test_other");
	call_hot();
	ops_test_other();
	ops_test_other();
	EXPECT(detach(third) == 3);
	call_hot();
	EXPECT(detach(second) == 5);
}

static notrace void recurse(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *op,
			    struct ftrace_regs *fregs)
{
	struct tracer *tracer = tracer_of(op);

	count(ip, parent_ip, op, fregs);
	tracer->depth++;
	tracer->max_depth = max(tracer->max_depth, tracer->depth);
	if (tracer->depth < 10)
		call_hot();
	tracer->depth--;
}

static void recursion_flag_protects(void)
{
	struct tracer *tracer = attach("ops_test_hot", recurse, FTRACE_OPS_FL_RECURSION);

	call_hot();
	/* One level is let through, in case it was an interrupt not yet accounted for. */
	EXPECT(tracer->max_depth <= 2);
	EXPECT(!tracer->preemptible);
	EXPECT(detach(tracer) > 0);
}

static void rcu_flag_protects(void)
{
	struct tracer *tracer = attach("*idle*", count, FTRACE_OPS_FL_RCU);

	msleep(200);
	set_filter(tracer, "ops_test_hot");
	call_hot();
	EXPECT(!tracer->unwatched);
	EXPECT(!tracer->preemptible);
	EXPECT(detach(tracer) > 1);
}

static void only_save_regs_gets_pt_regs(void)
{
	struct tracer *plain = attach("ops_test_hot", count, 0), *full;

	call_hot();
	EXPECT(!plain->had_regs);
	full = attach("ops_test_hot", count, FTRACE_OPS_FL_SAVE_REGS);
	EXPECT(call_hot() == HOT_RESULT);
	EXPECT(full->had_regs);
	EXPECT(detach(plain) == 2);
	EXPECT(detach(full) == 1);

	full = attach("ops_test_hot", count, FTRACE_OPS_FL_SAVE_REGS_IF_SUPPORTED);
	call_hot();
	EXPECT(full->had_regs);
	detach(full);
}

#ifdef _LINUX_FTRACE_REGS_H
static notrace void inspect(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *op,
			    struct ftrace_regs *fregs)
{
	unsigned long sp = ftrace_regs_get_stack_pointer(fregs);
	int i;

	count(ip, parent_ip, op, fregs);
	EXPECT(ftrace_regs_has_args(fregs));
	for (i = 0; i < (IS_ENABLED(CONFIG_ARM64) ? 8 : 6); i++)
		EXPECT(ftrace_regs_get_argument(fregs, i) == i + 1);
	EXPECT(sp > (unsigned long)fregs && sp - (unsigned long)fregs < 512);
	EXPECT(is_named(ftrace_regs_get_instruction_pointer(fregs), "ops_test_hot"));
	EXPECT(is_named(parent_ip, "call_hot"));
}

static notrace void override(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *op,
			     struct ftrace_regs *fregs)
{
	ftrace_regs_set_return_value(fregs, -HOT_RESULT);
	ftrace_override_function_with_return(fregs);
}

static void accessors_work_with(unsigned long flags)
{
	struct tracer *tracer = attach("ops_test_hot", inspect, flags);

	EXPECT(call_hot() == HOT_RESULT);
	EXPECT(detach(tracer) == 1);

	/* x86 does not export what the override needs. */
	if (IS_ENABLED(CONFIG_ARM64)) {
		tracer = attach("ops_test_hot", override, flags | FTRACE_OPS_FL_IPMODIFY);
		EXPECT(call_hot() == -HOT_RESULT);
		detach(tracer);
	}
}
#else
static void accessors_work_with(unsigned long flags)
{
	EXPECT(!"accessors for ftrace_regs");
}
#endif

static void accessors_work_with_either_trampoline(void)
{
	accessors_work_with(0);
	accessors_work_with(FTRACE_OPS_FL_SAVE_REGS);
}

static int keep_calling(void *unused)
{
	int i;

	while (!kthread_should_stop()) {
		for (i = 0; i < 20000; i++)
			EXPECT(call_hot() == HOT_RESULT);
		/* Being preempted does not end an RCU-tasks grace period. */
		schedule_timeout_interruptible(1);
	}
	return 0;
}

static void ops_can_be_freed_under_load(void)
{
	struct task_struct *callers[8];
	long hits = 0;
	int i, tries;

	for (i = 0; i < ARRAY_SIZE(callers); i++)
		callers[i] = kthread_run(keep_calling, NULL, "ops_test");

	for (i = 0; i < 12; i++) {
		struct tracer *tracer = attach("ops_test_hot", count,
					       i % 2 ? FTRACE_OPS_FL_SAVE_REGS : 0);

		for (tries = 0; tries < 50 && !atomic_long_read(&tracer->hits); tries++)
			msleep(20);
		hits += detach(tracer);
	}
	/* Not in each round: QEMU 7.2 can keep a NOP that another CPU has patched. */
	EXPECT(hits > 0);

	for (i = 0; i < ARRAY_SIZE(callers); i++) {
		if (EXPECT(!IS_ERR(callers[i])))
			kthread_stop(callers[i]);
	}
}

#ifdef CONFIG_ARM64
static void module_reaches_ftrace_through_a_plt(void)
{
	struct tracer *tracer;
	__le32 *insn = (__le32 *)ops_test_hot;
	u32 branch;

	if (abs((long)ops_test_hot - (long)kfree) < SZ_128M + SZ_32M) {
		skip_case("KASLR put this module within branch range of the kernel");
		return;
	}

	tracer = attach("ops_test_hot", count, 0);
	/* The first BL is the patch site's. */
	do {
		branch = le32_to_cpu(*insn++);
	} while (branch >> 26 != 0x25 && insn < (__le32 *)ops_test_hot + 3);

	EXPECT(within_module((unsigned long)(insn - 1 + sign_extend32(branch, 25)), THIS_MODULE));
	EXPECT(call_hot() == HOT_RESULT);
	EXPECT(IS_ENABLED(CONFIG_FTRACE_SITE_TABLE) || is_named(tracer->caller, "ftrace_caller"));
	EXPECT(detach(tracer) == 1);
}
#endif

static struct test_case cases[] = {
	TEST_CASE(lone_ops_skips_the_list),
	TEST_CASE(sites_follow_their_ops),
	TEST_CASE(recursion_flag_protects),
	TEST_CASE(rcu_flag_protects),
	TEST_CASE(only_save_regs_gets_pt_regs),
	TEST_CASE(accessors_work_with_either_trampoline),
	TEST_CASE(ops_can_be_freed_under_load),
#ifdef CONFIG_ARM64
	TEST_CASE(shared_site_skips_the_list_and_keeps_its_order),
	TEST_CASE(module_reaches_ftrace_through_a_plt),
#endif
	{}
};
MODULE_TEST_CASES(cases);

MODULE_LICENSE("GPL");
