// SPDX-License-Identifier: GPL-2.0
/*
 * Probes that are armed from start_kernel().
 *
 * No breakpoint is left in the text until all CPUs are up, as a CPU runs
 * ordinary functions before it can take one. A probe on an ftrace site is armed
 * by ftrace, as ever. Any other gets its jump at once, or waits.
 *
 * The optimizer cannot run yet, and is not needed. It waits for tasks that were
 * preempted in the bytes that a jump overwrites. There is one task, and where it
 * will return to is never among them.
 */
#define pr_fmt(fmt) "kprobes: " fmt

#include <linux/cpu.h>
#include <linux/jump_label.h>
#include <linux/kprobes_early.h>
#include <linux/memory.h>

#include "kprobes_internal.h"

static bool holding_breakpoints __ro_after_init;

/* A site has one if it has several probes, or has been found fit for a jump. */
static struct optimized_kprobe *aggregator(struct kprobe *p)
{
	return list_empty(&p->list) ? NULL : container_of(p, struct optimized_kprobe, kp);
}

/* Returns whether @p, which is being armed, must not get its breakpoint. */
bool early_kprobe_hold(struct kprobe *p)
{
	if (!holding_breakpoints)
		return false;

	/* Disabled and enabled again: keep the jump from the optimizer. */
	if (kprobe_optimized(p))
		list_del_init(&aggregator(p)->list);
	return true;
}

static void __init lock_text(void)
{
	cpus_read_lock();
	jump_label_lock();
	mutex_lock(&text_mutex);
}

static void __init unlock_text(void)
{
	mutex_unlock(&text_mutex);
	jump_label_unlock();
	cpus_read_unlock();
}

static bool __init is_waiting(struct kprobe *p)
{
	return !kprobe_ftrace(p) && !kprobe_disabled(p) && !kprobe_optimized(p);
}

static void __init write_jump(struct kprobe *p)
{
	struct optimized_kprobe *op = aggregator(p);
	LIST_HEAD(list);

	if (!is_waiting(p) || !op || !arch_prepared_optinsn(&op->optinsn) || p->post_handler ||
	    arch_check_optimized_kprobe(op) < 0)
		return;

	lock_text();
	arch_arm_kprobe(p);
	p->flags |= KPROBE_FLAG_OPTIMIZED;
	list_add(&op->list, &list);
	arch_optimize_kprobes(&list);
	unlock_text();
}

static void __init remove_jump(struct kprobe *p)
{
	if (!kprobe_optimized(p))
		return;

	/* It is waiting for the optimizer if it was disabled. */
	list_del_init(&aggregator(p)->list);

	lock_text();
	arch_unoptimize_kprobe(aggregator(p));
	p->flags &= ~KPROBE_FLAG_OPTIMIZED;
	arch_disarm_kprobe(p);
	unlock_text();
}

static void __init report_waiting(struct kprobe *p)
{
	if (is_waiting(p))
		pr_info("no jump fits at %pS, so its probe is armed later\n", p->addr);
}

/* Makes register_kprobe() usable. Needs slab, vmalloc, ftrace and a way to patch text. */
int __init early_kprobes_begin(void)
{
	int err = init_kprobes_once();

	holding_breakpoints = !err;
	return err;
}

/* Arms the enabled probes that a jump fits. No second task may exist yet. */
void __init early_kprobes_arm(void)
{
	visit_kprobe_sites(write_jump);
	visit_kprobe_sites(report_waiting);
}

/* Puts back the original text, except at ftrace sites, which nothing else patches. */
void __init early_kprobes_lift(void)
{
	if (holding_breakpoints)
		visit_kprobe_sites(remove_jump);
}

static void __init reread_opcode(struct kprobe *p)
{
	if (!kprobe_ftrace(p))
		p->opcode = *p->addr;
}

static void __init prepare_again(struct kprobe *p)
{
	struct optimized_kprobe *op = aggregator(p);
	int err;

	if (kprobe_ftrace(p) || kprobe_gone(p))
		return;

	lock_text();
	if (op)
		arch_remove_optimized_kprobe(op);
	arch_remove_kprobe(p);
	err = arch_prepare_kprobe(p);
	if (!err && op)
		arch_prepare_optimized_kprobe(op, p);
	unlock_text();

	if (err) {
		pr_warn("%pS cannot be probed once alternatives are patched (%pe)\n", p->addr,
			ERR_PTR(err));
		kill_kprobe(p);
	} else if (!op) {
		try_to_optimize_kprobe(p);
	}
}

/* The text may have changed under any probe, so all that was copied from it is stale. */
void __init early_kprobes_restore(void)
{
	if (!holding_breakpoints)
		return;

	/* First, for all: to decode a function takes the opcodes of the probes in it. */
	visit_kprobe_sites(reread_opcode);
	visit_kprobe_sites(prepare_again);
	visit_kprobe_sites(write_jump);
}

static void __init write_breakpoint(struct kprobe *p)
{
	if (is_waiting(p) && !arm_kprobe(p))
		pr_info("armed %pS with a breakpoint\n", p->addr);
}

/* This is the first level of initcalls after smp_init(). */
static int __init early_kprobes_end(void)
{
	if (holding_breakpoints) {
		holding_breakpoints = false;
		visit_kprobe_sites(write_breakpoint);
	}
	return 0;
}
pure_initcall(early_kprobes_end);
