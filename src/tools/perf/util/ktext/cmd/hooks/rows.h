/* SPDX-License-Identifier: GPL-2.0 */
/* How the commands about hooks choose and describe one. */
#ifndef __PERF_KTEXT_HOOK_ROWS_H
#define __PERF_KTEXT_HOOK_ROWS_H

#include "ktext/cmd/cmd.h"

/* A table that is printed once the widths of its columns are known. Start from all zeroes. */
struct text_grid {
	char **cells;		/* NULL ends a row */
	size_t nr;
	bool failed;
};

void text_grid__add(struct text_grid *grid, const char *fmt, ...) __printf(2, 3);
void text_grid__end_row(struct text_grid *grid);
/* @titles ends with NULL. One that starts with '>' is of a column of numbers. Empties @grid. */
int text_grid__print(struct text_grid *grid, const char * const *titles);

/* Does the command ask about that site, or about that hook? */
bool text_hook__site_matches(const struct text_filter *filter, const struct text_hook_site *site);
bool text_hook__matches(const struct text_filter *filter, const struct text_hook *hook);
/* It has several functions, and not all their names are known. */
bool text_hook__lacks_sites(const struct text_hook *hook);

/* These return a static buffer each. */
const char *text_hook__place(const struct text_filter *filter, const struct text_hook *hook);
const char *text_hook__handler(const struct text_hook *hook);
/* "bpftrace[123]" */
const char *text_hook__owner(const struct text_hook *hook);
const char *text_hook__user(struct text_cmd *cmd, const struct text_hook *hook);
/* The cgroup, and what else there is to say about the owner. */
const char *text_hook__remarks(const struct text_hook *hook);

/* These add members to the open object. */
void text_hook__json(struct text_cmd *cmd, const struct text_hook *hook);
void text_hook__json_owner(struct text_cmd *cmd, const char *key, const struct text_hook *hook);

#endif /* __PERF_KTEXT_HOOK_ROWS_H */
