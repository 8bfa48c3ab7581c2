// SPDX-License-Identifier: GPL-2.0
/*
 * QEMU's log has no time. But under -icount shift=0 an instruction takes a
 * nanosecond, and the log shows the kernel writing each record, which has one.
 * So the clock is set at every such record, and counts instructions in between.
 * It falls behind while the CPUs are idle. All events that listen must be in the
 * recordings. perf leaves some COMM records out and makes others up, so those only
 * mark the beginning and the end.
 */
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "qemu-trace.h"

/* Stands for names too: the log does not tell the kinds of entry apart. */
#define JOURNAL_ENTRY		PERF_RECORD_TEXT_POKE

/* A record's time is read a little before it is written, and not always equally so. */
#define CLOCK_SLACK		1000

static struct function {
	const char *name;
	uint32_t record_type;	/* that it writes */
	uint64_t start, end;
} functions[] = {
	{ .name = "perf_output_begin" },
	{ .name = "perf_event_comm" },
	{ .name = "perf_default_clock" },
	{ .name = "text_reader_time" },
	{ .name = "text_log" },
	{ .name = "text_readers_append" },
	{ .name = "perf_event_comm_output", PERF_RECORD_COMM },
	{ .name = "perf_event_switch_output", PERF_RECORD_SWITCH },
};

static struct function *const output_begin = functions, *const renames = functions + 1;
static struct function *const journal_clock = functions + 2, *const journal_time = functions + 3;
static struct function *const hook_log = functions + 4, *const journal_append = functions + 5;

/* The records that are written in a known order: each CPU's switches, and the rest. */
static struct stream {
	struct timed_record *records;
	size_t nr, next;
} streams[MAX_CPUS + 1], *const journal = &streams[MAX_CPUS];

static uint64_t now;

void clock_add_symbol(const char *name, uint64_t addr)
{
	static struct function *open;

	if (open && addr > open->start) {
		open->end = addr;
		open = NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (!strcmp(name, functions[i].name)) {
			open = &functions[i];
			open->start = addr;
		}
	}
}

void clock_check_symbols(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (!functions[i].end)
			errx(1, "kallsyms has no address for %s", functions[i].name);
	}
}

void clock_add_record(const struct timed_record *record)
{
	struct stream *stream = journal;

	switch (record->type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		stream = &streams[record->cpu % MAX_CPUS];
		break;
	case PERF_RECORD_COMM:
		if (strcmp(record->comm, "trace-begin") && strcmp(record->comm, "trace-end"))
			return;
		break;
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_TEXT_POKE:
		break;
	default:
		return;
	}

	stream->records = reallocarray(stream->records, stream->nr + 1, sizeof(*record));
	if (!stream->records)
		err(1, "reallocarray");
	stream->records[stream->nr++] = *record;
}

static int compare_records(const void *a, const void *b)
{
	const struct timed_record *x = a, *y = b;

	return (x->time > y->time) - (x->time < y->time);
}

static uint64_t next_time(const struct stream *stream)
{
	return stream->next < stream->nr ? stream->records[stream->next].time : UINT64_MAX;
}

static bool next_is_named(const char *comm)
{
	const struct timed_record *record = &journal->records[journal->next];

	if (journal->next == journal->nr)
		errx(1, "no task named itself %s", comm);
	return record->comm && !strcmp(record->comm, comm);
}

/* The type of the record that @step begins to write, or 0. */
static uint32_t record_written(const struct step *step)
{
	static struct {
		bool asked_for_time, logging_a_hook;
	} cpus[MAX_CPUS];
	__auto_type cpu = &cpus[step->cpu];

	/* An entry about a hook becomes no record with a time. */
	if (step->insn && step->pc >= hook_log->start && step->pc < hook_log->end)
		cpu->logging_a_hook = step->next == journal_append->start;
	if (cpu->logging_a_hook)
		return 0;

	/* The journal reads a reader's clock for each entry, and when asked what time it is. */
	cpu->asked_for_time |= step->insn && step->pc == journal_time->start;
	if (step->insn && step->pc == journal_clock->start) {
		if (!cpu->asked_for_time)
			return JOURNAL_ENTRY;
		cpu->asked_for_time = false;
	}

	if (step->next != output_begin->start || !step->insn)
		return 0;

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (step->pc >= functions[i].start && step->pc < functions[i].end)
			return functions[i].record_type;
	}
	return 0;
}

/* @step may write a record that perf left out. Each recording has one, and they come first. */
bool clock_starts(const struct step *step)
{
	uint64_t begin;

	if (record_written(step) != PERF_RECORD_COMM)
		return false;

	for (struct stream *stream = streams; stream <= journal; stream++)
		qsort(stream->records, stream->nr, sizeof(*stream->records), compare_records);
	while (!next_is_named("trace-begin"))
		journal->next++;
	begin = next_time(journal);
	while (next_is_named("trace-begin"))
		journal->next++;

	for (struct stream *stream = streams; stream < journal; stream++) {
		while (next_time(stream) < begin)
			stream->next++;
	}
	now = begin - 2 * MAX_RECORDINGS * CLOCK_SLACK;
	return true;
}

bool clock_stops(const struct step *step)
{
	return step->next == renames->start && next_is_named("trace-end");
}

const struct timed_record *clock_step(const struct step *step)
{
	uint32_t type = record_written(step);
	struct stream *stream = type == JOURNAL_ENTRY ? journal : &streams[step->cpu];
	const struct timed_record *record = &stream->records[stream->next];

	now += !!step->insn;
	if (!type || type == PERF_RECORD_COMM)
		return NULL;

	/* These two checks would catch a log that is misread, or of another run. */
	if (stream->next++ == stream->nr || record->comm)
		errx(1, "the log writes a record of type %u that the recordings lack", type);
	/* With several CPUs, others may have their turn before the time is read. */
	if (!streams[1].nr && now > record->time + CLOCK_SLACK)
		errx(1, "more instructions than nanoseconds before %" PRIu64 ": use -icount shift=0",
		     record->time);

	if (now < record->time)
		now = record->time;
	return record;
}

uint64_t clock_read(unsigned int cpu)
{
	if (now >= next_time(journal))
		now = next_time(journal) - 1;
	return now < next_time(&streams[cpu]) ? now : next_time(&streams[cpu]) - 1;
}
