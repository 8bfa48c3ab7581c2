// SPDX-License-Identifier: GPL-2.0
/*
 * Put a meter round the handler of each kind of hook.
 *
 * A meter is published before a handler is swapped for its wrapper, and withdrawn
 * after the handler is back. So a wrapper that finds no meter finds the handler.
 */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/fprobe.h>
#include <linux/kprobes.h>
#include <linux/syscalls.h>
#include <linux/tracepoint.h>
#include <asm/syscall.h>
#include <trace/events/syscalls.h>

#include "../../../trace/ftrace_internal.h"
#include "../../../trace/trace.h"
#include "internal.h"

DEFINE_STATIC_KEY_FALSE(text_meter_graph_key);

static struct text_meter __rcu *graph_meter;

/* A probe's handler cannot be probed or sleep, so tracepoints hardly nest but by interrupts. */
#define MAX_TRACEPOINT_DEPTH	8

static DEFINE_PER_CPU(struct text_stamp, tracepoint_stamps[MAX_TRACEPOINT_DEPTH]);
static DEFINE_PER_CPU(unsigned int, tracepoint_depth);

static void wrap(struct text_meter *meter, int index, void *slot, void *wrapper)
{
	meter->handlers[index] = *(void **)slot;
	/* Pairs with wrapped(). */
	smp_store_release((void **)slot, wrapper);
}

/* Its owner may have put another handler there since. */
static void unwrap(struct text_meter *meter, int index, void *slot, void *wrapper)
{
	cmpxchg((void **)slot, wrapper, meter->handlers[index]);
}

/* What @wrapper stands for in @slot, which is part of @object. May be NULL. */
static nokprobe_inline void *wrapped(struct text_meter **meter, const void *object, int index,
				     void *slot, void *wrapper)
{
	void *handler;

	/* These order the load from @slot against the search. They pair with (un)wrap(). */
	smp_rmb();
	*meter = text_meter_find(object, NULL);
	if (*meter)
		return (*meter)->handlers[index];

	/* As above. */
	smp_rmb();
	handler = READ_ONCE(*(void **)slot);
	return handler == wrapper ? NULL : handler;
}

static nokprobe_inline unsigned int if_several(unsigned int hooks)
{
	return hooks > 1 ? hooks : 0;
}

static void timed_ftrace(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			 struct ftrace_regs *fregs)
{
	u64 entered = sched_clock();
	struct text_meter *meter = text_meter_find(ops, NULL);
	ftrace_func_t func = ftrace_ops_unwrapped(ops);
	enum text_path path = TEXT_PATH_FTRACE;
	struct text_stamp stamp;

	if (ops->flags & FTRACE_OPS_FL_SAVE_REGS)
		path = TEXT_PATH_FTRACE_REGS;
	else if (ops->flags & (FTRACE_OPS_FL_RECURSION | FTRACE_OPS_FL_RCU))
		path = TEXT_PATH_FTRACE_GUARDED;

	text_meter_hit(meter, path, if_several(ftrace_tracers_at(ip)));
	text_meter_start(&stamp, meter, entered);
	func(ip, parent_ip, ops, fregs);
	text_meter_stop(&stamp);
}
NOKPROBE_SYMBOL(timed_ftrace);

static void timed_fprobe_exit(struct fprobe *fp, FPROBE_HANDLER_PARAMS)
{
	u64 entered = sched_clock();
	typeof(fp->exit_handler) handler;
	struct text_meter *meter;
	struct text_stamp stamp;

	handler = wrapped(&meter, &fp->ops, 0, &fp->exit_handler, timed_fprobe_exit);
	if (meter)
		this_cpu_inc(meter->counts->returns);
	text_meter_start(&stamp, meter, entered);
	if (handler)
		handler(fp, FPROBE_HANDLER_ARGS);
	text_meter_stop(&stamp);
}
NOKPROBE_SYMBOL(timed_fprobe_exit);

void text_meter_start_graph_return(struct text_stamp *stamp)
{
	text_meter_start(stamp, rcu_dereference_raw(graph_meter), sched_clock());
}
NOKPROBE_SYMBOL(text_meter_start_graph_return);

static nokprobe_inline enum text_path kprobe_path(struct kprobe *site)
{
	if (kprobe_ftrace(site))
		return TEXT_PATH_KPROBE_FTRACE;
	if (kprobe_optimized(site))
		return TEXT_PATH_KPROBE_JUMP;
	return arch_kprobe_traps_twice(site) ? TEXT_PATH_KPROBE_TWO_TRAPS :
					       TEXT_PATH_KPROBE_ONE_TRAP;
}

