/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Find the kernel code that a stretch of trace ran, where that was being patched.
 *
 * OpenCSD walks one version of the code and cannot go back. This walks from one
 * address in the trace to the next, with the old and the new instruction at each
 * place that has a poke near in time, until a way uses up the atoms and arrives.
 * Where another way would too, the trace cannot tell them apart.
 */
#ifndef INCLUDE__CS_ETM_WALK_H__
#define INCLUDE__CS_ETM_WALK_H__

#include "cs-etm.h"
#include "cs-etm-log.h"

/* The most that one element adds to a packet queue, along with what that holds. */
#define CS_ETM_MAX_HELD		(CS_ETM_PACKET_MAX_BUFFER / 2)
/* A loop over 256 pools or buckets takes a thousand or more. */
#define CS_ETM_MAX_ATOMS	(CS_ETM_MAX_HELD - 64)
/* A trace unit keeps at most 15. */
#define CS_ETM_MAX_RETURNS	16

struct text_trace;

/* A trace unit's return stack: a branch to the address on top of it gives no address. */
struct cs_etm_returns {
	u64 addr[CS_ETM_MAX_RETURNS];
	u8 top, count;
};

static inline void cs_etm_returns__push(struct cs_etm_returns *returns, u64 addr)
{
	returns->addr[++returns->top % CS_ETM_MAX_RETURNS] = addr;
	returns->count += returns->count < CS_ETM_MAX_RETURNS;
}

/* Returns 0 if it is empty. */
static inline u64 cs_etm_returns__pop(struct cs_etm_returns *returns)
{
	if (!returns->count)
		return 0;
	returns->count--;
	return returns->addr[returns->top-- % CS_ETM_MAX_RETURNS];
}

/* Instructions of which only the last may take an atom. */
struct cs_etm_range {
	u64 start, end;
	u64 time;		/* of its text */
	u64 sum;		/* of its instructions */
	u64 rival;		/* if not 0, text that was there from this time on fits too */
	ocsd_instr_type type;
	ocsd_instr_subtype subtype;
	bool conditional, taken;
};

struct cs_etm_stretch {
	struct text_trace *text;
	bool wait_takes_atom, predicts_returns;
	u64 start;		/* 0 if not known */
	u32 nr_atoms;
	struct {
		u64 time;
		s32 tid;
		bool taken;
	} atoms[CS_ETM_MAX_ATOMS];

	/* A walk takes these two to its end. */
	u64 seen;		/* the newest poke that this CPU has been seen to run */
	struct cs_etm_returns returns;

	/* The result: a range for each atom, perhaps one to an exception, and where they lead. */
	u64 next;
	u32 nr_ranges;
	struct cs_etm_range ranges[CS_ETM_MAX_ATOMS + 1];
};

/* Returns whether there is a way to @end, the event that follows the atoms. */
bool cs_etm_stretch__walk(struct cs_etm_stretch *stretch, const struct cs_etm_event *end);
/*
 * Fills in @range from its start and time: up to @limit, or an instruction that takes
 * an atom. Fails, with @range ending there, at one that is not known or cannot have run.
 */
enum cs_etm_error cs_etm_stretch__scan(const struct cs_etm_stretch *stretch,
				       struct cs_etm_range *range, u64 limit);
/* Where the direct branch at @addr leads, in the text that was last sought. */
u64 cs_etm_branch_target(struct text_trace *text, u64 addr);

#endif /* INCLUDE__CS_ETM_WALK_H__ */
