// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/kernel.h>

#include "event.h"
#include "evsel.h"
#include "ktext/format/hooks.h"
#include "ktext/record/output.h"
#include "synthetic-events.h"
#include "text-base.h"

void text_output__reset(struct text_output *out)
{
	out->seq = 0;
	out->has_cause = false;
}

int text_output__flush(struct text_output *out)
{
	if (!out->err && out->size && out->write(out->to, out->buf, out->size) < 0)
		out->err = -EIO;
	out->size = 0;
	return out->err;
}

/* There is always room for one more record. */
static union perf_event *next_record(struct text_output *out)
{
	return (void *)out->buf + out->size;
}

static void *note_data(struct text_output *out)
{
	return (void *)next_record(out) + sizeof(struct text_note);
}

/*
 * Some releases of perf look for the sample_id of a KSYMBOL right after its name. To
 * find the identifier at its end, they take it to be of @first_size, as the first event's.
 */
static void repeat_id(union perf_event *event, size_t id_size, size_t first_size)
{
	bool is_note = event->ksymbol.ksym_type == TEXT_NOTE_KSYM_TYPE;
	char *name = (char *)event + offsetof(struct perf_record_ksymbol, name);
	char *id = (char *)event + event->header.size - id_size;
	char *copy = name + PERF_ALIGN(strlen(name) + 1, sizeof(u64));
	char *rest = is_note ? copy : name + strlen(name) + 1;
	size_t len = id - rest, padded = PERF_ALIGN(len, sizeof(u64));
	char *moved = copy + max(id_size, id_size ? first_size : 0), *word;

	memmove(moved + padded, id, id_size);
	memmove(moved, rest, len);
	memset(moved + len, 0, padded - len);
	memset(rest, 0, copy - rest);
	memcpy(copy, moved + padded, id_size);
	for (word = copy + id_size; word < moved; word += sizeof(u64))
		memcpy(word, word - sizeof(u64), sizeof(u64));

	event->header.size = moved + padded + id_size - (char *)event;
	if (is_note)
		event->ksymbol.len = moved - copy;
	else
		event->ksymbol.flags |= (moved - rest) << TEXT_OWNER_GAP_SHIFT;
}

static void commit(struct text_output *out, size_t id_size)
{
	union perf_event *event = next_record(out);

	event->header.size += id_size;
	if (event->header.type == PERF_RECORD_KSYMBOL &&
	    event->ksymbol.ksym_type > PERF_RECORD_KSYMBOL_TYPE_OOL)
		repeat_id(event, id_size, out->id_hdr_size);
	out->size += event->header.size;
	if (out->size > TEXT_OUTPUT_BATCH)
		text_output__flush(out);
}

static void commit_note(struct text_output *out, enum text_note_kind kind, size_t size)
{
	union perf_event *event = next_record(out);

	text_note__finish(event, kind, size, out->seq++);
	memset((void *)event + event->header.size, 0, out->id_hdr_size);
	commit(out, out->id_hdr_size);
}

static void commit_timed(struct text_output *out, const struct text_journal_entry *entry)
{
	const struct perf_evsel *evsel = &out->evsel->core;
	union perf_event *event = next_record(out);
	struct perf_sample sample = {
		.pid = entry->pid, .tid = entry->tid, .time = entry->time, .cpu = entry->cpu,
		.id = evsel->ids ? evsel->id[0] : 0,
	};

	sample.stream_id = sample.id;
	commit(out, perf_event__synthesize_id_sample((void *)event + event->header.size,
						     evsel->attr.sample_type, &sample));
}

void text_output__note(struct text_output *out, enum text_note_kind kind, const void *data,
		       size_t size)
{
	memcpy(note_data(out), data, size);
	commit_note(out, kind, size);
}

void text_output__module(struct text_output *out, const char *name, const char *build_id,
			 const char *path)
{
	commit_note(out, TEXT_NOTE_MODULE,
		    text_note__put_module(next_record(out), name, build_id, path));
}

