/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Find out whether a CPU ran the old or the new instruction, shortly before a poke.
 *
 * A trace gives the time only now and then, so the CPU may be past a poke that the
 * decoder has yet to reach. A fork of the decoder goes ahead. If the trace and the code
 * then disagree, it tries again with a later text from each place that has a poke
 * coming. The other case does not arise: x86 has every CPU drop the old instruction
 * before it records a poke.
 *
 * A direct jump leaves nothing in the trace, so both instructions may fit. Unless a
 * timestamp decides, what lies between there and where the two ways meet is in doubt.
 */
#ifndef INCLUDE__INTEL_PT_SCOUT_H__
#define INCLUDE__INTEL_PT_SCOUT_H__

#include <stdbool.h>
#include <linux/types.h>

#define INTEL_PT_SCOUT_PLACES	128

struct intel_pt_decoder;
struct perf_tsc_conversion;
struct text_trace;

/* Code with a poke coming, which the decoder gets to after so many instructions. */
struct intel_pt_place {
	u64 insn_cnt;
	u64 time;	/* of the text that ran */
	u64 next;	/* of the poke after that */
	u64 sum;	/* of its bytes */
	u64 doubt_until;	/* a count of instructions, or 0 */
};

/* What has been found out so far. Starts out as zeroes. */
struct intel_pt_route {
	u64 known_until;	/* a count of instructions */
	u64 doubt_until;	/* of the places that the decoder has passed */
	unsigned int nr_places;
	struct intel_pt_place places[INTEL_PT_SCOUT_PLACES];
};

/*
 * For walk_insn(), with the decoder's address at code that has a poke coming after @time.
 * Returns the time of the text that ran there.
 */
u64 intel_pt_scout(struct intel_pt_route *route, const struct intel_pt_decoder *decoder,
		   struct text_trace *text, struct perf_tsc_conversion *tc, u64 time);

/* For walk_insn(), at kernel code. Tries a little of the trace, to notice the wrong kernel. */
bool intel_pt_text_fits(const struct intel_pt_decoder *decoder, struct text_trace *text,
			struct perf_tsc_conversion *tc, u64 time);

#endif /* INCLUDE__INTEL_PT_SCOUT_H__ */
