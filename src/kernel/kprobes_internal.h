/* SPDX-License-Identifier: GPL-2.0 */
/* Between kprobes.c and kprobes_early.c. */
#ifndef _KERNEL_KPROBES_INTERNAL_H
#define _KERNEL_KPROBES_INTERNAL_H

#include <linux/kprobes.h>

int init_kprobes_once(void);
void visit_kprobe_sites(void (*fn)(struct kprobe *p));

/* These need kprobe_mutex, which visit_kprobe_sites() holds. */
int arm_kprobe(struct kprobe *kp);
void kill_kprobe(struct kprobe *p);
void try_to_optimize_kprobe(struct kprobe *p);

#ifdef CONFIG_EARLY_KPROBES
bool early_kprobe_hold(struct kprobe *p);
#else
static inline bool early_kprobe_hold(struct kprobe *p) { return false; }
#endif

#endif /* _KERNEL_KPROBES_INTERNAL_H */