static nokprobe_inline void count_kprobe_hit(struct text_meter *meter, struct kprobe *p)
{
	struct kprobe *other, *site = get_kprobe(p->addr) ?: p;
	unsigned int hooks = 0;

	if (site != p) {
		list_for_each_entry_rcu(other, &site->list, list)
			hooks += !kprobe_disabled(other);
	}
	text_meter_hit(meter, kprobe_path(site), hooks);
}

static int timed_kprobe(struct kprobe *p, struct pt_regs *regs)
{
	u64 entered = sched_clock();
	kprobe_pre_handler_t handler;
	struct text_meter *meter;
	struct text_stamp stamp;
	int ret;

	handler = wrapped(&meter, p, 0, &p->pre_handler, timed_kprobe);
	count_kprobe_hit(meter, p);
	text_meter_start(&stamp, meter, entered);
	ret = handler ? handler(p, regs) : 0;
	text_meter_stop(&stamp);
	return ret;
}
NOKPROBE_SYMBOL(timed_kprobe);

static void timed_kprobe_post(struct kprobe *p, struct pt_regs *regs, unsigned long flags)
{
	u64 entered = sched_clock();
	kprobe_post_handler_t handler;
	struct text_meter *meter;
	struct text_stamp stamp;

	handler = wrapped(&meter, p, 1, &p->post_handler, timed_kprobe_post);
	text_meter_start(&stamp, meter, entered);
	if (handler)
		handler(p, regs, flags);
	text_meter_stop(&stamp);
}
NOKPROBE_SYMBOL(timed_kprobe_post);

static int timed_kretprobe_entry(struct kretprobe_instance *ri, struct pt_regs *regs)
{
	u64 entered = sched_clock();
	struct kretprobe *rp = get_kretprobe(ri);
	kretprobe_handler_t handler;
	struct text_meter *meter;
	struct text_stamp stamp;
	int declined;

	if (!rp)
		return 1;

	handler = wrapped(&meter, &rp->kp, 0, &rp->entry_handler, timed_kretprobe_entry);
	count_kprobe_hit(meter, &rp->kp);
	text_meter_start(&stamp, meter, entered);
	declined = handler ? handler(ri, regs) : 0;
	text_meter_stop(&stamp);
	if (meter && !declined)
		this_cpu_inc(meter->counts->returns);
	return declined;
}
NOKPROBE_SYMBOL(timed_kretprobe_entry);

static int timed_kretprobe(struct kretprobe_instance *ri, struct pt_regs *regs)
{
	u64 entered = sched_clock();
	struct kretprobe *rp = get_kretprobe(ri);
	kretprobe_handler_t handler;
	struct text_meter *meter;
	struct text_stamp stamp;

	if (!rp)
		return 0;

	handler = wrapped(&meter, &rp->kp, 1, &rp->handler, timed_kretprobe);
	text_meter_start(&stamp, meter, entered);
	if (handler)
		handler(ri, regs);
	text_meter_stop(&stamp);
	return 0;
}
NOKPROBE_SYMBOL(timed_kretprobe);

/* A probe can have any arguments, so it is not wrapped, but put between two others. */
static nokprobe_inline unsigned int probes_on(const struct tracepoint *tp)
{
	struct tracepoint_func *func = rcu_dereference_raw(tp->funcs);
	unsigned int funcs = 0;

	for (; func && READ_ONCE(func->func); func++)
		funcs++;
	return funcs / 3;
}

static nokprobe_inline void start_probe(struct text_meter *meter, u64 entered)
{
	const struct tracepoint *enter = &__tracepoint_sys_enter, *exit = &__tracepoint_sys_exit;
	unsigned int depth = this_cpu_inc_return(tracepoint_depth) - 1;

	text_meter_hit(meter, TEXT_PATH_TRACEPOINT, if_several(probes_on(meter->site)));
	if (meter->site == enter || meter->site == exit)
		this_cpu_add(meter->counts->syscall_shares,
			     TEXT_COST_SCALE / max(probes_on(enter) + probes_on(exit), 1U));
	if (depth < MAX_TRACEPOINT_DEPTH)
		text_meter_start(this_cpu_ptr(&tracepoint_stamps[depth]), meter, entered);
}

static void before_probe(void *meter)
{
	start_probe(meter, sched_clock());
}
NOKPROBE_SYMBOL(before_probe);

