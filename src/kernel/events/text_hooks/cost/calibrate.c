// SPDX-License-Identifier: GPL-2.0
/*
 * Find what each path costs on this machine: what hooks with empty handlers add to
 * an empty function, less what their meters then see of it.
 */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/fprobe.h>
#include <linux/kprobes.h>
#include <linux/kthread.h>
#include <linux/slab.h>
#include <linux/trace_events.h>
#include <linux/tracepoint.h>

#include "../../../trace/ftrace_internal.h"
#include "internal.h"

#define ROUNDS		5
#define MAX_HOOKS	3

/* Each returns where a kprobe goes. */
typedef void *(*target_fn)(void);

/* ftrace keeps other tracers off this one. */
noinline void *text_cost_target(void)
{
	barrier();
	return text_cost_target;
}

static noinline notrace void *text_cost_plain_target(void)
{
	void *site;

	asm volatile(KPROBE_SAMPLE_PLAIN : "=r"(site));
	return site;
}

static noinline notrace void *text_cost_branch_target(void)
{
	void *site;

	asm volatile(KPROBE_SAMPLE_BRANCH : "=r"(site));
	return site;
}

DECLARE_TRACE(text_cost_target, TP_PROTO(long a, long b), TP_ARGS(a, b));
DEFINE_TRACE(text_cost_target, TP_PROTO(long a, long b), TP_ARGS(a, b));

static noinline notrace void *text_cost_tracepoint_target(void)
{
	trace_text_cost_target(0, 0);
	return NULL;
}

static notrace void text_cost_ftrace(unsigned long ip, unsigned long parent_ip,
				     struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
}

static notrace void text_cost_fprobe(struct fprobe *fp, FPROBE_HANDLER_PARAMS)
{
}

static notrace int text_cost_kprobe(struct kprobe *p, struct pt_regs *regs)
{
	return 0;
}

static notrace void text_cost_kprobe_post(struct kprobe *p, struct pt_regs *regs,
					  unsigned long flags)
{
}

static notrace int text_cost_kretprobe(struct kretprobe_instance *ri, struct pt_regs *regs)
{
	return 0;
}

static notrace void text_cost_probe(void *data, long a, long b)
{
}

static notrace unsigned int text_cost_prog(const void *ctx, const struct bpf_insn *insns)
{
	return 0;
}

union sample {
	struct ftrace_ops ops;
	struct fprobe fp;
	struct kprobe kp;
	struct kretprobe rp;
	struct {
		struct bpf_tramp_link link;
		struct bpf_trampoline *tr;
	};
};

static int attach_ftrace(union sample *s, enum text_path path, void *site)
{
	s->ops.func = text_cost_ftrace;
	s->ops.flags = path == TEXT_PATH_FTRACE_REGS ? FTRACE_OPS_FL_SAVE_REGS :
		       path == TEXT_PATH_FTRACE_GUARDED ? FTRACE_OPS_FL_RECURSION : 0;
	return ftrace_set_filter_ip(&s->ops, (unsigned long)site, 0, 0) ?:
	       register_ftrace_function(&s->ops);
}

static void detach_ftrace(union sample *s)
{
	if (s->ops.flags & FTRACE_OPS_FL_ENABLED)
		unregister_ftrace_function(&s->ops);
	ftrace_free_filter(&s->ops);
}

static int attach_fprobe(union sample *s, enum text_path path, void *site)
{
	s->fp.exit_handler = text_cost_fprobe;
	return register_fprobe_ips(&s->fp, (unsigned long *)&site, 1);
}

static void detach_fprobe(union sample *s)
{
	unregister_fprobe(&s->fp);
}

static int attach_kprobe(union sample *s, enum text_path path, void *site)
{
	int err;

	s->kp.addr = site;
	s->kp.pre_handler = text_cost_kprobe;
	/* This keeps it from being optimized. */
	if (path == TEXT_PATH_KPROBE_ONE_TRAP || path == TEXT_PATH_KPROBE_TWO_TRAPS)
		s->kp.post_handler = text_cost_kprobe_post;
	err = register_kprobe(&s->kp);
	wait_for_kprobe_optimizer();
	return err;
}

static void detach_kprobe(union sample *s)
{
	unregister_kprobe(&s->kp);
	wait_for_kprobe_optimizer();
}

static int attach_kretprobe(union sample *s, enum text_path path, void *site)
{
	int err;

	s->rp.kp.addr = site;
	s->rp.handler = text_cost_kretprobe;
	err = register_kretprobe(&s->rp);
	wait_for_kprobe_optimizer();
	return err;
}

static void detach_kretprobe(union sample *s)
{
	unregister_kretprobe(&s->rp);
	wait_for_kprobe_optimizer();
}

static int attach_tracepoint(union sample *s, enum text_path path, void *site)
{
	return register_trace_text_cost_target(text_cost_probe, s);
}

static void detach_tracepoint(union sample *s)
{
	unregister_trace_text_cost_target(text_cost_probe, s);
	tracepoint_synchronize_unregister();
}

