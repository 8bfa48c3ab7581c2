// SPDX-License-Identifier: GPL-2.0
/*
 * When the output is switched, samples from the moments around the switch may go
 * to either file. So the entries since the last pass over the ring buffers go to
 * both: text_recorder__end() writes them, and leaves them pending.
 */
#include <errno.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <linux/zalloc.h>

#include "build-id.h"
#include "data.h"
#include "debug.h"
#include "dso.h"
#include "evlist.h"
#include "evsel.h"
#include "ktext/format/records.h"
#include "ktext/image/source.h"
#include "ktext/record/cache.h"
#include "ktext/record/hooks.h"
#include "ktext/record/output.h"
#include "ktext/record/snapshot.h"
#include "machine.h"
#include "map.h"
#include "record.h"
#include "session.h"
#include "symbol.h"
#include "text-base.h"

struct text_recorder {
	struct evlist *evlist;
	struct record_opts *opts;
	struct perf_session *session;
	struct text_journal *journal;	/* NULL if an event listens instead, or nothing does */
	struct text_entries pending;
	u64 pending_since, last_loss;
	struct text_opening opening;
	bool began, has_switched, has_kcore_dir;
	u32 flags, warned;
	off_t flags_offset;		/* in the file; less than 0 for a pipe */
	struct text_output out;
};

static int fail(int err, const char *what)
{
	if (err)
		pr_err("Cannot %s: %s\n", what, strerror(-err));
	return err;
}

static bool samples_kernel(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (!evsel__is_dummy_event(evsel) && !evsel->core.attr.exclude_kernel)
			return true;
	}
	return false;
}

static u64 now(struct text_recorder *recorder)
{
	return recorder->journal ? text_journal__now(recorder->journal) : 0;
}

static void drop_journal(struct text_recorder *recorder)
{
	text_journal__close(recorder->journal);
	recorder->journal = NULL;
}

static int start_journal(struct text_recorder *recorder)
{
	struct record_opts *opts = recorder->opts;
	int err = text_journal__start(recorder->journal,
				      TEXT_JOURNAL_HOOKS |
				      (opts->text_poke ? TEXT_JOURNAL_POKES : 0),
				      opts->use_clockid ? opts->clockid : TEXT_JOURNAL_PERF_CLOCK);

	recorder->pending_since = now(recorder);
	return err;
}

/* A trace decoder would take a history without pokes for a kernel that never changed. */
static bool wants_names(struct evlist *evlist, const struct record_opts *opts)
{
	return !opts->text_poke_set && !opts->full_auxtrace && samples_kernel(evlist) &&
	       !(text_scan__read_flags("/proc/dyn_text") & TEXT_WITHHELD_ADDRESSES);
}

struct text_recorder *text_recorder__new(struct evlist *evlist, struct record_opts *opts,
					 text_write_t write, void *to)
{
	struct text_recorder *recorder = zalloc(sizeof(*recorder));

	if (!recorder)
		return NULL;

	recorder->evlist = evlist;
	recorder->opts = opts;
	recorder->out.write = write;
	recorder->out.to = to;
	recorder->out.tells_causes = opts->text_poke;

	if (opts->text_poke || wants_names(evlist, opts))
		recorder->journal = text_journal__open();
	if (recorder->journal && text_journal__read_ahead(recorder->journal))
		drop_journal(recorder);

	/*
	 * Names must be followed from before the session lists the modules. Pokes
	 * start later, as opening the events makes some that are of no interest.
	 */
	if (recorder->journal && !opts->text_poke && start_journal(recorder))
		drop_journal(recorder);
	return recorder;
}

void text_recorder__delete(struct text_recorder *recorder)
{
	if (!recorder)
		return;
	text_journal__close(recorder->journal);
	text_opening__exit(&recorder->opening);
	free(recorder->pending.data);
	free(recorder);
}

bool text_recorder__has_journal(const struct text_recorder *recorder)
{
	return recorder && recorder->journal;
}

static void add_time(struct evlist *evlist, struct evsel *tracking)
{
	struct evsel *evsel;

	evsel__set_sample_bit(tracking, TIME);
	if (evlist->core.nr_entries == 1)
		return;
	evlist__for_each_entry(evlist, evsel)
		evsel__set_sample_id(evsel, true);
	evlist__set_id_pos(evlist);
}

bool text_recorder__config(struct text_recorder *recorder)
{
	struct evsel *tracking;
	bool has_time;

	if (!text_recorder__has_journal(recorder))
		return recorder && recorder->opts->text_poke;

	tracking = evlist__get_tracking_event(recorder->evlist);
	has_time = tracking->core.attr.sample_type & PERF_SAMPLE_TIME;
	if (!recorder->opts->text_poke && !(has_time && samples_kernel(recorder->evlist))) {
		drop_journal(recorder);
		return false;
	}
	if (!has_time)
		add_time(recorder->evlist, tracking);

	tracking->core.attr.ksymbol = 0;
	recorder->out.evsel = tracking;
	evlist__add_wakeup_eventfd(recorder->evlist, text_journal__poll_fd(recorder->journal));
	return true;
}

