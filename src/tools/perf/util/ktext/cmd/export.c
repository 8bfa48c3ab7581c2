// SPDX-License-Identifier: GPL-2.0
/* perf text export: a timeline in the Trace Event Format. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "debug.h"
#include "event.h"
#include "ktext/cmd/cmd.h"
#include "machine.h"
#include "symbol.h"
#include "text-base.h"

/* The process that the kernel's text is shown as. It is above PID_MAX_LIMIT. */
#define TEXT_PID	(1 << 23)

struct exporter {
	struct text_cmd *cmd;
	u64 from, to;
	size_t spans;
};

int text_export__sample(struct ktext *rec, struct perf_sample *sample,
			struct evsel *evsel __maybe_unused, struct machine *machine, void *arg)
{
	struct text_cmd *cmd = arg;
	struct text_sample *out = text_append(cmd->samples, cmd->nr_samples);
	const struct text_sym *sym;
	struct addr_location al;

	if (!out)
		return -ENOMEM;

	if (sample->cpumode == PERF_RECORD_MISC_KERNEL) {
		sym = text_symbols__find(&rec->text.symbols, TEXT_NOW, sample->ip);
		out->name = sym && sym->kind != TEXT_KIND_DATA ? sym->name : NULL;
	} else if (sample->cpumode == PERF_RECORD_MISC_USER) {
		addr_location__init(&al);
		if (!machine__resolve(machine, &al, sample) && al.sym)
			out->name = al.sym->name;
		addr_location__exit(&al);
	}
	out->time = sample->time;
	out->ip = sample->ip;
	out->task = ktext__task(rec, machine, sample);
	return 0;
}

static void open_event(const char *phase, const char *category, const char *name, u64 time, int pid,
		       int tid)
{
	text_json__open(NULL);
	text_json__string("ph", phase);
	text_json__string("cat", category);
	text_json__string("name", name);
	text_json__decimal("ts", "%" PRIu64 ".%03u", (u64)(time / NSEC_PER_USEC),
			   (unsigned int)(time % NSEC_PER_USEC));
	text_json__int("pid", pid);
	text_json__int("tid", tid);
}

/* Leaves its arguments open. */
static void open_instant(const char *category, const char *name, u64 time, int pid, int tid)
{
	open_event("i", category, name, time, pid, tid);
	text_json__string("s", "t");
	text_json__open("args");
}

/* Closes the event and its last member. */
static void close_event(void)
{
	text_json__close();
	text_json__close();
}

static void put_name(const char *what, int pid, int tid, const char *name)
{
	open_event("M", "__metadata", what, 0, pid, tid);
	text_json__open("args");
	text_json__int("pid", pid);
	text_json__string("name", name);
	close_event();
}

/* Lifetimes overlap freely, which only asynchronous events may. */
static void put_span(struct exporter *e, const char *category, const char *name, u64 from, u64 to,
		     u64 addr, u64 bytes)
{
	if (from > e->to || to < e->from)
		return;

	open_event("b", category, name, max(from, e->from), TEXT_PID, TEXT_PID);
	text_json__open("id2");
	text_json__address("local", ++e->spans);
	if (addr) {
		text_json__close();
		text_json__open("args");
		text_json__address("address", addr);
		text_json__int("bytes", bytes);
	}
	close_event();

	open_event("e", category, name, min(to, e->to), TEXT_PID, TEXT_PID);
	text_json__open("id2");
	text_json__address("local", e->spans);
	close_event();
}

struct module_span {
	const struct text_sym *first;
	u64 until, bytes;
};

static void put_module(struct exporter *e, const struct module_span *span)
{
	if (span->first)
		put_span(e, "module", span->first->owner, span->first->from, span->until,
			 span->first->start, span->bytes);
}

