/* SPDX-License-Identifier: GPL-2.0 */
/* The names of kernel text over time. An address may have many, one after another. */
#ifndef __PERF_KTEXT_SYMBOLS_H
#define __PERF_KTEXT_SYMBOLS_H

#include <linux/types.h>
#include <stdbool.h>

#include "ktext/model/builds.h"

/* The largest BPF program that the verifier admits takes less than half of this. */
#define TEXT_SYM_MAX_LEN	(64U << 20)

#define TEXT_ZONE_SIZE		(1 << 20)
#define TEXT_ZONES		4096

/* Recordings hold these numbers. */
enum text_kind {
	/* These never change. */
	TEXT_KIND_KERNEL	= 0,
	TEXT_KIND_DATA		= 1,	/* not text, but text refers to it */
	TEXT_KIND_ALIAS		= 2,
	/* These come and go. */
	TEXT_KIND_MODULE	= 3,
	TEXT_KIND_BPF		= 4,
	TEXT_KIND_FTRACE	= 5,
	TEXT_KIND_KPROBE	= 6,
	TEXT_KIND_JIT		= 7,
};

struct map;

struct text_sym {
	u64 start;
	u32 len;
	enum text_kind kind;
	const char *name, *owner;	/* as recorded: any bytes. The kernel's owner is "" */
	u64 from, until;		/* from is 0 if it was there at the start */
	u32 from_task, until_task;
	struct text_build *build;	/* of a module, if the recording tells */
	struct map *map, *better_map;	/* see session/maps.c */
};

struct text_symbols {
	struct text_sym **fixed;	/* sorted by text_symbols__sort() */
	size_t nr_fixed;
	struct text_sym **dynamic;	/* in order of arrival */
	size_t nr_dynamic;
	u64 image_start, image_end;	/* around all of TEXT_KIND_KERNEL */

	/* private: */
	struct text_table index;
	bool unsorted;
	u32 recent[4096];		/* guesses for find_fixed(), by address */
	bool zones[TEXT_ZONES];		/* where a dynamic symbol has ever been */
};

/* False if no symbol ever had @addr. Most samples are in the image, far from dynamic text. */
static inline bool text_symbols__may_have(const struct text_symbols *symbols, u64 addr)
{
	return symbols->nr_fixed || symbols->zones[addr / TEXT_ZONE_SIZE % TEXT_ZONES];
}

/* For going through all symbols: the fixed ones, then the dynamic ones, then NULL. */
static inline struct text_sym *text_symbols__at(const struct text_symbols *symbols, size_t i)
{
	if (i < symbols->nr_fixed)
		return symbols->fixed[i];
	i -= symbols->nr_fixed;
	return i < symbols->nr_dynamic ? symbols->dynamic[i] : NULL;
}

static inline bool text_sym__is_dynamic(const struct text_sym *sym)
{
	return sym->kind >= TEXT_KIND_MODULE;
}

static inline bool text_sym__is_live(const struct text_sym *sym, u64 time)
{
	return sym->from <= time && time < sym->until;
}

const char *text_kind__name(enum text_kind kind);
/* For generated code, of which kallsyms and KSYMBOL records tell only this much. */
enum text_kind text_kind__guess(const char *name, const char *owner);

/*
 * Both copy @sym. A new symbol ends those that it overlaps; of fixed symbols at
 * one address the last is the name of choice. text_symbols__end() returns 1 if
 * it knew the symbol, and 0 if not.
 */
int text_symbols__add(struct text_symbols *symbols, const struct text_sym *sym);
int text_symbols__end(struct text_symbols *symbols, const struct text_sym *sym);
void text_symbols__sort(struct text_symbols *symbols);
void text_symbols__exit(struct text_symbols *symbols);

/* Of any kind, data too. */
struct text_sym *text_symbols__find(struct text_symbols *symbols, u64 time, u64 addr);
/* The last dynamic symbol to arrive at @addr by @time, even if it has left. */
struct text_sym *text_symbols__find_past(struct text_symbols *symbols, u64 time, u64 addr);
struct text_sym *text_symbols__find_fixed_by_name(struct text_symbols *symbols, const char *name);

#endif /* __PERF_KTEXT_SYMBOLS_H */