int text_recorder__start(struct text_recorder *recorder, struct perf_session *session)
{
	if (!recorder)
		return 0;

	recorder->session = session;
	recorder->out.id_hdr_size = session->machines.host.id_hdr_size;
	if (!recorder->journal)
		return 0;

	/* The event is open by now. This tells readers which records have its ID. */
	recorder->out.evsel->core.attr.ksymbol = 1;
	recorder->out.evsel->core.attr.text_poke = recorder->opts->text_poke;
	if (!recorder->opts->text_poke)
		return 0;
	return fail(start_journal(recorder), "start the kernel's journal of text");
}

struct module_query {
	struct map *map;
	bool found;
};

static int match_module(void *arg, const char *name, u64 start, u64 size __maybe_unused)
{
	struct module_query *query = arg;

	query->found = start == map__start(query->map) &&
		       !strcmp(name, dso__short_name(map__dso(query->map)));
	return query->found;
}

static bool has_left(struct map *map, void *modules)
{
	struct module_query query = { map, false };

	if (!__map__is_kmodule(map))
		return false;
	modules__parse(modules, &query, match_module);
	return !query.found;
}

void text_recorder__copied_kcore(struct text_recorder *recorder, const char *kcore_dir)
{
	char modules[PATH_MAX];
	struct maps *maps;

	if (!recorder)
		return;
	recorder->has_kcore_dir = true;

	/* A reader refuses the copy if it is told of a module that had left by then. */
	maps = machine__kernel_maps(&recorder->session->machines.host);
	scnprintf(modules, sizeof(modules), "%s/modules", kcore_dir);
	maps__remove_maps(maps, has_left, modules);
}

/* Returns the flags for a note. Nobody has asked for a recording of names, so it is silent. */
static u32 warn(struct text_recorder *recorder, u32 flags)
{
	flags |= recorder->journal ? TEXT_FROM_JOURNAL : TEXT_PER_CPU;
	if (!recorder->opts->text_poke)
		return (flags & ~TEXT_WITHHELD) | TEXT_NAMES_ONLY;

	text_flags__warn(text_flags__shortcomings(flags) & ~recorder->warned);
	recorder->warned |= text_flags__shortcomings(flags);
	return flags;
}

static void write_begin(struct text_recorder *recorder)
{
	struct text_note_begin note = {
		.version = TEXT_NOTE_VERSION, .flags = recorder->flags,
		.time = recorder->pending_since,
	};
	struct text_note_loss overwrite = { 0, TEXT_FOREVER, -1, TEXT_LOSS_OVERWRITE, 0 };
	struct perf_data *data = recorder->session->data;
	struct utsname uts;

	if (!uname(&uts))
		scnprintf(note.machine, sizeof(note.machine), "%s", uts.machine);
	text_source__read_boot_id(note.boot_id, sizeof(note.boot_id));
	sysfs__sprintf_build_id(NULL, note.build_id);

	recorder->flags_offset = data->is_pipe ? -1 : lseek(perf_data__fd(data), 0, SEEK_CUR) +
				 (off_t)(sizeof(struct text_note) + recorder->out.id_hdr_size +
					 offsetof(typeof(note), flags));
	text_output__reset(&recorder->out);
	text_output__note(&recorder->out, TEXT_NOTE_BEGIN, &note, sizeof(note));
	if (!recorder->journal && recorder->opts->overwrite)
		text_output__note(&recorder->out, TEXT_NOTE_LOSS, &overwrite, sizeof(overwrite));
}

static int take(struct text_recorder *recorder)
{
	if (!recorder->journal)
		return 0;
	return fail(text_journal__take(recorder->journal, &recorder->pending),
		    "read the kernel's journal of text");
}

static void read_first_snapshot(struct text_recorder *recorder, struct text_snapshot *first,
				const struct text_scan *scan)
{
	int err = 0;

	if (!first->whole && scan->flags & TEXT_HAS_REGISTRY &&
	    !(scan->flags & (TEXT_WITHHELD_ADDRESSES | TEXT_WITHHELD_BYTES)))
		err = text_snapshot__read_unfiled(first, scan, &recorder->opening);
	if (err)
		pr_warning("Warning: code that was generated before now gets names but no bytes: /proc/kcore: %s.\n",
			   strerror(-err));

	usleep(TEXT_SETTLE_USEC);
	first->to = now(recorder);
}

