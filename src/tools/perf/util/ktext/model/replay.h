/* SPDX-License-Identifier: GPL-2.0 */
/* Replay a history from its first snapshot to its last, and find where it does not add up. */
#ifndef __PERF_KTEXT_REPLAY_H
#define __PERF_KTEXT_REPLAY_H

#include "ktext/model/history.h"

#define TEXT_FAULT_BYTES 16

enum text_fault_kind {
	TEXT_FAULT_OLD_BYTES,		/* a poke found other bytes than the replay has */
	TEXT_FAULT_NO_ARRIVAL,		/* there is text whose bytes never arrived */
	TEXT_FAULT_NO_DEPARTURE,	/* text was freed or replaced, but never left */
	TEXT_FAULT_LAST_SNAPSHOT,	/* that has other bytes than the replay */
};

struct text_fault {
	enum text_fault_kind kind;
	u64 time;			/* when it came to light */
	u64 addr, len;
	u8 replayed[TEXT_FAULT_BYTES], found[TEXT_FAULT_BYTES];
};

struct text_replay {
	/* The kernel records the bytes of every range as it comes and goes. */
	bool ranges_have_bytes;
	/* x86: an INT3 guards an instruction for a while before and after its record. */
	bool int3_guards;
	u64 end_time;

	/* Results. The caller frees @faults. */
	struct text_fault *faults;
	size_t nr_faults;
	u64 pokes, unchecked_pokes;	/* the latter met bytes that nothing had told of */
	u64 compared, raced;		/* bytes of the last snapshot */
};

/* Returns 0, -ENOMEM, or -E2BIG if the pokes are spread over more than 1 GiB. */
int text_replay__run(struct text_replay *replay, struct text_history *history);
/* Does a fault touch those bytes? */
bool text_replay__has_fault(const struct text_replay *replay, u64 addr, u64 len);

#endif /* __PERF_KTEXT_REPLAY_H */
