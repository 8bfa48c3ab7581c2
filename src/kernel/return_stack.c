// SPDX-License-Identifier: GPL-2.0
/* Give each task its return stacks while any hook wants them, and take them back after. */
#include <linux/mutex.h>
#include <linux/pid_namespace.h>
#include <linux/return_stack.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

/* Tools often attach again soon after they have detached. */
#define KEEP_UNUSED	(2 * HZ)

static_assert(sizeof_field(struct task_struct, return_stacks) ==
	      RETURN_STACK_KINDS * sizeof(struct return_stack *));

/* Held to give stacks to all tasks or take them away, and to raise a count of users. */
static DEFINE_MUTEX(stacks_mutex);
static atomic_t users[RETURN_STACK_KINDS];

static int give_stack(struct task_struct *task, enum return_stack_kind kind)
{
	struct return_stack *stack;

	if (READ_ONCE(task->return_stacks[kind]))
		return 0;

	stack = kzalloc(RETURN_STACK_SIZE, GFP_KERNEL | __GFP_NOWARN);
	if (!stack)
		return -ENOMEM;

	stack->top = stack->records;
	/* A new task may get one from its parent and from return_stacks_get(). */
	if (cmpxchg(&task->return_stacks[kind], NULL, stack))
		kfree(stack);
	return 0;
}

/* Nothing is pushed any more. A stack that still has records stays for now. */
static int take_stack(struct task_struct *task, enum return_stack_kind kind)
{
	struct return_stack *stack = READ_ONCE(task->return_stacks[kind]);

	if (stack && READ_ONCE(stack->top) == stack->records) {
		WRITE_ONCE(task->return_stacks[kind], NULL);
		/* An unwinder may be reading what was on it. */
		kfree_rcu(stack, rcu);
	}
	return 0;
}

/* Returns the first task from @nr on, with a reference, and moves @nr past it. */
static struct task_struct *get_next_task(int *nr)
{
	struct task_struct *task = NULL;
	struct pid *pid;

	rcu_read_lock();
	while (!task && (pid = find_ge_pid(*nr, &init_pid_ns))) {
		*nr = pid_nr(pid) + 1;
		task = get_pid_task(pid, PIDTYPE_PID);
	}
	rcu_read_unlock();
	return task;
}

static int visit_tasks(int (*visit)(struct task_struct *, enum return_stack_kind),
		       enum return_stack_kind kind)
{
	struct task_struct *task;
	int cpu, nr = 1, err = 0;

	for_each_possible_cpu(cpu) {
		if (!err && idle_task(cpu))
			err = visit(idle_task(cpu), kind);
	}
	while (!err && (task = get_next_task(&nr))) {
		err = visit(task, kind);
		put_task_struct(task);
		cond_resched();
	}
	return err;
}

static void take_unused_stacks(struct work_struct *work)
{
	enum return_stack_kind kind;

	guard(mutex)(&stacks_mutex);
	for (kind = 0; kind < RETURN_STACK_KINDS; kind++) {
		if (atomic_read(&users[kind]))
			continue;
		/* A hook that has just gone may still be about to push. */
		synchronize_rcu();
		visit_tasks(take_stack, kind);
	}
}

static DECLARE_DELAYED_WORK(take_work, take_unused_stacks);

void return_stacks_put(enum return_stack_kind kind)
{
	/* A probe from the command line can be refused before there are timers. */
	if (atomic_dec_and_test(&users[kind]) && system_state >= SYSTEM_SCHEDULING)
		mod_delayed_work(system_unbound_wq, &take_work, KEEP_UNUSED);
}

int return_stacks_get(enum return_stack_kind kind)
{
	int err;

	guard(mutex)(&stacks_mutex);
	if (atomic_inc_return(&users[kind]) > 1)
		return 0;

	/* A task that has not joined the list by now will see the count. */
	read_lock(&tasklist_lock);
	read_unlock(&tasklist_lock);

	err = visit_tasks(give_stack, kind);
	if (err)
		return_stacks_put(kind);
	return err;
}

/* @task is on the list of tasks. If it gets no stack, its hooks use their pools. */
void return_stacks_fork(struct task_struct *task)
{
	enum return_stack_kind kind;

	for (kind = 0; kind < RETURN_STACK_KINDS; kind++) {
		if (atomic_read(&users[kind]))
			give_stack(task, kind);
	}
}

void return_stacks_free_task(struct task_struct *task)
{
	enum return_stack_kind kind;

	for (kind = 0; kind < RETURN_STACK_KINDS; kind++)
		kfree(task->return_stacks[kind]);
}
