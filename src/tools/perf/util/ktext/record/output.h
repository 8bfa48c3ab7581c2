/* SPDX-License-Identifier: GPL-2.0 */
/* Write notes and journal entries to a recording. */
#ifndef __PERF_KTEXT_OUTPUT_H
#define __PERF_KTEXT_OUTPUT_H

#include <linux/compiler.h>

#include "ktext/format/entry.h"
#include "ktext/format/note.h"
#include "ktext/model/history.h"
#include "ktext/record.h"

struct evsel;

#define TEXT_OUTPUT_BATCH (128 << 10)

struct text_output {
	text_write_t write;
	void *to;
	struct evsel *evsel;	/* lends its ID to the records that have a time */
	size_t id_hdr_size;	/* of those that have none */
	bool tells_causes;

	/* private: */
	int err;		/* the first; nothing is written after it */
	u32 seq;
	struct text_note_cause cause;
	bool has_cause;
	size_t size;
	u8 buf[TEXT_OUTPUT_BATCH + (64 << 10)] __aligned(8);
};

/* For a new file. */
void text_output__reset(struct text_output *out);

/* These only buffer. text_output__flush() returns any error since the start. */
void text_output__note(struct text_output *out, enum text_note_kind kind, const void *data,
		       size_t size);
void text_output__module(struct text_output *out, const char *name, const char *build_id,
			 const char *path);
void text_output__symbols(struct text_output *out, const struct text_sym *syms, size_t nr);
/* Empties @snapshot. */
void text_output__snapshot(struct text_output *out, struct text_snapshot *snapshot, u64 flags);
void text_output__entry(struct text_output *out, const struct text_journal_entry *entry);
int text_output__flush(struct text_output *out);

#endif /* __PERF_KTEXT_OUTPUT_H */
