/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kernel text for the decoders of hardware traces, as of the trace's own time.
 *
 *	trace = text_trace__get(machine);
 *	epoch = text_trace__seek(trace, time);
 *	text_trace__read(trace, addr, buf, size);
 *
 * A change takes effect at the time of its record. The text stands still within
 * an epoch, so a decoder may keep what it has worked out until that changes.
 */
#ifndef __PERF_TEXT_TRACE_H
#define __PERF_TEXT_TRACE_H

#include <sys/types.h>
#include <linux/types.h>

#include "machine.h"

struct perf_sample;
struct perf_session;
struct text_trace;
union perf_event;

/* For a trace that does not tell: as of the last record that has been processed. */
#define TEXT_TRACE_NO_TIME	(~0ULL)

struct text_trace *text_trace__new(struct machine *machine);
void text_trace__delete(struct text_trace *trace);

/* NULL if the recording has no history of text, and the kernel maps must do. */
static inline struct text_trace *text_trace__get(struct machine *machine)
{
	if (machine->text && !machine->text_trace)
		machine->text_trace = text_trace__new(machine);
	return machine->text_trace;
}

/* Returns the epoch, which is never 0. */
u64 text_trace__seek(struct text_trace *trace, u64 time);
/* Stops short at a byte that is not known, and returns -1 if that is the first. */
ssize_t text_trace__read(struct text_trace *trace, u64 addr, u8 *buf, size_t size);
/* An identity map, whose dso is read by text_trace__read(). */
struct map *text_trace__map(struct text_trace *trace);

/* Deliver a sample with the symbols of @time, though later records have been processed. */
int text_trace__deliver(struct perf_session *session, union perf_event *event,
			struct perf_sample *sample, u64 time);

#endif /* __PERF_TEXT_TRACE_H */
