// SPDX-License-Identifier: GPL-2.0
/* Hooks that are a probe on a tracepoint. */
#include <linux/tracepoint.h>

#include "internal.h"

void text_hook_tracepoint(struct tracepoint *tp, void *probe, void *data)
{
	struct text_hook *hook;

	guard(mutex)(&text_hooks_mutex);
	hook = text_hook_new(TEXT_WAY_TRACEPOINT, TEXT_HOOK_KEY(tp, probe, data),
			     TEXT_HOOK_TRACEPOINT);
	text_hook_set_place(hook, "%s", tp->name);
	text_hook_set_handler(hook, "%ps", probe);
	text_hook_add(hook, &hook->key);
}

void text_hook_release_tracepoint(struct tracepoint *tp, void *probe, void *data)
{
	guard(mutex)(&text_hooks_mutex);

	text_hook_put(text_hook_find(TEXT_HOOK_KEY(tp, probe, data)));
}
