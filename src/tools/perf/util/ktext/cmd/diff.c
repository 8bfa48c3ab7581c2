// SPDX-License-Identifier: GPL-2.0
/* perf text diff: the net change between two moments, or against vmlinux. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "color.h"
#include "debug.h"
#include "ktext/cmd/cmd.h"
#include "ktext/cmd/findings.h"
#include "symbol.h"

struct diff {
	struct text_cmd *cmd;
	struct kernel_text *text;
	u64 from, to;
	bool with_files;
	struct text_findings findings;
	size_t printed;
};

/* For a change without a record, in a time in which records were lost. */
static const char unrecorded[] = "unrecorded";

static void print_site(struct diff *d, const struct text_finding *site,
		       const struct text_patch *patch)
{
	bool doubtful = (text_view__states(&patch->old) | text_view__states(&patch->new)) &
			1 << TEXT_BYTE_DOUBTFUL;
	const struct text_sym *sym = site->sym;

	d->printed++;
	if (d->cmd->json) {
		text_json__open(NULL);
		text_json__string("action", "patch");
		text_json__string("mechanism", site->kind);
		if (site->site)
			text_json__string("site", site->site);
		text_json__place(sym, site->addr);
		text_json__bool("in_gap", doubtful);
		text_patch__print(d->cmd, patch);
		text_json__close();
		return;
	}

	color_fprintf(stdout, site->kind == text_unexplained ? PERF_COLOR_RED : PERF_COLOR_BOLD,
		      "%-12s", site->kind);
	printf(" %" PRIx64 " %s", site->addr, sym ? text_print__place(sym, site->addr) : "");
	if (site->site)
		printf(" (%s site)", site->site);
	if (doubtful)
		printf(" (in a gap)");
	text_patch__print(d->cmd, patch);
}

static int read_patch(struct diff *d, const struct text_finding *site, struct text_patch *patch)
{
	bool raw = site->raw && text_arch(d->text)->insn_align == 1;
	int err = text_patch__read(patch, &d->cmd->rec->source, d->from, d->to, site->addr,
				   site->len, !raw);
	size_t len = min_t(size_t, site->built_len, patch->old.len);

	patch->old.raw = raw;
	patch->new.raw = raw;
	if (!err && len) {
		memcpy(patch->old.bytes, site->built, len);
		memset(patch->old.state, TEXT_BYTE_VMLINUX, len);
	}
	return err;
}

static bool is_change(const struct text_finding *site, const struct text_patch *patch)
{
	return text_view__differs(&patch->old, &patch->new, site->addr, site->len) ||
	       (text_view__states(&patch->old) == 1 << TEXT_BYTE_ABSENT) !=
	       (text_view__states(&patch->new) == 1 << TEXT_BYTE_ABSENT);
}

/* Between two moments, a site that was patched and then restored is dropped here. */
static int print_sites(struct diff *d)
{
	const struct text_finding *site;
	int err = 0;

	for (site = d->findings.list; site < d->findings.list + d->findings.nr && !err; site++) {
		struct text_patch patch = {};

		err = read_patch(d, site, &patch);
		if (!err && (d->with_files || is_change(site, &patch))) {
			err = d->with_files ? 0 : text_findings__count(&d->findings, site->kind);
			err = err ?: text_patch__disassemble(d->cmd, &patch);
			if (!err)
				print_site(d, site, &patch);
		}
		text_patch__exit(&patch);
	}
	return err;
}

int text_finding__print(struct text_cmd *cmd, const struct text_finding *site, u64 from, u64 to)
{
	struct diff d = { .cmd = cmd, .text = &cmd->rec->text, .from = from, .to = to };
	struct text_patch patch = {};
	int err = read_patch(&d, site, &patch) ?: text_patch__disassemble(cmd, &patch);

	if (!err)
		print_site(&d, site, &patch);
	text_patch__exit(&patch);
	return err;
}

static void print_symbol(struct diff *d, const struct text_sym *sym, const char *action)
{
	if (d->cmd->json) {
		text_json__open(NULL);
		text_json__string("action", action);
		text_json__string("mechanism", text_kind__name(sym->kind));
		text_json__place(sym, sym->start);
		text_json__int("bytes", sym->len);
		text_json__close();
	} else {
		color_fprintf(stdout, PERF_COLOR_BOLD, "%-12s", text_kind__name(sym->kind));
		printf(" %" PRIx64 " %s: %s, %u bytes\n", sym->start,
		       text_print__place(sym, sym->start), *action == 'a' ? "added" : "removed",
		       sym->len);
	}
	d->printed++;
}