static int attach_trampoline(union sample *s, enum text_path path, void *site)
{
	/* A trampoline saves the arguments, and three is usual. */
	struct bpf_attach_target_info target = {
		.fmodel = { .ret_size = 8, .nr_args = 3, .arg_size = { 8, 8, 8 } },
		.tgt_addr = (long)site,
	};
	struct bpf_prog *prog = bpf_prog_alloc(bpf_prog_size(1), 0);
	int err = -ENOMEM;

	if (!prog)
		return err;
	prog->type = BPF_PROG_TYPE_TRACING;
	prog->expected_attach_type = path == TEXT_PATH_FEXIT ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY;
	prog->bpf_func = text_cost_prog;
	s->link.link.prog = prog;

	/* No function has this key: it stands for a type ID of 0. */
	s->tr = bpf_trampoline_get(0, &target);
	if (s->tr)
		err = bpf_trampoline_link_prog(&s->link, s->tr, NULL);
	if (err) {
		bpf_trampoline_put(s->tr);
		bpf_prog_free(prog);
	}
	return err;
}

/* Only this task calls the target, so nothing can be running the program. */
static void detach_trampoline(union sample *s)
{
	WARN_ON_ONCE(bpf_trampoline_unlink_prog(&s->link, s->tr, NULL));
	bpf_trampoline_put(s->tr);
	bpf_prog_free(s->link.link.prog);
}

#define METHOD(target, kind) { target, attach_##kind, detach_##kind }

static const struct method {
	target_fn target;
	int (*attach)(union sample *s, enum text_path path, void *site);
	void (*detach)(union sample *s);
} methods[TEXT_PATHS] = {
	[TEXT_PATH_FTRACE]		= METHOD(text_cost_target, ftrace),
	[TEXT_PATH_FTRACE_GUARDED]	= METHOD(text_cost_target, ftrace),
	[TEXT_PATH_FTRACE_REGS]		= METHOD(text_cost_target, ftrace),
	[TEXT_PATH_KPROBE_FTRACE]	= METHOD(text_cost_target, kprobe),
	[TEXT_PATH_KPROBE_JUMP]		= METHOD(text_cost_plain_target, kprobe),
	[TEXT_PATH_KPROBE_ONE_TRAP]	= METHOD(text_cost_branch_target, kprobe),
	[TEXT_PATH_KPROBE_TWO_TRAPS]	= METHOD(text_cost_plain_target, kprobe),
	[TEXT_PATH_TRACEPOINT]		= METHOD(text_cost_tracepoint_target, tracepoint),
	[TEXT_PATH_FENTRY]		= METHOD(text_cost_target, trampoline),
	[TEXT_PATH_FEXIT]		= METHOD(text_cost_target, trampoline),
	[TEXT_PATH_KRETPROBE_RETURN]	= METHOD(text_cost_target, kretprobe),
	[TEXT_PATH_FPROBE_RETURN]	= METHOD(text_cost_target, fprobe),
};

static noinline notrace u64 time_round(target_fn target)
{
	u64 time;
	int i;

	preempt_disable_notrace();
	time = sched_clock();
	for (i = 0; i < TEXT_COST_SCALE; i++)
		target();
	time = sched_clock() - time;
	preempt_enable_notrace();
	return time;
}

/* The quickest round is the one that had no interrupt. */
static s64 time_calls(target_fn target)
{
	u64 least = U64_MAX;
	int round;

	for (round = 0; round < ROUNDS; round++)
		least = min(least, time_round(target));
	return least;
}

/* What a meter on the newest hook of this task sees of the same calls. */
static s64 time_handler(target_fn target, enum text_path *path)
{
	struct text_meter *meter = NULL;
	s64 least = S64_MAX, before;
	struct text_hook *hook;
	int round;

	text_cost_lock();
	hook = text_hook_newest_of(current);
	if (hook)
		meter = text_meter_new();
	if (meter)
		text_meter_attach(meter, hook);
	text_cost_unlock();
	if (!meter)
		return 0;

	static_branch_inc(&bpf_hook_timing_key);
	for (round = 0; round < ROUNDS; round++) {
		before = text_meter_read(meter).ns;
		time_round(target);
		least = min(least, text_meter_read(meter).ns - before);
	}
	static_branch_dec(&bpf_hook_timing_key);

	*path = meter->path;
	return least;
}

static int calibrate(struct text_calibration *calibration, enum text_path path, unsigned int hooks)
{
	const struct method *method = &methods[path];
	s64 *cost = calibration->cost[path], bare, handler = 0;
	enum text_path entry = TEXT_PATH_NONE;
	union sample *samples;
	unsigned int i;
	int err = 0;

	if (calibration->known[path] >= hooks)
		return 0;
	samples = kcalloc(hooks, sizeof(*samples), GFP_KERNEL);
	if (!samples)
		return -ENOMEM;

	bare = time_calls(method->target);
	for (i = 0; i < hooks; i++) {
		err = method->attach(&samples[i], path, method->target());
		if (err)
			break;
		cost[i] = time_calls(method->target) - bare;
	}
	if (!err)
		handler = time_handler(method->target, &entry);
	else if (method->detach == detach_ftrace)
		detach_ftrace(&samples[i]);

	while (i--) {
		method->detach(&samples[i]);
		cost[i] -= (i + 1) * handler;
	}
	kfree(samples);

	if (!err && entry && path >= TEXT_PATH_KRETPROBE_RETURN) {
		err = calibrate(calibration, entry, 1);
		cost[0] -= calibration->cost[entry][0];
	}
	calibration->known[path] = hooks;
	return err;
}

