// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "cs-etm-walk.h"
#include "debug.h"
#include "ktext/ktext.h"

#define INSN_SIZE	4
#define MAX_RANGE_SIZE	(64 * 1024)
/* Of one range, and ranges in all: with the wrong kernel, no way fits. */
#define MAX_VERSIONS	8
#define MAX_TRIES	8192

struct search {
	struct cs_etm_stretch *stretch;
	const struct cs_etm_event *end;
	u64 reach;		/* how far from its time a CPU may see other text */
	bool odd_returns;	/* a return may lead anywhere, as it does to a return hook */
	int tries_left;
	/* While it tries whether other text fits too: the first range where that leads back. */
	bool rival;
	u32 rejoined;
};

/* Where a way has got to. */
struct place {
	u64 pc, seen;
	u64 link;		/* where its last call returns to */
	u32 atom;
	bool raced;		/* it has run other text than that of its time */
	struct cs_etm_returns returns;
};

/* Returns 0, which is no instruction, for what is not known. */
static u32 read_insn(struct text_trace *text, u64 addr)
{
	u32 insn;

	if (text_trace__read(text, addr, (u8 *)&insn, INSN_SIZE) != INSN_SIZE)
		return 0;
	return le32toh(insn);
}

/* The field of @bits bits at @shift, which counts instructions. */
static s64 branch_offset(u32 insn, int shift, int bits)
{
	return ((s64)((u64)insn << (64 - shift - bits)) >> (64 - bits)) * INSN_SIZE;
}

u64 cs_etm_branch_target(struct text_trace *text, u64 addr)
{
	u32 insn = read_insn(text, addr);

	if ((insn & 0x7c000000) == 0x14000000)		/* B, BL */
		return addr + branch_offset(insn, 0, 26);
	if ((insn & 0x7e000000) == 0x36000000)		/* TBZ, TBNZ */
		return addr + branch_offset(insn, 5, 14);
	return addr + branch_offset(insn, 5, 19);	/* CBZ, CBNZ, B.cond */
}

/* As OpenCSD would describe a range that ends in @insn. */
static void classify(const struct cs_etm_stretch *stretch, u32 insn, struct cs_etm_range *range)
{
	static const ocsd_instr_subtype indirect[8] = {
		[1] = OCSD_S_INSTR_BR_LINK, [2] = OCSD_S_INSTR_V8_RET, [4] = OCSD_S_INSTR_V8_ERET,
	};

	range->conditional = (insn & 0x7c000000) == 0x34000000 || (insn & 0xff000000) == 0x54000000;
	range->subtype = OCSD_S_INSTR_NONE;

	if (range->conditional || (insn & 0x7c000000) == 0x14000000) {
		range->type = OCSD_INSTR_BR;
		if (!range->conditional && insn >> 31)
			range->subtype = OCSD_S_INSTR_BR_LINK;
	} else if ((insn & 0xfe000000) == 0xd6000000) {
		range->type = OCSD_INSTR_BR_INDIRECT;
		range->subtype = indirect[insn >> 21 & 7];
	} else if ((insn & 0xfffff0ff) == 0xd50330df) {
		range->type = OCSD_INSTR_ISB;
	} else if (stretch->wait_takes_atom && (insn & ~0x20) == 0xd503205f) {
		range->type = OCSD_INSTR_WFI_WFE;
	} else {
		range->type = OCSD_INSTR_OTHER;
	}
}

enum cs_etm_error cs_etm_stretch__scan(const struct cs_etm_stretch *stretch,
				       struct cs_etm_range *range, u64 limit)
{
	text_trace__seek(stretch->text, range->time);
	range->end = range->start;
	do {
		u32 insn = read_insn(stretch->text, range->end);

		range->end += INSN_SIZE;
		range->sum = range->sum * 31 + insn;
		if (!insn)
			return CS_ETM_ERR_NO_TEXT;
		/* A BRK is traced as an exception in front of it. */
		if ((insn & 0xffe0001f) == 0xd4200000 || range->end - range->start > MAX_RANGE_SIZE)
			return CS_ETM_ERR_MISMATCH;
		classify(stretch, insn, range);
	} while (range->type == OCSD_INSTR_OTHER && range->end != limit);
	return CS_ETM_ERR_NONE;
}

