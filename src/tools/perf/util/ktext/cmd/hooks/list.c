// SPDX-License-Identifier: GPL-2.0
/* perf text hooks: who has hooked what. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "debug.h"
#include "ktext/cmd/hooks/rows.h"
#include "ktext/session/running.h"

int text_hooks__ask(struct text_cmd *cmd)
{
	return ktext__read_hooks(cmd->rec, cmd->every_site || cmd->filter.typed);
}

/* In nanoseconds, as of the moment that is asked about or its end, or -1. */
static s64 age_of(struct text_cmd *cmd, const struct text_hook *hook)
{
	const struct kernel_text *text = &cmd->rec->text;
	u64 asked = min(cmd->filter.to, text->end), time = min(asked, hook->until);
	s64 age = text->hooks.boottime + (time - text->hooks.time) - hook->info.boottime;

	return !text->hooks.known || (!hook->info.boottime && hook->task.pid) ? -1 :
	       max_t(s64, age, 0);
}

static void add_age(struct text_grid *grid, s64 age)
{
	long s = age / NSEC_PER_SEC;

	if (age < 0)
		text_grid__add(grid, "?");
	else if (s < 60)
		text_grid__add(grid, "%.1fs", (double)age / NSEC_PER_SEC);
	else if (s < 3600)
		text_grid__add(grid, "%ldm%02lds", s / 60, s % 60);
	else if (s < 86400)
		text_grid__add(grid, "%ldh%02ldm", s / 3600, s / 60 % 60);
	else
		text_grid__add(grid, "%ldd%02ldh", s / 86400, s / 3600 % 24);
}

static void add_row(struct text_cmd *cmd, struct text_grid *grid, const struct text_hook *hook,
		    const char *place)
{
	text_grid__add(grid, "%c", hook->info.flags & TEXT_HOOK_CHANGES ? '!' : ' ');
	text_grid__add(grid, "%s", place);
	text_grid__add(grid, "%s", text_hook__mechanism(hook));
	text_grid__add(grid, "%s", text_hook__handler(hook));
	text_grid__add(grid, "%s", text_hook__owner(hook));
	text_grid__add(grid, "%s", text_hook__user(cmd, hook));
	add_age(grid, age_of(cmd, hook));
	if (hook->until == TEXT_FOREVER)
		text_grid__add(grid, "%s", text_hook__remarks(hook));
	else
		text_grid__add(grid, "%s (detached at %s)", text_hook__remarks(hook),
			       text_print__time(hook->until));
	text_grid__end_row(grid);
}

static void add_rows(struct text_cmd *cmd, struct text_grid *grid, const struct text_hook *hook)
{
	size_t i;

	if (!cmd->every_site || hook->nr_sites <= 1 || !hook->nr_named) {
		add_row(cmd, grid, hook, text_hook__place(&cmd->filter, hook));
		return;
	}
	for (i = 0; i < hook->nr_named; i++) {
		if (text_hook__site_matches(&cmd->filter, &hook->sites[i]))
			add_row(cmd, grid, hook, text_print__name(hook->sites[i].name));
	}
}

static void print_json(struct text_cmd *cmd, const struct text_hook *hook)
{
	s64 age = age_of(cmd, hook);
	size_t i;

	text_json__open(NULL);
	text_hook__json(cmd, hook);
	if (age >= 0)
		text_json__decimal("age", "%.3f", (double)age / NSEC_PER_SEC);
	else
		text_json__string("age", NULL);
	if (hook->from)
		text_json__time("attached", hook->from);
	if (hook->until != TEXT_FOREVER)
		text_json__time("detached", hook->until);

	if (cmd->every_site && hook->nr_named) {
		text_json__open_array("sites");
		for (i = 0; i < hook->nr_named; i++) {
			if (hook->nr_sites > 1 &&
			    !text_hook__site_matches(&cmd->filter, &hook->sites[i]))
				continue;
			text_json__open(NULL);
			text_json__string("place", hook->sites[i].name);
			if (hook->sites[i].addr)
				text_json__address("address", hook->sites[i].addr);
			text_json__close();
		}
		text_json__close();
	}
	text_json__close();
}

static int note_limits(struct text_cmd *cmd, size_t without_sites)
{
	struct ktext *rec = cmd->rec;
	int err = 0;

	if (!rec->text.hooks.known)
		err = text_verdict__not_covered(cmd,
			"owners and ages: this kernel has no /proc/text_hooks. An owner above is a process that holds the program's perf event");
	if (!err && !rec->text.hooks.known)
		err = text_verdict__not_covered(cmd,
			"the handlers of kprobes and of functions with several tracers, and tracepoints that a module or perf has hooked");
	if (!err && rec->unmounted)
		err = text_verdict__not_covered(cmd, "what %s tells, as that is not mounted",
						rec->unmounted);
	if (!err && without_sites && (cmd->filter.typed || cmd->every_site))
		err = text_verdict__not_covered(cmd,
			"the functions of %zu hook%s above: only the first is known%s",
			without_sites, without_sites == 1 ? "" : "s",
			rec->text.info.flags & TEXT_NAMES_ONLY ? " (perf record --text-poke)" : "");
	if (!err && text_history__has_loss(&rec->text.history, 0, cmd->filter.to))
		err = text_verdict__not_covered(cmd,
			"hooks that came or went while records were lost");
	return err;
}

int text_cmd__hooks(struct text_cmd *cmd)
{
	static const char * const titles[] = {
		"", "PLACE", "MECHANISM", "HANDLER", "OWNER", "USER", ">AGE", "CGROUP", NULL
	};
	const struct text_hooks *hooks = &cmd->rec->text.hooks;
	size_t listed = 0, without_sites = 0;
	const struct text_hook *hook;
	struct text_grid grid = {};
	bool marked = false;
	int err;

	if (!cmd->live && !hooks->known) {
		pr_err("The recording has no hooks. It takes this perf, a kernel with /proc/text_hooks, and CAP_PERFMON to record them.\n");
		return -ENODATA;
	}

	if (cmd->json)
		text_json__rows("hooks");
	for (hook = hooks->all; hook < hooks->all + hooks->nr; hook++) {
		if (hook->from > cmd->filter.to || hook->until <= cmd->filter.from ||
		    !text_hook__matches(&cmd->filter, hook))
			continue;
		listed++;
		without_sites += text_hook__lacks_sites(hook);
		marked |= hook->info.flags & TEXT_HOOK_CHANGES;
		if (cmd->json)
			print_json(cmd, hook);
		else
			add_rows(cmd, &grid, hook);
	}

	err = text_grid__print(&grid, titles) ?: note_limits(cmd, without_sites);
	if (err)
		return err;
	if (marked && !cmd->json)
		printf("\n! can change what the kernel does\n");
	if (!listed && !cmd->json)
		printf("No hook%s%s.\n", cmd->filter.typed ? " on " : "s",
		       text_print__name(cmd->filter.typed ?: ""));
	text_verdict__print_notes(cmd);
	return TEXT_STATUS_OK;
}
