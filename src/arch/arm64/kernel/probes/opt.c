// SPDX-License-Identifier: GPL-2.0-only
/*
 * kprobes that take no exception. See asm/optprobe.h for the code that they run.
 *
 * BRK and B are among the instructions that may be exchanged while other CPUs run
 * them, and each such CPU runs one or the other. Either calls the handlers once.
 */
#include <linux/smp.h>
#include <linux/text_journal.h>

#include <asm/debug-monitors.h>
#include <asm/insn.h>
#include <asm/patching.h>

#include "opt.h"
#include "trapless.h"

#define CREATE_TRACE_POINTS
#include <trace/events/optprobe.h>

/* Returns true if a handler has chosen where to go on. No other probe is running. */
static __always_inline bool call_handlers(struct kprobe *site, struct pt_regs *regs)
{
	bool redirected = false;
	struct kprobe *p;

	/* A BRK in a handler looks at the status of the running probe. */
	get_kprobe_ctlblk()->kprobe_status = KPROBE_HIT_ACTIVE;
	__this_cpu_write(current_kprobe, site);
	preempt_disable_notrace();

	list_for_each_entry_rcu(p, &site->list, list) {
		if (p->pre_handler && likely(!kprobe_disabled(p)) &&
		    unlikely(p->pre_handler(p, regs))) {
			redirected = true;
			break;
		}
	}

	preempt_enable_no_resched_notrace();
	__this_cpu_write(current_kprobe, NULL);
	return redirected;
}

static noinline notrace bool __kprobes handle_any_hit(struct optprobe_slot *slot,
						      struct pt_regs *regs)
{
	bool as_exception = needs_exception_entry(), elsewhere = false;
	struct kprobe *p;

	if (as_exception)
		arm64_enter_el1_dbg(regs);

	p = READ_ONCE(slot->probe);
	if (!p)
		/* The site has changed since it was run, so run it again. */
		elsewhere = true;
	else if (kprobe_running())
		kprobes_inc_nmissed_count(p);
	else
		elsewhere = call_handlers(p, regs);

	if (!elsewhere && slot->simulated) {
		regs->pc = (unsigned long)p->addr;
		p->ainsn.api.handler(p->opcode, regs->pc, regs);
		elsewhere = true;
	}

	if (as_exception)
		arm64_exit_el1_dbg(regs);
	return elsewhere;
}

/* Returns false to go on in the slot, and true to go on at the PC in @regs. */
asmlinkage notrace bool __kprobes optprobe_handler(struct optprobe_slot *slot,
						   struct pt_regs *regs)
{
	struct kprobe *p = READ_ONCE(slot->probe);

	if (unlikely(!p || slot->simulated || needs_exception_entry() || kprobe_running()))
		return handle_any_hit(slot, regs);
	return call_handlers(p, regs);
}

/* An indirect branch may land on a BRK, but not on a B. */
static bool is_landing_pad(u32 insn)
{
	if (!IS_ENABLED(CONFIG_ARM64_BTI_KERNEL) || !system_supports_bti() ||
	    !aarch64_insn_is_hint(insn))
		return false;

	switch (insn & ~aarch64_insn_get_hint_value()) {
	case AARCH64_INSN_HINT_BTIC:
	case AARCH64_INSN_HINT_BTIJ:
	case AARCH64_INSN_HINT_BTIJC:
	case AARCH64_INSN_HINT_PACIASP:
	case AARCH64_INSN_HINT_PACIBSP:
		return true;
	default:
		return false;
	}
}

/* Returns why @p has to keep its BRK, or NULL. */
static const char *prepare_slot(struct arch_optimized_insn *optinsn, struct kprobe *p)
{
	struct optprobe_slot *slot;

	/* Only an exception switches user space's page tables out and in for the handlers. */
	if (system_uses_ttbr0_pan())
		return "PAN is emulated";
	if (is_landing_pad(p->opcode))
		return "an indirect branch may land here";

	slot = optprobe_slot_new((unsigned long)p->addr);
	if (slot && !optprobe_slot_fill(slot, p)) {
		optinsn->slot = slot;
		return NULL;
	}

	if (slot)
		optprobe_slot_retire(slot);
	return "no memory within reach of a branch";
}

int arch_prepare_optimized_kprobe(struct optimized_kprobe *op, struct kprobe *orig)
{
	const char *refusal;

	/* A probe whose module has gone and come back may be prepared twice. */
	arch_remove_optimized_kprobe(op);
	refusal = prepare_slot(&op->optinsn, orig);
	if (!refusal)
		return 0;

	trace_optprobe_refused((unsigned long)orig->addr, refusal);
	return -EINVAL;
}

void arch_remove_optimized_kprobe(struct optimized_kprobe *op)
{
	if (op->optinsn.slot)
		optprobe_slot_retire(op->optinsn.slot);
	op->optinsn.slot = NULL;
}

int arch_prepared_optinsn(struct arch_optimized_insn *optinsn)
{
	return !!optinsn->slot;
}

/* A B covers no instruction but its own, so probes do not get in each other's way. */
int arch_check_optimized_kprobe(struct optimized_kprobe *op)
{
	return 0;
}

int arch_within_optimized_kprobe(struct optimized_kprobe *op, kprobe_opcode_t *addr)
{
	return addr == op->kp.addr;
}

void arch_optimize_kprobes(struct list_head *oplist)
{
	TEXT_JOURNAL_SCOPE(TEXT_BY_KPROBE, NULL);
	struct optimized_kprobe *op, *next;

	list_for_each_entry_safe(op, next, oplist, list) {
		struct optprobe_slot *slot = op->optinsn.slot;
		u32 branch = aarch64_insn_gen_branch_imm((unsigned long)op->kp.addr,
							 (unsigned long)slot->code,
							 AARCH64_INSN_BRANCH_NOLINK);

		WRITE_ONCE(slot->probe, &op->kp);
		/* Every CPU sees that, and has dropped what it fetched of an earlier slot. */
		kick_all_cpus_sync();
		aarch64_insn_patch_text_nosync(op->kp.addr, branch);
		list_del_init(&op->list);
	}
}

void arch_unoptimize_kprobe(struct optimized_kprobe *op)
{
	aarch64_insn_patch_text_nosync(op->kp.addr, BRK64_OPCODE_KPROBES);

	/* The probe is freed after a grace period, but a task may stay in the slot. */
	WRITE_ONCE(op->optinsn.slot->probe, NULL);

	/* A probe that is about to join must not have its first handler called alone. */
	if (op->kp.post_handler)
		synchronize_rcu();
}

void arch_unoptimize_kprobes(struct list_head *oplist, struct list_head *done_list)
{
	struct optimized_kprobe *op;

	list_for_each_entry(op, oplist, list)
		arch_unoptimize_kprobe(op);
	list_splice_init(oplist, done_list);
}
