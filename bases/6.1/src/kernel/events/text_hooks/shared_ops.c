// SPDX-License-Identifier: GPL-2.0
/* The users of register_ftrace_direct() share one ftrace_ops. Each of its sites is a hook. */
#include <linux/ftrace.h>

#include "../../trace/ftrace_internal.h"
#include "internal.h"

#ifdef CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS
void text_hook_direct(unsigned long ip, unsigned long target)
{
	const struct text_hook_key key = { (void *)ip, &direct_ops };
	struct text_hook *old, *hook;

	guard(mutex)(&text_hooks_mutex);
	old = text_hook_find(&key);
	hook = old ?: text_hook_new(TEXT_WAY_DIRECT, &key, TEXT_HOOK_DIRECT);
	hook->facts.addr = ip;
	hook->facts.info.flags = TEXT_HOOK_CHANGES;
	text_hook_set_handler(hook, "%ps", (void *)target);
	if (old)
		text_hook_changed(hook);
	else
		text_hook_add(hook, NULL);
}
#endif
