/* SPDX-License-Identifier: GPL-2.0 */
/* What the subcommands of perf text share. */
#ifndef __PERF_TEXT_CMD_H
#define __PERF_TEXT_CMD_H

#include "text-changes.h"
#include "text-module-line.h"
#include "text-recording.h"
#include "text-replay.h"
#include "text-view.h"

struct text_sample {
	u64 time, ip;
	const char *name;		/* NULL if not known */
	const struct text_sym *traced;
	u32 task;
	u8 cost;			/* see text-cost.c */
};

struct text_cmd {
	struct text_recording rec;
	struct text_replay replay;
	struct text_filter filter;
	struct text_objdump objdump;
	struct text_module_lines module_lines;
	bool has_time, json, every_site;

	struct text_sample *samples;
	size_t nr_samples;
	struct text_table cost_of_sym;
	bool has_callchains;
};

/* Each returns the exit status, or a negative errno. All but -ENOMEM has been explained. */
int text_cmd__log(struct text_cmd *cmd);
int text_cmd__show(struct text_cmd *cmd);
int text_cmd__diff(struct text_cmd *cmd);
int text_cmd__verify(struct text_cmd *cmd);
int text_cmd__cost(struct text_cmd *cmd);
int text_cmd__export(struct text_cmd *cmd);

/* For text_recording.sample. */
int text_cost__sample(struct text_recording *rec, struct perf_sample *sample, struct evsel *evsel,
		      struct machine *machine);
int text_export__sample(struct text_recording *rec, struct perf_sample *sample,
			struct evsel *evsel, struct machine *machine);

#endif /* __PERF_TEXT_CMD_H */
