// SPDX-License-Identifier: GPL-2.0
/*
 * Tell perf about dynamic text. A listener sees, in this order:
 *
 *	name, bytes, [the code runs, and may be poked], bytes, name
 */
#include <linux/export.h>
#include <linux/memory.h>
#include <linux/perf_event.h>
#include <linux/perf_text.h>
#include <linux/sched.h>
#include <linux/text_journal.h>

#include "internal.h"

/* The only types that listeners without attr.text_poke know. */
#define NAMED_AS_BPF	(BIT(DYN_TEXT_BPF_PROG) | BIT(DYN_TEXT_BPF_IMAGE))
#define NAMED_AS_OOL	(BIT(DYN_TEXT_FTRACE) | BIT(DYN_TEXT_KPROBE))

static enum text_journal_mechanism mechanism_of(const struct dyn_text *text)
{
	if (dyn_text_is(text, DYN_TEXT_ALL_BPF))
		return TEXT_BY_BPF;
	if (dyn_text_is(text, DYN_TEXT_ALL_MODULE))
		return TEXT_BY_MODULE;
	if (text->type == DYN_TEXT_FTRACE)
		return TEXT_BY_FTRACE;
	return text->type == DYN_TEXT_KPROBE ? TEXT_BY_KPROBE : TEXT_BY_JIT;
}

static void record_name(const struct dyn_text *text, bool leaving, unsigned int needs)
{
	const char *owner = NULL;
	u16 type;

	/* The module loader records each symbol instead. */
	if (dyn_text_is(text, DYN_TEXT_ALL_MODULE))
		return;

	if (dyn_text_is(text, NAMED_AS_BPF)) {
		type = PERF_RECORD_KSYMBOL_TYPE_BPF;
	} else if (dyn_text_is(text, NAMED_AS_OOL)) {
		type = PERF_RECORD_KSYMBOL_TYPE_OOL;
	} else if (dyn_text_is(text, dyn_text_visible_types())) {
		type = PERF_RECORD_KSYMBOL_TYPE_JIT;
		owner = text->owner;
		needs |= PERF_TEXT_POKES;
	} else {
		return;
	}

	perf_text_ksymbol(needs, type, text->start, text->end - text->start, leaving,
			  text->name, owner);
}

static void record_bytes(const struct dyn_text *text, bool leaving)
{
	/* Every listener has always had the bytes of ftrace's trampolines. */
	unsigned int needs = text->type == DYN_TEXT_FTRACE ? 0 : PERF_TEXT_BYTES;
	unsigned long addr;

	/* A page of kprobe slots is not code; each slot is, and comes and goes by itself. */
	if (!perf_event_text_poke_enabled() || text->type == DYN_TEXT_KPROBE ||
	    !dyn_text_is(text, dyn_text_visible_types()))
		return;

	/* Do not catch a poke half done: BPF patches tail calls at any time. */
	mutex_lock(&text_mutex);
	for (addr = text->start; addr < text->end; addr += min(text->end - addr, PAGE_SIZE)) {
		size_t len = min(text->end - addr, PAGE_SIZE);
		void *bytes = (void *)addr;

		text_journal_throttle();
		perf_text_poke(needs, bytes, bytes, leaving ? len : 0, bytes, leaving ? 0 : len);
		cond_resched();
	}
	mutex_unlock(&text_mutex);
}

void dyn_text_record_arrival(const struct dyn_text *text)
{
	TEXT_JOURNAL_SCOPE(mechanism_of(text), NULL);

	text_journal_throttle();
	record_name(text, false, 0);
	record_bytes(text, false);
}

void dyn_text_record_departure(const struct dyn_text *text)
{
	TEXT_JOURNAL_SCOPE(mechanism_of(text), (void *)text->start);

	text_journal_throttle();
	record_bytes(text, true);
	record_name(text, true, text->retired ? PERF_TEXT_POKES : 0);
	text_journal_forget((void *)text->start);
}

/*
 * The code at @start is going, but another task will unregister it once it has
 * stopped running. A listener that follows only the current task would miss
 * that, so those that keep no bytes are told now. Works in any context.
 */
void dyn_text_retire(const void *start)
{
	struct dyn_text *text;

	text_journal_defer(start);
	rcu_read_lock();
	text = (struct dyn_text *)dyn_text_find((unsigned long)start, NAMED_AS_BPF);
	if (text && !text->retired) {
		text->retired = true;
		record_name(text, true, PERF_TEXT_NO_POKES);
	}
	rcu_read_unlock();
}

static void record_poke(const struct dyn_text *text, const void *addr, const void *new_bytes,
			size_t len)
{
	/* Generated code is changed by its generator, but a module by anybody. */
	TEXT_JOURNAL_SCOPE(dyn_text_is(text, DYN_TEXT_ALL_MODULE) ? TEXT_BY_UNKNOWN :
			   mechanism_of(text), NULL);

	len = min_t(size_t, len, text->end - (unsigned long)addr);
	perf_text_poke(PERF_TEXT_BYTES, addr, addr, len, new_bytes, len);
}

/**
 * dyn_text_poke - record a change to code, just before making it
 * @addr: the bytes that are about to change
 * @new_bytes: what they will be
 * @len: how many
 *
 * For writers that bypass the architecture's recorded ways to patch text. Does
 * nothing unless @addr is in a registered range or in the kernel's own text.
 *
 * Only in a range from dyn_text_register() does this keep the seal intact.
 *
 * Context: Any. The caller serialises writes to @addr, and makes each before it
 * next sleeps.
 */
void dyn_text_poke(const void *addr, const void *new_bytes, size_t len)
{
	const struct dyn_text *text;

	rcu_read_lock();
	text = dyn_text_find((unsigned long)addr, BIT(DYN_TEXT_JIT));
	if (IS_ENABLED(CONFIG_TEXT_SEAL) && text)
		text_seal_announce(text, addr, new_bytes, len);

	if (perf_event_text_poke_enabled()) {
		text = dyn_text_find((unsigned long)addr, dyn_text_visible_types());
		if (text)
			record_poke(text, addr, new_bytes, len);
		else if (core_kernel_text((unsigned long)addr))
			perf_event_text_poke(addr, addr, len, new_bytes, len);
	}
	rcu_read_unlock();
}
EXPORT_SYMBOL_GPL(dyn_text_poke);
