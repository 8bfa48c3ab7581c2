// SPDX-License-Identifier: GPL-2.0
/*
 * Read the times of a perf.data file's records, and add a trace to it.
 * See tools/perf/Documentation/perf.data-file-format.txt.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "qemu-trace.h"

#define RECORD_FIRST_OF_PERF	64
#define RECORD_AUXTRACE_INFO	70
#define RECORD_AUXTRACE		71
#define RECORD_TIME_CONV	79
#define FEATURE_AUXTRACE	18

struct section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t magic, size, attr_size;
	struct section attrs, data, unused;
	uint64_t features[4];
};

#define NOTE_CAUSE 10

struct record {
	struct perf_event_header header;
	uint64_t words[];
};

struct auxtrace_record {
	struct perf_event_header header;
	uint64_t size, offset, reference;
	uint32_t idx, tid, cpu, reserved;
};

static void *at(const struct recording *recording, uint64_t offset, uint64_t size)
{
	if (offset > recording->size || size > recording->size - offset)
		errx(1, "%s is cut short", recording->path);
	return recording->file + offset;
}

static struct file_header *header_of(const struct recording *recording)
{
	return at(recording, 0, sizeof(struct file_header));
}

/* Of the event with @id, or with 0 of the first, whose first ID is then stored. */
static struct perf_event_attr *attr_of(const struct recording *recording, uint64_t *id)
{
	const struct file_header *file = header_of(recording);

	for (uint64_t pos = 0; pos < file->attrs.size; pos += file->attr_size) {
		struct perf_event_attr *attr = at(recording, file->attrs.offset + pos,
						  file->attr_size);
		struct section *section = (struct section *)((char *)attr + file->attr_size) - 1;
		uint64_t *ids = at(recording, section->offset, section->size);

		for (size_t i = 0; i < section->size / sizeof(*ids); i++) {
			*id = *id ?: ids[i];
			if (ids[i] == *id)
				return attr;
		}
	}
	errx(1, "%s has a record of an unknown event", recording->path);
}

/* The sample_id ends a record: task, time, CPU and event, of which the CPU is optional. */
static size_t sample_id_words(const struct recording *recording, uint64_t *id)
{
	const uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER;
	uint64_t type = attr_of(recording, id)->sample_type;

	if ((type & (needed | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)) != needed)
		errx(1, "%s: each event must sample its task, time and identifier", recording->path);
	return type & PERF_SAMPLE_CPU ? 4 : 3;
}

/* perf's note on who asked for a change. It, and a COMM before it, have that change's time. */
static bool is_cause(const struct record *r)
{
	return r->header.type == PERF_RECORD_KSYMBOL && r->words[0] == UINT64_MAX &&
	       (uint16_t)r->words[4 + (uint32_t)r->words[1] / 8] == NOTE_CAUSE;
}

static void read_record(struct recording *recording, struct record *r,
			void (*visit)(const struct timed_record *record))
{
	uint64_t *end = (uint64_t *)((char *)r + r->header.size);
	struct timed_record timed = { .type = r->header.type };
	uint64_t *sample_id;

	if (r->header.type == RECORD_AUXTRACE)
		errx(1, "%s has a trace already", recording->path);
	if (r->header.type == RECORD_AUXTRACE_INFO) {
		recording->trace_type = r->words[0];
		recording->trace_info = &r->words[1];
	}
	if (r->header.type == RECORD_TIME_CONV) {
		recording->time_shift = r->words[0];
		recording->time_mult = r->words[1];
		recording->time_zero = r->words[2];
	}

	/* What perf made up has no ID. */
	if (r->header.type >= RECORD_FIRST_OF_PERF || r->header.type == PERF_RECORD_SAMPLE ||
	    !end[-1])
		return;

	if (is_cause(r) || (r->header.type == PERF_RECORD_COMM && is_cause((struct record *)end)))
		return;

	sample_id = end - sample_id_words(recording, &end[-1]);
	timed.time = sample_id[1];
	timed.cpu = end - sample_id == 4 ? sample_id[2] : 0;
	if (r->header.type == PERF_RECORD_SWITCH_CPU_WIDE)
		timed.tid = (r->header.misc & PERF_RECORD_MISC_SWITCH_OUT ? r->words[0] :
									    sample_id[0]) >> 32;
	if (r->header.type == PERF_RECORD_COMM)
		timed.comm = (char *)&r->words[1];
	if (timed.time > recording->last_time)
		recording->last_time = timed.time;
	if (timed.time)
		visit(&timed);
}

