// SPDX-License-Identifier: GPL-2.0
/* An optimized x86 kprobe differs from one that traps in nothing but its cost. */
#include <linux/delay.h>
#include <linux/ftrace.h>
#include <linux/kdebug.h>
#include <linux/kprobes.h>
#include <linux/kthread.h>

#include "cases.h"

#if defined(CONFIG_X86) && defined(CONFIG_OPTPROBES)
#include <asm/nospec-branch.h>
#include <asm/unwind.h>

#include "optprobe_targets.h"

#define MAX_TARGETS	64
#define TIMEOUT		(100 * HZ)
#define CALLEE_RESULT	42
/* Every combination of the five flags that conditions test */
#define INPUTS		32
#define STATUS_FLAGS	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_ZF | X86_EFLAGS_SF | \
			 X86_EFLAGS_OF)

#define for_each_target(t) \
	for (const struct target *t = optprobe_targets; t < optprobe_targets_end; t++)

struct outcome {
	unsigned long ax, dx, flags;
	/* Before the call */
	unsigned long sp, bp;
};

static struct kprobe probes[MAX_TARGETS];
static atomic_long_t hits;
static struct pt_regs seen;
/* What else to do in the handler, and in optprobe_callee() */
static void (*in_handler)(struct pt_regs *regs);
static void (*in_callee)(struct pt_regs *regs);

long optprobe_callee(void);
void optprobe_drive(void *function, unsigned long flags, struct outcome *out);

noinline long optprobe_callee(void)
{
	if (in_callee)
		in_callee(NULL);
	return CALLEE_RESULT;
}

/*
 * Calls @function with @flags, and a value of its own in each register. Weak, or
 * the compiler would conclude that it cannot touch this file's variables.
 */
void __weak optprobe_drive(void *function, unsigned long flags, struct outcome *out)
{
	unsigned long ax = 0, dx, si = (unsigned long)function;
	unsigned long di = flags | (native_save_fl() & ~(STATUS_FLAGS | X86_EFLAGS_AF));

	asm volatile("mov %%" _ASM_SP ", %0; mov %%" _ASM_BP ", %1"
		     : "=m" (out->sp), "=m" (out->bp), ASM_CALL_CONSTRAINT);
	asm volatile("pushf; push %[flags]; popf\n"
		     "mov $2, %%ebx; mov $3, %%ecx; mov $4, %%edx; mov $5, %%edi\n"
#ifdef CONFIG_X86_64
		     ".irp n, 8, 9, 10, 11, 12, 13, 14, 15; mov $\\n, %%r\\n; .endr\n"
#endif
		     CALL_NOSPEC
		     "pushf; pop %[flags]; popf"
		     : "+a" (ax), "=&d" (dx), [flags] "+D" (di), [thunk_target] "+S" (si),
		       ASM_CALL_CONSTRAINT
		     :
		     : "bx", "cx",
#ifdef CONFIG_X86_64
		       "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
#endif
		       "memory");
	out->ax = ax;
	out->dx = dx;
	out->flags = di & STATUS_FLAGS;
}

static unsigned long input_flags(unsigned int input)
{
	return (input & 1 ? X86_EFLAGS_CF : 0) | (input & 2 ? X86_EFLAGS_PF : 0) |
	       (input & 4 ? X86_EFLAGS_ZF : 0) | (input & 8 ? X86_EFLAGS_SF : 0) |
	       (input & 16 ? X86_EFLAGS_OF : 0);
}

static const struct target *target(const char *name)
{
	for_each_target(t) {
		if (!strcmp(t->name, name))
			return t;
	}
	return NULL;
}

static u8 *site(const struct target *t)
{
	return t->function + t->offset;
}

static bool is_settled(const struct target *t)
{
	if (!t->opcode || *site(t) == t->opcode)
		return true;

	pr_info("%s: the probe starts with %#x, not %#lx\n", t->name, *site(t), t->opcode);
	return false;
}

static int handler(struct kprobe *probe, struct pt_regs *regs)
{
	atomic_long_inc(&hits);
	seen = *regs;
	if (in_handler)
		in_handler(regs);
	return 0;
}

