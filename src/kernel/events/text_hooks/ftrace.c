// SPDX-License-Identifier: GPL-2.0
/* Hooks that are an ftrace_ops or a direct call. */
#include <linux/bpf.h>
#include <linux/fprobe.h>
#include <linux/kprobes.h>
#include <linux/livepatch.h>

#include "../../trace/ftrace_internal.h"
#include "../../trace/trace.h"
#include "internal.h"

/* These serve hooks that are listed one by one, or do nothing at all. */
static bool is_plumbing(struct ftrace_ops *ops)
{
#ifdef CONFIG_KPROBES_ON_FTRACE
	if (ops->saved_func == kprobe_ftrace_handler)
		return true;
#endif
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS
	if (text_hook_per_site(ops) ||
	    (IS_ENABLED(CONFIG_BPF_SYSCALL) && IS_ENABLED(CONFIG_BPF_JIT) &&
	     bpf_trampoline_owns_ops(ops)))
		return true;
#endif
	return ops->saved_func == ftrace_stub && !(ops->flags & FTRACE_OPS_FL_PID);
}

static void find_direct_target(unsigned long ip, void *target)
{
	*(unsigned long *)target = ftrace_find_rec_direct(ip);
}

/* A tracer is known by its instance of tracefs, if it has one. */
void text_hook_set_tracer(struct text_hook *hook, struct ftrace_ops *ops, void *handler)
{
	struct trace_array *tr = ops->flags & FTRACE_OPS_FL_PID ? ops->private : NULL;

	if (tr)
		text_hook_set_handler(hook, "tracefs%s%s", tr->name ? " instance " : "",
				      tr->name ?: "");
	else
		text_hook_set_handler(hook, "%ps", handler);
}

static void describe(struct text_hook *hook, struct ftrace_ops *ops)
{
	struct fprobe *fp = IS_ENABLED(CONFIG_FPROBE) ? ftrace_ops_fprobe(ops) : NULL;
	void *handler = ops->saved_func;

	if (ops->flags & (FTRACE_OPS_FL_IPMODIFY | FTRACE_OPS_FL_DIRECT))
		hook->facts.info.flags |= TEXT_HOOK_CHANGES;

	if (ops->flags & FTRACE_OPS_FL_DIRECT) {
		hook->facts.info.type = TEXT_HOOK_DIRECT;
		ftrace_ops_visit_sites(ops, find_direct_target, &handler);
	} else if (fp) {
		hook->facts.info.type = TEXT_HOOK_FPROBE;
		handler = (void *)fp->entry_handler ?: fp->exit_handler;
#ifdef CONFIG_FUNCTION_GRAPH_TRACER
	} else if (ops->saved_func == ftrace_graph_func) {
		hook->facts.info.type = TEXT_HOOK_GRAPH;
		handler = ftrace_graph_return;
#endif
	}

	text_hook_set_tracer(hook, ops, handler);
}

void text_hook_ftrace(struct ftrace_ops *ops)
{
	struct text_hook *hook;

	if (is_plumbing(ops))
		return;

	guard(mutex)(&text_hooks_mutex);
	hook = text_hook_find(TEXT_HOOK_KEY(ops));
	if (hook) {
		if (ops->flags & FTRACE_OPS_FL_DIRECT)
			describe(hook, ops);
		text_hook_changed(hook);
		return;
	}

	hook = text_hook_new(TEXT_WAY_FTRACE, TEXT_HOOK_KEY(ops), TEXT_HOOK_FTRACE);
	describe(hook, ops);
	text_hook_add(hook, &hook->key);
}

#ifdef CONFIG_LIVEPATCH
void text_hook_claim_livepatch(struct klp_func *func, struct ftrace_ops *ops)
{
	struct text_hook *hook;

	/* The sites of @ops are looked at. */
	guard(mutex)(&ftrace_lock);
	guard(mutex)(&text_hooks_mutex);
	hook = text_hook_new(TEXT_WAY_CLAIM, TEXT_HOOK_KEY(func), TEXT_HOOK_LIVEPATCH);
	hook->facts.info.flags = TEXT_HOOK_CHANGES;
	text_hook_set_handler(hook, "%ps", func->nop ? func->old_func : func->new_func);
	text_hook_add(hook, TEXT_HOOK_KEY(ops));
}
#endif
