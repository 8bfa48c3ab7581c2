/* SPDX-License-Identifier: GPL-2.0 */
/* What the subcommands of perf text share. */
#ifndef __PERF_KTEXT_CMD_H
#define __PERF_KTEXT_CMD_H

#include "ktext/cmd/changes.h"
#include "ktext/cmd/cost/stacks.h"
#include "ktext/model/replay.h"
#include "ktext/session/loader.h"
#include "ktext/session/view.h"

/* The exit status. */
enum text_status {
	TEXT_STATUS_OK		= 0,
	TEXT_STATUS_FAILED	= 1,	/* a gap, or a difference that nothing explains */
	TEXT_STATUS_UNUSABLE	= 2,
	TEXT_STATUS_UNCHECKED	= 3,	/* nothing wrong was found, but it could have been missed */
};

struct text_verdict {
	char **notes;
	size_t nr_notes;
	bool unchecked;
};

struct text_sample {
	u64 time, ip;
	const char *name;		/* NULL if not known */
	u32 task;
};

struct text_cmd {
	struct ktext *rec;
	struct text_replay replay;
	struct text_filter filter;
	u32 kinds;			/* a bit for each enum text_kind that @filter takes */
	struct text_verdict verdict;
	const char *style;		/* of the disassembly */
	const char *module_path;
	bool has_time, json, every_site;

	/* About the running kernel. */
	bool live, follow;
	const char **workload;		/* or NULL */
	u64 elapsed;			/* while hooks were measured */
	char *seal;

	struct text_sample *samples;
	size_t nr_samples;
	struct text_stacks stacks;
};

/* Each returns an enum text_status, or a negative errno. All but -ENOMEM has been explained. */
int text_cmd__log(struct text_cmd *cmd);
int text_cmd__show(struct text_cmd *cmd);
int text_cmd__diff(struct text_cmd *cmd);
int text_cmd__verify(struct text_cmd *cmd);
int text_cmd__cost(struct text_cmd *cmd);
int text_cmd__export(struct text_cmd *cmd);
int text_cmd__hooks(struct text_cmd *cmd);
int text_cmd__hook_costs(struct text_cmd *cmd);
int text_cmd__live_log(struct text_cmd *cmd);
int text_cmd__check(struct text_cmd *cmd);

/* These ask the running kernel for what one of those needs, before any output is set up. */
int text_hooks__ask(struct text_cmd *cmd);
int text_hooks__measure(struct text_cmd *cmd);
int text_hooks__ask_log(struct text_cmd *cmd);
int text_show__ask(struct text_cmd *cmd);
int text_check__ask(struct text_cmd *cmd);

/* For ktext__load(), with the struct text_cmd. */
typeof(*(ktext_sample_t)NULL) text_cost__sample, text_export__sample;

/* args.c. These print why they fail. */
int text_args__parse_place(struct text_filter *filter, char *place);
int text_args__parse_moment(struct text_cmd *cmd, const char *arg);
/* @moments: both ends are moments to look at, and must lie within the recording. */
int text_args__parse_range(struct text_cmd *cmd, const char *arg, bool moments);
/* Says that no code has the name that was asked for, and which has the nearest. */
int text_args__no_such_name(struct text_cmd *cmd);
/* How many slips of the finger lie between the two, or INT_MAX if they are just different. */
int text_args__distance(const char *typed, const char *name);

/* verdict.c: the answer of verify, diff and log, and what kept them from giving one. */

/* Notes something that the answer depends on, and that could not be checked. */
int text_verdict__not_checked(struct text_cmd *cmd, const char *fmt, ...) __printf(2, 3);
/* The same for what the answer does not speak of. This leaves the status alone. */
int text_verdict__not_covered(struct text_cmd *cmd, const char *fmt, ...) __printf(2, 3);
/* Notes what the kernel does not record of the code that the command is about. */
int text_verdict__note_kernel(struct text_cmd *cmd);
/* Notes the gaps in which a change to that code may have been missed. */
int text_verdict__note_gaps(struct text_cmd *cmd);
/* Notes if the recording has nothing at all that the replay could compare. */
int text_verdict__note_empty(struct text_cmd *cmd);

void text_verdict__print_notes(struct text_cmd *cmd);
/* Prints the notes, or as JSON members those and the verdict. @failed: a fault was found. */
enum text_status text_verdict__print(struct text_cmd *cmd, bool failed);
void text_verdict__exit(struct text_verdict *verdict);

/* print.c. These four return one of a few static buffers. */
const char *text_print__time(u64 time);
const char *text_print__name(const char *name);
/* "name+0x10 [module]", or the bare address. */
const char *text_print__place(const struct text_sym *sym, u64 addr);
const char *text_print__hex(const u8 *bytes, size_t len, const char *separator);

/* A site before and after a change. */
struct text_patch {
	struct text_view old, new;
};

/* With @context, also reads on so that instructions which start at the site are whole. */
int text_patch__read(struct text_patch *patch, struct text_source *source, u64 old_time,
		     u64 new_time, u64 addr, u32 len, bool context);
int text_patch__disassemble(struct text_cmd *cmd, struct text_patch *patch);
/* Ends the line with its source line, then gives the instructions. Or as JSON members. */
void text_patch__print(struct text_cmd *cmd, const struct text_patch *patch);
void text_patch__exit(struct text_patch *patch);

/*
 * json.c prints one object. These add to the innermost open object, or with a NULL
 * @key to the open array. Addresses are strings, as they do not fit a double.
 */
void text_json__string(const char *key, const char *value);
void text_json__int(const char *key, s64 value);
void text_json__bool(const char *key, bool value);
void text_json__decimal(const char *key, const char *fmt, ...) __printf(2, 3);
void text_json__address(const char *key, u64 addr);
void text_json__time(const char *key, u64 time);
void text_json__task(const struct text_task *task);
void text_json__place(const struct text_sym *sym, u64 addr);
void text_json__open(const char *key);
void text_json__open_array(const char *key);
void text_json__close(void);
/* Begins an array of rows. Each is text_json__open(NULL), and is printed when it is closed. */
void text_json__rows(const char *key);
/* The same for rows that have no end: each is a line, and there is nothing round them. */
void text_json__lines(void);
/* Returns 0 or -ENOMEM. Does nothing if nothing was added. */
int text_json__end(void);

#endif /* __PERF_KTEXT_CMD_H */
