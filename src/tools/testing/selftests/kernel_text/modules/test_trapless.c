// SPDX-License-Identifier: GPL-2.0
/* On arm64, a probe that takes no exception does just what one with a BRK does. */
#include <linux/error-injection.h>
#include <linux/hrtimer.h>
#include <linux/kprobes.h>
#include <linux/stacktrace.h>
#include <asm/irq_regs.h>

#include "cases.h"

#if defined(CONFIG_ARM64) && defined(CONFIG_KRETPROBES)
#include "optprobe_sites_arm64.h"

enum way { UNPROBED, BY_BRK, BY_BRANCH };

struct outcome {
	struct user_pt_regs seen;
	struct cpu_state after;
	int hits, traps;
};

static struct outcome outcome;
static int (*change)(struct pt_regs *regs);

/* Only an exception masks debug exceptions. */
static notrace bool in_exception(void)
{
	return read_sysreg(daif) & PSR_D_BIT;
}

static notrace int observe(struct pt_regs *regs)
{
	outcome.hits++;
	outcome.traps += in_exception();
	outcome.seen = regs->user_regs;
	return change ? change(regs) : 0;
}

static notrace int on_probe(struct kprobe *probe, struct pt_regs *regs)
{
	return observe(regs);
}

static notrace void keep_brk(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

/* Between them, each conditional branch goes both ways and each bit of PSTATE changes. */
#define VARIANTS	2

static bool has_dit(void)
{
	return cpu_have_named_feature(DIT);
}

static void set_dit(bool on)
{
	if (has_dit())
		write_sysreg_s(on ? PSR_DIT_BIT : 0, sys_reg(3, 3, 4, 2, 5));
}

static noinline void run_variant(const struct site *site, int variant, struct outcome *result)
{
	int i;

	outcome = (struct outcome){};
	for (i = 0; i < ARRAY_SIZE(outcome.after.x); i++)
		outcome.after.x[i] = 0x0101010101010101 * (i + 1);
	outcome.after.x[2] *= variant;
	outcome.after.nzcv = variant ? PSR_N_BIT | PSR_C_BIT : PSR_Z_BIT | PSR_V_BIT;

	preempt_disable();
	set_dit(variant);
	if (variant)
		local_irq_disable();
	optprobe_run(&outcome.after, site->start);
	if (variant)
		local_irq_enable();
	set_dit(false);
	preempt_enable();
	*result = outcome;
}

static struct outcome outcomes[BY_BRANCH + 1][VARIANTS];

/* From one place, so that the stack is the same each time. */
static void run_each_way(const struct site *site)
{
	static struct kprobe probe;
	enum way way;
	int variant;

	for (way = UNPROBED; way <= BY_BRANCH; way++) {
		probe = (struct kprobe){ .addr = site->probed, .pre_handler = on_probe,
					 .post_handler = way == BY_BRK ? keep_brk : NULL };
		if (way != UNPROBED && !EXPECT(!register_kprobe(&probe)))
			return;
		for (variant = 0; variant < VARIANTS; variant++)
			run_variant(site, variant, &outcomes[way][variant]);
		if (way != UNPROBED)
			unregister_kprobe(&probe);
	}
}

static bool same_words(const u64 *a, const u64 *b, int count)
{
	while (count-- && a[count] == b[count])
		;
	if (count >= 0)
		pr_info(KBUILD_MODNAME ": %s: word %d is %llx, and %llx\n", current_case->name,
			count, a[count], b[count]);
	return count < 0;
}

#define SAME(a, b)	same_words((u64 *)&(a), (u64 *)&(b), sizeof(a) / sizeof(u64))

static void expect_as_by_brk(const struct site *site)
{
	int i;

	run_each_way(site);
	for (i = 0; i < VARIANTS; i++) {
		struct outcome *brk = &outcomes[BY_BRK][i], *branch = &outcomes[BY_BRANCH][i];

		EXPECT(brk->hits == 1 && brk->traps == 1);
		EXPECT(branch->hits == 1 && branch->traps == 0);
		EXPECT(SAME(brk->seen, branch->seen));
		EXPECT(SAME(brk->after, branch->after));
		EXPECT(change || SAME(outcomes[UNPROBED][i].after, branch->after));
		EXPECT(!has_dit() || !!(branch->seen.pstate & PSR_DIT_BIT) == i);
	}
	if (case_result)
		pr_info(KBUILD_MODNAME ": %s: that was at %s\n", current_case->name, site->name);
}

static void at_every_site(int (*handler)(struct pt_regs *regs))
{
	const struct site *site;

	change = handler;
	for (site = optprobe_sites; site->name && !case_result; site++)
		expect_as_by_brk(site);
}

static void every_class_of_instruction_runs_as_after_a_brk(void)
{
	at_every_site(NULL);
}

static notrace int change_registers(struct pt_regs *regs)
{
	int i;

	/* x9 and LR are where some of the branches lead. */
	for (i = 0; i <= 28; i++)
		regs->regs[i] += i != 9 && i != 18;
	regs->pstate ^= PSR_N_BIT | PSR_Z_BIT | PSR_C_BIT | PSR_V_BIT;
	return 0;
}

static void a_handler_can_change_registers_and_flags(void)
{
	at_every_site(change_registers);
	EXPECT(outcomes[BY_BRANCH][0].after.x[28] == outcomes[UNPROBED][0].after.x[28] + 1);
}

static notrace int go_elsewhere(struct pt_regs *regs)
{
	regs->pc = (unsigned long)optprobe_elsewhere;
	regs->regs[30] = 30;
	regs->pstate |= PSR_A_BIT;
	return 1;
}

static void a_handler_can_change_the_pc_and_pstate(void)
{
	const struct cpu_state *after = &outcomes[BY_BRANCH][0].after;

	change = go_elsewhere;
	expect_as_by_brk(optprobe_sites);
	EXPECT(after->x[5] == 55 && after->x[30] == 30 && after->daif & PSR_A_BIT);
	EXPECT(after->x[4] != outcomes[UNPROBED][0].after.x[4]);
}

static notrace int move_sp_and_mask(struct pt_regs *regs)
{
	regs->sp -= 32;
	regs->pstate |= PSR_A_BIT;
	return 0;
}

static void a_change_to_sp_is_ignored_as_after_a_brk(void)
{
	change = move_sp_and_mask;
	expect_as_by_brk(optprobe_sites);
	EXPECT(outcomes[BY_BRANCH][0].after.sp == outcomes[UNPROBED][0].after.sp);
	EXPECT(outcomes[BY_BRANCH][0].after.daif & PSR_A_BIT);
}

static noinline long trapless_target(long value)
{
	barrier();
	return value + 1;
}

/* Through a pointer, so that it needs a landing pad. */
static noinline long trapless_caller(long value)
{
	long (*target)(long) = trapless_target;

	OPTIMIZER_HIDE_VAR(target);
	value = target(value);
	barrier();
	return value;
}

static notrace int inject_error(struct pt_regs *regs)
{
	/* An arm64 kernel without optimized probes does not export the override. */
	if (!IS_ENABLED(CONFIG_OPTPROBES))
		return 0;

	regs_set_return_value(regs, -EIO);
	override_function_with_return(regs);
	return 1;
}

static void an_error_can_be_injected_without_a_trap(void)
{
	struct kprobe probe = { .symbol_name = "trapless_target", .pre_handler = on_probe };

	outcome = (struct outcome){};
	change = inject_error;
	if (!EXPECT(!register_kprobe(&probe)))
		return;
	EXPECT(trapless_caller(1) == -EIO);
	EXPECT(outcome.hits == 1 && !outcome.traps);
	unregister_kprobe(&probe);
}

static void a_post_handler_takes_the_branch_and_gives_it_back(void)
{
	struct kprobe first = { .symbol_name = "trapless_target", .pre_handler = on_probe };
	struct kprobe second = { .symbol_name = "trapless_target", .post_handler = keep_brk };

	outcome = (struct outcome){};
	change = NULL;
	if (!EXPECT(!register_kprobe(&first)))
		return;
	if (EXPECT(!register_kprobe(&second))) {
		EXPECT(trapless_caller(1) == 2 && outcome.traps == 1);
		unregister_kprobe(&second);
	}
	EXPECT(trapless_caller(1) == 2 && outcome.hits == 2 && outcome.traps == 1);
	unregister_kprobe(&first);
}

static notrace int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	observe(regs);
	regs->regs[0] *= 2;
	return 0;
}

