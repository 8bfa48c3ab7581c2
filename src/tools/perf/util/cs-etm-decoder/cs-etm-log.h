/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an ETMv4 or ETE trace says about the flow, whatever the code is.
 *
 * OpenCSD tells only what it has made of the packets, and nothing of those that it
 * could not use. So they are noted on their way in, and taken out again when its
 * output has got as far. By then they are no longer speculative.
 */
#ifndef INCLUDE__CS_ETM_LOG_H__
#define INCLUDE__CS_ETM_LOG_H__

#include <stdbool.h>
#include <linux/types.h>
#include <opencsd/c_api/opencsd_c_api.h>

#define CS_ETM_LOG_SIZE	1024

enum cs_etm_event_type {
	CS_ETM_EVENT_ATOMS,
	CS_ETM_EVENT_ADDRESS,
	CS_ETM_EVENT_EXCEPTION,		/* before the instruction at its address */
	CS_ETM_EVENT_EXCEPTION_AT_TARGET, /* the same, and the last branch led there */
	CS_ETM_EVENT_GAP,
};

struct cs_etm_event {
	u64 value;	/* an address; or a bit for each atom from the oldest on, set if taken */
	u64 time;
	u32 index;	/* of its packet in the trace */
	u8 type, nr_atoms;
	bool synced;	/* the trace unit has just emptied its return stack */
};

/* Starts out as zeroes. */
struct cs_etm_log {
	u32 oldest, end;
	bool wants_address;	/* for the newest, an exception */
	bool synced;		/* for the next */
	struct cs_etm_event events[CS_ETM_LOG_SIZE];
};

void cs_etm_log__add(struct cs_etm_log *log, const ocsd_etmv4_i_pkt *packet, u32 index, u64 time);
/* Forgets all, and notes a gap. */
void cs_etm_log__cut(struct cs_etm_log *log, u32 index);

/* The oldest event, if its packet is that at @index or an earlier one. */
static inline struct cs_etm_event *cs_etm_log__peek(struct cs_etm_log *log, u32 index)
{
	struct cs_etm_event *event = &log->events[log->oldest % CS_ETM_LOG_SIZE];

	if (log->oldest == log->end)
		return NULL;
	return (s32)(index - event->index) >= 0 ? event : NULL;
}

static inline void cs_etm_log__pop(struct cs_etm_log *log)
{
	log->oldest++;
}

#endif /* INCLUDE__CS_ETM_LOG_H__ */
