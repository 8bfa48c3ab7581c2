// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>
#include <linux/kernel.h>

#include "ktext/model/history.h"

/* The index lists the pokes of each granule. One bit of a u64 stands for one byte. */
#define GRANULE		64
#define MAX_RANGE_SPAN	32768U

static int reserve_bytes(struct text_history *h, size_t len)
{
	u64 size = h->bytes_size ?: 1 << 17;
	u8 *grown;

	if ((u64)h->nr_bytes + len > UINT32_MAX)
		return -E2BIG;
	while (size < h->nr_bytes + len)
		size = min_t(u64, 2 * size, UINT32_MAX);
	if (size == h->bytes_size)
		return 0;

	grown = realloc(h->bytes, size);
	if (!grown)
		return -ENOMEM;
	h->bytes = grown;
	h->bytes_size = size;
	return 0;
}

int text_history__add_poke(struct text_history *h, struct text_poke poke, const u8 *bytes)
{
	size_t len = poke.op == TEXT_OP_WRITE ? poke.old_len + poke.new_len : 0;
	struct text_poke *added;
	int err;

	if (!text_poke__span(&poke))
		return 0;
	if (poke.addr + text_poke__span(&poke) < poke.addr)
		return -EINVAL;
	if (h->nr_pokes == UINT32_MAX)
		return -E2BIG;

	err = reserve_bytes(h, len);
	if (err)
		return err;
	added = text_append(h->pokes, h->nr_pokes);
	if (!added)
		return -ENOMEM;

	poke.seq = h->nr_pokes;
	poke.bytes = h->nr_bytes;
	*added = poke;
	if (bytes)
		memcpy(h->bytes + h->nr_bytes, bytes, len);
	h->nr_bytes += len;
	h->unsorted |= added > h->pokes && added[-1].time > poke.time;
	return 0;
}

int text_history__add_range(struct text_history *h, enum text_op op, u64 time, u64 addr, u32 len)
{
	struct text_poke poke = { .time = time, .addr = addr, .op = op };
	int err = 0;

	for (; len && !err; poke.addr += poke.old_len, len -= poke.old_len) {
		poke.old_len = min(len, MAX_RANGE_SPAN);
		err = text_history__add_poke(h, poke, NULL);
	}
	return err;
}

int text_history__add_loss(struct text_history *h, struct text_loss loss)
{
	struct text_loss *added = text_append(h->losses, h->nr_losses);

	if (!added)
		return -ENOMEM;
	*added = loss;
	return 0;
}

static void release_segment(const struct text_segment *segment)
{
	size_t skip = (unsigned long)segment->data % getpagesize();

	if (segment->mapped)
		munmap(segment->data - skip, segment->len + skip);
	else
		free(segment->data);
}

static u8 *add_segment(struct text_snapshot *snapshot, struct text_segment segment)
{
	struct text_segment *slot = text_append(snapshot->segments, snapshot->nr);

	if (!slot) {
		release_segment(&segment);
		return NULL;
	}
	*slot = segment;
	snapshot->sorted = false;
	return segment.data;
}

u8 *text_snapshot__add(struct text_snapshot *snapshot, u64 addr, u64 len, bool slots)
{
	struct text_segment segment = { .addr = addr, .len = len, .slots = slots };

	segment.data = addr + len > addr && len <= SIZE_MAX ? malloc(len) : NULL;
	return segment.data ? add_segment(snapshot, segment) : NULL;
}

int text_snapshot__map(struct text_snapshot *snapshot, u64 addr, u64 len, int fd, u64 offset)
{
	struct text_segment segment = { .addr = addr, .len = len, .mapped = true };
	size_t skip = offset % getpagesize();
	u8 *pages;

	if (addr + len <= addr || len > SIZE_MAX - skip)
		return -EINVAL;
	pages = mmap(NULL, len + skip, PROT_READ, MAP_PRIVATE, fd, offset - skip);
	if (pages == MAP_FAILED)
		return -errno;

	segment.data = pages + skip;
	return add_segment(snapshot, segment) ? 0 : -ENOMEM;
}

void text_snapshot__exit(struct text_snapshot *snapshot)
{
	while (snapshot->nr)
		release_segment(&snapshot->segments[--snapshot->nr]);
	free(snapshot->segments);
	snapshot->segments = NULL;
}