static void a_kretprobe_takes_no_trap_and_can_change_the_result(void)
{
	struct kretprobe probe = { .kp.symbol_name = "trapless_target", .handler = on_return };

	outcome = (struct outcome){};
	change = NULL;
	if (!EXPECT(!register_kretprobe(&probe)))
		return;
	EXPECT(trapless_caller(20) == 42);
	EXPECT(outcome.hits == 1 && !outcome.traps && outcome.seen.regs[0] == 21);
	unregister_kretprobe(&probe);
}

static notrace bool is_in(unsigned long addr, const char *function)
{
	char name[KSYM_SYMBOL_LEN];

	sprint_symbol_no_offset(name, addr);
	return strstarts(name, function);
}

#define SAMPLES		300
#define SAMPLE_PERIOD	(700 * NSEC_PER_USEC)

static struct task_struct *sampled;
static int samples, in_slot, in_handler;

/* A stack from a slot or a handler goes through the probed function, and on to the system call. */
static enum hrtimer_restart take_sample(struct hrtimer *timer)
{
	struct pt_regs *regs = get_irq_regs();
	bool slot = regs && is_in(regs->pc, "kprobe_optinsn_page");
	bool handler = regs && is_in(regs->pc, "optprobe_trampoline") &&
		       frame_pointer(regs) == regs->sp + offsetof(struct pt_regs, stackframe);
	unsigned long trace[40];
	int i = 0, count = stack_trace_save(trace, ARRAY_SIZE(trace), 0);

