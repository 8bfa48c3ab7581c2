/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Load what a recording says about kernel text. Within perf report or perf script
 * that happens as their session goes on. ktext__load() runs a session of its own
 * over the whole recording, and also notes which task wrote each record.
 */
#ifndef __PERF_KTEXT_LOADER_H
#define __PERF_KTEXT_LOADER_H

#include "data.h"
#include "ktext/image/source.h"
#include "ktext/ktext.h"
#include "ktext/record/journal.h"
#include "mutex.h"
#include "tool.h"

/* It sees the symbols as they are at the sample's time. */
typedef int (*ktext_sample_t)(struct ktext *kt, struct perf_sample *sample, struct evsel *evsel,
			      struct machine *machine, void *arg);

struct ktext {
	struct kernel_text text;	/* up to the event at hand */
	struct text_source source;

	/* Only as machine->text. */
	struct mutex lock;		/* perf top annotates from another thread */
	struct text_table runs;		/* see annotate.c */
	u64 time;			/* to find maps for; TEXT_NOW but for a late sample */
	struct ktext *whole;		/* see ktext__source() */
	bool tried_whole;
	u32 warned;

	/* Only from ktext__follow(). */
	bool live;
	struct text_journal *journal;
	struct text_entries entries;
	u64 caught_up;
	char line[1024];		/* for ktext__print_trace() */
	size_t line_len;
	bool is_graph, shows_times;

	/* Only from ktext__running(), which also uses the journal. */
	const char *unmounted;		/* a file system that would have told of more hooks */
	int cost_fd;
	u64 last_serial;

	/* Only from ktext__load(). */
	struct perf_session *session;
	struct text_task *tasks;	/* the first stands for nobody */
	size_t nr_tasks;
	struct text_table task_of_tid;
	u32 last_task, last_author;
	struct perf_tool tool;
	struct perf_data data;
	ktext_sample_t sample;
	void *arg;
	bool prepared, needs_pokes;
};

struct ktext *ktext__new(void);

/* @sample is optional. Prints why it fails, and returns an ERR_PTR(). */
struct ktext *ktext__load(const char *path, bool force, bool needs_pokes, ktext_sample_t sample,
			  void *arg);
/* An index into @kt->tasks. */
u32 ktext__task(struct ktext *kt, struct machine *machine, const struct perf_sample *sample);

/* The best source of bytes: one that has read ahead to the end, if the recording allows. */
struct text_source *ktext__source(struct machine *machine);
/* Says, once for each source, that bytes in @state are not the recording's own. */
void ktext__warn_of(enum text_byte state);

#endif /* __PERF_KTEXT_LOADER_H */
