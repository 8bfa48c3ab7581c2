// SPDX-License-Identifier: GPL-2.0
/* A function that uses all of the calling convention, under every kind of probe. */
#include <linux/delay.h>
#include <linux/fprobe.h>
#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <linux/kthread.h>
#include <linux/stacktrace.h>

#include "base.h"
#include "cases.h"

struct result {
	long words[10];
};

struct pair {
	long first, second;
};

struct small {
	int first, second;
};

struct wide {
	union {
		__int128 value;
		long words[2];
	};
};

/* BTF does not show that this starts in an even register. */
struct moved {
	long first __aligned(16), second;
};

struct padded {
	long value __aligned(16);
};

struct result probes_wide(long a, long b, long c, long d, long e, long f, long g, long h,
			  long on_stack, long also_on_stack);
long probes_eight(long a, long b, long c, long d, long e, long f, long g, long h);
long probes_twelve(long a, long b, long c, long d, long e, long f, long g, long h, u8 i, u16 j,
		   u32 k, long l);
long probes_structs(struct pair a, struct small b, long c, long d, long e, long f, struct pair g,
		    long h);
long probes_int128(long a, __int128 b, long c, struct wide d, long e, __int128 f);
long probes_moved(long a, struct moved b, long c, long d, long e, long f, long g);
long probes_padded(long a, struct padded b);
__int128 probes_int128_result(void);

/* Eight arguments in registers, two on the stack, and the result through x8. */
noinline struct result probes_wide(long a, long b, long c, long d, long e, long f, long g, long h,
				   long on_stack, long also_on_stack)
{
	return (struct result){ { a, b, c, d, e, f, g, h, on_stack, also_on_stack } };
}

/* For BPF. Each is called with the words 1, 2, 3 and so on, and weighs them by their places. */
noinline long probes_eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

noinline long probes_twelve(long a, long b, long c, long d, long e, long f, long g, long h, u8 i,
			    u16 j, u32 k, long l)
{
	return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k +
	       12 * l;
}

/* @g does not fit in x7, so it and @h go on the stack. */
noinline long probes_structs(struct pair a, struct small b, long c, long d, long e, long f,
			     struct pair g, long h)
{
	return a.first + 2 * a.second + 3 * (b.first + b.second) + 4 * c + 5 * d + 6 * e + 7 * f +
	       8 * g.first + 9 * g.second + 10 * h;
}

/* x1, x5 and the second word on the stack stay unused. */
noinline long probes_int128(long a, __int128 b, long c, struct wide d, long e, __int128 f)
{
	return a + 2 * (long)b + 3 * (long)(b >> 64) + 4 * c + 5 * d.words[0] + 6 * d.words[1] +
	       7 * e + 8 * (long)f + 9 * (long)(f >> 64);
}

noinline long probes_moved(long a, struct moved b, long c, long d, long e, long f, long g)
{
	return a + 2 * b.first + 3 * b.second + 4 * c + 5 * d + 6 * e + 7 * f + 8 * g;
}

/* BPF must refuse these two. */
noinline long probes_padded(long a, struct padded b)
{
	return a + b.value;
}

noinline __int128 probes_int128_result(void)
{
	return -1;
}

#define HIDDEN(function) ({ typeof(function) *f = function; OPTIMIZER_HIDE_VAR(f); f; })
#define WORDS(low, high) ((__int128)(high) << 64 | (low))

/* Leave something on the stack for a trampoline to pass off as a value. */
static noinline void soil_stack(void)
{
	char rubbish[900];

	memset(rubbish, 0xa5, sizeof(rubbish));
	barrier_data(rubbish);
}

