/* SPDX-License-Identifier: GPL-2.0 */
/*
 * function_graph, kretprobes and rethook each hook a function's return by
 * replacing its return address with a trampoline. Each keeps the address that it
 * found, which may be another's trampoline. These helpers see through all three.
 *
 * A hooked call is known by its frame. On arm64 that is the caller's frame
 * pointer, and on x86 the place of the return address on the stack.
 */
#ifndef _LINUX_RETURN_HOOKS_H
#define _LINUX_RETURN_HOOKS_H

#include <linux/compiler.h>
#include <linux/kconfig.h>
#include <linux/types.h>

struct task_struct;

/* Drop the current task's records of calls that are deeper than @frame. */
void rethook_abandon_calls(unsigned long frame);
void kretprobe_abandon_calls(unsigned long frame);

void arch_rethook_trampoline(void);

static __always_inline bool is_rethook_hook(unsigned long addr)
{
	return IS_ENABLED(CONFIG_RETHOOK) && addr == (unsigned long)arch_rethook_trampoline;
}

#ifdef CONFIG_RETURN_HOOKS

void return_to_handler(void);
void __kretprobe_trampoline(void);

static __always_inline bool is_graph_hook(unsigned long addr)
{
	return IS_ENABLED(CONFIG_FUNCTION_GRAPH_TRACER) && addr == (unsigned long)return_to_handler;
}

static __always_inline bool is_kretprobe_hook(unsigned long addr)
{
	return IS_ENABLED(CONFIG_KRETPROBES) && !IS_ENABLED(CONFIG_KRETPROBE_ON_RETHOOK) &&
	       addr == (unsigned long)__kretprobe_trampoline;
}

static __always_inline bool is_return_hook(unsigned long addr)
{
	return is_graph_hook(addr) || is_rethook_hook(addr) || is_kretprobe_hook(addr);
}

unsigned long __real_return_address(struct task_struct *task, unsigned long addr,
				    unsigned long frame);
unsigned long __real_parent_ip(unsigned long parent_ip);

/*
 * Where the call with @frame finally returns to, given the return address @addr
 * that it has now. Returns 0 if a hook has no record of that call, as happens
 * when @task runs during the search. Works in any context.
 */
static __always_inline unsigned long
real_return_address(struct task_struct *task, unsigned long addr, unsigned long frame)
{
	return unlikely(is_return_hook(addr)) ? __real_return_address(task, addr, frame) : addr;
}

/* The same for an ftrace callback, whose function may have been hooked already. */
static __always_inline unsigned long real_parent_ip(unsigned long parent_ip)
{
	return unlikely(is_return_hook(parent_ip)) ? __real_parent_ip(parent_ip) : parent_ip;
}

/*
 * For a function that got control back although what it called never returned,
 * as after a suspend to RAM. RCU must be watching.
 */
static __always_inline void return_hooks_abandon_callees(void)
{
	unsigned long frame = (unsigned long)__builtin_frame_address(0) + 1;

	if (IS_ENABLED(CONFIG_RETHOOK))
		rethook_abandon_calls(frame);
	if (IS_ENABLED(CONFIG_KRETPROBES) && !IS_ENABLED(CONFIG_KRETPROBE_ON_RETHOOK))
		kretprobe_abandon_calls(frame);
}

#else /* !CONFIG_RETURN_HOOKS */

/* Here rethook sees through its own hooks alone. */
static inline bool is_return_hook(unsigned long addr)
{
	return is_rethook_hook(addr);
}

static inline unsigned long
real_return_address(struct task_struct *task, unsigned long addr, unsigned long frame)
{
	return addr;
}

static inline unsigned long real_parent_ip(unsigned long parent_ip)
{
	return parent_ip;
}

static inline void return_hooks_abandon_callees(void) { }

#endif /* CONFIG_RETURN_HOOKS */
#endif /* _LINUX_RETURN_HOOKS_H */