void text_history__exit(struct text_history *h)
{
	text_snapshot__exit(&h->first);
	text_snapshot__exit(&h->last);
	text_table__exit(&h->index);
	free(h->pokes);
	free(h->losses);
	free(h->bytes);
}

static int cmp_segments(const void *a, const void *b)
{
	const struct text_segment *x = a, *y = b;

	return (x->addr > y->addr) - (x->addr < y->addr);
}

/* Where segments overlap the earlier is cut back, or the later emptied if it lies within. */
static void sort_snapshot(struct text_snapshot *snapshot)
{
	struct text_segment *segments = snapshot->segments;
	size_t i, kept = 0;

	if (snapshot->sorted || !snapshot->nr)
		return;

	qsort(segments, snapshot->nr, sizeof(*segments), cmp_segments);
	for (i = 1; i < snapshot->nr; i++) {
		struct text_segment *prev = &segments[kept], *next = &segments[i];

		if (next->addr + next->len <= prev->addr + prev->len) {
			release_segment(next);
			continue;
		}
		prev->len = min(prev->len, next->addr - prev->addr);
		segments[++kept] = *next;
	}
	snapshot->nr = kept + 1;
	snapshot->sorted = true;
}

void text_snapshot__read(struct text_snapshot *snapshot, u64 addr, size_t len, u8 *buf,
			 u8 *known, u8 mark)
{
	size_t low = 0, high;

	sort_snapshot(snapshot);
	for (high = snapshot->nr; low < high;) {
		size_t mid = (low + high) / 2;

		if (snapshot->segments[mid].addr + snapshot->segments[mid].len <= addr)
			low = mid + 1;
		else
			high = mid;
	}

	for (; low < snapshot->nr; low++) {
		const struct text_segment *segment = &snapshot->segments[low];
		u64 start = max(addr, segment->addr), n;

		if (start - addr >= len)
			break;
		n = min(len - (start - addr), segment->addr + segment->len - start);
		memcpy(buf + (start - addr), segment->data + (start - segment->addr), n);
		memset(known + (start - addr), mark, n);
	}
}

static int cmp_pokes(const void *a, const void *b)
{
	const struct text_poke *x = a, *y = b;

	if (x->time != y->time)
		return x->time < y->time ? -1 : 1;
	return (x->seq > y->seq) - (x->seq < y->seq);
}

void text_history__sort(struct text_history *h)
{
	sort_snapshot(&h->first);
	sort_snapshot(&h->last);
	if (!h->unsorted)
		return;

	qsort(h->pokes, h->nr_pokes, sizeof(*h->pokes), cmp_pokes);
	text_table__exit(&h->index);
	h->nr_indexed = 0;
	h->unsorted = false;
}

/* The bits for those of @len bytes at @addr that lie in @granule, which some do. */
static u64 mask_of(u64 granule, u64 addr, u64 len)
{
	u64 base = granule * GRANULE, last = addr + len - 1 - base;
	u64 mask = last >= GRANULE - 1 ? ~0ULL : (2ULL << last) - 1;

	return addr > base ? mask & ~0ULL << (addr - base) : mask;
}

/* Built on demand: a replay from start to end has no use for it. */
static int update_index(struct text_history *h)
{
	text_history__sort(h);
	for (; h->nr_indexed < h->nr_pokes; h->nr_indexed++) {
		const struct text_poke *poke = &h->pokes[h->nr_indexed];
		u64 span = text_poke__span(poke), granule;

		for (granule = poke->addr / GRANULE; granule <= (poke->addr + span - 1) / GRANULE;
		     granule++) {
			struct text_ids *ids = text_table__add_id(&h->index, granule,
								  h->nr_indexed);

			if (!ids)
				return -ENOMEM;
			ids->touched |= mask_of(granule, poke->addr, span);
		}
	}
	return 0;
}

static s64 first_after(const struct text_history *h, const struct text_ids *ids, u64 time)
{
	s64 low = 0, high = ids->nr, i;

	while (low < high) {
		i = (low + high) / 2;
		if (h->pokes[ids->id[i]].time <= time)
			low = i + 1;
		else
			high = i;
	}
	return low;
}

