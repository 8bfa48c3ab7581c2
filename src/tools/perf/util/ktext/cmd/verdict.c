// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <linux/kernel.h>

#include "ktext/cmd/cmd.h"

static int __printf(2, 0) add_note(struct text_verdict *verdict, const char *fmt, va_list args)
{
	char **note = text_append(verdict->notes, verdict->nr_notes);

	if (note && vasprintf(note, fmt, args) >= 0)
		return 0;
	verdict->nr_notes -= !!note;
	return -ENOMEM;
}

int text_verdict__not_checked(struct text_cmd *cmd, const char *fmt, ...)
{
	va_list args;
	int err;

	va_start(args, fmt);
	err = add_note(&cmd->verdict, fmt, args);
	va_end(args);
	cmd->verdict.unchecked = true;
	return err;
}

int text_verdict__not_covered(struct text_cmd *cmd, const char *fmt, ...)
{
	va_list args;
	int err;

	va_start(args, fmt);
	err = add_note(&cmd->verdict, fmt, args);
	va_end(args);
	return err;
}

int text_verdict__note_kernel(struct text_cmd *cmd)
{
	const struct kernel_text *text = &cmd->rec->text;
	u32 flags = text_flags__shortcomings(text->info.flags);
	int err = 0;

	if (!text->begun)
		return text_verdict__not_checked(cmd,
			"whether all CPUs were listened to until the end: stock perf made this recording");

	/* Patches to the kernel proper are never withheld, and x86 has always recorded them. */
	if (cmd->kinds == 1 << TEXT_KIND_KERNEL)
		flags &= TEXT_PER_CPU |
			 (text_arch(text)->stock_records_pokes ? 0 : TEXT_HAS_REGISTRY);
	if (!(cmd->kinds & 1 << TEXT_KIND_BPF))
		flags &= ~TEXT_WITHHELD_BPF;

	for (; flags && !err; flags &= flags - 1)
		err = text_verdict__not_checked(cmd, "%s", text_flags__explain(flags & -flags));
	return err;
}

static bool is_wanted(struct text_cmd *cmd, const struct text_fault *fault)
{
	struct kernel_text *text = &cmd->rec->text;
	const struct text_filter *filter = &cmd->filter;
	u64 before = fault->time - 1;
	const struct text_poke *poke = text_history__last_poke(&text->history, before, fault->addr);
	const struct text_sym *sym = text_site__symbol(text, before, fault->addr, fault->len);

	return fault->time >= filter->from && (!poke || poke->time <= filter->to) &&
	       text_filter__matches(filter, sym, fault->addr, fault->len);
}

int text_verdict__note_gaps(struct text_cmd *cmd)
{
	size_t i;

	if (text_history__has_loss(&cmd->rec->text.history, cmd->filter.from, cmd->filter.to))
		return text_verdict__not_checked(cmd,
			"changes whose records may have been lost: see perf text verify");

	for (i = 0; i < cmd->replay.nr_faults; i++) {
		if (is_wanted(cmd, &cmd->replay.faults[i]))
			return text_verdict__not_checked(cmd,
				"when text changed without a record: see perf text verify");
	}
	return 0;
}

int text_verdict__note_empty(struct text_cmd *cmd)
{
	const struct text_replay *replay = &cmd->replay;

	if (replay->compared || replay->pokes > replay->unchecked_pokes)
		return 0;
	return text_verdict__not_checked(cmd,
		"any bytes at all: the recording has none to compare (perf record --kcore)");
}

void text_verdict__print_notes(struct text_cmd *cmd)
{
	const struct text_verdict *verdict = &cmd->verdict;
	size_t i;

	if (cmd->json) {
		text_json__open_array("not_checked");
		for (i = 0; i < verdict->nr_notes; i++)
			text_json__string(NULL, verdict->notes[i]);
		text_json__close();
	}
	for (i = 0; i < verdict->nr_notes && !cmd->json; i++)
		printf("not checked: %s\n", verdict->notes[i]);
}

enum text_status text_verdict__print(struct text_cmd *cmd, bool failed)
{
	const struct text_verdict *verdict = &cmd->verdict;

	text_verdict__print_notes(cmd);
	if (cmd->json)
		text_json__string("verdict",
				  failed ? "failed" : verdict->unchecked ? "unchecked" : "ok");
	return failed ? TEXT_STATUS_FAILED : verdict->unchecked ? TEXT_STATUS_UNCHECKED :
			TEXT_STATUS_OK;
}

void text_verdict__exit(struct text_verdict *verdict)
{
	while (verdict->nr_notes)
		free(verdict->notes[--verdict->nr_notes]);
	free(verdict->notes);
}
