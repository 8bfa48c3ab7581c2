/* SPDX-License-Identifier: GPL-2.0 */
/* migrate_disable() and migrate_enable() for a hot path that has preemption off anyway. */
#ifndef _LINUX_SCHED_PINNED_H
#define _LINUX_SCHED_PINNED_H

#include <linux/percpu.h>
#include <linux/sched.h>

#ifdef CONFIG_SMP

/* An interrupt that changes this, or a task's count, changes it back. */
DECLARE_PER_CPU(unsigned int, nr_pinned_tasks);

static __always_inline void pin_to_this_cpu(void)
{
	if (likely(!current->migration_disabled++))
		__this_cpu_inc(nr_pinned_tasks);
}

static __always_inline void unpin_from_this_cpu(void)
{
	struct task_struct *p = current;

	/* The task has been switched out meanwhile, and has its affinity to get back. */
	if (unlikely(p->cpus_ptr != &p->cpus_mask))
		migrate_enable();
	else if (likely(!--p->migration_disabled))
		__this_cpu_dec(nr_pinned_tasks);
}

#else /* !CONFIG_SMP */

static inline void pin_to_this_cpu(void) { }
static inline void unpin_from_this_cpu(void) { }

#endif /* CONFIG_SMP */
#endif /* _LINUX_SCHED_PINNED_H */
