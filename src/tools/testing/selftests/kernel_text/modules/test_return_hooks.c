// SPDX-License-Identifier: GPL-2.0
/* Return hooks on calls that sleep or never return, and handlers that call what they probe. */
#include <linux/cpu.h>
#include <linux/fprobe.h>
#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <linux/kthread.h>

#include "base.h"
#include "cases.h"

#if defined(CONFIG_FPROBE) && defined(CONFIG_KRETPROBES)
#define CALL(function) ({ typeof(function) *f = function; OPTIMIZER_HIDE_VAR(f); f(); })

/* Calls that a probe can have under way, and more calls than that. */
#define POOL	4
#define CALLS	(2 * POOL)

static noinline long return_hooks_inner(void)
{
	return 1;
}

static noinline long return_hooks_outer(void)
{
	return CALL(return_hooks_inner) + 1;
}

static unsigned long inner_return_address;
static int exits, depth, max_depth;

static notrace unsigned long *return_address_in(struct pt_regs *regs)
{
#ifdef CONFIG_ARM64
	return (unsigned long *)&procedure_link_pointer(regs);
#else
	return (unsigned long *)kernel_stack_pointer(regs);
#endif
}

/* Runs last on entry, and leaves the hook's record as a jump out of the function would. */
static notrace void bypass_hook(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
				struct ftrace_regs *fregs)
{
	*return_address_in(ftrace_get_regs(fregs)) = inner_return_address;
}

static notrace fprobe_entry_result on_fprobe_entry(FPROBE_PARAMS)
{
	inner_return_address = *return_address_in(regs);
	return FPROBE_GO_ON;
}

static notrace void on_fprobe_exit(FPROBE_PARAMS)
{
	exits++;
}

static notrace int on_kretprobe_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	inner_return_address = *return_address_in(regs);
	return 0;
}

static notrace int on_kretprobe(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	exits++;
	return 0;
}

static struct ftrace_ops bypass;
static struct fprobe fprobe;
static struct kretprobe kretprobes[2];

static int attach_fprobe(const char *functions)
{
	fprobe = (struct fprobe){ .entry_handler = on_fprobe_entry, .exit_handler = on_fprobe_exit,
				  .nr_maxactive = POOL };
	return register_fprobe(&fprobe, functions, NULL);
}

static int attach_kretprobe(int index, const char *function)
{
	kretprobes[index] = (struct kretprobe){ .kp.symbol_name = function, .maxactive = POOL,
						.entry_handler = on_kretprobe_entry,
						.handler = on_kretprobe };
	return register_kretprobe(&kretprobes[index]);
}

/* The ops that is registered first is called last. */
static bool start_bypass(void)
{
	bypass = (struct ftrace_ops){ .func = bypass_hook, .flags = FTRACE_OPS_FL_SAVE_REGS };
	return EXPECT(!ftrace_set_filter_ip(&bypass, (unsigned long)return_hooks_inner, 0, 1)) &&
	       EXPECT(!register_ftrace_function(&bypass));
}

static void stop_bypass(void)
{
	unregister_ftrace_function(&bypass);
	ftrace_free_filter(&bypass);
}

static void expect_only_outer_to_return(void)
{
	int i;

	exits = 0;
	for (i = 0; i < CALLS; i++)
		EXPECT(CALL(return_hooks_outer) == 2);
	EXPECT(exits == CALLS);
}

static void an_fprobe_survives_a_call_that_never_returns(void)
{
	if (!start_bypass())
		return;

	if (EXPECT(!attach_fprobe("return_hooks_*er"))) {
		expect_only_outer_to_return();
		EXPECT(!fprobe.nmissed);
		unregister_fprobe(&fprobe);
	}
	stop_bypass();
}

static void a_kretprobe_survives_a_call_that_never_returns(void)
{
	if (!start_bypass())
		return;

	if (EXPECT(!attach_kretprobe(0, "return_hooks_outer"))) {
		if (EXPECT(!attach_kretprobe(1, "return_hooks_inner"))) {
			expect_only_outer_to_return();
			EXPECT(!kretprobes[1].nmissed);
			unregister_kretprobe(&kretprobes[1]);
		}
		unregister_kretprobe(&kretprobes[0]);
	}
	stop_bypass();
}