static struct trace_event_call sample_call;

static noinline notrace void *text_cost_event_target(void)
{
	trace_call_bpf(&sample_call, NULL);
	return NULL;
}

/* What a carrier's meter and its program's meter see between them. */
static s64 time_metered_event(struct text_meter *meter)
{
	s64 least = S64_MAX, before;
	struct text_stamp stamp;
	int round;

	static_branch_inc(&bpf_hook_timing_key);
	for (round = 0; round < ROUNDS; round++) {
		before = text_meter_read(meter).ns;
		preempt_disable();
		text_meter_start(&stamp, meter, sched_clock());
		time_round(text_cost_event_target);
		text_meter_stop(&stamp);
		preempt_enable();
		least = min(least, text_meter_read(meter).ns - before);
	}
	static_branch_dec(&bpf_hook_timing_key);
	return least;
}

static int calibrate_event_prog(struct text_calibration *calibration)
{
	struct bpf_prog_array *array;
	struct text_meter *meter;
	struct bpf_prog *prog;
	int err = -ENOMEM;

	if (calibration->known[TEXT_PATH_EVENT_PROG])
		return 0;

	array = bpf_prog_array_alloc(1, GFP_KERNEL);
	prog = bpf_prog_alloc(bpf_prog_size(1), 0);
	scoped_guard(mutex, &text_hooks_mutex) {
		meter = array && prog ? text_meter_new() : NULL;
		if (meter)
			text_meter_publish(meter, TEXT_HOOK_KEY(prog, &sample_call));
	}
	if (meter) {
		prog->bpf_func = text_cost_prog;
		array->items[0].prog = prog;
		RCU_INIT_POINTER(sample_call.prog_array, array);
		calibration->cost[TEXT_PATH_EVENT_PROG][0] = time_calls(text_cost_event_target);
		calibration->cost[TEXT_PATH_EVENT_PROG][0] -= time_metered_event(meter);
		calibration->known[TEXT_PATH_EVENT_PROG] = 1;
		err = 0;
	}

	bpf_prog_array_free(array);
	if (prog)
		bpf_prog_free(prog);
	return err;
}

static noinline notrace void *text_cost_syscall_target(void)
{
	static struct pt_regs regs;

	text_cost_syscall_paths(&regs);
	return NULL;
}

/* The same call, to nothing. */
static noinline notrace void *text_cost_syscall_baseline(void)
{
	text_cost_plain_target();
	return NULL;
}

struct syscall_timing {
	struct completion done;
	s64 cost;
};

/* Any hook on system calls sends all tasks down the slow paths. This one calls no hook there. */
static int time_syscall_paths(void *arg)
{
	struct syscall_timing *timing = arg;

	tracepoints_lock();
	clear_task_syscall_work(current, SYSCALL_TRACEPOINT);
	timing->cost = time_calls(text_cost_syscall_target) -
		       time_calls(text_cost_syscall_baseline);
	tracepoints_unlock();
	kthread_complete_and_exit(&timing->done, 0);
}

static int calibrate_syscalls(struct text_calibration *calibration)
{
	struct syscall_timing timing;
	struct task_struct *task;

	if (calibration->syscall)
		return 0;

	init_completion(&timing.done);
	task = kthread_run(time_syscall_paths, &timing, "text_cost");
	if (IS_ERR(task))
		return PTR_ERR(task);
	wait_for_completion(&timing.done);
	calibration->syscall = timing.cost;
	return 0;
}

/* Hooks that take a path together each bear an equal part of it. */
int text_path_cost(struct text_calibration *calibration, const struct text_meter *meter,
		   const struct text_counts *counts, s64 *ns)
{
	const s64 *cost = calibration->cost[meter->path];
	s64 each, common, total;
	int err = 0;

	if (meter->path == TEXT_PATH_EVENT_PROG)
		err = calibrate_event_prog(calibration);
	else if (meter->path)
		err = calibrate(calibration, meter->path, counts->shared ? MAX_HOOKS : 1);
	if (counts->returns && !err)
		err = calibrate(calibration, meter->return_path, 1);
	if (counts->syscall_shares && !err)
		err = calibrate_syscalls(calibration);

	/* From two hooks on, a path costs common + hooks * each. */
	each = cost[2] - cost[1];
	common = cost[1] - 2 * each;
	total = (counts->hits - counts->shared) * cost[0] + counts->shared * each +
		(s64)(counts->shares / TEXT_COST_SCALE) * common +
		(s64)(counts->syscall_shares / TEXT_COST_SCALE) * calibration->syscall +
		counts->returns * calibration->cost[meter->return_path][0];
	*ns = total / TEXT_COST_SCALE;
	return err;
}
