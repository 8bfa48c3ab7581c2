/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The bytes of kernel text over time: a snapshot, the pokes, and another
 * snapshot. Any of them may be missing.
 *
 * perf listens before it takes the first snapshot and after it has taken the
 * last, so neither needs to be atomic. Where a poke raced with one, the poke
 * itself says what the bytes were.
 */
#ifndef __PERF_KTEXT_HISTORY_H
#define __PERF_KTEXT_HISTORY_H

#include <linux/types.h>
#include <stdbool.h>

#include "ktext/model/table.h"

#define TEXT_FOREVER	(~0ULL)
/* Later than every record so far. */
#define TEXT_NOW	(TEXT_FOREVER - 1)

enum text_op {
	TEXT_OP_WRITE,		/* a PERF_RECORD_TEXT_POKE */
	/* The others have no bytes, and span old_len. */
	TEXT_OP_ALLOC,		/* a range got its name, and its bytes are due */
	TEXT_OP_FREE,		/* it lost its name, and its bytes should have left */
	TEXT_OP_DISCARD,	/* the same for a page of slots, which holds junk too */
};

struct text_poke {
	u64 time, addr;
	u32 bytes;		/* offset in text_history.bytes: old, then new */
	u32 seq;
	u32 task:26, op:2;
	u32 mechanism:4;	/* enum text_journal_mechanism */
	u16 old_len, new_len;
};

struct text_segment {
	u64 addr, len;
	u8 *data;
	bool mapped;		/* from a file; otherwise allocated */
	bool slots;		/* kprobe slots, of which only some are text */
};

struct text_snapshot {
	struct text_segment *segments;
	size_t nr;
	u64 from, to;		/* when it was being read */
	bool whole;		/* of all text, not just generated code */
	bool sorted;
};

/* Recordings hold these numbers. */
enum text_loss_cause {
	TEXT_LOSS_OVERFLOW,
	TEXT_LOSS_CPU_OFFLINE,
	TEXT_LOSS_CPU_ADDED,
	TEXT_LOSS_OVERWRITE,
	TEXT_LOSS_CUT_SHORT,
	TEXT_LOSS_OTHER,
	TEXT_LOSS_JOURNAL,
};

/* A time in which pokes may have gone unrecorded. */
struct text_loss {
	u64 from, to;
	u64 records;		/* 0 if not known */
	int cpu;		/* -1 if not known */
	enum text_loss_cause cause;
};

struct text_history {
	struct text_poke *pokes;
	size_t nr_pokes;
	struct text_loss *losses;
	size_t nr_losses;
	struct text_snapshot first, last;
	int err;		/* -ENOMEM once a call that cannot say so has lacked memory */

	/* private: */
	u8 *bytes;
	size_t nr_bytes, bytes_size;
	struct text_table index;
	size_t nr_indexed;
	bool unsorted;
};

/* Where a byte is known from. From TEXT_BYTE_DOUBTFUL on it has a value. */
enum text_byte {
	TEXT_BYTE_UNKNOWN,	/* the recording says nothing about it */
	TEXT_BYTE_ABSENT,	/* it was not text at that time */
	TEXT_BYTE_DOUBTFUL,	/* it lies in a gap: the value is from one side of that */
	TEXT_BYTE_VMLINUX,
	TEXT_BYTE_TODAY,
	TEXT_BYTE_RECORDED,
};

static inline u32 text_poke__span(const struct text_poke *poke)
{
	return poke->old_len > poke->new_len ? poke->old_len : poke->new_len;
}

static inline const u8 *text_poke__old(const struct text_history *h, const struct text_poke *poke)
{
	return h->bytes + poke->bytes;
}

static inline const u8 *text_poke__new(const struct text_history *h, const struct text_poke *poke)
{
	return text_poke__old(h, poke) + poke->old_len;
}

/* These return -ENOMEM, -EINVAL if the addresses wrap, or -E2BIG past 4 GiB or 2^32 pokes. */
int text_history__add_poke(struct text_history *h, struct text_poke poke, const u8 *bytes);
int text_history__add_range(struct text_history *h, enum text_op op, u64 time, u64 addr, u32 len);
int text_history__add_loss(struct text_history *h, struct text_loss loss);
/* Returns where the caller is to put the bytes, or NULL. */
u8 *text_snapshot__add(struct text_snapshot *snapshot, u64 addr, u64 len, bool slots);
/* The bytes stay in the file, where most are never looked at. Returns 0 or -errno. */
int text_snapshot__map(struct text_snapshot *snapshot, u64 addr, u64 len, int fd, u64 offset);

void text_history__sort(struct text_history *h);
void text_history__exit(struct text_history *h);
void text_snapshot__exit(struct text_snapshot *snapshot);

/* Sets @known[i] to @mark for each byte that it has, and leaves the others alone. */
void text_snapshot__read(struct text_snapshot *snapshot, u64 addr, size_t len, u8 *buf,
			 u8 *known, u8 mark);
/* The text once all pokes up to and at @time were done. @state gets an enum text_byte each. */
int text_history__read(struct text_history *h, u64 time, u64 addr, size_t len, u8 *buf, u8 *state);
/* The same if nothing had been lost: a byte is doubtful only where the records disagree. */
int text_history__read_across_losses(struct text_history *h, u64 time, u64 addr, size_t len,
				     u8 *buf, u8 *state);
/* Of up to 16 bytes, returns how many have a value, from the first on. Sets @h->err. */
size_t text_history__read_known(struct text_history *h, u64 time, u64 addr, size_t len, u8 *buf);
/* The last poke of the byte at @addr up to and at @time, or NULL. */
const struct text_poke *text_history__last_poke(struct text_history *h, u64 time, u64 addr);
/* The times of the last poke of any of those bytes, or 0, and of the next, or TEXT_FOREVER. */
void text_history__pokes_around(struct text_history *h, u64 time, u64 addr, u64 len, u64 *last,
				u64 *next);
/* May records have been lost between the two times? */
bool text_history__has_loss(const struct text_history *h, u64 from, u64 to);
/* May a lost record have changed the byte at @addr, after its last poke before @time? */
bool text_history__may_have_lost(struct text_history *h, u64 time, u64 addr);

#endif /* __PERF_KTEXT_HISTORY_H */
