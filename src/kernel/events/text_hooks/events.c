// SPDX-License-Identifier: GPL-2.0
/* Trace events claim the probes that they are made of, for a tracefs instance or a perf event. */
#include <linux/perf_event.h>
#include <linux/perf_text.h>
#include <linux/syscalls.h>

#include "../../trace/trace.h"
#include "internal.h"

/* Returns false for an event that hooks no kernel code. Without @file it is for perf. */
static bool find_group(struct trace_event_call *call, struct trace_event_file *file,
		       struct text_hook_key *group)
{
	struct tracepoint *tp;
	void *probe;

	if (call->flags & TRACE_EVENT_FL_KPROBE) {
		*group = (struct text_hook_key){ call };
	} else if (call->flags & TRACE_EVENT_FL_TRACEPOINT) {
		probe = file ? call->class->probe : call->class->perf_probe;
		*group = (struct text_hook_key){ call->tp, probe, (void *)file ?: call };
	} else if (IS_ENABLED(CONFIG_FTRACE_SYSCALLS) && is_syscall_trace_event(call)) {
		probe = trace_syscall_probe(call, !file, &tp);
		*group = (struct text_hook_key){ tp, probe, file ? file->tr : NULL };
	} else {
		return false;
	}
	return true;
}

static struct text_hook *new_claim(const struct text_hook_key *key, struct trace_event_call *call)
{
	struct text_hook *hook = text_hook_new(TEXT_WAY_CLAIM, key, 0);

	hook->call = call;
	if (!(call->flags & TRACE_EVENT_FL_KPROBE))
		text_hook_set_place(hook, "%s:%s", call->class->system, trace_event_name(call));
	return hook;
}

/* For a hook whose place does not tell which event it is. */
static void name_event(struct text_hook *hook, const char *user, struct trace_event_call *call)
{
	text_hook_set_handler(hook, "%s, event %s:%s", user, call->class->system,
			      trace_event_name(call));
}

void text_hook_claim_event(struct trace_event_file *file)
{
	struct trace_event_call *call = file->event_call;
	const char *instance = file->tr->name;
	struct text_hook_key group;
	struct text_hook *hook;

	if (!find_group(call, file, &group))
		return;

	guard(mutex)(&text_hooks_mutex);
	hook = new_claim(TEXT_HOOK_KEY(file), call);
	text_hook_set_handler(hook, "tracefs%s%s", instance ? " instance " : "", instance ?: "");
	if (!hook->has_own_place) {
		const char *handler = no_free_ptr(hook->facts.handler);

		name_event(hook, handler, call);
		kfree(handler);
	}
	text_hook_add(hook, &group);
}

void text_hook_claim_fprobe_event(const void *probe, struct ftrace_ops *ops,
				  struct trace_event_call *call)
{
	struct text_hook *hook;

	guard(mutex)(&text_hooks_mutex);
	hook = text_hook_new(TEXT_WAY_CLAIM, TEXT_HOOK_KEY(probe), TEXT_HOOK_FPROBE);
	name_event(hook, "tracefs", call);
	text_hook_add(hook, TEXT_HOOK_KEY(ops));
}

void text_hook_claim_perf(struct perf_event *event, struct trace_event_call *call)
{
	struct bpf_prog *prog = NULL;
	struct text_hook_key key, group;
	struct text_hook *hook, *old;

	/* An inherited event is its parent's. */
	if (event->parent || !find_group(call, NULL, &group))
		return;

#ifdef CONFIG_BPF_SYSCALL
	prog = event->prog;
#endif
	key = prog ? (struct text_hook_key){ prog, event } :
		     (struct text_hook_key){ call, task_tgid(current) };

	guard(mutex)(&text_hooks_mutex);
	old = event->hook;
	hook = text_hook_find(&key);
	if (hook) {
		hook->users++;
	} else {
		hook = new_claim(&key, call);
		if (IS_ENABLED(CONFIG_BPF_SYSCALL) && prog)
			text_hook_set_prog(hook, prog);
		else
			text_hook_set_handler(hook, "perf event");
		hook->unprivileged = !prog && (old ? old->unprivileged :
					       !(perf_text_access(false) & PERF_TEXT_HOOKS));

		if (old && old->users == 1)
			text_hook_replace(no_free_ptr(old), hook);
		else
			text_hook_add(hook, &group);
	}
	text_hook_put(old);
	event->hook = hook;
}

void text_hook_release_perf(struct perf_event *event)
{
	if (!event->hook)
		return;

	guard(mutex)(&text_hooks_mutex);
	text_hook_put(no_free_ptr(event->hook));
}