static bool follows_call(const struct cs_etm_stretch *stretch, u64 addr)
{
	struct cs_etm_range before;

	classify(stretch, read_insn(stretch->text, addr - INSN_SIZE), &before);
	return before.subtype == OCSD_S_INSTR_BR_LINK;
}

/* Any indirect branch fits any address, so a wrong way often has the right number of atoms. */
static bool may_lead_to_end(const struct search *search, const struct cs_etm_range *range,
			    u64 link)
{
	u64 target = search->end->value;

	if (search->end->type == CS_ETM_EVENT_GAP || !(target >> 63))
		return range->subtype == OCSD_S_INSTR_V8_ERET;
	if (search->odd_returns)
		return true;
	if (range->subtype == OCSD_S_INSTR_V8_RET)
		return link ? target == link : follows_call(search->stretch, target);
	return range->subtype != OCSD_S_INSTR_BR_LINK || !follows_call(search->stretch, target);
}

static bool walk_from(struct search *search, struct place place);

static bool arrive(struct search *search, const struct place *place, u32 nr_ranges)
{
	struct cs_etm_stretch *stretch = search->stretch;

	if (search->rival) {
		search->rejoined = stretch->nr_ranges;
		return true;
	}

	if (place->raced)
		pr_debug("Trace ran the other instruction near a poke, after %#" PRIx64 "\n",
			 stretch->start);
	stretch->nr_ranges = nr_ranges;
	stretch->seen = place->seen;
	stretch->returns = place->returns;
	stretch->next = place->pc;
	return true;
}

/* With no atom left, the trace has its address next. If not, it may have been predicted. */
static bool take_indirect(struct search *search, struct place place,
			  const struct cs_etm_range *range)
{
	struct cs_etm_stretch *stretch = search->stretch;
	bool last = place.atom == stretch->nr_atoms;
	u8 end = search->end->type;

	if (last && end != CS_ETM_EVENT_EXCEPTION && end != CS_ETM_EVENT_ATOMS) {
		if (!may_lead_to_end(search, range, place.link))
			return false;
		if (range->subtype == OCSD_S_INSTR_BR_LINK)
			cs_etm_returns__push(&place.returns, range->end);
		return arrive(search, &place, place.atom);
	}

	if (!stretch->predicts_returns || range->subtype == OCSD_S_INSTR_BR_LINK)
		return false;
	place.pc = cs_etm_returns__pop(&place.returns);
	place.link = 0;
	return place.pc && walk_from(search, place);
}

/* Fills in @range with the text of @time, sets @pokes to those near it, and goes on. */
static bool try_text(struct search *search, struct place place, u64 time,
		     struct cs_etm_range *range, struct text_pokes *pokes)
{
	struct cs_etm_stretch *stretch = search->stretch;
	bool last = place.atom == stretch->nr_atoms, ran;

	*range = (struct cs_etm_range){ .start = place.pc, .time = time, .taken = true };
	ran = !cs_etm_stretch__scan(stretch, range, last ? search->end->value : 0);
	*pokes = text_trace__pokes_near(stretch->text, range->start, range->end - range->start);
	if (!ran)
		return false;
	if (last)
		return range->type == OCSD_INSTR_OTHER && arrive(search, &place, place.atom + 1);

	range->taken = stretch->atoms[place.atom++].taken;
	if (!range->taken && !range->conditional && range->type != OCSD_INSTR_WFI_WFE)
		return false;
	if (range->type == OCSD_INSTR_BR_INDIRECT)
		return take_indirect(search, place, range);

	place.pc = range->end;
	if (range->type == OCSD_INSTR_BR && range->taken)
		place.pc = cs_etm_branch_target(stretch->text, range->end - INSN_SIZE);
	if (range->subtype == OCSD_S_INSTR_BR_LINK) {
		place.link = range->end;
		cs_etm_returns__push(&place.returns, range->end);
	}
	return walk_from(search, place);
}

static u64 time_of(const struct search *search, u32 atom)
{
	return atom < search->stretch->nr_atoms ? search->stretch->atoms[atom].time :
						  search->end->time;
}