int text_recorder__begin(struct text_recorder *recorder)
{
	struct text_snapshot first = {};
	struct text_scan scan;
	bool pokes;
	int err;

	if (!recorder || !(recorder->journal || recorder->opts->text_poke))
		return 0;

	pokes = recorder->opts->text_poke;
	err = text_scan__read(&scan, pokes ? "/proc/kallsyms" : NULL, "/proc/dyn_text");
	if (err && err != -ENOENT)
		return fail(err, "list the kernel's symbols");
	if (!err && !scan.nr_syms)
		scan.flags |= TEXT_WITHHELD_ADDRESSES;
	recorder->flags = warn(recorder, scan.flags);

	first.from = recorder->pending_since;
	first.whole = recorder->has_kcore_dir;
	if (pokes)
		read_first_snapshot(recorder, &first, &scan);

	write_begin(recorder);
	err = take(recorder);
	if (!err)
		err = fail(text_opening__write(&recorder->opening, &recorder->out, &scan,
					       &recorder->pending,
					       &recorder->session->machines.host),
			   "list the kernel's symbols");
	text_scan__exit(&scan);

	if (pokes) {
		text_output__snapshot(&recorder->out, &first,
				      first.whole ? TEXT_SNAPSHOT_KCORE_DIR : 0);
		text_snapshot__write_kprobes(&recorder->out);
	}
	if (recorder->journal)
		text_hooks__write_all(&recorder->out, now(recorder), pokes);
	recorder->began = true;
	return err ?: text_output__flush(&recorder->out);
}

/* Its samples come before its names, so a reader has to know that it should look ahead. */
static void note_that_a_module_left(struct text_recorder *recorder)
{
	if (!(recorder->flags & TEXT_NAMES_ONLY) || recorder->flags & TEXT_MODULE_LEFT ||
	    recorder->flags_offset < 0)
		return;

	recorder->flags |= TEXT_MODULE_LEFT;
	if (pwrite(perf_data__fd(recorder->session->data), &recorder->flags,
		   sizeof(recorder->flags), recorder->flags_offset) < 0)
		pr_debug("Cannot update the note on kernel text: %m\n");
}

/* What is written to two files gets one warning. */
static void warn_of_loss(struct text_recorder *recorder, const struct text_journal_entry *entry)
{
	const struct text_journal_loss *loss = (const void *)entry->data;

	if (entry->time == recorder->last_loss)
		return;
	recorder->last_loss = entry->time;
	pr_warning("Warning: %llu changes to the kernel's code were lost, because perf did not get to read them. kernel.text_journal_kb sets how many can wait.\n",
		   (unsigned long long)loss->count);
}

static void write_entry(struct text_recorder *recorder, const struct text_journal_entry *entry)
{
	if (entry->kind == TEXT_JOURNAL_LOSS)
		warn_of_loss(recorder, entry);
	if (entry->kind == TEXT_JOURNAL_MODULE)
		text_cache__add_module(&recorder->session->machines.host, entry);
	if (entry->kind == TEXT_JOURNAL_DEPARTURE &&
	    entry->ksym_type == PERF_RECORD_KSYMBOL_TYPE_MODULE &&
	    !text_opening__has_module(&recorder->opening, text_entry__string(entry, 1)))
		note_that_a_module_left(recorder);
	text_output__entry(&recorder->out, entry);
}

int text_recorder__drain(struct text_recorder *recorder)
{
	const struct text_journal_entry *entry;
	int err;

	if (!text_recorder__has_journal(recorder))
		return 0;
	/* After a switch, perf record goes on even if it could not begin the new file. */
	if (!recorder->began)
		return recorder->has_switched ? text_recorder__begin(recorder) : 0;

	recorder->pending_since = now(recorder);
	err = take(recorder);
	text_entries__for_each(&recorder->pending, entry) {
		write_entry(recorder, entry);
		if (!err)
			err = fail(text_opening__follow(&recorder->opening, entry),
				   "follow modules");
	}
	if (recorder->opts->text_poke)
		text_hooks__write_sites(&recorder->out, &recorder->pending);
	recorder->pending.size = 0;
	return err ?: text_output__flush(&recorder->out);
}

int text_recorder__end(struct text_recorder *recorder)
{
	const struct text_journal_entry *entry;
	struct text_snapshot last = {};
	struct text_note_end note;
	int err;

	if (!recorder || !recorder->began)
		return 0;

	note.time = now(recorder);
	if (recorder->has_kcore_dir && recorder->journal) {
		usleep(TEXT_SETTLE_USEC);
		/* The recording is still good for all else. */
		fail(text_snapshot__read_all(&last), "take the last snapshot from /proc/kcore");
		last.from = note.time;
		last.to = now(recorder);
		usleep(TEXT_SETTLE_USEC);
	}
	note.flags = warn(recorder, text_scan__read_flags("/proc/dyn_text"));

	err = take(recorder);
	text_entries__for_each(&recorder->pending, entry)
		write_entry(recorder, entry);
	if (recorder->opts->text_poke)
		text_hooks__write_sites(&recorder->out, &recorder->pending);
	if (last.whole)
		text_output__snapshot(&recorder->out, &last, TEXT_SNAPSHOT_LAST);
	text_output__note(&recorder->out, TEXT_NOTE_END, &note, sizeof(note));

	recorder->began = false;
	recorder->has_switched = true;
	recorder->has_kcore_dir = false;
	return err ?: text_output__flush(&recorder->out);
}
