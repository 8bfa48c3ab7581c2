// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "ktext/format/hooks.h"
#include "ktext/ktext.h"

bool text_hook__parse(struct text_hook *hook, const struct text_journal_entry *entry)
{
	char **strings[] = { &hook->place, &hook->handler, &hook->cgroup };
	char *pos = (char *)entry->data + sizeof(hook->info), *end = (char *)entry + entry->size;
	size_t i;

	if (pos >= end)
		return false;
	*hook = (struct text_hook){
		.kind = entry->kind, .addr = entry->addr, .nr_sites = entry->len,
		.task = { entry->pid, entry->tid, "" },
	};
	memcpy(&hook->info, entry->data, sizeof(hook->info));
	memcpy(hook->task.comm, entry->comm, sizeof(hook->task.comm) - 1);

	for (i = 0; i < ARRAY_SIZE(strings); i++) {
		*strings[i] = pos;
		pos = memchr(pos, '\0', end - pos);
		if (!pos++)
			return false;
	}
	return true;
}

int text_hooks__add_entry(struct text_hooks *hooks, const struct text_journal_entry *entry)
{
	struct text_hook hook;

	return text_hook__parse(&hook, entry) ? text_hooks__apply(hooks, &hook, entry->time) :
						-EBADMSG;
}

int text_hooks__add_sites(struct text_hooks *hooks, const char *lines)
{
	char name[TEXT_ESCAPED_SIZE], *pos;
	const char *end;
	u64 id, addr;
	int err = 0;

	for (; *lines && !err; lines = end + 1) {
		end = strchr(lines, '\n');
		id = strtoull(lines, &pos, 10);
		addr = strtoull(pos, &pos, 16);
		if (!end || pos >= end || *pos++ != ' ' || end - pos >= (long)sizeof(name))
			return -EBADMSG;
		*(char *)mempcpy(name, pos, end - pos) = '\0';
		err = text_hooks__add_site(hooks, id, addr, name);
	}
	return err;
}
