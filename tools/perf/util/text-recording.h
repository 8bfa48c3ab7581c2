/* SPDX-License-Identifier: GPL-2.0 */
/* Read all that a recording has to say about kernel text, in a session of its own. */
#ifndef __PERF_TEXT_RECORDING_H
#define __PERF_TEXT_RECORDING_H

#include "data.h"
#include "text-source.h"
#include "tool.h"

struct text_task {
	int pid, tid;
	char comm[16];
};

struct text_recording {
	/* Optional. It sees the symbols as they are at the sample's time. */
	int (*sample)(struct text_recording *rec, struct perf_sample *sample, struct evsel *evsel,
		      struct machine *machine);

	struct kernel_text text;
	struct text_source source;
	struct perf_session *session;
	struct text_task *tasks;	/* the first stands for nobody */
	size_t nr_tasks;

	/* private: */
	struct perf_tool tool;
	struct perf_data data;
	struct text_table task_of_tid;
	u32 last_task;
	bool prepared;
};

/* Prints why it fails. Call text_recording__exit() either way. */
int text_recording__load(struct text_recording *rec, const char *path, bool force);
void text_recording__exit(struct text_recording *rec);
/* An index into @tasks. */
u32 text_recording__task(struct text_recording *rec, struct machine *machine,
			 const struct perf_sample *sample);

#endif /* __PERF_TEXT_RECORDING_H */