static noinline bool call_with_many_words(void)
{
	return HIDDEN(probes_twelve)(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12) == 650 &&
	       HIDDEN(probes_structs)((struct pair){ 1, 2 }, (struct small){ 3 }, 4, 5, 6, 7,
				      (struct pair){ 8, 9 }, 10) == 385 &&
	       HIDDEN(probes_int128)(1, WORDS(2, 3), 4, (struct wide){ .words = { 5, 6 } }, 7,
				     WORDS(8, 9)) == 285 &&
	       HIDDEN(probes_moved)(1, (struct moved){ 2, 3 }, 4, 5, 6, 7, 8) == 204;
}

static noinline bool probes_caller(void)
{
	typeof(probes_eight) *eight = probes_eight;
	typeof(probes_wide) *wide = probes_wide;
	struct result result;
	int i;

	OPTIMIZER_HIDE_VAR(eight);
	OPTIMIZER_HIDE_VAR(wide);
	result = wide(1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
	for (i = 0; i < ARRAY_SIZE(result.words); i++) {
		if (result.words[i] != i + 1)
			return false;
	}
	return eight(1, 2, 3, 4, 5, 6, 7, 8) == 204;
}

static int call_once(char *buf, const struct kernel_param *param)
{
	soil_stack();
	return sysfs_emit(buf, "%s\n", call_with_many_words() && probes_caller() ? "right" :
										   "wrong");
}

static const struct kernel_param_ops call_ops = { .get = call_once };
module_param_cb(call, &call_ops, NULL, 0444);

#if defined(CONFIG_ARM64) && defined(CONFIG_FPROBE)
#define TARGET	((unsigned long)probes_wide)

enum { OPS, DIRECT, KPROBE, KRETPROBE, FPROBE, KINDS };

static atomic_t hits[KINDS], other_direct_hits;
static struct task_struct *tester;

static notrace bool has_frame(const unsigned long *trace, int count, const char *function)
{
	char name[KSYM_SYMBOL_LEN];

	while (count--) {
		sprint_symbol_no_offset(name, trace[count]);
		if (strstarts(name, function))
			return true;
	}
	return false;
}

static notrace void hit(int kind, struct pt_regs *regs)
{
	unsigned long trace[32];
	int count;

	atomic_inc(&hits[kind]);
	if (current != tester)
		return;

	count = stack_trace_save(trace, ARRAY_SIZE(trace), 0);
	EXPECT(has_frame(trace, count, "probes_caller"));
	EXPECT(has_frame(trace, count, "el0t_64_sync"));
	EXPECT(!regs || !user_mode(regs));
}

static notrace void on_ops(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *op,
			   struct ftrace_regs *fregs)
{
	EXPECT(ftrace_regs_get_argument(fregs, 7) == 8);
	hit(OPS, NULL);
}

void on_direct(long a);
void on_other_direct(long a);

notrace void on_direct(long a)
{
	EXPECT(a == 1);
	hit(DIRECT, NULL);
}

notrace void on_other_direct(long a)
{
	atomic_inc(&other_direct_hits);
}

void direct_tramp(void);
void other_direct_tramp(void);

/* It leaves rubbish in each register that a call may change. */
asm(
	".macro test_trampoline name, func\n"
	".pushsection .text\n"
	".type \\name, %function\n"
	"\\name: hint #34\n"
	"	stp x29, x9, [sp, #-16]!; mov x29, sp\n"
	"	stp x29, x30, [sp, #-96]!; mov x29, sp\n"
	"	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8; str x\\n, [sp, #16 + 8 * \\n]; .endr\n"
	"	bl \\func\n"
	"	.irp n, 10, 11, 12, 13, 14, 15, 16, 17; mov x\\n, #-1; .endr\n"
	"	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8; ldr x\\n, [sp, #16 + 8 * \\n]; .endr\n"
	"	ldp x29, x9, [sp], #96; ldp x29, x30, [sp], #16\n"
	"	ret x9\n"
	".size \\name, . - \\name\n"
	".popsection\n"
	".endm\n"
	"test_trampoline direct_tramp, on_direct\n"
	"test_trampoline other_direct_tramp, on_other_direct\n");

static notrace int on_kprobe(struct kprobe *probe, struct pt_regs *regs)
{
	EXPECT(regs->regs[7] == 8);
	hit(KPROBE, regs);
	return 0;
}

static u64 entry_pstate;

static notrace int on_kretprobe_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	WRITE_ONCE(entry_pstate, regs->pstate);
	return 0;
}

