// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/text_journal.h>

#include "ktext/model/history.h"
#include "ktext/model/hooks.h"

const char *text_hook__mechanism(const struct text_hook *hook)
{
	static const char * const names[] = {
		[TEXT_HOOK_FTRACE]		= "ftrace",
		[TEXT_HOOK_GRAPH]		= "function_graph",
		[TEXT_HOOK_DIRECT]		= "direct",
		[TEXT_HOOK_LIVEPATCH]		= "livepatch",
		[TEXT_HOOK_KPROBE]		= "kprobe",
		[TEXT_HOOK_KRETPROBE]		= "kretprobe",
		[TEXT_HOOK_FPROBE]		= "fprobe",
		[TEXT_HOOK_KPROBE_MULTI]	= "kprobe_multi",
		[TEXT_HOOK_KRETPROBE_MULTI]	= "kretprobe_multi",
		[TEXT_HOOK_TRACEPOINT]		= "tracepoint",
		[TEXT_HOOK_FENTRY]		= "fentry",
		[TEXT_HOOK_FEXIT]		= "fexit",
		[TEXT_HOOK_FMOD_RET]		= "fmod_ret",
		[TEXT_HOOK_LSM]			= "lsm",
		[TEXT_HOOK_FREPLACE]		= "freplace",
		[TEXT_HOOK_MODULE]		= "module",
		[TEXT_HOOK_BPF_PROG]		= "bpf",
	};

	return (hook->info.type < ARRAY_SIZE(names) ? names[hook->info.type] : NULL) ?: "other";
}

static void forget_sites(struct text_hook *hook)
{
	while (hook->nr_named)
		free(hook->sites[--hook->nr_named].name);
	free(hook->sites);
	hook->sites = NULL;
}

static void hook_exit(struct text_hook *hook)
{
	forget_sites(hook);
	free(hook->place);
	free(hook->handler);
	free(hook->cgroup);
}

static int copy(struct text_hook *to, const struct text_hook *from)
{
	*to = *from;
	to->until = TEXT_FOREVER;
	to->place = strdup(from->place ?: "");
	to->handler = strdup(from->handler ?: "");
	to->cgroup = strdup(from->cgroup ?: "");
	return to->place && to->handler && to->cgroup ? 0 : -ENOMEM;
}

int text_hooks__append(struct text_hooks *hooks, const struct text_hook *hook)
{
	struct text_hook *added = text_append(hooks->all, hooks->nr);

	return added ? copy(added, hook) : -ENOMEM;
}

static struct text_hook *find(const struct text_hooks *hooks, u64 id)
{
	const size_t *index = text_table__find(&hooks->by_id, id);

	return index && *index < hooks->nr ? &hooks->all[*index] : NULL;
}

int text_hooks__apply(struct text_hooks *hooks, const struct text_hook *event, u64 time)
{
	struct text_hook old, *hook = find(hooks, event->info.id);
	size_t *index;
	int err;

	if (event->kind < TEXT_JOURNAL_ATTACH || event->kind > TEXT_JOURNAL_DETACH)
		return 0;

	/* What a list has is at least as new as an ATTACH that is still on its way. */
	if (hook && hook->until == TEXT_FOREVER && event->kind == TEXT_JOURNAL_ATTACH) {
		hook->from = time;
		return 0;
	}
	if (hook && event->kind == TEXT_JOURNAL_DETACH) {
		hook->until = time;
		hook->detached = event->info.boottime;
		hook->info.link_id = hook->info.link_id ?: event->info.link_id;
		return 0;
	}
	/* A perf event loses its program just before it goes. */
	if (hook && event->kind == TEXT_JOURNAL_CHANGE) {
		if (hook->info.prog_id && !event->info.prog_id)
			return 0;
		old = *hook;
		err = copy(hook, event);
		hook->from = old.from;
		hook_exit(&old);
		return err;
	}

	index = text_table__findnew(&hooks->by_id, event->info.id, sizeof(*index));
	if (!index)
		return -ENOMEM;
	*index = hooks->nr;
	err = text_hooks__append(hooks, event);
	if (err)
		return err;

	hook = &hooks->all[*index];
	if (event->kind == TEXT_JOURNAL_ATTACH)
		hook->from = time;
	/* It left before it could be listed. This tells who detached it, not whose it was. */
	if (event->kind == TEXT_JOURNAL_DETACH) {
		hook->until = time;
		hook->task.pid = TEXT_PID_UNKNOWN;
		hook->info.boottime = 0;
	}
	return 0;
}

int text_hook__add_site(struct text_hook *hook, u64 addr, const char *name)
{
	struct text_hook_site *site = text_append(hook->sites, hook->nr_named);

	if (!site)
		return -ENOMEM;
	*site = (struct text_hook_site){ addr, strdup(name) };
	return site->name ? 0 : -ENOMEM;
}

int text_hooks__add_site(struct text_hooks *hooks, u64 id, u64 addr, const char *name)
{
	struct text_hook *hook = find(hooks, id);

	return hook ? text_hook__add_site(hook, addr, name) : 0;
}

void text_hooks__forget_sites(struct text_hooks *hooks, u64 id)
{
	struct text_hook *hook = find(hooks, id);

	if (hook)
		forget_sites(hook);
}

void text_hooks__exit(struct text_hooks *hooks)
{
	while (hooks->nr)
		hook_exit(&hooks->all[--hooks->nr]);
	free(hooks->all);
	text_table__exit(&hooks->by_id);
	memset(hooks, 0, sizeof(*hooks));
}