static void print_symbols(struct diff *d)
{
	const struct text_symbols *symbols = &d->text->symbols;
	size_t i;

	for (i = 0; i < symbols->nr_dynamic; i++) {
		const struct text_sym *sym = symbols->dynamic[i];
		bool is = text_sym__is_live(sym, d->to);

		if (is != text_sym__is_live(sym, d->from) &&
		    text_filter__matches(&d->cmd->filter, sym, sym->start, sym->len))
			print_symbol(d, sym, is ? "add" : "remove");
	}
}

static int cmp_sites(const void *a, const void *b)
{
	const struct text_finding *x = a, *y = b;

	if (x->addr != y->addr)
		return x->addr < y->addr ? -1 : 1;
	return (x->len < y->len) - (x->len > y->len);
}

/* Code that came or went in between is told as a whole. */
static bool is_candidate(struct diff *d, u64 time, u64 addr, u32 len, bool patched)
{
	const struct text_sym *sym = text_site__symbol(d->text, time, addr, len);

	if (sym && (!text_sym__is_live(sym, d->from) || !text_sym__is_live(sym, d->to)))
		return false;
	if (!patched && (!sym || sym->kind != TEXT_KIND_KPROBE))
		return false;
	return (sym || !d->text->symbols.nr_fixed) &&
	       text_filter__matches(&d->cmd->filter, sym, addr, len);
}

/* Could the change in the byte at @addr, which has no record, be one whose record is missing? */
static int may_be_lost_patch(struct diff *d, const struct text_fault *fault, u64 addr)
{
	u8 old[2 * TEXT_PATCH_CONTEXT + 1], new[sizeof(old)], state[sizeof(old)];
	const struct text_sym *sym = text_symbols__find(&d->text->symbols, fault->time, addr);
	const struct text_arch *arch = text_arch(d->text);
	struct text_history *h = &d->text->history;
	u64 start = addr - TEXT_PATCH_CONTEXT;
	int err;

	if (d->text->info.flags & TEXT_HAS_REGISTRY &&
	    !text_history__may_have_lost(h, fault->time, addr))
		return 0;
	/* Other code may have taken its place. */
	if (!sym || text_sym__is_dynamic(sym))
		return 1;

	err = text_history__read_across_losses(h, fault->time - 1, start, sizeof(old), old,
					       state) ?:
	      text_history__read_across_losses(h, TEXT_NOW, start, sizeof(new), new, state);
	return err ?: old[TEXT_PATCH_CONTEXT] == new[TEXT_PATCH_CONTEXT] ||
		      !arch->may_patch ||
		      arch->may_patch(d->text, fault->time, addr, old + TEXT_PATCH_CONTEXT,
				      new + TEXT_PATCH_CONTEXT);
}

/* Up to TEXT_MAX_UNEXPLAINED bytes in which the last snapshot differs from the replay. */
static int add_fault(struct diff *d, const struct text_fault *fault, u64 addr, u32 len)
{
	u32 i, align = text_arch(d->text)->insn_align;
	struct text_finding site = { .addr = round_down(addr, align), .raw = true };
	int lost = 1;

	site.len = round_up(addr + len, align) - site.addr;
	if (!is_candidate(d, d->to, site.addr, site.len, true))
		return 0;

	for (i = 0; i < len && lost > 0; i++)
		lost = may_be_lost_patch(d, fault, addr + i);
	site.kind = lost ? unrecorded : text_unexplained;
	return lost < 0 ? lost : text_findings__list(&d->findings, &site);
}

/* A site that lies within another is part of that. */
static void merge_sites(struct diff *d)
{
	struct text_findings *findings = &d->findings;
	size_t i, kept = 0;

	qsort(findings->list, findings->nr, sizeof(*findings->list), cmp_sites);
	for (i = 0; i < findings->nr; i++) {
		struct text_finding site = findings->list[i];
		struct text_finding *last = kept ? &findings->list[kept - 1] : NULL;
		const struct text_poke *poke;

		if (last && site.addr + site.len <= last->addr + last->len) {
			if (site.kind && last->kind != text_unexplained)
				last->kind = site.kind;
			continue;
		}
		poke = text_history__last_poke(&d->text->history, d->to, site.addr);
		site.kind = site.kind ?: poke && poke->op == TEXT_OP_WRITE ?
			    text_poke__mechanism(d->text, poke) : "other";
		site.sym = text_site__symbol(d->text, d->to, site.addr, site.len);
		findings->list[kept++] = site;
	}
	findings->nr = kept;
}