/* One span for each load of a module, rather than for each of its symbols. */
static int put_lifetimes(struct exporter *e)
{
	const struct text_symbols *symbols = &e->cmd->rec->text.symbols;
	struct text_table modules = {};
	struct module_span *span;
	struct hashmap_entry *entry;
	size_t i;

	for (i = 0; i < symbols->nr_dynamic; i++) {
		const struct text_sym *sym = symbols->dynamic[i];

		if (!sym->until)
			continue;
		if (sym->kind != TEXT_KIND_MODULE) {
			put_span(e, text_kind__name(sym->kind), sym->name, sym->from, sym->until,
				 sym->start, sym->len);
			continue;
		}

		span = text_table__findnew_name(&modules, sym->owner, 0, sizeof(*span));
		if (!span)
			break;
		if (!span->first || sym->from >= span->until) {
			put_module(e, span);
			*span = (struct module_span){ .first = sym };
		}
		span->until = max(span->until, sym->until);
		span->bytes += sym->len;
	}

	text_table__for_each(&modules, entry)
		put_module(e, text_table__value(entry));
	text_table__exit(&modules);
	return i < symbols->nr_dynamic ? -ENOMEM : 0;
}

static void put_change(struct exporter *e, const struct text_change *change)
{
	const struct text_history *h = &e->cmd->rec->text.history;
	const struct text_poke *poke = change->poke;
	const char *place = text_print__place(change->sym, poke->addr);
	char name[256];

	if (change->count > 1)
		scnprintf(name, sizeof(name), "%s: %" PRIu64 " sites", change->mechanism,
			  change->count);
	else
		scnprintf(name, sizeof(name), "%s: %s", change->mechanism, place);

	open_instant("patch", name, change->time, TEXT_PID, TEXT_PID);
	text_json__int("sites", change->count);
	text_json__string("action", text_change__verb(change));
	text_json__string("mechanism", change->mechanism);
	text_json__task(&e->cmd->rec->tasks[change->task]);
	text_json__place(change->sym, poke->addr);
	if (change->count > 1) {
		text_json__time("last_time", change->last_time);
	} else {
		text_json__string("old",
				  text_print__hex(text_poke__old(h, poke), poke->old_len, ""));
		text_json__string("new",
				  text_print__hex(text_poke__new(h, poke), poke->new_len, ""));
	}
	close_event();
}

static void put_samples(struct exporter *e)
{
	const struct ktext *rec = e->cmd->rec;
	size_t i;

	for (i = 1; i < rec->nr_tasks; i++) {
		const struct text_task *task = &rec->tasks[i];

		if (*task->comm)
			put_name("thread_name", task->pid, task->tid, task->comm);
		if (*task->comm && task->pid == task->tid)
			put_name("process_name", task->pid, task->tid, task->comm);
	}

	for (i = 0; i < e->cmd->nr_samples; i++) {
		const struct text_sample *sample = &e->cmd->samples[i];
		const struct text_task *task = &rec->tasks[sample->task];

		if (sample->time < e->cmd->filter.from || sample->time > e->cmd->filter.to)
			continue;
		open_instant("sample", sample->name ?: "[unknown]", sample->time,
			     max(task->pid, 0), max(task->tid, 0));
		text_json__address("ip", sample->ip);
		close_event();
	}
}

int text_cmd__export(struct text_cmd *cmd)
{
	struct kernel_text *text = &cmd->rec->text;
	struct exporter e = {
		.cmd = cmd,
		.from = max(cmd->filter.from, text->begin), .to = min(cmd->filter.to, text->end),
	};
	struct text_change *changes;
	size_t i, nr;
	int err;

	text_json__string("displayTimeUnit", "ns");
	text_json__rows("traceEvents");
	put_name("process_name", TEXT_PID, TEXT_PID, "kernel text");
	put_name("thread_name", TEXT_PID, TEXT_PID, "patches");

	for (i = 0; i < text->history.nr_losses; i++)
		put_span(&e, "gap", "gap", text->history.losses[i].from, text->history.losses[i].to,
			 0, 0);

	err = text_changes__collect(text, &cmd->filter, !cmd->every_site, &changes, &nr);
	for (i = 0; i < nr; i++) {
		if (changes[i].poke)
			put_change(&e, &changes[i]);
	}
	free(changes);

	err = err ?: put_lifetimes(&e);
	put_samples(&e);
	return err;
}
