/* SPDX-License-Identifier: GPL-2.0 */
/* The usual way to hook a return, for those who cannot spare the calls. Needs preemption off. */
#ifndef _KERNEL_TRACE_RETHOOK_INLINE_H
#define _KERNEL_TRACE_RETHOOK_INLINE_H

#include <linux/context_tracking.h>
#include <linux/rethook.h>
#include <linux/return_stack.h>
#include <linux/text_base.h>

/* !rcu_is_watching(), without a call. */
static __always_inline bool rethook_rcu_is_idle(void)
{
#ifdef CONFIG_TREE_RCU
	return !rcu_is_watching_curr_cpu();
#else
	return !rcu_is_watching();
#endif
}

/* As rethook_try_get(), but it does not fall back on the pool, or mind a stop. */
static __always_inline struct rethook_node *rethook_try_push(struct rethook *rh)
{
	struct return_stack *stack;
	struct rethook_node *node;

	if (unlikely(!rh->node_size || rethook_rcu_is_idle()))
		return NULL;

	node = return_stack_push(RETURN_STACK_RETHOOK, rh->node_size, &stack);
	if (likely(node)) {
		node->stack = stack;
		node->rethook = rh;
		node->generation = rh->generation;
	}
	return node;
}

static __always_inline void __rethook_hook(struct rethook_node *node, struct pt_regs *regs,
					   bool mcount)
{
	/*
	 * x86 puts the trampoline right on the stack, so an unwinder in an interrupt
	 * needs the node at once. Until it is filled in, it belongs to no frame.
	 */
	if (IS_ENABLED(CONFIG_X86)) {
		node->frame = 0;
		node->llist.next = current->rethooks.first;
		barrier();
		current->rethooks.first = &node->llist;
		barrier();
		arch_rethook_prepare(node, regs, mcount);
	} else {
		arch_rethook_prepare(node, regs, mcount);
		__llist_add(&node->llist, &current->rethooks);
	}
}

#endif /* _KERNEL_TRACE_RETHOOK_INLINE_H */