void recording_open(struct recording *recording, const char *path,
		    void (*visit)(const struct timed_record *record))
{
	FILE *in = fopen(path, "r");
	struct section data;
	struct record *r;
	struct stat st;

	if (!in || fstat(fileno(in), &st))
		err(1, "%s", path);
	*recording = (struct recording){ path, malloc(st.st_size), .size = st.st_size };
	if (!recording->file || fread(recording->file, st.st_size, 1, in) != 1)
		err(1, "%s", path);
	fclose(in);
	if (memcmp(header_of(recording), "PERFILE2", 8))
		errx(1, "%s is not a perf.data file", path);

	data = header_of(recording)->data;
	for (uint64_t pos = data.offset; pos < data.offset + data.size; pos += r->header.size) {
		r = at(recording, pos, sizeof(*r));
		if (r->header.size < sizeof(*r))
			errx(1, "%s is corrupt", path);
		read_record(recording, at(recording, pos, r->header.size), visit);
	}

	if (!recording->trace_type || !(header_of(recording)->features[0] >> FEATURE_AUXTRACE & 1))
		errx(1, "%s was recorded without a trace event", path);
	if (!recording->time_mult)
		errx(1, "%s does not relate its clock to a counter", path);
}

uint64_t recording_ticks(const struct recording *recording, uint64_t time)
{
	return ((__uint128_t)(time - recording->time_zero) << recording->time_shift) /
	       recording->time_mult;
}

/* The kernel's word that there is a trace, in the name of the first event. */
static void put_aux_record(const struct recording *recording, FILE *out, const struct fragment *f)
{
	uint64_t words[7] = { f->offset, f->size, 0, UINT64_MAX, recording->last_time, f->cpu };
	uint64_t id = 0;
	size_t nr = 3 + sample_id_words(recording, &id);
	struct perf_event_header header = { PERF_RECORD_AUX, 0, sizeof(header) + 8 * nr };

	if (options.ete)
		words[2] |= PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
	if (options.snapshots) {
		words[0] += f->size;
		words[2] |= PERF_AUX_FLAG_OVERWRITE;
	}
	words[nr - 1] = id;
	fwrite(&header, sizeof(header), 1, out);
	fwrite(words, 8, nr, out);
}

/* Returns its entry in the index. */
static struct section put_fragment(const struct recording *recording, FILE *out,
				   const struct fragment *f)
{
	struct auxtrace_record auxtrace = {
		.header = { RECORD_AUXTRACE, 0, sizeof(auxtrace) },
		.size = (f->size + 7) & ~7,
		.offset = f->offset,
		.reference = recording_ticks(recording, recording->last_time),
		.idx = f->cpu,
		.tid = -1,
		.cpu = f->cpu,
	};
	struct section entry = { .size = sizeof(auxtrace) };

	put_aux_record(recording, out, f);
	entry.offset = ftell(out);
	fwrite(&auxtrace, sizeof(auxtrace), 1, out);
	fwrite(f->data, f->size, 1, out);
	fwrite(&(uint64_t){ 0 }, auxtrace.size - f->size, 1, out);
	return entry;
}

/* The trace follows the other records, and its index the other features. */
void recording_add_trace(struct recording *recording, const struct fragment *fragments, size_t nr)
{
	struct file_header *file = header_of(recording);
	uint64_t split = file->data.offset + file->data.size, added, count = nr;
	FILE *out = fopen(recording->path, "w");
	struct section *section, index[nr];

	if (!out)
		err(1, "%s", recording->path);
	fwrite(recording->file, split, 1, out);
	for (size_t i = 0; i < nr; i++)
		index[i] = put_fragment(recording, out, &fragments[i]);
	added = ftell(out) - split;

	for (int bit = 0, n = 0; bit < 256; bit++) {
		if (!(file->features[bit / 64] >> bit % 64 & 1))
			continue;
		section = at(recording, split + n++ * sizeof(*section), sizeof(*section));
		if (bit == FEATURE_AUXTRACE)
			*section = (struct section){ recording->size, sizeof(count) + sizeof(index) };
		section->offset += added;
	}
	fwrite(recording->file + split, recording->size - split, 1, out);
	fwrite(&count, sizeof(count), 1, out);
	fwrite(index, sizeof(index), 1, out);

	file->data.size += added;
	rewind(out);
	if (fwrite(file, sizeof(*file), 1, out) != 1 || fclose(out))
		err(1, "%s", recording->path);
}
