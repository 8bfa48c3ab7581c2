/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Probes from start_kernel(), long before init_kprobes(). See kernel/kprobes_early.c.
 *
 *	early_kprobes_begin();
 *	register_kprobe(...);
 *	early_kprobes_arm();
 *
 * The architecture brackets its boot-time patching of text with
 * early_kprobes_lift() and early_kprobes_restore().
 */
#ifndef _LINUX_KPROBES_EARLY_H
#define _LINUX_KPROBES_EARLY_H

#include <linux/errno.h>
#include <linux/types.h>

#ifdef CONFIG_EARLY_KPROBES
int early_kprobes_begin(void);
void early_kprobes_arm(void);
void early_kprobes_lift(void);
void early_kprobes_restore(void);
#else
static inline int early_kprobes_begin(void) { return -EOPNOTSUPP; }
static inline void early_kprobes_arm(void) { }
static inline void early_kprobes_lift(void) { }
static inline void early_kprobes_restore(void) { }
#endif

#endif /* _LINUX_KPROBES_EARLY_H */
