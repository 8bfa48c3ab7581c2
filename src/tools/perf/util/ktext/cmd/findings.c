// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "ktext/cmd/findings.h"

/* Enough to complete an x86 instruction that begins in a finding's last byte. */
#define CONTEXT 16

int text_findings__list(struct text_findings *findings, const struct text_finding *finding)
{
	struct text_finding *added = text_append(findings->list, findings->nr);

	if (!added)
		return -ENOMEM;
	*added = *finding;
	return 0;
}

static struct text_tally *find_tally(const struct text_findings *findings, const char *kind)
{
	size_t i;

	for (i = 0; i < findings->nr_tallies; i++) {
		if (!strcmp(findings->tallies[i].kind, kind))
			return &findings->tallies[i];
	}
	return NULL;
}

int text_findings__count(struct text_findings *findings, const char *kind)
{
	struct text_tally *tally = find_tally(findings, kind) ?:
				   text_append(findings->tallies, findings->nr_tallies);

	if (!tally)
		return -ENOMEM;
	tally->kind = kind;
	tally->sites++;
	return 0;
}

u64 text_findings__count_of(const struct text_findings *findings, const char *kind)
{
	const struct text_tally *tally = find_tally(findings, kind);

	return tally ? tally->sites : 0;
}

int text_findings__add(struct text_findings *findings, struct text_cmd *cmd,
		       const struct text_finding *finding)
{
	const struct text_filter *filter = &cmd->filter;
	bool is_ftrace = finding->call && !strcmp(finding->kind, "ftrace");
	struct text_finding *listed;
	int err = 0;

	if (!text_filter__matches(filter, finding->sym, finding->addr, finding->len))
		return 0;

	/* On arm64 a function's literal, MOV and call are one site. */
	if (!is_ftrace || finding->call != findings->last_call)
		err = text_findings__count(findings, finding->kind);
	if (is_ftrace)
		findings->last_call = finding->call;

	if (finding->kind != text_unexplained && !cmd->every_site && !filter->glob && !filter->addr)
		return err;
	err = err ?: text_findings__list(findings, finding);
	if (err)
		return err;

	listed = &findings->list[findings->nr - 1];
	listed->built_len = min_t(size_t, finding->built_len, finding->len + CONTEXT);
	listed->built = memdup(finding->built, listed->built_len);
	return listed->built ? 0 : -ENOMEM;
}

void text_findings__miss_byte(struct text_findings *findings, struct text_cmd *cmd, u64 addr,
			      enum text_byte state)
{
	const struct text_filter *filter = &cmd->filter;
	const struct text_sym *sym = findings->last_sym;

	if (filter->glob && (!sym || addr - sym->start >= sym->len)) {
		sym = text_symbols__find(&cmd->rec->text.symbols, filter->to, addr);
		findings->last_sym = sym;
		findings->last_sym_matches = sym && text_filter__matches(filter, sym, sym->start,
									 sym->len);
	}
	if (filter->glob ? !findings->last_sym_matches : filter->addr && filter->addr != addr)
		return;

	if (state == TEXT_BYTE_DOUBTFUL)
		findings->doubtful_bytes++;
	else
		findings->unknown_bytes++;
}

void text_findings__exit(struct text_findings *findings)
{
	while (findings->nr)
		free((u8 *)findings->list[--findings->nr].built);
	while (findings->nr_modules)
		free(findings->modules[--findings->nr_modules].path);
	free(findings->list);
	free(findings->tallies);
	free(findings->modules);
}
