/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ftrace_test_recursion_trylock() is slow to work out which context's bit it wants.
 * Nearly always it is the task's, and free.
 */
#ifndef _LINUX_FTRACE_TRYLOCK_H
#define _LINUX_FTRACE_TRYLOCK_H

#include <linux/preempt.h>
#include <linux/trace_recursion.h>

#define FTRACE_TASK_BIT	(TRACE_FTRACE_START + TRACE_CTX_NORMAL)

static __always_inline bool ftrace_task_bit_is_free(void)
{
	/* The full test also checks that. */
	if (IS_ENABLED(CONFIG_FTRACE_VALIDATE_RCU_IS_WATCHING))
		return false;

	return !(preempt_count() & (NMI_MASK | HARDIRQ_MASK | SOFTIRQ_OFFSET)) &&
	       !trace_recursion_test(FTRACE_TASK_BIT);
}

/* Takes the bit, which is free, and disables preemption unless the caller has, @pinned. */
static __always_inline int ftrace_take_task_bit(bool pinned)
{
	trace_recursion_set(FTRACE_TASK_BIT);
	barrier();
	if (!pinned)
		preempt_disable_notrace();
	return FTRACE_TASK_BIT;
}

/* The same as ftrace_test_recursion_trylock(), and undone by the same unlock. */
static __always_inline int ftrace_trylock(unsigned long ip, unsigned long parent_ip)
{
	if (unlikely(!ftrace_task_bit_is_free()))
		return ftrace_test_recursion_trylock(ip, parent_ip);

	return ftrace_take_task_bit(false);
}

#endif /* _LINUX_FTRACE_TRYLOCK_H */
