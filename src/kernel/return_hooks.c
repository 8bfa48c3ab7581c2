// SPDX-License-Identifier: GPL-2.0
/*
 * Find the return address that return hooks have replaced.
 *
 * Each mechanism has a stack of records for each task, in which the records of
 * one call lie together. The oldest of those holds the real address or the
 * trampoline of a mechanism that came earlier still. So a search visits each
 * mechanism at most once, and keeps no state from one frame to the next.
 *
 * Another task may start to run and change its stacks at any time. The answer
 * is then of no use, but the search is safe: see read_word().
 */
#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/rethook.h>
#include <linux/return_hooks.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#define MECHANISMS	3
/* More than a task can have. */
#define MAX_RECORDS	THREAD_SIZE

/* What rethook and kretprobes keep of a call. */
struct hooked_call {
	unsigned long frame;
	unsigned long ret_addr;
	struct llist_node *older;
};

/* The newest record of the mechanism whose trampoline is @hook. */
static nokprobe_inline struct llist_node *newest_record(struct task_struct *task,
							unsigned long hook)
{
#ifdef CONFIG_RETHOOK
	if (is_rethook_hook(hook))
		return READ_ONCE(task->rethooks.first);
#endif
#if defined(CONFIG_KRETPROBES) && !defined(CONFIG_KRETPROBE_ON_RETHOOK)
	return READ_ONCE(task->kretprobe_instances.first);
#else
	return NULL;
#endif
}

/* Another task may have written over the record that led here, so @word may be anywhere. */
static nokprobe_inline unsigned long read_word(struct task_struct *task, const void *word)
{
	unsigned long value;

	if (task == current)
		return *(unsigned long *)word;
	if (!virt_addr_valid(word) || copy_from_kernel_nofault(&value, word, sizeof(value)))
		return 0;
	return value;
}

static nokprobe_inline struct hooked_call read_record(struct task_struct *task,
						      struct llist_node *node, unsigned long hook)
{
	struct rethook_node *rhn = llist_entry(node, struct rethook_node, llist);
	const void *frame = &rhn->frame, *ret_addr = &rhn->ret_addr;

#if defined(CONFIG_KRETPROBES) && !defined(CONFIG_KRETPROBE_ON_RETHOOK)
	if (is_kretprobe_hook(hook)) {
		struct kretprobe_instance *ri = llist_entry(node, struct kretprobe_instance, llist);

		frame = &ri->fp;
		ret_addr = &ri->ret_addr;
	}
#endif
	return (struct hooked_call){ read_word(task, frame), read_word(task, ret_addr),
				     (void *)read_word(task, &node->next) };
}

/* The address that was there before the first hook of this kind, or 0. */
static nokprobe_inline unsigned long replaced_address(struct task_struct *task, unsigned long hook,
						      unsigned long frame)
{
	unsigned long addr = 0, older;
	struct llist_node *node;
	int i, graph_idx = 0;

	/* Where this keeps an index it starts at the newest record, so go on from there. */
	if (is_graph_hook(hook)) {
		do {
			older = ftrace_graph_ret_addr(task, &graph_idx, hook,
						      (unsigned long *)frame);
			if (older == hook)
				break;
			addr = older;
		} while (graph_idx > 0 && is_return_hook(addr));
		return addr;
	}

	node = newest_record(task, hook);
	for (i = 0; node && i < MAX_RECORDS; i++) {
		struct hooked_call call = read_record(task, node, hook);

		if (call.frame == frame)
			addr = call.ret_addr;
		else if (addr)
			break;
		node = call.older;
	}
	return addr;
}

unsigned long __real_return_address(struct task_struct *task, unsigned long addr,
				    unsigned long frame)
{
	int i;

	preempt_disable_notrace();
	for (i = 0; i < MECHANISMS && is_return_hook(addr); i++)
		addr = replaced_address(task, addr, frame);
	preempt_enable_notrace();

	return is_return_hook(addr) ? 0 : addr;
}
NOKPROBE_SYMBOL(__real_return_address);

/* On entry to a function, the newest record of whatever has hooked it is its own. */
static nokprobe_inline unsigned long newest_frame(unsigned long hook)
{
	struct llist_node *node;

#ifdef CONFIG_FUNCTION_GRAPH_TRACER
	if (is_graph_hook(hook)) {
		struct ftrace_ret_stack *record = ftrace_graph_get_ret_stack(current, 0);

		return record ? (unsigned long)record->retp : 0;
	}
#endif
	node = newest_record(current, hook);
	return node ? read_record(current, node, hook).frame : 0;
}

unsigned long __real_parent_ip(unsigned long parent_ip)
{
	return __real_return_address(current, parent_ip, newest_frame(parent_ip)) ?: parent_ip;
}
NOKPROBE_SYMBOL(__real_parent_ip);