void text_output__symbols(struct text_output *out, const struct text_sym *syms, size_t nr)
{
	size_t size = 0;

	for (; nr; nr--, syms++) {
		struct text_note_symbol entry = { syms->start, syms->len, syms->kind };
		size_t name = strlen(syms->name) + 1, owner = strlen(syms->owner) + 1;

		if (size + sizeof(entry) + name + owner > TEXT_NOTE_MAX_SIZE) {
			commit_note(out, TEXT_NOTE_SYMBOLS, size);
			size = 0;
		}
		memcpy(note_data(out) + size, &entry, sizeof(entry));
		memcpy(note_data(out) + size + sizeof(entry), syms->name, name);
		memcpy(note_data(out) + size + sizeof(entry) + name, syms->owner, owner);
		size += sizeof(entry) + name + owner;
	}
	if (size)
		commit_note(out, TEXT_NOTE_SYMBOLS, size);
}

static void put_segment(struct text_output *out, const struct text_segment *segment, u64 flags)
{
	u64 done, n;

	for (done = 0; done < segment->len; done += n) {
		struct text_note_bytes *note = note_data(out);

		n = min_t(u64, segment->len - done, TEXT_NOTE_MAX_SIZE - sizeof(*note));
		note->addr = segment->addr + done;
		note->flags = flags | (segment->slots ? TEXT_SNAPSHOT_SLOTS : 0);
		memcpy(note->bytes, segment->data + done, n);
		commit_note(out, TEXT_NOTE_BYTES, sizeof(*note) + n);
	}
}

void text_output__snapshot(struct text_output *out, struct text_snapshot *snapshot, u64 flags)
{
	struct text_note_snapshot note = {
		snapshot->from, snapshot->to, flags | (snapshot->whole ? TEXT_SNAPSHOT_WHOLE : 0)
	};
	size_t i;

	text_output__note(out, TEXT_NOTE_SNAPSHOT, &note, sizeof(note));
	for (i = 0; i < snapshot->nr; i++)
		put_segment(out, &snapshot->segments[i], flags);

	text_snapshot__exit(snapshot);
	memset(snapshot, 0, sizeof(*snapshot));
}

/* For perf script, and for stock perf. An author who asked earlier may have another name by now. */
static void put_comm(struct text_output *out, const struct text_journal_entry *entry)
{
	struct perf_record_comm *comm = &next_record(out)->comm;

	if (entry->tid <= 0 || entry->flags & TEXT_JOURNAL_DEFERRED)
		return;

	*comm = (struct perf_record_comm){
		.header = { .type = PERF_RECORD_COMM, .size = sizeof(*comm) },
		.pid = entry->pid, .tid = entry->tid,
	};
	memcpy(comm->comm, entry->comm, sizeof(comm->comm));
	commit_timed(out, entry);
}

static void put_cause(struct text_output *out, const struct text_journal_entry *entry)
{
	struct text_note_cause cause = { entry->mechanism, entry->pid, entry->tid, "" };

	memcpy(cause.comm, entry->comm, sizeof(cause.comm));
	if (out->has_cause && !memcmp(&cause, &out->cause, sizeof(cause)))
		return;

	if (!out->has_cause || cause.tid != out->cause.tid || strcmp(cause.comm, out->cause.comm))
		put_comm(out, entry);
	out->cause = cause;
	out->has_cause = true;

	memcpy(note_data(out), &cause, sizeof(cause));
	text_note__finish(next_record(out), TEXT_NOTE_CAUSE, sizeof(cause), TEXT_NOTE_TIMED);
	commit_timed(out, entry);
}

void text_output__entry(struct text_output *out, const struct text_journal_entry *entry)
{
	if (entry->kind == TEXT_JOURNAL_LOSS) {
		const struct text_journal_loss *loss = (const void *)entry->data;
		struct text_note_loss note = {
			loss->first_time, entry->time, -1, TEXT_LOSS_JOURNAL, loss->count
		};

		text_output__note(out, TEXT_NOTE_LOSS, &note, sizeof(note));
		return;
	}

	if (text_entry__is_of_hook(entry))
		text_output__note(out, TEXT_NOTE_HOOK, entry, entry->size);
	if (entry->kind >= TEXT_JOURNAL_ATTACH)
		return;

	if (out->tells_causes)
		put_cause(out, entry);
	if (text_entry__to_record(entry, next_record(out)))
		commit_timed(out, entry);
}
