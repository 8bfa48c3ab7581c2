/* SPDX-License-Identifier: GPL-2.0 */
/* Hooks that share one ftrace_ops. Include <linux/text_hooks.h>, not this file. */
#ifndef _LINUX_TEXT_HOOKS_SHARED_OPS_H
#define _LINUX_TEXT_HOOKS_SHARED_OPS_H

/* ip, &direct_ops. Again if the call is given another target. */
TEXT_HOOK_CALL(void text_hook_direct(unsigned long ip, unsigned long target));

/* Is @ops left out of the list, because each of its sites is a hook of its own? */
#define text_hook_per_site(ops)	((ops) == &direct_ops)

#endif /* _LINUX_TEXT_HOOKS_SHARED_OPS_H */
