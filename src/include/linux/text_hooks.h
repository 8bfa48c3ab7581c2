/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The list of hooks on kernel text, and who attached each. ftrace, kprobes and
 * tracepoints report every handler, so a module has nothing to do.
 *
 * A layer that attaches on behalf of others claims the attachment first. The list
 * then shows the claim, and not the layer's own handler:
 *
 *	text_hook_claim_livepatch(func, ops);
 *	err = register_ftrace_function(ops);
 *	...
 *	text_hook_release(func, NULL);		// also if that failed
 *
 * All of these sleep, and none fails. See Documentation/trace/text-hooks.rst.
 */
#ifndef _LINUX_TEXT_HOOKS_H
#define _LINUX_TEXT_HOOKS_H

#include <linux/types.h>

struct bpf_prog;
struct bpf_trampoline;
struct ftrace_ops;
struct klp_func;
struct kprobe;
struct module;
struct perf_event;
struct pt_regs;
struct trace_event_call;
struct trace_event_file;
struct tracepoint;

#ifdef CONFIG_TEXT_HOOKS
#define TEXT_HOOK_CALL(declaration)	declaration
#else
#define TEXT_HOOK_CALL(declaration)	static inline declaration { }
#endif

/* Ends a hook or a claim, by the two pointers in the comments below. */
TEXT_HOOK_CALL(void text_hook_release(const void *a, const void *b));

/* ops, NULL. With ftrace_lock held; again whenever its filter has changed. */
TEXT_HOOK_CALL(void text_hook_ftrace(struct ftrace_ops *ops));
/* p, NULL. While it is enabled. */
TEXT_HOOK_CALL(void text_hook_kprobe(struct kprobe *p, bool hooks_return));
/* With tracepoints_mutex held, and while the probe is on @tp. */
TEXT_HOOK_CALL(void text_hook_tracepoint(struct tracepoint *tp, void *probe, void *data));
TEXT_HOOK_CALL(void text_hook_release_tracepoint(struct tracepoint *tp, void *probe, void *data));
/* prog, tr */
TEXT_HOOK_CALL(void text_hook_trampoline(struct bpf_prog *prog, struct bpf_trampoline *tr));

/* func, NULL */
TEXT_HOOK_CALL(void text_hook_claim_livepatch(struct klp_func *func, struct ftrace_ops *ops));
/* file, NULL */
TEXT_HOOK_CALL(void text_hook_claim_event(struct trace_event_file *file));
/* probe, NULL. An fprobe event hooks its function even while it is disabled. */
TEXT_HOOK_CALL(void text_hook_claim_fprobe_event(const void *probe, struct ftrace_ops *ops,
						 struct trace_event_call *call));
/* prog, ops */
TEXT_HOOK_CALL(void text_hook_claim_multi(struct bpf_prog *prog, struct ftrace_ops *ops,
					  bool hooks_return));
/* data, tp */
TEXT_HOOK_CALL(void text_hook_claim_raw_tp(struct bpf_prog *prog, struct tracepoint *tp,
					   void *probe, void *data));
/* Again when the event gets or loses its BPF program. */
TEXT_HOOK_CALL(void text_hook_claim_perf(struct perf_event *event, struct trace_event_call *call));
TEXT_HOOK_CALL(void text_hook_release_perf(struct perf_event *event));

/* For the hook of @a and @b, which are the program and the event if it is a perf event's. */
TEXT_HOOK_CALL(void text_hook_set_link(const void *a, const void *b, u32 link_id));

/* For the log alone. A program may be unloaded in any context but NMI. */
TEXT_HOOK_CALL(void text_log_module(struct module *mod, bool leaving));
TEXT_HOOK_CALL(void text_log_bpf_prog(struct bpf_prog *prog, bool leaving));

#include <linux/text_hooks_shared_ops.h>

#undef TEXT_HOOK_CALL

/* Runs the slow paths of a system call's entry and exit, in a kthread that has no work there. */
void text_cost_syscall_paths(struct pt_regs *regs);

#endif /* _LINUX_TEXT_HOOKS_H */