/* For each byte in @wanted, find the nearest poke up to @time, or with @step 1 after it. */
static void find_nearest(const struct text_history *h, u64 granule, u64 wanted, u64 time, int step,
			 const struct text_poke *nearest[GRANULE])
{
	const struct text_ids *ids = text_table__find(&h->index, granule);
	s64 low, i;

	memset(nearest, 0, GRANULE * sizeof(*nearest));
	if (!ids)
		return;

	low = first_after(h, ids, time);
	wanted &= ids->touched;
	for (i = step > 0 ? low : low - 1; wanted && i >= 0 && i < (s64)ids->nr; i += step) {
		const struct text_poke *poke = &h->pokes[ids->id[i]];
		u64 found = wanted & mask_of(granule, poke->addr, text_poke__span(poke));

		for (wanted &= ~found; found; found &= found - 1)
			nearest[__builtin_ctzll(found)] = poke;
	}
}

const struct text_poke *text_history__last_poke(struct text_history *h, u64 time, u64 addr)
{
	const struct text_poke *nearest[GRANULE];

	if (update_index(h))
		return NULL;
	find_nearest(h, addr / GRANULE, 1ULL << addr % GRANULE, time, -1, nearest);
	return nearest[addr % GRANULE];
}

/* The first poke from @i on, by @step, that touches a byte in @wanted. */
static const struct text_poke *first_touching(const struct text_history *h,
					      const struct text_ids *ids, u64 granule, u64 wanted,
					      s64 i, int step)
{
	for (; wanted & ids->touched && i >= 0 && i < (s64)ids->nr; i += step) {
		const struct text_poke *poke = &h->pokes[ids->id[i]];

		if (wanted & mask_of(granule, poke->addr, text_poke__span(poke)))
			return poke;
	}
	return NULL;
}

void text_history__pokes_around(struct text_history *h, u64 time, u64 addr, u64 len, u64 *last,
				u64 *next)
{
	u64 granule;

	*last = 0;
	*next = TEXT_FOREVER;
	if (!len || update_index(h))
		return;

	for (granule = addr / GRANULE; granule <= (addr + len - 1) / GRANULE; granule++) {
		const struct text_ids *ids = text_table__find(&h->index, granule);
		u64 wanted = mask_of(granule, addr, len);
		const struct text_poke *poke;
		s64 i;

		if (!ids)
			continue;

		i = first_after(h, ids, time);
		poke = first_touching(h, ids, granule, wanted, i - 1, -1);
		if (poke)
			*last = max(*last, poke->time);
		poke = first_touching(h, ids, granule, wanted, i, 1);
		if (poke)
			*next = min(*next, poke->time);
	}
}

bool text_history__has_loss(const struct text_history *h, u64 from, u64 to)
{
	size_t i;

	for (i = 0; i < h->nr_losses; i++) {
		if (h->losses[i].from <= to && h->losses[i].to >= from)
			return true;
	}
	return false;
}

bool text_history__may_have_lost(struct text_history *h, u64 time, u64 addr)
{
	const struct text_poke *poke = h->nr_losses ? text_history__last_poke(h, time, addr) : NULL;

	/* A poke may still be lost while the last snapshot is read. */
	return text_history__has_loss(h, poke ? poke->time : 0, max(time, h->last.to));
}

/* What the records on one side of a moment say about a byte. */
struct witness {
	enum text_byte state;
	u8 value;
	bool sure;	/* nothing was lost between them and that moment */
};

/* The stretch around a moment in which nothing was lost. Empty within a loss. */
struct calm {
	u64 from, to;
};

static struct calm calm_around(const struct text_history *h, u64 time)
{
	struct calm calm = { 0, TEXT_FOREVER };
	const struct text_loss *loss;
	size_t i;

	for (i = 0; i < h->nr_losses; i++) {
		loss = &h->losses[i];
		if (loss->from < time)
			calm.from = max(calm.from, loss->to);
		if (loss->to > time)
			calm.to = min(calm.to, loss->from);
	}
	return calm;
}

static bool is_within(const struct text_snapshot *snapshot, struct calm calm)
{
	return snapshot->from >= calm.from && snapshot->to <= calm.to;
}

static struct witness after_poke(const struct text_history *h, const struct text_poke *poke,
				 u64 addr, struct calm calm)
{
	struct witness w = { TEXT_BYTE_ABSENT, 0, poke->time >= calm.from };

	if (poke->op == TEXT_OP_ALLOC) {
		w.state = TEXT_BYTE_UNKNOWN;
	} else if (addr - poke->addr < poke->new_len) {
		w.state = TEXT_BYTE_RECORDED;
		w.value = text_poke__new(h, poke)[addr - poke->addr];
	}
	return w;
}

