/* SPDX-License-Identifier: GPL-2.0 */
/* Hooks that share one ftrace_ops. Include <linux/text_hooks.h>, not this file. */
#ifndef _LINUX_TEXT_HOOKS_SHARED_OPS_H
#define _LINUX_TEXT_HOOKS_SHARED_OPS_H

/* subops, NULL. For the ops of an fgraph_ops, with ftrace_lock held. */
TEXT_HOOK_CALL(void text_hook_claim_graph(struct ftrace_ops *subops, struct ftrace_ops *manager));

/* Is @ops left out of the list, because each of its sites is a hook of its own? */
#define text_hook_per_site(ops)	false

#endif /* _LINUX_TEXT_HOOKS_SHARED_OPS_H */
