// SPDX-License-Identifier: GPL-2.0
/* perf text verify: is the recording complete? */
#include <inttypes.h>
#include <linux/kernel.h>

#include "color.h"
#include "ktext/cmd/cmd.h"

static const struct kind {
	const char *key, *text;
} losses[] = {
	[TEXT_LOSS_OVERFLOW]	= { "lost", "records were lost: the ring buffer overflowed" },
	[TEXT_LOSS_CPU_OFFLINE]	= { "cpu offline",
		"the CPU went offline, and was not listened to at once when it returned" },
	[TEXT_LOSS_CPU_ADDED]	= { "cpu added",
		"the CPU came online after the start, and was not listened to" },
	[TEXT_LOSS_OVERWRITE]	= { "overwrite",
		"records may have been overwritten (--overwrite)" },
	[TEXT_LOSS_CUT_SHORT]	= { "cut short", "the recording is truncated: its end is missing" },
	[TEXT_LOSS_OTHER]	= { "other", "perf was not listening" },
	[TEXT_LOSS_JOURNAL]	= { "lost", "records were lost: the journal overflowed" },
}, faults[] = {
	[TEXT_FAULT_OLD_BYTES]	   = { "old bytes", "a poke's old bytes do not match" },
	[TEXT_FAULT_NO_ARRIVAL]	   = { "no arrival",
		"there is text whose arrival was not recorded" },
	[TEXT_FAULT_NO_DEPARTURE]  = { "no departure",
		"text is gone, but its departure was not recorded" },
	[TEXT_FAULT_LAST_SNAPSHOT] = { "last snapshot",
		"the last snapshot differs from the replay" },
};

struct report {
	struct text_cmd *cmd;
	size_t gaps;
};

static void print_loss(struct report *r, const struct text_loss *loss)
{
	u64 from = max(loss->from, r->cmd->rec->text.begin);

	r->gaps++;
	if (r->cmd->json) {
		text_json__open(NULL);
		text_json__string("kind", losses[loss->cause].key);
		text_json__time("from", from);
		text_json__time("time", min(loss->to, r->cmd->rec->text.end));
		text_json__int("cpu", loss->cpu);
		text_json__int("records", loss->records);
		text_json__string("message", losses[loss->cause].text);
		text_json__close();
		return;
	}

	color_fprintf(stdout, PERF_COLOR_RED, "gap");
	printf(" from %s to %s", text_print__time(from), text_print__time(loss->to));
	if (loss->cpu >= 0)
		printf(" on CPU %d", loss->cpu);
	printf(": ");
	if (loss->records)
		printf("%" PRIu64 " ", loss->records);
	printf("%s\n", losses[loss->cause].text);
}

static void print_fault(struct report *r, const struct text_fault *fault)
{
	struct kernel_text *text = &r->cmd->rec->text;
	u64 before = fault->time - 1, addr = fault->addr;
	const struct text_poke *poke = text_history__last_poke(&text->history, before, addr);
	const struct text_sym *sym = text_site__symbol(text, before, addr, fault->len) ?:
				     text_symbols__find(&text->symbols, fault->time, addr);
	bool has_bytes = fault->kind == TEXT_FAULT_OLD_BYTES ||
			 fault->kind == TEXT_FAULT_LAST_SNAPSHOT;
	u64 from = poke ? poke->time : text->begin;
	size_t len = min_t(u64, fault->len, TEXT_FAULT_BYTES);

	r->gaps++;
	if (r->cmd->json) {
		text_json__open(NULL);
		text_json__string("kind", faults[fault->kind].key);
		text_json__time("from", from);
		text_json__time("time", fault->time);
		text_json__place(sym, addr);
		text_json__int("bytes", fault->len);
		if (has_bytes) {
			text_json__string("replayed", text_print__hex(fault->replayed, len, ""));
			text_json__string("found", text_print__hex(fault->found, len, ""));
		}
		text_json__string("message", faults[fault->kind].text);
		text_json__close();
		return;
	}

	color_fprintf(stdout, PERF_COLOR_RED, "gap");
	printf(" from %s to %s at %" PRIx64 "%s%s, %" PRIu64 " byte%s: %s", text_print__time(from),
	       text_print__time(fault->time), addr, sym ? " " : "",
	       sym ? text_print__place(sym, addr) : "", fault->len, fault->len == 1 ? "" : "s",
	       faults[fault->kind].text);
	if (has_bytes)
		printf(" (replayed %s, found %s)", text_print__hex(fault->replayed, len, " "),
		       text_print__hex(fault->found, len, " "));
	putchar('\n');
}

static int note_limits(struct text_cmd *cmd)
{
	const struct text_history *h = &cmd->rec->text.history;
	const struct text_replay *replay = &cmd->replay;
	int err = text_verdict__note_kernel(cmd) ?: text_verdict__note_empty(cmd);

	if (!err && !h->first.whole)
		err = text_verdict__not_covered(cmd,
			"the text at the start, and what boot patched: there is no first snapshot (perf record --kcore)");
	if (!err && !h->last.whole)
		err = text_verdict__not_covered(cmd,
			"writes that left no record, and the last record of each site: there is no last snapshot (perf record --kcore)");
	if (!err && replay->unchecked_pokes)
		err = text_verdict__not_covered(cmd,
			"%" PRIu64
			" of the pokes' old bytes, as nothing before tells what those were",
			replay->unchecked_pokes);
	if (!err && replay->raced)
		err = text_verdict__not_covered(cmd,
			"%" PRIu64 " bytes of the last snapshot, which changed while it was taken",
			replay->raced);
	return err;
}

static bool in_time(const struct text_filter *filter, u64 from, u64 to)
{
	return from <= filter->to && to >= filter->from;
}

int text_cmd__verify(struct text_cmd *cmd)
{
	struct text_history *h = &cmd->rec->text.history;
	const struct text_replay *replay = &cmd->replay;
	struct report r = { .cmd = cmd };
	int status = note_limits(cmd);
	size_t i;

	if (status)
		return status;

	if (cmd->json)
		text_json__rows("gaps");
	for (i = 0; i < h->nr_losses; i++) {
		if (in_time(&cmd->filter, h->losses[i].from, h->losses[i].to))
			print_loss(&r, &h->losses[i]);
	}
	for (i = 0; i < replay->nr_faults; i++) {
		const struct text_fault *fault = &replay->faults[i];
		const struct text_poke *poke = text_history__last_poke(h, fault->time - 1,
								       fault->addr);

		if (in_time(&cmd->filter, poke ? poke->time : 0, fault->time))
			print_fault(&r, fault);
	}

	status = text_verdict__print(cmd, r.gaps);

	if (cmd->json) {
		text_json__int("pokes", replay->pokes);
		text_json__int("bytes_compared", replay->compared);
		text_json__bool("ok", !status);
		return status;
	}

	if (r.gaps)
		color_fprintf(stdout, PERF_COLOR_RED, "FAILED: %zu gap%s", r.gaps,
			      r.gaps == 1 ? "" : "s");
	else if (status)
		color_fprintf(stdout, PERF_COLOR_YELLOW, "COULD NOT CHECK that there are no gaps");
	else
		color_fprintf(stdout, PERF_COLOR_GREEN, "OK: no gaps%s",
			      h->first.whole && h->last.whole ? "" : " in the records");
	printf("; %" PRIu64 " pokes replayed, %" PRIu64 " bytes compared with the last snapshot\n",
	       replay->pokes, replay->compared);
	return status;
}
