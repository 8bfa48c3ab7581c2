/* SPDX-License-Identifier: GPL-2.0 */
/* The differences that perf text diff has found: those to list, and a count of each kind. */
#ifndef __PERF_KTEXT_FINDINGS_H
#define __PERF_KTEXT_FINDINGS_H

#include "ktext/arch/check.h"
#include "ktext/cmd/cmd.h"

struct text_findings {
	struct text_finding *list;
	size_t nr;
	struct text_tally {
		const char *kind;
		u64 sites;
	} *tallies;
	size_t nr_tallies;
	struct text_module_file {
		const char *name;
		char *path;		/* NULL if it was not found */
		bool by_build_id;
	} *modules;
	size_t nr_modules;
	u64 unknown_bytes, doubtful_bytes;

	/* private: */
	u64 last_call;
	const struct text_sym *last_sym;
	bool last_sym_matches;
};

int text_findings__list(struct text_findings *findings, const struct text_finding *finding);
int text_findings__count(struct text_findings *findings, const char *kind);
u64 text_findings__count_of(const struct text_findings *findings, const char *kind);
/* Counts @finding if the command asks about it, and lists it too if it should be shown. */
int text_findings__add(struct text_findings *findings, struct text_cmd *cmd,
		       const struct text_finding *finding);
/* Counts a byte that cannot be compared, if the command asks about it. */
void text_findings__miss_byte(struct text_findings *findings, struct text_cmd *cmd, u64 addr,
			      enum text_byte state);
void text_findings__exit(struct text_findings *findings);

/* In diff.c: prints one, with the instructions as of @from and @to, or with those of its file. */
int text_finding__print(struct text_cmd *cmd, const struct text_finding *site, u64 from, u64 to);

/* In compare.c: the text as of @cmd->filter.to, against vmlinux if there is one, and modules. */
int text_compare__run(struct text_cmd *cmd, struct text_findings *findings);

#endif /* __PERF_KTEXT_FINDINGS_H */