static void keep_trapping(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static struct kprobe *probe_of(const struct target *t)
{
	return &probes[t - optprobe_targets];
}

static bool add_probe(const struct target *t, bool trap)
{
	*probe_of(t) = (struct kprobe) {
		.addr = site(t), .pre_handler = handler,
		.post_handler = trap ? keep_trapping : NULL,
	};
	return EXPECT(!register_kprobe(probe_of(t)));
}

static bool wait_for_opcode(u8 *addr, u8 opcode)
{
	unsigned long deadline = jiffies + TIMEOUT;

	while (READ_ONCE(*addr) != opcode && time_before(jiffies, deadline))
		schedule_timeout_uninterruptible(1);
	return *addr == opcode;
}

/* The optimizer does all that is queued each time, so see it through two rounds. */
static void wait_for_optimizer(void)
{
	struct kprobe marker = { .addr = (void *)optprobe_marker };
	u8 *addr = marker.addr, opcode = *addr;

	if (!EXPECT(!register_kprobe(&marker)))
		return;
	EXPECT(wait_for_opcode(addr, JMP32_INSN_OPCODE));
	unregister_kprobe(&marker);
	EXPECT(wait_for_opcode(addr, opcode));
}

static void remove_probes(void)
{
	static struct kprobe *list[MAX_TARGETS];
	int count = 0;

	for_each_target(t) {
		if (probe_of(t)->addr)
			list[count++] = probe_of(t);
	}
	unregister_kprobes(list, count);
	memset(probes, 0, sizeof(probes));
	in_handler = NULL;
	in_callee = NULL;
	wait_for_optimizer();
}

static struct outcome unprobed[MAX_TARGETS][INPUTS];
static struct {
	struct pt_regs regs;
	long hits;
} trapped[MAX_TARGETS][INPUTS];

static bool same_result(const struct outcome *a, const struct outcome *b)
{
	return a->ax == b->ax && a->dx == b->dx && a->flags == b->flags;
}

static void run_unprobed(void)
{
	for_each_target(t) {
		struct outcome *outcomes = unprobed[t - optprobe_targets];
		unsigned int not_taken = 0;

		for (int i = 0; i < INPUTS; i++) {
			optprobe_drive(t->function, input_flags(i), &outcomes[i]);
			not_taken += outcomes[i].ax;
		}
		if (str_has_prefix(t->name, "jcc"))
			EXPECT(not_taken > 0 && not_taken < INPUTS);
	}
}

/* With @record, what the handler sees is kept. Otherwise it is compared with that. */
static void run_probed(const struct target *t, bool record)
{
	for (int i = 0; i < INPUTS; i++) {
		typeof(trapped[0][0]) *expected = &trapped[t - optprobe_targets][i];
		struct outcome out;

		atomic_long_set(&hits, 0);
		memset(&seen, 0, sizeof(seen));
		optprobe_drive(t->function, input_flags(i), &out);

		if (atomic_long_read(&hits)) {
			seen.sp -= out.sp;
			seen.bp -= out.bp;
		}
		/* A trap leaves this as it is, and it may be null in 64-bit mode. */
		*(unsigned long *)&seen.ss = 0;
		/* Since FRED, only the low bits of this word are the selector. */
		*(unsigned long *)&seen.cs &= 0xffff;
		/* This is set if an exception has just returned to the INT3. */
		seen.flags &= ~X86_EFLAGS_RF;
#ifdef CONFIG_X86_32
		/* Neither path cares for the upper halves. */
		seen.__csh = seen.__dsh = seen.__esh = seen.__fsh = seen.__ssh = 0;
		seen.gs = seen.__gsh = 0;
#endif
		if (record) {
			expected->regs = seen;
			expected->hits = atomic_long_read(&hits);
		}

		if (!EXPECT(same_result(&out, &unprobed[t - optprobe_targets][i])) ||
		    !EXPECT(atomic_long_read(&hits) == expected->hits) ||
		    !EXPECT(i || expected->hits) ||
		    !EXPECT(!memcmp(&seen, &expected->regs, sizeof(seen)))) {
			pr_info("%s, with flags %#lx\n", t->name, input_flags(i));
			return;
		}
	}
}

static void registers_and_results_are_those_of_a_trap(void)
{
	run_unprobed();

	for_each_target(t) {
		if (add_probe(t, true))
			run_probed(t, true);
	}
	remove_probes();

	/* The optimizer waits for this task to sleep, so each still has its INT3. */
	for_each_target(t) {
		if (add_probe(t, false))
			run_probed(t, false);
	}

	wait_for_optimizer();
	for_each_target(t) {
		if (EXPECT(is_settled(t)))
			run_probed(t, false);
	}
	remove_probes();
}

static void a_probe_enabled_again_at_once_keeps_its_jump(void)
{
	const struct target *t = target("plain");

	add_probe(t, false);
	wait_for_optimizer();
	EXPECT(!disable_kprobe(probe_of(t)) && !enable_kprobe(probe_of(t)));
	wait_for_optimizer();
	EXPECT(is_settled(t));
	remove_probes();
}

#ifdef CONFIG_X86_64
static const struct target *unwinding;
static unsigned long driver_caller;
static unsigned int whole_stacks, broken_stacks;

static bool is_in(unsigned long ip, void *function)
{
	char name[KSYM_SYMBOL_LEN / 4], wanted[sizeof(name)];

	snprintf(name, sizeof(name), "%ps", (void *)ip);
	snprintf(wanted, sizeof(wanted), "%ps", function);
	return !strcmp(name, wanted);
}

/* The target, the driver and its caller follow each other, and then comes user space. */
static void check_stack(struct pt_regs *regs)
{
	unsigned long ip = regs ? regs->ip : 0, last = 0, before_last = 0;
	struct unwind_state state;
	bool found = false;

	for (unwind_start(&state, current, regs, NULL); !unwind_done(&state);
	     unwind_next_frame(&state)) {
		before_last = last;
		last = ip;
		ip = unwind_get_return_address(&state);
		if (!ip)
			break;
		if (ip == driver_caller)
			found = is_in(last, optprobe_drive) &&
				is_in(before_last, unwinding->function);
	}

	if (found && state.regs && user_mode(state.regs))
		whole_stacks++;
	else if (!broken_stacks++)
		pr_info("%s: broken stack from %pS\n", unwinding->name,
			regs ? (void *)regs->ip : NULL);
}

static void check_both_stacks(struct pt_regs *regs)
{
	check_stack(regs);
	check_stack(NULL);
}

static noinline void drive_and_unwind(const struct target *t, unsigned long flags)
{
	struct outcome out;

	unwinding = t;
	optprobe_drive(t->function, flags, &out);
}

static void note_driver_caller(struct pt_regs *regs)
{
	struct unwind_state state;
	unsigned long ip;

	for (unwind_start(&state, current, NULL, NULL); !unwind_done(&state);
	     unwind_next_frame(&state)) {
		ip = unwind_get_return_address(&state);
		if (is_in(ip, drive_and_unwind))
			driver_caller = ip;
	}
}

static void start_unwinding(void)
{
	in_callee = note_driver_caller;
	drive_and_unwind(target("call_c"), 0);
	in_callee = NULL;
	whole_stacks = 0;
	broken_stacks = 0;
}

static void stacks_from_the_handler_and_the_callee_are_whole(void)
{
	static const char * const names[] = { "call_c", "late_call_c", "plain", "jcc32_4" };

	start_unwinding();
	for (int i = 0; i < ARRAY_SIZE(names); i++)
		add_probe(target(names[i]), false);
	wait_for_optimizer();

	in_handler = check_both_stacks;
	in_callee = check_stack;
	for (int i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT(is_settled(target(names[i])));
		drive_and_unwind(target(names[i]), 0);
	}
	/* Two from each handler, and one from each call of the callee */
	EXPECT(whole_stacks == 2 * ARRAY_SIZE(names) + 2 && !broken_stacks);
	remove_probes();
}

static int on_step(struct notifier_block *block, unsigned long event, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *addr = site(unwinding), *slot = addr + JMP32_INSN_SIZE + *(s32 *)(addr + 1);

	if (event != DIE_DEBUG || user_mode(regs))
		return NOTIFY_DONE;

	if (regs->ip - (unsigned long)slot < 256)
		check_both_stacks(regs);
	return NOTIFY_STOP;
}

/* A sample can land on any instruction of a slot, so step through them all. */
static void stacks_from_all_of_a_slot_are_whole(void)
{
	static const char * const names[] = {
		"plain", "call", "late_call", "long_call", "jump", "two_jumps",
#ifdef CONFIG_UNWINDER_ORC
		/* Frame pointers skip the caller of a function that has left its frame. */
		"tail", "return", "tail_call",
#endif
	};
	struct notifier_block stepper = { .notifier_call = on_step };

	start_unwinding();
	for (int i = 0; i < ARRAY_SIZE(names); i++)
		add_probe(target(names[i]), false);
	wait_for_optimizer();

	register_die_notifier(&stepper);
	for (int i = 0; i < ARRAY_SIZE(names); i++) {
		if (!EXPECT(is_settled(target(names[i]))))
			continue;
		whole_stacks = 0;
		local_irq_disable();
		drive_and_unwind(target(names[i]), X86_EFLAGS_TF);
		local_irq_enable();
		/* The template alone pushes and pops 15 registers. */
		EXPECT(whole_stacks > 2 * 30 && !broken_stacks);
	}
	unregister_die_notifier(&stepper);
	remove_probes();
}

static void dump_the_stack(struct pt_regs *regs)
{
	dump_stack();
}

/* For whoever reads the log. */
static void a_handler_can_dump_its_stack(void)
{
	const struct target *t = target("late_call");

	add_probe(t, false);
	wait_for_optimizer();
	in_handler = dump_the_stack;
	if (EXPECT(is_settled(t)))
		drive_and_unwind(t, 0);
	remove_probes();
}

static void a_neighbour_takes_the_jump_and_gives_it_back(void)
{
	const struct target *t = target("late_call");
	struct kprobe inner = { .addr = site(t) + 2, .pre_handler = handler };
	struct outcome before, out;

	optprobe_drive(t->function, 0, &before);
	add_probe(t, false);
	wait_for_optimizer();
	EXPECT(is_settled(t));

	EXPECT(!register_kprobe(&inner));
	wait_for_optimizer();
	EXPECT(*site(t) == INT3_INSN_OPCODE && site(t)[2] == CALL_INSN_OPCODE);
	atomic_long_set(&hits, 0);
	optprobe_drive(t->function, 0, &out);
	EXPECT(same_result(&out, &before) && atomic_long_read(&hits) == 2);

	unregister_kprobe(&inner);
	wait_for_optimizer();
	/* The optimizer does not look again by itself at what a jump stood in the way of. */
	EXPECT(!disable_kprobe(probe_of(t)) && !enable_kprobe(probe_of(t)));
	wait_for_optimizer();
	EXPECT(is_settled(t));
	optprobe_drive(t->function, 0, &out);
	EXPECT(same_result(&out, &before) && atomic_long_read(&hits) == 3);
	remove_probes();
}

static unsigned long returned_to;

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	if (regs_return_value(regs) == CALLEE_RESULT)
		returned_to = get_kretprobe_retaddr(instance);
	return 0;
}

