// SPDX-License-Identifier: GPL-2.0
/* The users of function_graph share one ftrace_ops. Each claims it, and has its own filter. */
#include <linux/ftrace.h>

#include "internal.h"

void text_hook_claim_graph(struct ftrace_ops *subops, struct ftrace_ops *manager)
{
#ifdef CONFIG_FUNCTION_GRAPH_TRACER
	struct text_hook *hook;

	guard(mutex)(&text_hooks_mutex);
	hook = text_hook_new(TEXT_WAY_CLAIM, TEXT_HOOK_KEY(subops), TEXT_HOOK_GRAPH);
	text_hook_set_tracer(hook, subops, container_of(subops, struct fgraph_ops, ops)->retfunc);
	text_hook_add(hook, TEXT_HOOK_KEY(manager));
#endif
}
