/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel says about hooks, into the model. */
#ifndef __PERF_KTEXT_FORMAT_HOOKS_H
#define __PERF_KTEXT_FORMAT_HOOKS_H

#include <linux/text_journal.h>

#include "ktext/model/hooks.h"

static inline bool text_entry__is_of_hook(const struct text_journal_entry *entry)
{
	return entry->kind >= TEXT_JOURNAL_ATTACH && entry->kind <= TEXT_JOURNAL_DETACH;
}

/* For an entry from ATTACH to UNLOAD. The strings stay its own. False if it is malformed. */
bool text_hook__parse(struct text_hook *hook, const struct text_journal_entry *entry);
/* These two return 0, -EBADMSG or -ENOMEM. */
int text_hooks__add_entry(struct text_hooks *hooks, const struct text_journal_entry *entry);
/* Takes whole lines of /proc/text_hook_sites. */
int text_hooks__add_sites(struct text_hooks *hooks, const char *lines);

#endif /* __PERF_KTEXT_FORMAT_HOOKS_H */
