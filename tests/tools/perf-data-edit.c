// SPDX-License-Identifier: GPL-2.0
/*
 * Copy a perf.data file from standard input to standard output, with one change.
 *
 *   drop patch|arrival|departure N   lose the Nth such poke
 *   overflow patch N                 the same, with a PERF_RECORD_LOST in its place
 *   overrun patch|name N             give it, or the Nth symbol, lengths that overrun it
 *   inflate N                        add N pokes, which patch its sites and restore them
 *   strip                            lose all pokes and symbols that the kernel wrote
 *   unregister                       say that the kernel had no /proc/dyn_text
 *   forget ADDRESS                   lose the last patch there
 *   flip ADDRESS...                  change a bit of those bytes in the last snapshot
 *   repeat N                         write each sample N times
 *
 * The first three print the record's address on standard error. An N of -1 is the last.
 */
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define FINISHED_ROUND	68
#define AUXTRACE	71
#define ROUND_POKES	8192
#define MAX_SITES	10000
#define NOTE_BEGIN	1
#define NOTE_BYTES	4
#define FROM_JOURNAL	(1ULL << 5)

struct file_header {
	uint64_t magic, size, attr_size, attrs_offset, attrs_size, data_offset, data_size;
	uint64_t unused[2], features[4];
};

struct record {
	struct perf_event_header header;
	uint64_t addr;
	union {
		struct {
			uint16_t old_len, new_len;
			uint8_t bytes[];
		};
		struct {
			uint32_t len;
			uint16_t ksym_type, flags;
			char name[];
		};
	};
};

/* What follows the name of a note. See tools/perf/util/ktext/format/note.h. */
struct note {
	uint16_t kind, size;
	uint32_t seq;
	uint64_t addr, flags;
	uint8_t bytes[];
};

static struct file_header *file;
static size_t file_size;

#define at(offset) ((void *)((char *)file + (offset)))
#define for_each_record(r)								\
	for (struct record *r = at(file->data_offset);					\
	     (void *)r < at(file->data_offset + file->data_size);			\
	     r = (void *)((char *)r + size_of(r)))

/* A trace follows its record, whose first field is its size. */
static size_t size_of(const struct record *r)
{
	return r->header.size + (r->header.type == AUXTRACE ? r->addr : 0);
}

static const char *kind_of(const struct record *r)
{
	if (r->header.type == PERF_RECORD_KSYMBOL)
		return r->addr == UINT64_MAX ? "note" : "name";
	if (r->header.type != PERF_RECORD_TEXT_POKE)
		return "";
	return !r->old_len ? "arrival" : !r->new_len ? "departure" : "patch";
}

static struct record *find(const char *kind, long n)
{
	long count = 0;

	for_each_record(r)
		count += !strcmp(kind_of(r), kind);
	n += n < 0 ? count + 1 : 0;

	for_each_record(r) {
		if (!strcmp(kind_of(r), kind) && !--n) {
			fprintf(stderr, "%" PRIx64 "\n", r->addr);
			return r;
		}
	}
	errx(1, "too few records of kind %s", kind);
}

static struct note *note_in(struct record *r, int kind)
{
	struct note *note = (void *)(r->name + 16 + r->len);

	return !strcmp(kind_of(r), "note") && note->kind == kind ? note : NULL;
}

/* The flags follow a version of 32 bits. */
static void unregister(void)
{
	for_each_record(r) {
		if (note_in(r, NOTE_BEGIN))
			note_in(r, NOTE_BEGIN)->addr &= UINT32_MAX;
	}
}

static void flip(uint64_t addr)
{
	for_each_record(r) {
		struct note *note = note_in(r, NOTE_BYTES);

		if (note && note->flags & 1 && addr - note->addr < note->size - 16U) {
			note->bytes[addr - note->addr] ^= 1;
			return;
		}
	}
	errx(1, "the last snapshot lacks %" PRIx64, addr);
}

/* An ID, and how many records. */
static void overflow(struct record *r)
{
	/* With the journal, such a record would be about samples alone. */
	for_each_record(other) {
		if (note_in(other, NOTE_BEGIN))
			note_in(other, NOTE_BEGIN)->addr &= ~(FROM_JOURNAL << 32);
	}

	r->header.type = PERF_RECORD_LOST;
	r->addr = ((uint64_t *)((char *)r + r->header.size))[-1];
	((uint64_t *)r)[2] = 1;
}

static void strip(void)
{
	for_each_record(r) {
		if (*kind_of(r) && strcmp(kind_of(r), "note"))
			r->header.type = PERF_RECORD_UNTHROTTLE;
	}
}

static void overrun(struct record *r)
{
	if (r->header.type == PERF_RECORD_TEXT_POKE) {
		r->old_len = 0xfff0;
		r->new_len = 0xfff0;
		return;
	}
	/* Keep the ID, which comes last. */
	memset(r->name, 'x', (char *)r + r->header.size - sizeof(uint64_t) - r->name);
}

/* The sample_id begins with the task, and then has the time. */
static uint64_t *time_of(struct record *r)
{
	return (uint64_t *)r + (20 + r->old_len + r->new_len + 7) / 8 + 1;
}

