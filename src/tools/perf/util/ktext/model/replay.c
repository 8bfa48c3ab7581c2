// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "ktext/model/replay.h"

#define CHUNK		1024
#define MAX_CHUNKS	((1 << 30) / CHUNK)
#define INT3		0xcc
/* How far from its record an INT3 is taken to belong to a poke. */
#define INT3_WINDOW	NSEC_PER_SEC
/* Differences that are closer than this are one fault. */
#define FAULT_REACH	8

enum {
	UNKNOWN,
	ABSENT,
	DUE,		/* named, and waiting for its bytes */
	/* From here on there is a value. */
	SNAPPED,	/* as in the first snapshot */
	LIVE,
	LOOSE,		/* poked, but not known to be in a range */
	STATE = 0x0f,

	RACED = 0x10,	/* changed while the last snapshot was read */
	GUARDED = 0x20,	/* may still have been an INT3 by then */
};

struct chunk {
	u8 data[CHUNK], state[CHUNK];
};

struct player {
	struct text_replay *replay;
	struct text_history *history;
	struct text_table chunks;
	struct chunk *recent;		/* pokes come in runs of rising addresses */
	u64 recent_number;
	int err;
};

static void load_chunk(struct player *p, struct chunk *chunk, u64 addr)
{
	text_snapshot__read(&p->history->first, addr - addr % CHUNK, CHUNK, chunk->data,
			    chunk->state, SNAPPED);
}

static struct chunk *get_chunk(struct player *p, u64 addr)
{
	struct chunk *chunk;

	if (!p->recent || p->recent_number != addr / CHUNK)
		p->recent = text_table__find(&p->chunks, addr / CHUNK);
	p->recent_number = addr / CHUNK;
	if (p->recent)
		return p->recent;
	if (p->chunks.map.sz == MAX_CHUNKS) {
		p->err = -E2BIG;
		return NULL;
	}

	chunk = text_table__findnew(&p->chunks, addr / CHUNK, sizeof(*chunk));
	if (chunk)
		load_chunk(p, chunk, addr);
	else
		p->err = -ENOMEM;
	return chunk;
}

/* The last fault, if it is the one that a difference at @addr belongs to. */
static struct text_fault *open_fault(struct player *p, u64 time, u64 addr)
{
	struct text_replay *replay = p->replay;
	struct text_fault *fault;

	if (!replay->nr_faults)
		return NULL;
	fault = &replay->faults[replay->nr_faults - 1];
	return fault->time == time && addr - fault->addr < fault->len + FAULT_REACH ? fault : NULL;
}

static void keep_bytes(struct text_fault *fault, u64 addr, u8 replayed, u8 found)
{
	if (fault && addr - fault->addr < TEXT_FAULT_BYTES) {
		fault->replayed[addr - fault->addr] = replayed;
		fault->found[addr - fault->addr] = found;
	}
}

static void add_fault(struct player *p, enum text_fault_kind kind, u64 time, u64 addr)
{
	struct text_fault *fault = open_fault(p, time, addr);

	if (!fault || fault->kind != kind) {
		fault = text_append(p->replay->faults, p->replay->nr_faults);
		if (!fault) {
			p->err = -ENOMEM;
			return;
		}
		*fault = (struct text_fault){ .kind = kind, .time = time, .addr = addr };
	}
	fault->len = max(fault->len, addr + 1 - fault->addr);
}

static void compare(struct player *p, enum text_fault_kind kind, u64 time, u64 addr, u8 replayed,
		    u8 found)
{
	if (replayed != found)
		add_fault(p, kind, time, addr);
	if (p->replay->nr_faults)
		keep_bytes(open_fault(p, time, addr), addr, replayed, found);
}

static void range_fault(struct player *p, enum text_fault_kind kind, u64 time, u64 addr)
{
	if (p->replay->ranges_have_bytes)
		add_fault(p, kind, time, addr);
}

/* May the first snapshot show @poke as done, or half done? */
static bool raced_with_first(struct player *p, const struct text_poke *poke, u8 state, u8 data)
{
	u64 end = p->history->first.to;

	if (poke->time <= end)
		return true;
	return p->replay->int3_guards && poke->op == TEXT_OP_WRITE && state == SNAPPED &&
	       data == INT3 && text_poke__old(p->history, poke)[0] != INT3 &&
	       poke->time - end < INT3_WINDOW;
}

/* Byte @i of a write. Returns its next state. */
static u8 play_write(struct player *p, const struct text_poke *poke, u32 i, u8 state, u8 *data)
{
	u64 addr = poke->addr + i;

	if (i >= poke->old_len) {
		if (state == LIVE)
			range_fault(p, TEXT_FAULT_NO_DEPARTURE, poke->time, addr);
		state = LIVE;
	} else if (state >= SNAPPED) {
		compare(p, TEXT_FAULT_OLD_BYTES, poke->time, addr, *data,
			text_poke__old(p->history, poke)[i]);
		state = state == LOOSE ? LOOSE : LIVE;
	} else {
		/* x86 pokes an ftrace trampoline once before it announces it. */
		if (state == DUE || (state == ABSENT && i >= poke->new_len))
			range_fault(p, TEXT_FAULT_NO_ARRIVAL, poke->time, addr);
		p->replay->unchecked_pokes += !i && state == UNKNOWN;
		state = LOOSE;
	}

	if (i >= poke->new_len)
		return ABSENT;
	*data = text_poke__new(p->history, poke)[i];
	return state;
}

