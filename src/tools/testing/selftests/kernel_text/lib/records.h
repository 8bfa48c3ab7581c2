/* SPDX-License-Identifier: GPL-2.0 */
/* TEXT_POKE and KSYMBOL records, from the kernel or from a perf.data file. */
#ifndef KERNEL_TEXT_RECORDS_H
#define KERNEL_TEXT_RECORDS_H

#include <linux/perf_event.h>

#include "system.h"

struct record {
	uint32_t type;
	uint64_t time, addr;
	size_t sequence;
	/* PERF_RECORD_TEXT_POKE */
	uint16_t old_len, new_len;
	const uint8_t *old_bytes, *new_bytes;
	/* PERF_RECORD_KSYMBOL */
	uint32_t len;
	uint16_t ksym_type;
	bool unregister;
	const char *name, *owner;
};

/* In order of time, which is CLOCK_MONOTONIC. */
struct records {
	struct record *list;
	size_t count;
	uint64_t lost;
};

#define for_each_record(r, all) \
	for (const struct record *r = (all)->list; r < (all)->list + (all)->count; r++)

struct listener;

/* On every CPU. Stopping frees the listener. */
struct listener *listener_start(void);
/* The same, with room for a few records only. */
struct listener *listener_start_small(void);
/* With the bits that @attr has set, for this thread. NULL and errno if refused. */
struct listener *listener_start_self(struct perf_event_attr attr);
void listener_stop(struct listener *listener, struct records *records);

void records_read(const char *perf_data, struct records *records);

#endif