/* Each time that a CPU starts, its idle task enters this function for good. */
static void restarting_a_cpu_uses_up_no_hooks(void)
{
	int i;

	if (!cpu_online(1) || !cpu_is_hotpluggable(1)) {
		skip_case("needs a second CPU that can go offline");
		return;
	}
	if (!EXPECT(!attach_fprobe("cpu_startup_entry")))
		return;

	if (EXPECT(!attach_kretprobe(0, "cpu_startup_entry"))) {
		for (i = 0; i < CALLS; i++)
			EXPECT(!remove_cpu(1) && !add_cpu(1));
		EXPECT(!fprobe.nmissed && !kretprobes[0].nmissed);
		unregister_kretprobe(&kretprobes[0]);
	}
	unregister_fprobe(&fprobe);
}

static notrace void call_again(FPROBE_PARAMS)
{
	depth++;
	max_depth = max(max_depth, depth);
	CALL(return_hooks_inner);
	depth--;
}

static void an_exit_handler_may_call_what_it_probes(void)
{
	/* The pool is all that ends the recursion, if nothing guards against it. */
	fprobe = (struct fprobe){ .exit_handler = call_again, .nr_maxactive = 8 };
	if (!EXPECT(!register_fprobe(&fprobe, "return_hooks_inner", NULL)))
		return;

	max_depth = 0;
	EXPECT(CALL(return_hooks_inner) == 1);
	/* ftrace's guard lets one level pass, in case that is an interrupt. */
	EXPECT(max_depth == 1 || max_depth == 2);
	EXPECT(fprobe.nmissed == 1);
	unregister_fprobe(&fprobe);
}

#define SLEEPERS	500

static DECLARE_COMPLETION(asleep);
static DECLARE_COMPLETION(wake);
static atomic_t returns;

static noinline long return_hooks_nap(void)
{
	complete(&asleep);
	wait_for_completion(&wake);
	return current->pid;
}

static int sleeper(void *unused)
{
	EXPECT(CALL(return_hooks_nap) == current->pid);
	return 0;
}

static notrace void count_own_return(pid_t *entered, struct pt_regs *regs)
{
	if (EXPECT(*entered == regs_return_value(regs)))
		atomic_inc(&returns);
}

static notrace fprobe_entry_result note_task(FPROBE_PARAMS)
{
	*(pid_t *)data = current->pid;
	return FPROBE_GO_ON;
}

static notrace void check_task(FPROBE_PARAMS)
{
	count_own_return(data, regs);
}

static notrace int note_task_in_instance(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	*(pid_t *)instance->data = current->pid;
	return 0;
}

static notrace int check_task_in_instance(struct kretprobe_instance *instance,
					  struct pt_regs *regs)
{
	count_own_return((pid_t *)instance->data, regs);
	return 0;
}

enum kind { FPROBE, KRETPROBE };

static bool count_returns(enum kind kind, const char *function, int maxactive)
{
	atomic_set(&returns, 0);
	fprobe = (struct fprobe){ .entry_handler = note_task, .exit_handler = check_task,
				  .entry_data_size = sizeof(pid_t), .nr_maxactive = maxactive };
	*kretprobes = (struct kretprobe){ .kp.symbol_name = function, .maxactive = maxactive,
					  .entry_handler = note_task_in_instance,
					  .handler = check_task_in_instance,
					  .data_size = sizeof(pid_t) };
	return EXPECT(kind == FPROBE ? !register_fprobe(&fprobe, function, NULL) :
				       !register_kretprobe(kretprobes));
}

static void stop_counting(enum kind kind)
{
	if (kind == FPROBE)
		unregister_fprobe(&fprobe);
	else
		unregister_kretprobe(kretprobes);
}