#ifdef CONFIG_DYNAMIC_FTRACE
static unsigned long traced_from;

static notrace void on_entry(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			     struct ftrace_regs *fregs)
{
	traced_from = parent_ip;
}

static void ftrace_sees_the_true_caller(void)
{
	static struct ftrace_ops ops = { .func = on_entry };
	const struct target *t = target("call_c");
	char name[] = "optprobe_callee";

	add_probe(t, false);
	wait_for_optimizer();
	EXPECT(is_settled(t));
	EXPECT(!ftrace_set_filter(&ops, name, strlen(name), 1) && !register_ftrace_function(&ops));
	drive_and_unwind(t, 0);
	unregister_ftrace_function(&ops);
	ftrace_free_filter(&ops);
	EXPECT(traced_from == (unsigned long)site(t) + CALL_INSN_SIZE);
	remove_probes();
}
#endif

static void a_kretprobe_sees_the_true_caller(void)
{
	struct kretprobe exit = { .kp.addr = (void *)optprobe_callee, .handler = on_return };
	const struct target *t = target("call_c"), *late = target("late_call_c");

	add_probe(t, false);
	add_probe(late, false);
	EXPECT(!register_kretprobe(&exit));
	wait_for_optimizer();
	EXPECT(is_settled(t) && is_settled(late));

	drive_and_unwind(t, 0);
	EXPECT(returned_to == (unsigned long)site(t) + CALL_INSN_SIZE);
	drive_and_unwind(late, 0);
	EXPECT(returned_to == (unsigned long)site(late) + 2 + CALL_INSN_SIZE);
	unregister_kretprobe(&exit);
	remove_probes();
}