/* Of the first timestamp after @atom, or the end of time if the stretch has none. */
static u64 time_after(const struct search *search, u32 atom)
{
	u32 i;

	for (i = atom + 1; i <= search->stretch->nr_atoms; i++) {
		if (time_of(search, i) > time_of(search, atom))
			return time_of(search, i);
	}
	return ~0ULL - TEXT_TRACE_SLACK;
}

/* Marks the ranges that would be others with the text of @time, which came at @since. */
static void try_rival(const struct search *search, struct place place, u64 time, u64 since,
		      struct text_pokes *pokes)
{
	struct cs_etm_range *ranges = search->stretch->ranges, range;
	struct search other = *search;
	u32 i;

	other.rival = true;
	other.reach = 0;
	other.tries_left = MAX_TRIES;
	place.seen = max(place.seen, since);
	if (!try_text(&other, place, time, &range, pokes) || range.sum == ranges[place.atom].sum)
		return;

	for (i = place.atom; i < other.rejoined; i++)
		ranges[i].rival = min(ranges[i].rival ?: since, since);
}

/* The way from @place is known. @pokes are those near its first range. */
static bool find_rivals(const struct search *search, struct place place, struct text_pokes pokes)
{
	u64 time = time_of(search, place.atom);
	struct text_pokes other = pokes;
	int i;

	if (search->rival)
		return true;

	for (i = 0; other.last > place.seen && other.last + TEXT_TRACE_SLACK > time &&
		    i < MAX_VERSIONS; i++)
		try_rival(search, place, other.last - 1, 1, &other);

	other = pokes;
	for (i = 0; other.next && other.next < time_after(search, place.atom) + TEXT_TRACE_SLACK &&
		    i < MAX_VERSIONS; i++)
		try_rival(search, place, other.next, other.next, &other);
	return true;
}

static bool walk_from(struct search *search, struct place place)
{
	struct cs_etm_stretch *stretch = search->stretch;
	struct cs_etm_range *range = &stretch->ranges[place.atom], unkept;
	u64 time = max(time_of(search, place.atom), place.seen);
	struct text_pokes pokes, other;
	u8 end = search->end->type;
	int i;

	if (search->rival) {
		search->rejoined = place.atom;
		if (place.atom < stretch->nr_ranges && place.pc == range->start)
			return true;
		range = &unkept;
	}

	if (place.atom == stretch->nr_atoms) {
		if (end == CS_ETM_EVENT_ATOMS ||
		    (end != CS_ETM_EVENT_GAP && place.pc == search->end->value))
			return arrive(search, &place, place.atom);
		if (end != CS_ETM_EVENT_EXCEPTION)
			return false;
	}

	if (--search->tries_left < 0)
		return false;

	if (try_text(search, place, time, range, &pokes))
		return find_rivals(search, place, pokes);

	place.raced = true;
	other = pokes;
	for (i = 0; other.last && time - other.last < search->reach && i < MAX_VERSIONS; i++) {
		if (try_text(search, place, other.last - 1, range, &other))
			return find_rivals(search, place, other);
	}

	other = pokes;
	for (i = 0; other.next && other.next - time < search->reach && i < MAX_VERSIONS; i++) {
		place.seen = other.next;
		if (try_text(search, place, place.seen, range, &other))
			return find_rivals(search, place, other);
	}
	return false;
}

bool cs_etm_stretch__walk(struct cs_etm_stretch *stretch, const struct cs_etm_event *end)
{
	struct place start = {
		.pc = stretch->start, .seen = stretch->seen, .returns = stretch->returns,
	};
	struct search search = { .stretch = stretch, .end = end };
	int odd;

	/* The nearest first: what is switched off and on lies both before and after. */
	for (odd = 0; odd < 2; odd++) {
		search.odd_returns = odd;
		for (search.reach = 10 * NSEC_PER_USEC; search.reach <= TEXT_TRACE_WINDOW;
		     search.reach *= 10) {
			search.tries_left = MAX_TRIES;
			if (walk_from(&search, start))
				return true;
		}
	}
	return false;
}