static u8 play_range(struct player *p, const struct text_poke *poke, u64 addr, u8 state)
{
	if (poke->op == TEXT_OP_DISCARD)
		return ABSENT;

	if (state == LIVE || (state == SNAPPED && poke->op == TEXT_OP_FREE))
		range_fault(p, TEXT_FAULT_NO_DEPARTURE, poke->time, addr);
	else if (state == DUE && poke->op == TEXT_OP_FREE)
		range_fault(p, TEXT_FAULT_NO_ARRIVAL, poke->time, addr);

	return poke->op == TEXT_OP_ALLOC ? DUE : ABSENT;
}

static bool may_stay_guarded(struct player *p, const struct text_poke *poke)
{
	return p->replay->int3_guards && p->replay->end_time - poke->time < INT3_WINDOW;
}

/* Nearly every poke is a small patch that finds what the last one left. */
static bool play_plain_patch(struct player *p, const struct text_poke *poke)
{
	u32 at = poke->addr % CHUNK, len = poke->new_len, i;
	const u8 *old = text_poke__old(p->history, poke);
	struct chunk *chunk;

	if (len != poke->old_len || at + len > CHUNK || poke->time >= p->replay->end_time)
		return false;

	chunk = get_chunk(p, poke->addr);
	for (i = 0; chunk && i < len; i++) {
		if ((chunk->state[at + i] & ~GUARDED) != LIVE || chunk->data[at + i] != old[i])
			return false;
	}
	for (i = 0; chunk && i < len; i++)
		chunk->data[at + i] = old[len + i];
	if (chunk && may_stay_guarded(p, poke))
		chunk->state[at] |= GUARDED;
	return true;
}

static void play(struct player *p, const struct text_poke *poke)
{
	u8 flags = poke->time >= p->replay->end_time ? RACED : 0;
	struct chunk *chunk = NULL;
	bool raced = false;
	u32 i;

	p->replay->pokes += poke->op == TEXT_OP_WRITE;
	if (play_plain_patch(p, poke))
		return;

	for (i = 0; i < text_poke__span(poke); i++) {
		u64 addr = poke->addr + i;
		u32 at = addr % CHUNK;
		u8 state;

		if (!chunk || !at)
			chunk = get_chunk(p, addr);
		if (!chunk)
			return;

		state = chunk->state[at] & STATE;
		if (!i)
			raced = raced_with_first(p, poke, state, chunk->data[at]);
		if (raced && state == SNAPPED)
			state = UNKNOWN;

		if (poke->op == TEXT_OP_WRITE)
			state = play_write(p, poke, i, state, &chunk->data[at]);
		else
			state = play_range(p, poke, addr, state);

		if (!i && may_stay_guarded(p, poke))
			state |= GUARDED;
		chunk->state[at] = state | flags;
	}
}

static void check_byte(struct player *p, const struct text_segment *segment, u64 addr, u8 state,
		       u8 replayed)
{
	u8 found = segment->data[addr - segment->addr];
	u64 time = p->replay->end_time;

	if (state & RACED || (state & GUARDED && found == INT3 && replayed != INT3)) {
		p->replay->raced++;
	} else if ((state & STATE) >= SNAPPED) {
		p->replay->compared++;
		compare(p, TEXT_FAULT_LAST_SNAPSHOT, time, addr, replayed, found);
	} else if ((state & STATE) != DUE && !segment->slots && p->history->first.whole) {
		range_fault(p, TEXT_FAULT_NO_ARRIVAL, time, addr);
	}
}

/* Without a branch, so that it is vectorized. */
static bool is_settled(const u8 *state, u32 n)
{
	u8 unsettled = 0;

	while (n--) {
		unsettled |= ((*state & STATE) < SNAPPED) | (*state & RACED);
		state++;
	}
	return !unsettled;
}

static void check_segment(struct player *p, const struct text_segment *segment)
{
	u64 addr = segment->addr, left = segment->len;

	while (left) {
		struct chunk untouched, *chunk = text_table__find(&p->chunks, addr / CHUNK);
		u32 at = addr % CHUNK, n = min_t(u64, left, CHUNK - at), i;

		if (!chunk) {
			chunk = memset(&untouched, 0, sizeof(untouched));
			load_chunk(p, chunk, addr);
		}
		if (is_settled(chunk->state + at, n) && !p->replay->nr_faults &&
		    !memcmp(chunk->data + at, segment->data + (addr - segment->addr), n)) {
			p->replay->compared += n;
		} else {
			for (i = at; i < at + n; i++)
				check_byte(p, segment, addr + i - at, chunk->state[i],
					   chunk->data[i]);
		}
		addr += n;
		left -= n;
	}
}

static void find_overdue(struct player *p)
{
	struct hashmap_entry *entry;
	u32 i;

	text_table__for_each(&p->chunks, entry) {
		const struct chunk *chunk = text_table__value(entry);

		if (is_settled(chunk->state, CHUNK))
			continue;
		for (i = 0; i < CHUNK; i++) {
			if ((chunk->state[i] & ~GUARDED) == DUE)
				range_fault(p, TEXT_FAULT_NO_ARRIVAL, p->replay->end_time,
					    text_table__number(entry) * CHUNK + i);
		}
	}
}

int text_replay__run(struct text_replay *replay, struct text_history *history)
{
	struct player p = { .replay = replay, .history = history };
	size_t i;

	text_history__sort(history);
	for (i = 0; i < history->nr_pokes && !p.err; i++)
		play(&p, &history->pokes[i]);
	for (i = 0; i < history->last.nr && !p.err; i++)
		check_segment(&p, &history->last.segments[i]);
	if (!p.err)
		find_overdue(&p);

	text_table__exit(&p.chunks);
	return p.err;
}

bool text_replay__has_fault(const struct text_replay *replay, u64 addr, u64 len)
{
	size_t i;

	for (i = 0; i < replay->nr_faults; i++) {
		if (replay->faults[i].addr - addr < len ||
		    addr - replay->faults[i].addr < replay->faults[i].len)
			return true;
	}
	return false;
}