static struct witness before_poke(const struct text_history *h, const struct text_poke *poke,
				  u64 addr, struct calm calm)
{
	struct witness w = { TEXT_BYTE_ABSENT, 0, poke->time <= calm.to };

	if (poke->op == TEXT_OP_WRITE && addr - poke->addr < poke->old_len) {
		w.state = TEXT_BYTE_RECORDED;
		w.value = text_poke__old(h, poke)[addr - poke->addr];
	}
	return w;
}

static enum text_byte judge(struct witness past, struct witness future, u8 *value)
{
	bool past_knows = past.state == TEXT_BYTE_RECORDED;
	bool future_knows = future.state == TEXT_BYTE_RECORDED;

	*value = past_knows ? past.value : future.value;
	if (past.state == TEXT_BYTE_ABSENT && past.sure)
		return TEXT_BYTE_ABSENT;

	if (past_knows && past.sure) {
		if (future_knows && future.sure && future.value != past.value)
			return TEXT_BYTE_DOUBTFUL;
		return TEXT_BYTE_RECORDED;
	}
	if (future_knows && future.sure) {
		*value = future.value;
		return TEXT_BYTE_RECORDED;
	}
	if (past_knows || future_knows)
		return TEXT_BYTE_DOUBTFUL;
	return past.state ?: future.state;
}

/* @len bytes that lie in one granule. */
static void read_granule(struct text_history *h, u64 time, struct calm calm, u64 addr, size_t len,
			 u8 *buf, u8 *state)
{
	u8 first[GRANULE] = {}, in_first[GRANULE] = {}, last[GRANULE] = {}, in_last[GRANULE] = {};
	const struct text_poke *prev[GRANULE], *next[GRANULE];
	u64 granule = addr / GRANULE, wanted = mask_of(granule, addr, len);
	size_t i;

	find_nearest(h, granule, wanted, time, -1, prev);
	find_nearest(h, granule, wanted, time, 1, next);
	text_snapshot__read(&h->first, addr, len, first, in_first, TEXT_BYTE_RECORDED);
	text_snapshot__read(&h->last, addr, len, last, in_last, TEXT_BYTE_RECORDED);

	for (i = 0; i < len; i++, addr++) {
		const struct text_poke *p = prev[addr % GRANULE], *n = next[addr % GRANULE];
		struct witness past = { in_first[i], first[i], is_within(&h->first, calm) };
		struct witness future = { in_last[i], last[i], is_within(&h->last, calm) };

		if (p)
			past = after_poke(h, p, addr, calm);
		else if (n && n->time <= h->first.to)
			past.state = TEXT_BYTE_UNKNOWN;

		if (n)
			future = before_poke(h, n, addr, calm);
		else if (p && p->time >= h->last.from)
			future.state = TEXT_BYTE_UNKNOWN;

		/* While a snapshot is taken, it alone is the truth. */
		if (!p && past.state == TEXT_BYTE_RECORDED && time <= h->first.to)
			future.sure = false;
		if (!n && future.state == TEXT_BYTE_RECORDED && past.state == TEXT_BYTE_RECORDED &&
		    time >= h->last.from)
			past = future;

		state[i] = judge(past, future, &buf[i]);
	}
}

static int read_range(struct text_history *h, u64 time, struct calm calm, u64 addr, size_t len,
		      u8 *buf, u8 *state)
{
	int err = addr + len < addr ? -EINVAL : update_index(h);

	while (len && !err) {
		size_t n = min_t(u64, len, GRANULE - addr % GRANULE);

		read_granule(h, time, calm, addr, n, buf, state);
		addr += n;
		buf += n;
		state += n;
		len -= n;
	}
	return err;
}

int text_history__read(struct text_history *h, u64 time, u64 addr, size_t len, u8 *buf, u8 *state)
{
	return read_range(h, time, calm_around(h, time), addr, len, buf, state);
}

int text_history__read_across_losses(struct text_history *h, u64 time, u64 addr, size_t len,
				     u8 *buf, u8 *state)
{
	return read_range(h, time, (struct calm){ 0, TEXT_FOREVER }, addr, len, buf, state);
}

size_t text_history__read_known(struct text_history *h, u64 time, u64 addr, size_t len, u8 *buf)
{
	size_t known = 0;
	u8 state[16];
	int err = text_history__read(h, time, addr, len, buf, state);

	if (err == -ENOMEM)
		h->err = err;
	while (!err && known < len && state[known] >= TEXT_BYTE_DOUBTFUL)
		known++;
	return known;
}
