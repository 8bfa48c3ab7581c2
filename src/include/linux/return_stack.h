/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A return hook keeps a record of each call until it returns. A pool for each hook
 * runs dry when many tasks sleep in the function, and one that is large enough
 * wastes memory. But a task's calls end in the reverse of the order in which they
 * began, so it can keep their records on a small stack of its own.
 *
 * Only the task itself pushes and pops. An interrupt that comes in between pops
 * all that it pushes. Each mechanism has its own stack, because each finds out by
 * itself that a call will never return.
 */
#ifndef _LINUX_RETURN_STACK_H
#define _LINUX_RETURN_STACK_H

#include <linux/sched.h>
#include <linux/sizes.h>

#define RETURN_STACK_SIZE	SZ_4K

enum return_stack_kind { RETURN_STACK_RETHOOK, RETURN_STACK_KRETPROBE, RETURN_STACK_KINDS };

struct return_stack {
	void *top;
	struct rcu_head rcu;
	u64 records[];
};

/* What to push for a record of @size bytes, or 0 if that would leave little room for others. */
static inline size_t return_stack_record_size(size_t size)
{
	if (!IS_ENABLED(CONFIG_RETURN_HOOKS) || size > RETURN_STACK_SIZE / 2)
		return 0;
	return ALIGN(size, sizeof(u64));
}

/* Also drops the records that were pushed after it. Needs preemption off. */
static __always_inline void return_stack_pop(struct return_stack *stack, void *record)
{
	/* An interrupt may reuse the record from here on. */
	barrier();
	WRITE_ONCE(stack->top, record);
}

#ifdef CONFIG_RETURN_HOOKS

/* From a get until the put, every task has a stack of that kind. A get may sleep. */
int return_stacks_get(enum return_stack_kind kind);
void return_stacks_put(enum return_stack_kind kind);

/* Returns NULL if there is no room, or else sets @stack. Needs preemption off. */
static __always_inline void *return_stack_push(enum return_stack_kind kind, size_t size,
					       struct return_stack **stack)
{
	void *record;

	*stack = READ_ONCE(current->return_stacks[kind]);
	if (unlikely(!*stack))
		return NULL;

	record = READ_ONCE((*stack)->top);
	if (unlikely(record + size > (void *)*stack + RETURN_STACK_SIZE))
		return NULL;

	WRITE_ONCE((*stack)->top, record + size);
	/* Until here, an interrupt may use the same place. */
	barrier();
	return record;
}

static inline void return_stacks_init_task(struct task_struct *task)
{
	memset(task->return_stacks, 0, sizeof(task->return_stacks));
}

void return_stacks_fork(struct task_struct *task);
void return_stacks_free_task(struct task_struct *task);

#else /* !CONFIG_RETURN_HOOKS */

static inline int return_stacks_get(enum return_stack_kind kind) { return 0; }
static inline void return_stacks_put(enum return_stack_kind kind) { }

static inline void *return_stack_push(enum return_stack_kind kind, size_t size,
				      struct return_stack **stack)
{
	return NULL;
}

static inline void return_stacks_init_task(struct task_struct *task) { }
static inline void return_stacks_fork(struct task_struct *task) { }
static inline void return_stacks_free_task(struct task_struct *task) { }

#endif /* CONFIG_RETURN_HOOKS */
#endif /* _LINUX_RETURN_STACK_H */
