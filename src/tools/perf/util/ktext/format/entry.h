/* SPDX-License-Identifier: GPL-2.0 */
/* Entries of the kernel's journal, as the records that a perf event would have got. */
#ifndef __PERF_KTEXT_ENTRY_H
#define __PERF_KTEXT_ENTRY_H

#include <stdbool.h>
#include <string.h>
#include <linux/perf_event.h>
#include <linux/text_journal.h>

#include "ktext/model/symbols.h"

union perf_event;

/* The strings in an entry's data, from 0. */
static inline const char *text_entry__string(const struct text_journal_entry *entry, int index)
{
	const char *string = (const char *)entry->data;

	while (index--)
		string += strlen(string) + 1;
	return string;
}

static inline bool text_entry__is_name(const struct text_journal_entry *entry)
{
	return entry->kind == TEXT_JOURNAL_ARRIVAL || entry->kind == TEXT_JOURNAL_DEPARTURE;
}

/* For such an entry. The strings stay its own. */
struct text_sym text_entry__symbol(const struct text_journal_entry *entry);

/* Makes a record without a sample_id. Returns false for a kind of entry that has none. */
bool text_entry__to_record(const struct text_journal_entry *entry, union perf_event *event);

/* Makes a note of the first @size bytes of its data, which are filled in already. */
void text_note__finish(union perf_event *event, int kind, size_t size, u32 seq);
/* Fills in the data of a TEXT_NOTE_MODULE, and returns its size. */
size_t text_note__put_module(union perf_event *event, const char *name, const char *build_id,
			     const char *path);

#endif /* __PERF_KTEXT_ENTRY_H */
