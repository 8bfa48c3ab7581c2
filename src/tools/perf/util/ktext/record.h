/* SPDX-License-Identifier: GPL-2.0 */
/* What perf record calls to store the history of kernel text. See also ktext.h. */
#ifndef __PERF_KTEXT_RECORD_H
#define __PERF_KTEXT_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/types.h>

struct evlist;
struct perf_session;
struct record_opts;
struct text_recorder;

/* Appends whole records to the output. Returns less than 0, and says why, if it cannot. */
typedef int (*text_write_t)(void *to, void *buf, size_t size);

/* Prints why the kernel will not send text pokes to this user. */
int text_poke__check_access(void);

/* Calls @visit for each range of text that comes and goes, by the files in @dir, such as /proc. */
int text_scan__visit_dynamic(const char *dir, int (*visit)(u64 start, u64 len, void *arg),
			     void *arg);

/*
 * The recorder's calls, in their order. All but the first accept NULL, and print
 * why they fail.
 *
 * With opts->text_poke it records names and bytes. If the kernel has no journal,
 * the caller must then add an event with attr.text_poke. Otherwise it records
 * names, provided that the kernel is sampled and lets this user see them.
 */
struct text_recorder *text_recorder__new(struct evlist *evlist, struct record_opts *opts,
					 text_write_t write, void *to);
bool text_recorder__has_journal(const struct text_recorder *recorder);
/* Between evlist__config() and opening the events. Returns false if it will record nothing. */
bool text_recorder__config(struct text_recorder *recorder);
int text_recorder__start(struct text_recorder *recorder, struct perf_session *session);

/* For each output file: perhaps a copy of kcore, then begin, any number of rounds, and end. */
void text_recorder__copied_kcore(struct text_recorder *recorder, const char *kcore_dir);
int text_recorder__begin(struct text_recorder *recorder);
/* Before each pass over the ring buffers. */
int text_recorder__drain(struct text_recorder *recorder);
int text_recorder__end(struct text_recorder *recorder);

void text_recorder__delete(struct text_recorder *recorder);

#endif /* __PERF_KTEXT_RECORD_H */