static notrace int on_kretprobe(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	/* A call changes the flags and the branch type. PAN, for one, it does not. */
	const u64 varies = PSR_N_BIT | PSR_Z_BIT | PSR_C_BIT | PSR_V_BIT | PSR_BTYPE_MASK;

	EXPECT(current != tester || !((regs->pstate ^ entry_pstate) & ~varies));
	/* As exception entry would, the trampoline makes this frame record. */
	EXPECT(regs->stackframe[0] == regs->regs[29]);
	hit(KRETPROBE, regs);
	return 0;
}

static notrace void expect_partial(const struct pt_regs *regs)
{
	EXPECT(fprobe_reg_is_real(offsetof(struct pt_regs, regs[19])));
	EXPECT(!fprobe_reg_is_real(offsetof(struct pt_regs, pstate)));
	EXPECT(!(regs->pstate & ~(PSR_MODE_MASK | PSR_D_BIT | PSR_A_BIT | PSR_I_BIT | PSR_F_BIT)));
	EXPECT(!regs->syscallno && !regs->unused2 && !regs->sdei_ttbr1 && !regs->pmr_save &&
	       !regs->lockdep_hardirqs && !regs->exit_rcu);
}

static notrace fprobe_entry_result on_fprobe_entry(FPROBE_PARAMS)
{
	EXPECT(regs->regs[7] == 8 && *(long *)regs->sp == 9);
	expect_partial(regs);
	*(u64 *)data = regs->regs[8];
	return FPROBE_GO_ON;
}

static notrace void on_fprobe_exit(FPROBE_PARAMS)
{
	EXPECT((*(struct result **)data)->words[9] == 10);
	expect_partial(regs);
	hit(FPROBE, regs);
}

static struct ftrace_ops ops;
static struct kprobe kprobe;
static struct kretprobe kretprobe;
static struct fprobe fprobe;

static int attach(int kind)
{
	switch (kind) {
	case OPS:
		ops = (struct ftrace_ops){ .func = on_ops };
		return ftrace_set_filter_ip(&ops, TARGET, 0, 1) ?: register_ftrace_function(&ops);
	case DIRECT:
		return direct_register(TARGET, (unsigned long)direct_tramp);
	case KPROBE:
		kprobe = (struct kprobe){ .addr = (void *)TARGET, .pre_handler = on_kprobe };
		return register_kprobe(&kprobe);
	case KRETPROBE:
		kretprobe = (struct kretprobe){ .kp.addr = (void *)TARGET, .maxactive = 32,
						.entry_handler = on_kretprobe_entry,
						.handler = on_kretprobe };
		return register_kretprobe(&kretprobe);
	default:
		fprobe = (struct fprobe){ .entry_handler = on_fprobe_entry, .nr_maxactive = 32,
					  .exit_handler = on_fprobe_exit, .entry_data_size = 8 };
		return register_fprobe(&fprobe, "probes_wide", NULL);
	}
}

static void detach(int kind)
{
	switch (kind) {
	case OPS:
		EXPECT(!unregister_ftrace_function(&ops));
		ftrace_free_filter(&ops);
		break;
	case DIRECT:
		EXPECT(!direct_unregister(TARGET, (unsigned long)direct_tramp));
		break;
	case KPROBE:
		unregister_kprobe(&kprobe);
		break;
	case KRETPROBE:
		unregister_kretprobe(&kretprobe);
		break;
	default:
		EXPECT(!unregister_fprobe(&fprobe));
	}
}