static int find_poked_sites(struct diff *d)
{
	const struct text_history *h = &d->text->history;
	const struct text_replay *replay = &d->cmd->replay;
	int err = 0;
	size_t i;
	u64 at;

	for (i = 0; i < h->nr_pokes && !err; i++) {
		const struct text_poke *poke = &h->pokes[i];
		struct text_finding site = { .addr = poke->addr, .len = text_poke__span(poke) };

		if (poke->op == TEXT_OP_WRITE && poke->time > d->from && poke->time <= d->to &&
		    is_candidate(d, poke->time, site.addr, site.len,
				 poke->old_len && poke->new_len))
			err = text_findings__list(&d->findings, &site);
	}
	for (i = 0; i < replay->nr_faults; i++) {
		const struct text_fault *fault = &replay->faults[i];

		for (at = 0; fault->kind == TEXT_FAULT_LAST_SNAPSHOT && at < fault->len && !err;
		     at += TEXT_MAX_UNEXPLAINED)
			err = add_fault(d, fault, fault->addr + at,
					min_t(u64, fault->len - at, TEXT_MAX_UNEXPLAINED));
	}
	if (!err && d->findings.nr)
		merge_sites(d);

	return err ?: text_verdict__note_kernel(d->cmd) ?: text_verdict__note_gaps(d->cmd) ?:
	       text_verdict__note_empty(d->cmd);
}

static void print_modules(struct diff *d)
{
	size_t i;

	if (d->cmd->json)
		text_json__rows("modules");
	for (i = 0; i < d->findings.nr_modules; i++) {
		const struct text_module_file *file = &d->findings.modules[i];
		const char *match = file->by_build_id ? "build ID" : "symbols";

		if (d->cmd->json) {
			text_json__open(NULL);
			text_json__string("name", file->name);
			text_json__string("file", file->path);
			text_json__string("matched_by", file->path ? match : NULL);
			text_json__close();
		} else if (file->path) {
			printf("module %s: compared with %s, which has its %s\n",
			       text_print__name(file->name), text_print__name(file->path), match);
		}
	}
}

static void print_tallies(struct diff *d)
{
	const struct text_findings *findings = &d->findings;
	const struct text_tally *tally, *end = findings->tallies + findings->nr_tallies;

	if (d->cmd->json) {
		text_json__open("sites");
		for (tally = findings->tallies; tally < end; tally++)
			text_json__int(tally->kind, tally->sites);
		text_json__close();
		text_json__int("bytes_not_compared",
			       findings->unknown_bytes + findings->doubtful_bytes);
		return;
	}

	if (d->printed && findings->nr_tallies)
		putchar('\n');
	for (tally = findings->tallies; tally < end; tally++)
		printf("%8" PRIu64 " %s\n", tally->sites, tally->kind);
}

static int print_summary(struct diff *d)
{
	u64 unexplained = text_findings__count_of(&d->findings, text_unexplained);
	enum text_status status;

	print_tallies(d);
	if (d->with_files)
		print_modules(d);
	status = text_verdict__print(d->cmd, unexplained);

	if (d->cmd->json)
		return status;
	if (unexplained)
		printf("FAILED: %" PRIu64 " unexplained difference%s\n", unexplained,
		       unexplained == 1 ? "" : "s");
	else if (status)
		printf("COULD NOT CHECK for all differences.\n");
	else if (!d->printed && !d->findings.nr_tallies)
		printf("No difference%s.\n",
		       d->with_files || d->text->history.last.whole ? "" : " was recorded");
	else if (d->with_files)
		puts("Every difference is at a known patch site, and is what that site may hold.");
	return status;
}

int text_cmd__diff(struct text_cmd *cmd)
{
	struct diff d = {
		.cmd = cmd, .text = &cmd->rec->text, .to = cmd->filter.to,
		.with_files = symbol_conf.vmlinux_name,
	};
	int ret;

	d.from = d.with_files ? d.to : cmd->filter.from;
	ret = d.with_files ? text_compare__run(cmd, &d.findings) : find_poked_sites(&d);
	if (!ret && cmd->json) {
		text_json__string("against", d.with_files ? "vmlinux" : "recording");
		if (!d.with_files)
			text_json__time("from", max(d.from, d.text->begin));
		text_json__time("to", min(d.to, d.text->end));
		text_json__rows("changes");
	}
	if (!ret) {
		print_symbols(&d);
		ret = print_sites(&d) ?: print_summary(&d);
	}

	text_findings__exit(&d.findings);
	return ret;
}