/* One probe serves the events of all system calls. */
static void before_syscall_probe(void *data, struct pt_regs *regs)
{
	u64 entered = sched_clock();
	void *nr = (void *)(long)syscall_get_nr(current, regs);
	struct text_meter *meter = data, *claim = NULL;

	while (!in_compat_syscall() && (claim = text_meter_next(claim, meter->group, nr)))
		text_meter_hit(claim, TEXT_PATH_NONE, 0);
	start_probe(meter, entered);
}
NOKPROBE_SYMBOL(before_syscall_probe);

static void after_probe(void *meter)
{
	unsigned int depth = this_cpu_read(tracepoint_depth) - 1;

	if (depth < MAX_TRACEPOINT_DEPTH)
		text_meter_stop(this_cpu_ptr(&tracepoint_stamps[depth]));
	this_cpu_dec(tracepoint_depth);
}
NOKPROBE_SYMBOL(after_probe);

void text_meter_start_trampoline(struct text_stamp *stamp, const struct bpf_prog *prog)
{
	u64 entered = sched_clock();
	struct text_meter *meter = text_meter_find(prog, NULL);
	const struct text_meter *site = meter ? meter->site : NULL;

	if (site)
		text_meter_hit(meter, READ_ONCE(site->nr_exits) ? TEXT_PATH_FEXIT :
			       TEXT_PATH_FENTRY, if_several(READ_ONCE(site->nr_progs)));
	text_meter_start(stamp, meter, entered);
}
NOKPROBE_SYMBOL(text_meter_start_trampoline);

void text_meter_start_event_prog(struct text_stamp *stamp, const struct bpf_prog *prog,
				 const struct trace_event_call *call)
{
	u64 entered = sched_clock();
	struct text_meter *meter = text_meter_find(prog, call);

	text_meter_hit(meter, TEXT_PATH_EVENT_PROG, 0);
	text_meter_start(stamp, meter, entered);
}
NOKPROBE_SYMBOL(text_meter_start_event_prog);

void text_meter_miss_event_progs(const struct trace_event_call *call)
{
	const struct bpf_prog_array *array = rcu_dereference_raw(call->prog_array);
	const struct bpf_prog_array_item *item;
	struct text_meter *meter;

	for (item = array ? array->items : NULL; item && READ_ONCE(item->prog); item++) {
		meter = text_meter_find(READ_ONCE(item->prog), call);
		if (meter)
			this_cpu_inc(meter->counts->missed);
	}
}
NOKPROBE_SYMBOL(text_meter_miss_event_progs);

typedef void (*swap_fn)(struct text_meter *meter, int index, void *slot, void *wrapper);

static void swap_ftrace(struct text_meter *meter, struct text_hook *hook, swap_fn exchange)
{
	struct ftrace_ops *ops = (struct ftrace_ops *)hook->key.a;
	struct fprobe *fp = container_of(ops, struct fprobe, ops);

	if (hook->facts.info.type == TEXT_HOOK_FPROBE && fp->exit_handler) {
		meter->return_path = TEXT_PATH_FPROBE_RETURN;
		exchange(meter, 0, &fp->exit_handler, timed_fprobe_exit);
	}
	if (hook->facts.info.type == TEXT_HOOK_GRAPH)
		rcu_assign_pointer(graph_meter, exchange == wrap ? meter : NULL);
	ftrace_ops_wrap(ops, exchange == wrap ? timed_ftrace : NULL);
}

static void swap_kprobe(struct text_meter *meter, struct text_hook *hook, swap_fn exchange)
{
	struct kprobe *p = (struct kprobe *)hook->key.a;
	struct kretprobe *rp = container_of(p, struct kretprobe, kp);

	if (hook->facts.info.type == TEXT_HOOK_KRETPROBE) {
		meter->return_path = TEXT_PATH_KRETPROBE_RETURN;
		exchange(meter, 0, &rp->entry_handler, timed_kretprobe_entry);
		if (rp->handler)
			exchange(meter, 1, &rp->handler, timed_kretprobe);
	} else {
		exchange(meter, 0, &p->pre_handler, timed_kprobe);
		if (p->post_handler)
			exchange(meter, 1, &p->post_handler, timed_kprobe_post);
	}
}

static bool is_syscall_claim(const struct text_hook *hook)
{
	return hook->call && is_syscall_trace_event(hook->call);
}

