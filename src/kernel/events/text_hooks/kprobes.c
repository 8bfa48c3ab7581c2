// SPDX-License-Identifier: GPL-2.0
/* Hooks that are a kprobe or a kretprobe. */
#include <linux/kprobes.h>
#include <linux/trace_events.h>

#include "internal.h"

void text_hook_kprobe(struct kprobe *p, bool hooks_return)
{
	struct kretprobe *rp = hooks_return ? container_of(p, struct kretprobe, kp) : NULL;
	struct trace_event_call *call = NULL;
	struct text_hook *hook;

	guard(mutex)(&text_hooks_mutex);
	if (text_hook_find(TEXT_HOOK_KEY(p)))
		return;

	if (IS_ENABLED(CONFIG_KPROBE_EVENTS))
		call = trace_kprobe_event_of(p, rp);

	hook = text_hook_new(TEXT_WAY_KPROBE, TEXT_HOOK_KEY(p),
			     rp ? TEXT_HOOK_KRETPROBE : TEXT_HOOK_KPROBE);
	hook->facts.addr = (unsigned long)p->addr;
	/* A handler gets the registers to do with as it likes. */
	if (!call)
		hook->facts.info.flags = TEXT_HOOK_CHANGES;
	if (rp)
		text_hook_set_handler(hook, "%ps", rp->handler ?: rp->entry_handler);
	else
		text_hook_set_handler(hook, "%ps", (void *)p->pre_handler ?: p->post_handler);
	text_hook_add(hook, call ? TEXT_HOOK_KEY(call) : NULL);
}