static void expect_one_hit_each(unsigned long attached)
{
	int kind;

	for (kind = 0; kind < KINDS; kind++)
		atomic_set(&hits[kind], 0);

	tester = current;
	soil_stack();
	EXPECT(probes_caller());
	tester = NULL;

	for (kind = 0; kind < KINDS; kind++)
		EXPECT(atomic_read(&hits[kind]) == test_bit(kind, &attached));
}

/* All five can come and go within a tick, so wait for the callers to run into them. */
static void expect_hits_by_callers(unsigned long attached)
{
	unsigned long deadline = jiffies + 30 * HZ;
	int kind;

	for_each_set_bit(kind, &attached, KINDS)
		atomic_set(&hits[kind], 0);

	for_each_set_bit(kind, &attached, KINDS) {
		while (!atomic_read(&hits[kind]) && time_before(jiffies, deadline))
			schedule_timeout_uninterruptible(1);
		EXPECT(atomic_read(&hits[kind]));
	}
}

/* Attach in the order that @index stands for, then detach from the oldest. */
static void try_order(int index, void (*check)(unsigned long attached))
{
	int order[KINDS] = { OPS, DIRECT, KPROBE, KRETPROBE, FPROBE }, i;
	unsigned long attached = 0;

	for (i = 0; i < KINDS; index /= KINDS - i++) {
		swap(order[i], order[i + index % (KINDS - i)]);
		if (EXPECT(!attach(order[i])))
			attached |= BIT(order[i]);
		check(attached);
	}
	for (i = 0; i < KINDS; i++) {
		if (__test_and_clear_bit(order[i], &attached))
			detach(order[i]);
		check(attached);
	}
}

#define ORDERS	120

/* 1 tries them all. */
static uint stride = 23;
module_param(stride, uint, 0);

static void probes_stack_in_any_order(void)
{
	int i;

	for (i = 0; i < ORDERS && !case_result; i += max(stride, 1U))
		try_order(i, expect_one_hit_each);
}

static void a_direct_call_can_be_changed(void)
{
	unsigned long first = (unsigned long)direct_tramp;
	unsigned long other = (unsigned long)other_direct_tramp;
	int shared;

	for (shared = 0; shared < 2; shared++) {
		EXPECT(!shared || !attach(OPS));
		EXPECT(!attach(DIRECT));
		EXPECT(!direct_modify(TARGET, first, other));
		expect_one_hit_each(shared ? BIT(OPS) : 0);
		EXPECT(atomic_xchg(&other_direct_hits, 0) == 1);
		EXPECT(!direct_modify(TARGET, other, first));
		expect_one_hit_each(BIT(DIRECT) | (shared ? BIT(OPS) : 0));
		detach(DIRECT);
	}
	detach(OPS);
}

static int keep_calling(void *unused)
{
	int i;

	while (!kthread_should_stop()) {
		for (i = 0; i < 200; i++)
			EXPECT(probes_caller());
		schedule_timeout_interruptible(1);
	}
	return 0;
}

static void probes_come_and_go_under_load(void)
{
	struct task_struct *callers[4];
	int i;

	for (i = 0; i < ARRAY_SIZE(callers); i++)
		callers[i] = kthread_run(keep_calling, NULL, "probes_test");
	for (i = 0; i < ORDERS && !case_result; i += 3 * max(stride, 1U) + 4)
		try_order(i, expect_hits_by_callers);
	for (i = 0; i < ARRAY_SIZE(callers); i++) {
		if (EXPECT(!IS_ERR(callers[i])))
			kthread_stop(callers[i]);
	}
}

static struct test_case cases[] = {
	TEST_CASE(probes_stack_in_any_order),
	TEST_CASE(a_direct_call_can_be_changed),
	TEST_CASE(probes_come_and_go_under_load),
	{}
};
MODULE_TEST_CASES(cases);
#endif /* CONFIG_ARM64 && CONFIG_FPROBE */

MODULE_LICENSE("GPL");