static void attach_tracepoint(struct text_meter *meter, struct text_hook *hook)
{
	struct tracepoint *tp = (struct tracepoint *)hook->key.a;
	struct text_hook *claim = NULL;
	bool for_syscalls;

	if (hook->group)
		claim = list_first_entry_or_null(&hook->group->claims, struct text_hook, in_group);
	for_syscalls = claim && is_syscall_claim(claim);

	meter->site = tp;
	meter->group = hook->group;
	tracepoint_bracket(tp, (void *)hook->key.b, (void *)hook->key.c,
			   for_syscalls ? (void *)before_syscall_probe : before_probe, after_probe,
			   meter);
}

/* The trampoline itself may be gone by the time that a hit asks how many share it. */
static void count_on_trampoline(struct text_meter *meter, struct text_hook *hook, int change)
{
	struct text_meter *site = text_meter_find(NULL, hook->key.b);

	if (!site) {
		site = text_meter_new();
		if (!site)
			return;
		text_meter_publish(site, TEXT_HOOK_KEY(NULL, hook->key.b));
	}
	WRITE_ONCE(site->nr_progs, site->nr_progs + change);
	if (hook->facts.info.type != TEXT_HOOK_FENTRY)
		WRITE_ONCE(site->nr_exits, site->nr_exits + change);
	meter->site = site;
}

/* Code that the kernel only jumps to, and under kCFI a tracepoint's probe, cannot be wrapped. */
static bool can_measure(const struct text_hook *hook)
{
	return hook->facts.info.type != TEXT_HOOK_DIRECT &&
	       hook->facts.info.type != TEXT_HOOK_FREPLACE &&
	       !(hook->facts.info.type == TEXT_HOOK_TRACEPOINT && IS_ENABLED(CONFIG_CFI_CLANG));
}

/* Those that the mechanism has counted, since whenever it started to. */
static u64 missed_so_far(const struct text_hook *hook)
{
	enum text_hook_type type = hook->facts.info.type;
	const struct kprobe *p = hook->key.a;
	u64 missed = 0;
	int cpu;

	if (hook->way == TEXT_WAY_KPROBE)
		return p->nmissed + (type == TEXT_HOOK_KRETPROBE ?
				     container_of(p, struct kretprobe, kp)->nmissed : 0);
	if (hook->way == TEXT_WAY_FTRACE && type == TEXT_HOOK_FPROBE)
		return container_of(hook->key.a, struct fprobe, ops)->nmissed;

	if (hook->prog && !hook->call && hook->prog->stats) {
		for_each_possible_cpu(cpu)
			missed += u64_stats_read(&per_cpu_ptr(hook->prog->stats, cpu)->misses);
	}
	return missed;
}

void text_meter_attach(struct text_meter *meter, struct text_hook *hook)
{
	hook->meter = meter;
	meter->cost.missed = -missed_so_far(hook);
	if (!can_measure(hook))
		return;

	meter->counts_hits = true;
	switch (hook->way) {
	case TEXT_WAY_FTRACE:
	case TEXT_WAY_KPROBE:
		text_meter_publish(meter, &hook->key);
		(hook->way == TEXT_WAY_FTRACE ? swap_ftrace : swap_kprobe)(meter, hook, wrap);
		break;
	case TEXT_WAY_TRACEPOINT:
		attach_tracepoint(meter, hook);
		break;
	case TEXT_WAY_TRAMPOLINE:
		count_on_trampoline(meter, hook, 1);
		text_meter_publish(meter, TEXT_HOOK_KEY(hook->prog));
		break;
	default:
		if (hook->prog && hook->call)
			text_meter_publish(meter, TEXT_HOOK_KEY(hook->prog, hook->call));
		else if (is_syscall_claim(hook))
			text_meter_publish(meter, TEXT_HOOK_KEY(hook->group, (void *)(long)
				((struct syscall_metadata *)hook->call->data)->syscall_nr));
		else
			meter->counts_hits = false;
	}
}

void text_meter_detach(struct text_meter *meter, struct text_hook *hook)
{
	hook->meter = NULL;
	meter->cost.missed += missed_so_far(hook);
	if (!meter->counts_hits)
		return;

	if (hook->way == TEXT_WAY_FTRACE)
		swap_ftrace(meter, hook, unwrap);
	else if (hook->way == TEXT_WAY_KPROBE)
		swap_kprobe(meter, hook, unwrap);
	else if (hook->way == TEXT_WAY_TRACEPOINT)
		tracepoint_unbracket((struct tracepoint *)hook->key.a, meter);
	else if (hook->way == TEXT_WAY_TRAMPOLINE && meter->site)
		count_on_trampoline(meter, hook, -1);
	text_meter_withdraw(meter);
}