/* Half of the tasks are older than the hook. Returns how many were seen to return. */
static int returns_of_sleepers(enum kind kind, int maxactive, bool replace)
{
	static struct task_struct *tasks[SLEEPERS];
	bool counting = false;
	int i;

	reinit_completion(&wake);
	for (i = 0; i < SLEEPERS; i++) {
		if (i == SLEEPERS / 2)
			counting = count_returns(kind, "return_hooks_nap", maxactive);
		tasks[i] = kthread_create(sleeper, NULL, "sleeper");
		if (!IS_ERR(tasks[i]))
			get_task_struct(tasks[i]);
	}
	for (i = 0; i < SLEEPERS; i++) {
		if (EXPECT(!IS_ERR(tasks[i])) && wake_up_process(tasks[i]))
			wait_for_completion(&asleep);
	}

	/* The next hook may get the memory of this one, but none of its returns. */
	if (counting && replace) {
		stop_counting(kind);
		rcu_barrier();
		counting = count_returns(kind, "return_hooks_nap", maxactive);
	}
	complete_all(&wake);
	for (i = 0; i < SLEEPERS; i++) {
		if (IS_ERR(tasks[i]))
			continue;
		kthread_stop(tasks[i]);
		put_task_struct(tasks[i]);
	}
	if (counting)
		stop_counting(kind);
	return atomic_read(&returns);
}

static void a_kretprobe_sees_500_sleepers_return(void)
{
	EXPECT(returns_of_sleepers(KRETPROBE, 0, false) == SLEEPERS);
}

static void an_fprobe_sees_500_sleepers_return(void)
{
	EXPECT(returns_of_sleepers(FPROBE, 0, false) == SLEEPERS);
}

static void maxactive_is_still_a_limit(void)
{
	EXPECT(returns_of_sleepers(KRETPROBE, POOL, false) == POOL);
	EXPECT(kretprobes->nmissed == SLEEPERS - POOL);
	EXPECT(returns_of_sleepers(FPROBE, POOL, false) == POOL);
	EXPECT(fprobe.nmissed == SLEEPERS - POOL);
}

static void a_hook_can_go_while_tasks_sleep_under_it(void)
{
	EXPECT(!returns_of_sleepers(KRETPROBE, 0, true));
	EXPECT(!returns_of_sleepers(FPROBE, 0, true));
}

#define DEEP	100

static noinline long return_hooks_recurse(void)
{
	if (++depth < DEEP)
		CALL(return_hooks_recurse);
	return current->pid;
}

static void calls_that_are_too_deep_are_counted_as_missed(void)
{
	enum kind kind;

	for (kind = FPROBE; kind <= KRETPROBE && count_returns(kind, "return_hooks_recurse", 0);
	     kind++) {
		CALL(return_hooks_recurse);
		depth = 0;
		stop_counting(kind);
		EXPECT(atomic_read(&returns) >= RETURN_DEPTH);
		EXPECT(atomic_read(&returns) + fprobe.nmissed + kretprobes->nmissed == DEEP);
	}
}

static void memory_does_not_grow_with_the_functions(void)
{
	fprobe = (struct fprobe){ .exit_handler = on_fprobe_exit };
	if (!EXPECT(!register_fprobe(&fprobe, "*_sys_*", NULL)))
		return;
	/* There are hundreds of them. */
	EXPECT(fprobe_pool_size(&fprobe) < 100 * num_possible_cpus());
	stop_counting(FPROBE);
}

static struct test_case cases[] = {
	TEST_CASE(a_kretprobe_sees_500_sleepers_return),
	TEST_CASE(an_fprobe_sees_500_sleepers_return),
	TEST_CASE(maxactive_is_still_a_limit),
	TEST_CASE(a_hook_can_go_while_tasks_sleep_under_it),
	TEST_CASE(calls_that_are_too_deep_are_counted_as_missed),
	TEST_CASE(memory_does_not_grow_with_the_functions),
	TEST_CASE(an_exit_handler_may_call_what_it_probes),
	TEST_CASE(restarting_a_cpu_uses_up_no_hooks),
	TEST_CASE(an_fprobe_survives_a_call_that_never_returns),
	TEST_CASE(a_kretprobe_survives_a_call_that_never_returns),
	{}
};
MODULE_TEST_CASES(cases);
#endif /* CONFIG_FPROBE && CONFIG_KRETPROBES */

MODULE_LICENSE("GPL");
