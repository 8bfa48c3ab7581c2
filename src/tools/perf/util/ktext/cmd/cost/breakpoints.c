// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "ktext/arch/arch.h"
#include "ktext/cmd/cost/breakpoints.h"

static struct text_breakpoint *findnew(struct text_breakpoints *all, u64 addr)
{
	struct text_breakpoint *bp = text_table__findnew(&all->by_addr, addr, sizeof(*bp));

	if (bp)
		bp->addr = addr;
	return bp;
}

static int add_listed(struct text_breakpoints *all, const struct text_kprobe *kprobe)
{
	struct text_breakpoint *bp = findnew(all, kprobe->addr);

	if (!bp)
		return -ENOMEM;
	bp->at_start = true;
	if (bp->hooks_return != TEXT_YES)
		bp->hooks_return = kprobe->hooks_return ? TEXT_YES : TEXT_NO;
	return 0;
}

static int add_poked(struct text_breakpoints *all, const struct text_poke *poke)
{
	const struct kernel_text *text = all->source->text;
	struct text_breakpoint *bp;
	bool was, is;

	if (poke->op != TEXT_OP_WRITE || poke->old_len != poke->new_len)
		return 0;
	was = text_site__is_breakpoint(text, text_poke__old(&text->history, poke), poke->old_len);
	is = text_site__is_breakpoint(text, text_poke__new(&text->history, poke), poke->new_len);
	if (was == is)
		return 0;

	bp = findnew(all, poke->addr);
	if (!bp)
		return -ENOMEM;
	if (!bp->poked)
		bp->at_start = was;
	bp->poked = true;
	/* This may be another probe than the one that was listed. */
	if (is && bp->hooks_return == TEXT_NO)
		bp->hooks_return = TEXT_MAYBE;
	return 0;
}

int text_breakpoints__init(struct text_breakpoints *all, struct text_source *source)
{
	const struct kernel_text *text = source->text;
	int err = 0;
	size_t i;

	*all = (struct text_breakpoints){ .source = source };
	for (i = 0; i < text->nr_kprobes && !err; i++)
		err = add_listed(all, &text->kprobes[i]);
	for (i = 0; i < text->history.nr_pokes && !err; i++)
		err = add_poked(all, &text->history.pokes[i]);
	return err;
}

void text_breakpoints__exit(struct text_breakpoints *all)
{
	text_table__exit(&all->by_addr);
}

int text_breakpoints__look_at(struct text_breakpoints *all, u64 addr)
{
	const struct kernel_text *text = all->source->text;
	u8 bytes[4], state[sizeof(bytes)];
	struct text_breakpoint *bp;
	int err;

	if (text->has_kprobes || text_breakpoints__find(all, addr))
		return 0;

	err = text_source__read(all->source, text->begin, addr, sizeof(bytes), bytes, state);
	if (err || *state < TEXT_BYTE_DOUBTFUL ||
	    !text_site__is_breakpoint(text, bytes, sizeof(bytes)))
		return err;

	bp = findnew(all, addr);
	if (!bp)
		return -ENOMEM;
	bp->at_start = true;
	return 0;
}

bool text_breakpoint__is_armed(struct text_breakpoints *all, const struct text_breakpoint *bp,
			       u64 time)
{
	struct kernel_text *text = all->source->text;
	const struct text_poke *poke = text_history__last_poke(&text->history, time, bp->addr);

	if (!poke)
		return bp->at_start;
	return poke->op == TEXT_OP_WRITE && poke->addr == bp->addr &&
	       text_site__is_breakpoint(text, text_poke__new(&text->history, poke), poke->new_len);
}