static struct task_struct *callers[4];
static atomic_long_t rounds, wrong_results;

static void run_round(void)
{
	struct outcome out;

	for_each_target(t) {
		optprobe_drive(t->function, 0, &out);
		if (!same_result(&out, &unprobed[t - optprobe_targets][0]))
			atomic_long_inc(&wrong_results);
	}
	atomic_long_inc(&rounds);
}

static int keep_calling(void *unused)
{
	while (!kthread_should_stop()) {
		run_round();
		/* The optimizer waits for each task to sleep. */
		usleep_range(50, 100);
	}
	return 0;
}

static void start_load(void)
{
	atomic_long_set(&hits, 0);
	atomic_long_set(&rounds, 0);
	for (int i = 0; i < ARRAY_SIZE(callers); i++)
		callers[i] = kthread_run(keep_calling, NULL, "optprobe_test");
}

static void stop_load(void)
{
	long total;

	for (int i = 0; i < ARRAY_SIZE(callers); i++) {
		if (EXPECT(!IS_ERR(callers[i])))
			kthread_stop(callers[i]);
	}

	total = atomic_long_xchg(&hits, 0);
	run_round();
	EXPECT(total && total == (atomic_long_read(&rounds) - 1) * atomic_long_read(&hits));
	EXPECT(!atomic_long_read(&wrong_results));
}

