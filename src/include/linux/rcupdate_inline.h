/* SPDX-License-Identifier: GPL-2.0 */
/*
 * rcu_read_lock() and rcu_read_unlock() for a hot path that would otherwise make no
 * call. rcupdate.h cannot have these, because they need struct task_struct.
 */
#ifndef _LINUX_RCUPDATE_INLINE_H
#define _LINUX_RCUPDATE_INLINE_H

#include <linux/rcupdate.h>
#include <linux/sched.h>

#if defined(CONFIG_PREEMPT_RCU) && !defined(CONFIG_DEBUG_LOCK_ALLOC) && \
	!defined(CONFIG_RCU_STRICT_GRACE_PERIOD)

static __always_inline void rcu_read_lock_inline(void)
{
	WRITE_ONCE(current->rcu_read_lock_nesting, rcu_preempt_depth() + 1);
	barrier();
	__acquire(RCU);
}

static __always_inline void rcu_read_unlock_inline(void)
{
	__release(RCU);
	barrier();
	WRITE_ONCE(current->rcu_read_lock_nesting, rcu_preempt_depth() - 1);
	barrier();

	/* RCU wants to hear of the end. That of an empty section tells it as much. */
	if (unlikely(READ_ONCE(current->rcu_read_unlock_special.s))) {
		__rcu_read_lock();
		__rcu_read_unlock();
	}
}

#else

#define rcu_read_lock_inline	rcu_read_lock
#define rcu_read_unlock_inline	rcu_read_unlock

#endif
#endif /* _LINUX_RCUPDATE_INLINE_H */