static void forget(uint64_t addr)
{
	struct record *last = NULL;

	for_each_record(r) {
		if (!strcmp(kind_of(r), "patch") && r->addr == addr &&
		    (!last || *time_of(r) > *time_of(last)))
			last = r;
	}
	if (!last)
		errx(1, "no patch at %" PRIx64, addr);
	last->header.type = PERF_RECORD_UNTHROTTLE;
}

/* The first patches of the file. They must be from one CPU, to be in order. */
static size_t find_sites(struct record **sites)
{
	size_t nr = 0;

	for_each_record(r) {
		if (!strcmp(kind_of(r), "patch") && nr < MAX_SITES)
			sites[nr++] = r;
	}
	return nr;
}

static void put_pokes(struct record **sites, size_t nr, uint64_t count)
{
	struct perf_event_header round = { FINISHED_ROUND, 0, sizeof(round) };
	uint64_t time = *time_of(sites[0]) - count, buf[64];
	struct record *r = (void *)buf;

	for (uint64_t i = 0; i < count; i++) {
		/* Forwards through the sites, and then backwards to undo it. */
		size_t n = i % (2 * nr);
		struct record *site = sites[n < nr ? n : 2 * nr - 1 - n];

		memcpy(r, site, site->header.size);
		if (n >= nr) {
			memcpy(r->bytes, site->bytes + r->old_len, r->old_len);
			memcpy(r->bytes + r->old_len, site->bytes, r->old_len);
		}
		*time_of(r) = time++;
		fwrite(r, r->header.size, 1, stdout);
		if (i % ROUND_POKES == ROUND_POKES - 1)
			fwrite(&round, sizeof(round), 1, stdout);
	}
}

/* The sections after the data move along. */
static void make_room(uint64_t added)
{
	uint64_t *section = at(file->data_offset + file->data_size);

	for (int i = 0; i < 4; i++) {
		for (int n = __builtin_popcountll(file->features[i]); n; n--, section += 2)
			*section += added;
	}
	file->data_size += added;
}

static void repeat(int times)
{
	uint64_t added = 0, offset = file->data_offset, end = offset + file->data_size;

	for_each_record(r)
		added += r->header.type == PERF_RECORD_SAMPLE ? (times - 1) * r->header.size : 0;
	make_room(added);

	fwrite(file, offset, 1, stdout);
	while (offset < end) {
		struct record *r = at(offset);

		for (int i = r->header.type == PERF_RECORD_SAMPLE ? times : 1; i; i--)
			fwrite(r, r->header.size, 1, stdout);
		offset += r->header.size;
	}
	fwrite(at(end), file_size - end, 1, stdout);
}

static void inflate(uint64_t count)
{
	static struct record *sites[MAX_SITES];
	size_t nr = find_sites(sites), split;
	uint64_t added = 0;

	if (nr < MAX_SITES || count % (2 * nr))
		errx(1, "this takes %d patches, and a multiple of twice that to add", MAX_SITES);

	for (size_t i = 0; i < nr; i++)
		added += count / nr * sites[i]->header.size;
	make_room(added + count / ROUND_POKES * sizeof(struct perf_event_header));

	split = (char *)sites[0] - (char *)file;
	fwrite(file, split, 1, stdout);
	put_pokes(sites, nr, count);
	fwrite(at(split), file_size - split, 1, stdout);
}

int main(int argc, char **argv)
{
	struct stat st;

	if (fstat(0, &st))
		err(1, "standard input");
	file_size = st.st_size;
	file = mmap(NULL, file_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, 0, 0);
	if (file == MAP_FAILED)
		err(1, "standard input");

	if (argc == 3 && !strcmp(argv[1], "inflate")) {
		inflate(atoll(argv[2]));
		return fclose(stdout) ? 1 : 0;
	}

	if (argc == 3 && !strcmp(argv[1], "repeat")) {
		repeat(atoi(argv[2]));
		return fclose(stdout) ? 1 : 0;
	}

	if (argc > 2 && !strcmp(argv[1], "flip")) {
		while (argc-- > 2)
			flip(strtoull(argv[argc], NULL, 16));
		fwrite(file, file_size, 1, stdout);
		return fclose(stdout) ? 1 : 0;
	}

	if (argc == 4 && !strcmp(argv[1], "drop"))
		find(argv[2], atol(argv[3]))->header.type = PERF_RECORD_UNTHROTTLE;
	else if (argc == 4 && !strcmp(argv[1], "overflow"))
		overflow(find(argv[2], atol(argv[3])));
	else if (argc == 4 && !strcmp(argv[1], "overrun"))
		overrun(find(argv[2], atol(argv[3])));
	else if (argc == 3 && !strcmp(argv[1], "forget"))
		forget(strtoull(argv[2], NULL, 16));
	else if (argc == 2 && !strcmp(argv[1], "unregister"))
		unregister();
	else if (argc == 2 && !strcmp(argv[1], "strip"))
		strip();
	else
		errx(2, "see the top of perf-data-edit.c for its usage");
	fwrite(file, file_size, 1, stdout);
	return fclose(stdout) ? 1 : 0;
}
