// SPDX-License-Identifier: GPL-2.0
/*
 * The records that a change of filter can affect. They pose as a list of pages with
 * one record each, so that every loop over all records can run over these instead.
 */
#include <linux/ftrace.h>
#include <linux/slab.h>
#include <linux/sort.h>

#include "ftrace_internal.h"
#include "trace.h"

/* Finding and sorting a record takes about as long as passing over this many. */
#define SWEEP_RATIO 8

/* Adds up to @room records that @other lacks, and returns how many. Only counts without @pages. */
static size_t add_missing(struct ftrace_page *pages, size_t room, struct ftrace_hash *from,
			  struct ftrace_hash *other)
{
	struct ftrace_func_entry *entry;
	struct dyn_ftrace *rec;
	size_t i, count = 0;

	for (i = 0; from && from->count && i < 1 << from->size_bits; i++) {
		hlist_for_each_entry(entry, &from->buckets[i], hlist) {
			/* A module that leaves changes entries without ftrace_lock. */
			if (count == room || !entry->ip || ftrace_lookup_ip(other, entry->ip))
				continue;
			rec = pages ? ftrace_lookup_rec(entry->ip) : NULL;
			if (rec)
				pages[count] = (struct ftrace_page){ .records = rec, .index = 1 };
			count += !pages || rec;
		}
	}
	return count;
}

static int by_address(const void *a, const void *b)
{
	const struct ftrace_page *x = a, *y = b;

	return x->records->ip < y->records->ip ? -1 : x->records->ip > y->records->ip;
}

/*
 * The records that are in just one of the hashes, by address. Either may be NULL.
 * Returns NULL if it is better to look at all records. Free it with kvfree().
 */
struct ftrace_page *ftrace_scope_new(struct ftrace_hash *a, struct ftrace_hash *b)
{
	size_t room = add_missing(NULL, SIZE_MAX, a, b) + add_missing(NULL, SIZE_MAX, b, a);
	struct ftrace_page *pages;
	size_t i, count;

	if (room > ftrace_update_tot_cnt / SWEEP_RATIO)
		return NULL;
	/* Without a record, it is one empty page. */
	pages = kvcalloc(room + 1, sizeof(*pages), GFP_KERNEL | __GFP_NOWARN);
	if (!pages)
		return NULL;

	count = add_missing(pages, room, a, b);
	count += add_missing(pages + count, room - count, b, a);
	sort(pages, count, sizeof(*pages), by_address, NULL);
	for (i = 1; i < count; i++)
		pages[i - 1].next = &pages[i];
	return pages;
}
