/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Notice when the kernel text that OpenCSD walked is not what ran.
 *
 * The library takes an atom for whichever branch it comes to next, and follows
 * an address wherever it was. One wrong instruction thus gives plausible ranges
 * that never ran. It shows only at the next address in the trace: the walk has
 * not got to an indirect branch, or it has with atoms to spare.
 *
 * So ranges are held in the packet queue until an address bears them out. Near a
 * poke, they are replaced with those that it does. Some get no address, as when
 * tracing stops. Those are marked, or dropped if there is reason for doubt. Where
 * the old and the new instruction both fit, the ranges are marked too.
 *
 * A wrong way also spoils the library's return stack, which nothing can put right,
 * and an empty one is fatal. So if the trace unit predicts returns, the library is
 * shown blank kernel code and only hands the atoms over. The kernel's calls are kept
 * here, and all others there: whichever is on top of the trace unit's stack is also
 * the last of its own kind. Once some of that other code could not be read, the
 * library gets none of it until the trace unit empties its stack.
 */
#ifndef INCLUDE__CS_ETM_FLOW_H__
#define INCLUDE__CS_ETM_FLOW_H__

#include "cs-etm-walk.h"

/* How often an address has borne held ranges out, and how often it has not. */
struct cs_etm_fit {
	u64 confirmed, refuted;
};

/* Whether it is worth going on to find out, after @bytes of trace. */
static inline bool cs_etm_fit__is_open(const struct cs_etm_fit *fit, u64 bytes)
{
	return fit->confirmed + fit->refuted < 256 && bytes < 256 * 1024;
}

/* Of one trace ID. The caller sets the first four, and the stretch's text and properties. */
struct cs_etm_flow {
	struct cs_etm_fit *fit;	/* shared by all the trace IDs */
	struct cs_etm_packet_queue *queue;
	/* These return the packet that they have queued, or NULL if there is no room. */
	struct cs_etm_packet *(*queue_range)(struct cs_etm_flow *flow,
					     const ocsd_generic_trace_elem *elem);
	struct cs_etm_packet *(*queue_gap)(struct cs_etm_flow *flow);
	bool in_guest;	/* whose kernel is left to the library */

	u64 next;	/* where the walk goes on; 0 if that is for the trace to say */
	enum cs_etm_error error;	/* found since the last address */
	u64 error_addr;
	u64 atom_time;		/* of the last one */
	bool near_poke;		/* is a range since then */
	bool returned;		/* the last one ended in an ERET */
	bool indirect;		/* or in any indirect branch */
	struct cs_etm_returns returns;
	enum cs_etm_error returns_lost;	/* what has emptied that, if the trace unit has not */
	bool others_lost;	/* the library has missed calls or returns of other code */
	u64 blank_start, blank_end;	/* read in one go since the last element */
	u32 replaced_index;	/* of an exception whose range has been queued already */
	bool replaced;
	struct cs_etm_log log;
	struct cs_etm_stretch stretch;
};

/* Whether the library is to get cs_etm_flow__read_blank() in place of the code at @addr. */
bool cs_etm_flow__hides(const struct cs_etm_flow *flow, u64 addr);
/* Returns how much of @buffer it has filled. */
u32 cs_etm_flow__read_blank(struct cs_etm_flow *flow, u64 addr, u8 *buffer, u32 size);
/* Each element, before it is queued. Settles what is held. Returns false to drop @elem. */
bool cs_etm_flow__element(struct cs_etm_flow *flow, const ocsd_generic_trace_elem *elem, u32 index);
/* After that, with the number of packets that it has become. */
void cs_etm_flow__queued(struct cs_etm_flow *flow, const ocsd_generic_trace_elem *elem, u32 count);
/* Where the trace ends. */
void cs_etm_flow__end(struct cs_etm_flow *flow);
/* Where the library has given up. */
void cs_etm_flow__abort(struct cs_etm_flow *flow);

#endif /* INCLUDE__CS_ETM_FLOW_H__ */
