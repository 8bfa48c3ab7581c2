/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _ARM_KERNEL_PROBES_OPT_H
#define _ARM_KERNEL_PROBES_OPT_H

#include <linux/kprobes.h>
#include <linux/llist.h>

/**
 * struct optprobe_slot - a slot, which outlives its probe while a task may be in it
 * @probe: NULL unless the site branches here. Read with interrupts masked.
 * @code: see asm/optprobe.h
 * @simulated: the probed instruction cannot run there
 * @page: that @code is in
 * @retired: in a list, once the probe has gone
 */
struct optprobe_slot {
	struct kprobe *probe;
	void *code;
	bool simulated;
	struct optprobe_page *page;
	struct llist_node retired;
};

/* opt_slots.c. A new slot and @site are within reach of each other's B. */
struct optprobe_slot *optprobe_slot_new(unsigned long site);
void optprobe_slot_retire(struct optprobe_slot *slot);

/* opt_insns.c. Writes the code of @slot for @p. */
int optprobe_slot_fill(struct optprobe_slot *slot, const struct kprobe *p);

void optprobe_trampoline(void);
asmlinkage bool optprobe_handler(struct optprobe_slot *slot, struct pt_regs *regs);

#endif /* _ARM_KERNEL_PROBES_OPT_H */