/*
 * For tests that do something else meanwhile. 1 puts a probe on every target, 2
 * also keeps calling them, and 0 ends either. That fails if a hit was lost.
 */
static int set_state(const char *value, const struct kernel_param *param)
{
	static const struct test_case context = { "state" };
	static unsigned int state;
	unsigned int wanted;

	if (kstrtouint(value, 0, &wanted) || wanted > 2 || !wanted == !state)
		return -EINVAL;

	current_case = &context;
	case_result = 0;
	if (wanted) {
		__module_get(THIS_MODULE);
		run_unprobed();
		for_each_target(t)
			add_probe(t, false);
		wait_for_optimizer();
		for_each_target(t)
			EXPECT(is_settled(t));
		if (case_result)
			wanted = 0;
		else if (wanted == 2)
			start_load();
	} else if (state == 2) {
		stop_load();
	}
	if (!wanted) {
		remove_probes();
		module_put(THIS_MODULE);
	}
	state = wanted;
	return case_result;
}

static const struct kernel_param_ops state_ops = { .set = set_state };
module_param_cb(state, &state_ops, NULL, 0200);
#endif /* CONFIG_X86_64 */

static struct test_case cases[] = {
	TEST_CASE(registers_and_results_are_those_of_a_trap),
	TEST_CASE(a_probe_enabled_again_at_once_keeps_its_jump),
#ifdef CONFIG_X86_64
	TEST_CASE(stacks_from_the_handler_and_the_callee_are_whole),
	TEST_CASE(stacks_from_all_of_a_slot_are_whole),
	TEST_CASE(a_handler_can_dump_its_stack),
	TEST_CASE(a_neighbour_takes_the_jump_and_gives_it_back),
	TEST_CASE(a_kretprobe_sees_the_true_caller),
#ifdef CONFIG_DYNAMIC_FTRACE
	TEST_CASE(ftrace_sees_the_true_caller),
#endif
#endif
	{}
};
MODULE_TEST_CASES(cases);

static int __init test_optprobes_init(void)
{
	return optprobe_targets_end - optprobe_targets > MAX_TARGETS ? -E2BIG : 0;
}
module_init(test_optprobes_init);

static void __exit test_optprobes_exit(void)
{
}
module_exit(test_optprobes_exit);
#endif /* CONFIG_X86 && CONFIG_OPTPROBES */

MODULE_LICENSE("GPL");
