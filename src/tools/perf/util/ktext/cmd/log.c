// SPDX-License-Identifier: GPL-2.0
/* perf text log: what changed, when, by whom and how. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "color.h"
#include "debug.h"
#include "ktext/cmd/cmd.h"

static bool has_code(const struct text_change *change)
{
	return change->poke && change->count == 1;
}

/* The record knows best what it replaced, and with what. */
static void overlay(struct text_view *view, const u8 *bytes, u32 len)
{
	if (!len) {
		text_view__exit(view);
		return;
	}
	memcpy(view->bytes, bytes, len);
	memset(view->state, TEXT_BYTE_RECORDED, len);
	view->context = view->len - len;
}

static int read_patch(struct text_cmd *cmd, const struct text_change *change,
		      struct text_patch *patch)
{
	const struct text_history *h = &cmd->rec->text.history;
	const struct text_poke *poke = change->poke;
	/* The other mechanisms replace whole instructions. */
	bool context = change->action == TEXT_PATCHED && strcmp(change->mechanism, "ftrace") &&
		       strcmp(change->mechanism, "jump label");
	int err = text_patch__read(patch, &cmd->rec->source, poke->time, poke->time, poke->addr,
				   text_poke__span(poke), context);

	if (!err) {
		overlay(&patch->old, text_poke__old(h, poke), poke->old_len);
		overlay(&patch->new, text_poke__new(h, poke), poke->new_len);
	}
	return err;
}

static u64 address_of(const struct text_change *change)
{
	return change->poke ? change->poke->addr : change->sym->start;
}

static void print_json(struct text_cmd *cmd, const struct text_change *change,
		       const struct text_patch *patch)
{
	text_json__open(NULL);
	text_json__string("action", text_change__verb(change));
	text_json__string("mechanism", change->mechanism);
	text_json__time("time", change->time);
	if (change->count > 1)
		text_json__time("last_time", change->last_time);
	text_json__task(&cmd->rec->tasks[change->task]);
	text_json__int("count", change->count);
	text_json__int("bytes", change->bytes);

	if (change->whole_module)
		text_json__string("owner", change->sym->owner);
	else
		text_json__place(change->sym, address_of(change));
	if (has_code(change))
		text_patch__print(cmd, patch);
	text_json__close();
}

static void print_line(struct text_cmd *cmd, const struct text_change *change,
		       const struct text_patch *patch)
{
	const struct text_task *task = &cmd->rec->tasks[change->task];
	u64 addr = address_of(change);

	printf("%16s %15s %6d  ", text_print__time(change->time),
	       *task->comm ? text_print__name(task->comm) : "?", task->tid);
	color_fprintf(stdout, PERF_COLOR_BOLD, "%-11s", change->mechanism);
	printf(" %-9s ", text_change__verb(change));

	if (change->whole_module) {
		printf("%s: %" PRIu64 " symbol%s, %" PRIu64 " bytes\n",
		       text_print__name(change->sym->owner), change->count,
		       change->count == 1 ? "" : "s", change->bytes);
	} else if (change->count > 1) {
		printf("%" PRIu64 " sites in %.3f ms, the first %s\n", change->count,
		       (double)(change->last_time - change->time) / NSEC_PER_MSEC,
		       text_print__place(change->sym, addr));
	} else if (!change->poke) {
		printf("%" PRIx64 " %s: %" PRIu64 " bytes\n", addr,
		       text_print__place(change->sym, addr), change->bytes);
	} else {
		printf("%" PRIx64 " %s", addr,
		       change->sym ? text_print__place(change->sym, addr) : "");
		text_patch__print(cmd, patch);
	}
}

static int print_change(struct text_cmd *cmd, const struct text_change *change)
{
	struct text_patch patch = {};
	int err = 0;

	if (has_code(change))
		err = read_patch(cmd, change, &patch) ?: text_patch__disassemble(cmd, &patch);
	if (!err && cmd->json)
		print_json(cmd, change, &patch);
	else if (!err)
		print_line(cmd, change, &patch);
	text_patch__exit(&patch);
	return err;
}

/* The changes that are listed did happen. It is an empty list that needs a whole recording. */
static int conclude(struct text_cmd *cmd, size_t nr_changes)
{
	enum text_status status;

	if (nr_changes && !cmd->json)
		return TEXT_STATUS_OK;
	cmd->verdict.unchecked &= !nr_changes;

	status = text_verdict__print(cmd, false);
	if (cmd->json)
		return status;
	if (status)
		printf("COULD NOT CHECK whether there was such a change.\n");
	else
		pr_info("No such change was recorded.\n");
	return status;
}

int text_cmd__log(struct text_cmd *cmd)
{
	struct text_change *changes;
	size_t i, nr;
	int err;

	err = text_changes__collect(&cmd->rec->text, &cmd->filter, !cmd->every_site, &changes, &nr);
	err = err ?: text_verdict__note_kernel(cmd) ?: text_verdict__note_gaps(cmd);
	if (!err && cmd->json)
		text_json__rows("changes");

	for (i = 0; i < nr && !err; i++)
		err = print_change(cmd, &changes[i]);
	free(changes);
	return err ?: conclude(cmd, nr);
}
