// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <perf/event.h>

#include "ktext/format/entry.h"
#include "ktext/format/note.h"
#include "ktext/format/records.h"

static void finish(union perf_event *event, u32 type, size_t size)
{
	event->header = (struct perf_event_header){
		.type = type, .size = PERF_ALIGN(size, sizeof(u64)),
		.misc = type == PERF_RECORD_TEXT_POKE ? PERF_RECORD_MISC_KERNEL : 0,
	};
	memset((void *)event + size, 0, event->header.size - size);
}

void text_note__finish(union perf_event *event, int kind, size_t size, u32 seq)
{
	*(struct text_note *)event = (struct text_note){
		.addr = TEXT_NOTE_ADDR,
		.ksym_type = TEXT_NOTE_KSYM_TYPE,
		.flags = PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER,
		.name = TEXT_NOTE_NAME,
		.kind = kind, .size = size, .seq = seq,
	};
	finish(event, PERF_RECORD_KSYMBOL, sizeof(struct text_note) + size);
}

size_t text_note__put_module(union perf_event *event, const char *name, const char *build_id,
			     const char *path)
{
	char *data = (char *)event + sizeof(struct text_note);

	return stpcpy(stpcpy(stpcpy(data, name) + 1, build_id) + 1, path) + 1 - data;
}

struct text_sym text_entry__symbol(const struct text_journal_entry *entry)
{
	struct text_sym sym = {
		.start = entry->addr, .len = entry->len,
		.name = text_entry__string(entry, 0), .owner = text_entry__string(entry, 1),
	};

	text_sym__classify(&sym, entry->ksym_type);
	return sym;
}

static void put_name(const struct text_journal_entry *entry, union perf_event *event)
{
	struct perf_record_ksymbol *record = &event->ksymbol;
	/* With its owner a name can be longer than the structure's array. */
	char *end = (char *)event + offsetof(struct perf_record_ksymbol, name);

	record->addr = entry->addr;
	record->len = entry->len;
	record->ksym_type = entry->ksym_type;
	record->flags = entry->kind == TEXT_JOURNAL_ARRIVAL ? 0 :
			PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;

	end = stpcpy(end, text_entry__string(entry, 0)) + 1;
	if (entry->ksym_type > PERF_RECORD_KSYMBOL_TYPE_OOL)
		end = stpcpy(end, text_entry__string(entry, 1)) + 1;
	finish(event, PERF_RECORD_KSYMBOL, end - (char *)event);
}

static void put_poke(const struct text_journal_entry *entry, union perf_event *event)
{
	struct perf_record_text_poke_event *record = &event->text_poke;
	size_t len = entry->old_len + entry->len;

	record->addr = entry->addr;
	record->old_len = entry->old_len;
	record->new_len = entry->len;
	memcpy(record->bytes, entry->data, len);
	finish(event, PERF_RECORD_TEXT_POKE, offsetof(typeof(*record), bytes) + len);
}

bool text_entry__to_record(const struct text_journal_entry *entry, union perf_event *event)
{
	if (text_entry__is_name(entry))
		put_name(entry, event);
	else if (entry->kind == TEXT_JOURNAL_POKE)
		put_poke(entry, event);
	else if (entry->kind == TEXT_JOURNAL_MODULE)
		text_note__finish(event, TEXT_NOTE_MODULE,
				  text_note__put_module(event, text_entry__string(entry, 0),
							text_entry__string(entry, 1),
							text_entry__string(entry, 2)),
				  TEXT_NOTE_TIMED);
	else
		return false;
	return true;
}