	if (current == sampled && (slot || handler)) {
		while (i < count - 1 && !is_in(trace[i], "trapless_target"))
			i++;
		EXPECT(is_in(trace[i], "trapless_target"));
		EXPECT(slot || (i < count - 1 && is_in(trace[i + 1], "trapless_caller")));
		EXPECT(is_in(trace[count - 1], "el0t_64_sync"));
		in_slot += slot;
		in_handler += handler;
	}
	WRITE_ONCE(samples, samples + 1);
	hrtimer_forward_now(timer, SAMPLE_PERIOD);
	return HRTIMER_RESTART;
}

static void sampled_stacks_get_through_a_slot(void)
{
	struct kprobe probe = { .symbol_name = "trapless_target", .pre_handler = on_probe };
	static struct hrtimer timer;

	change = NULL;
	if (!EXPECT(!register_kprobe(&probe)))
		return;

	migrate_disable();
	sampled = current;
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer.function = take_sample;
	hrtimer_start(&timer, SAMPLE_PERIOD, HRTIMER_MODE_REL_PINNED_HARD);
	while (READ_ONCE(samples) < SAMPLES ||
	       (READ_ONCE(samples) < 30 * SAMPLES && !(in_slot && in_handler))) {
		trapless_caller(1);
		cond_resched();
	}
	hrtimer_cancel(&timer);
	migrate_enable();

	unregister_kprobe(&probe);
	EXPECT(in_slot && in_handler);
}

static struct test_case cases[] = {
	TEST_CASE(every_class_of_instruction_runs_as_after_a_brk),
	TEST_CASE(a_handler_can_change_registers_and_flags),
	TEST_CASE(a_handler_can_change_the_pc_and_pstate),
	TEST_CASE(a_change_to_sp_is_ignored_as_after_a_brk),
	TEST_CASE(an_error_can_be_injected_without_a_trap),
	TEST_CASE(a_post_handler_takes_the_branch_and_gives_it_back),
	TEST_CASE(a_kretprobe_takes_no_trap_and_can_change_the_result),
	TEST_CASE(sampled_stacks_get_through_a_slot),
	{}
};
MODULE_TEST_CASES(cases);
#endif /* CONFIG_ARM64 && CONFIG_KRETPROBES */

MODULE_LICENSE("GPL");
