/* SPDX-License-Identifier: GPL-2.0 */
/* Pokes and symbols as a person would tell them: what happened, and by which mechanism. */
#ifndef __PERF_KTEXT_CHANGES_H
#define __PERF_KTEXT_CHANGES_H

#include "ktext/arch/arch.h"

enum text_action {
	TEXT_PATCHED,
	TEXT_ADDED,
	TEXT_REMOVED,
};

struct text_change {
	u64 time, last_time;
	u64 count, bytes;		/* of the sites or symbols that it stands for */
	const struct text_poke *poke;	/* the first of them; NULL for a symbol */
	const struct text_sym *sym;	/* may be NULL for a poke */
	const char *mechanism;
	enum text_action action;
	u32 task;
	bool whole_module;
	bool partial;			/* the module stays: this was its init text */

	/* private: */
	size_t group;
};

struct text_filter {
	u64 from, to;
	const char *typed;	/* what the members below were made from */
	const char *glob;	/* for a symbol or its owner, or NULL */
	const char *owner;	/* for the owner alone, or NULL */
	s64 offset;		/* from the symbol */
	bool has_offset;
	u64 addr;		/* or 0 */
};

bool text_filter__matches(const struct text_filter *filter, const struct text_sym *sym, u64 addr,
			  u64 len);
/* A bit for each enum text_kind of which @filter takes a symbol. With no name or address, all. */
u32 text_filter__kinds(const struct text_filter *filter, struct kernel_text *text);

/* In order of time. With @merge, a mass update or a module is one change. Free *@changes. */
int text_changes__collect(struct kernel_text *text, const struct text_filter *filter, bool merge,
			  struct text_change **changes, size_t *nr);
/* "patch", "load", "free" and so on. */
const char *text_change__verb(const struct text_change *change);

#endif /* __PERF_KTEXT_CHANGES_H */
