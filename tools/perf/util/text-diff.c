// SPDX-License-Identifier: GPL-2.0
/* perf text diff: the net change between two moments, or against vmlinux. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "color.h"
#include "debug.h"
#include "symbol.h"
#include "text-print.h"
#include "text-sites.h"
#include "text-vmlinux.h"

/* Unexplained bytes that are closer than this are one change, up to MAX_UNEXPLAINED. */
#define REACH		4
#define MAX_UNEXPLAINED	256

static const char unexplained[] = "unexplained", relocation[] = "relocation";

struct diff {
	struct text_cmd *cmd;
	struct kernel_text *text;
	u64 from, to;
	struct text_site *sites;
	size_t nr_sites, printed;
	struct tally {
		const char *kind;
		u64 sites;
	} *tallies;
	size_t nr_tallies;
};

static int add_site(struct diff *d, u64 addr, u32 len, const char *kind)
{
	struct text_site *site = text_append(d->sites, d->nr_sites);

	if (!site)
		return -ENOMEM;
	*site = (struct text_site){ addr, len, kind };
	return 0;
}

static int count(struct diff *d, const char *kind)
{
	struct tally *tally = d->tallies;
	size_t i;

	for (i = 0; i < d->nr_tallies && strcmp(tally[i].kind, kind); i++)
		;
	if (i == d->nr_tallies && !text_append(d->tallies, d->nr_tallies))
		return -ENOMEM;
	d->tallies[i].kind = kind;
	d->tallies[i].sites++;
	return 0;
}

static void print_site(struct diff *d, const struct text_site *site, const struct text_patch *patch)
{
	const struct text_sym *sym = text_site__symbol(d->text, d->to, site->addr, site->len);
	bool doubtful = (text_view__states(&patch->old) | text_view__states(&patch->new)) &
			1 << TEXT_BYTE_DOUBTFUL;

	if (d->cmd->json) {
		text_json__open(d->printed++, "action", "patch");
		text_json__string("mechanism", site->kind);
		text_json__place(sym, site->addr);
		printf(", \"in_gap\": %s", doubtful ? "true" : "false");
		text_patch__print(d->cmd, patch);
		putchar('}');
		return;
	}

	d->printed++;
	color_fprintf(stdout, site->kind == unexplained ? PERF_COLOR_RED : PERF_COLOR_BOLD, "%-12s",
		      site->kind);
	printf(" %" PRIx64 " %s%s", site->addr, sym ? text_print__place(sym, site->addr) : "",
	       doubtful ? " (in a gap)" : "");
	text_patch__print(d->cmd, patch);
}

static void take_from_vmlinux(struct text_view *view, struct text_vmlinux *vmlinux)
{
	size_t len;
	const u8 *bytes = text_vmlinux__at(vmlinux, view->addr, true, &len);

	len = min_t(size_t, len, view->len);
	if (len)
		memcpy(view->bytes, bytes, len);
	memset(view->state, TEXT_BYTE_VMLINUX, len);
}

/* With @vmlinux, that is the old side. */
static int print_sites(struct diff *d, struct text_vmlinux *vmlinux)
{
	struct text_patch *patches = calloc(d->nr_sites ?: 1, sizeof(*patches));
	size_t i, kept = 0;
	int err = patches ? 0 : -ENOMEM;

	for (i = 0; i < d->nr_sites && !err; i++) {
		struct text_site site = d->sites[i];
		struct text_patch *patch = &patches[kept];
		/* Nothing says where the x86 instruction around these begins. */
		bool raw = kernel_text__is_x86(d->text) &&
			   (site.kind == unexplained || site.kind == relocation);

		err = text_patch__read(patch, &d->cmd->rec.source, d->from, d->to, site.addr,
				       site.len, !raw);
		patch->old.raw = raw;
		patch->new.raw = raw;
		if (!err && vmlinux)
			take_from_vmlinux(&patch->old, vmlinux);

		if (!err && (text_view__differs(&patch->old, &patch->new, site.addr, site.len) ||
			     (text_view__states(&patch->old) == 1 << TEXT_BYTE_ABSENT) !=
			     (text_view__states(&patch->new) == 1 << TEXT_BYTE_ABSENT))) {
			d->sites[kept++] = site;
			err = vmlinux ? 0 : count(d, site.kind);
		} else {
			text_view__exit(&patch->old);
			text_view__exit(&patch->new);
		}
	}

	err = err ?: text_patches__disassemble(d->cmd, patches, kept);
	for (i = 0; i < kept && !err; i++)
		print_site(d, &d->sites[i], &patches[i]);
	text_patches__delete(patches, kept);
	return err;
}

static void print_symbol(struct diff *d, const struct text_sym *sym, const char *action)
{
	if (d->cmd->json) {
		text_json__open(d->printed, "action", action);
		text_json__string("mechanism", text_kind__name(sym->kind));
		text_json__place(sym, sym->start);
		printf(", \"bytes\": %u}", sym->len);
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
	const struct text_site *x = a, *y = b;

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

static int find_poked_sites(struct diff *d)
{
	const struct text_history *h = &d->text->history;
	const struct text_replay *replay = &d->cmd->replay;
	size_t i, kept = 0;
	int err = 0;

	for (i = 0; i < h->nr_pokes && !err; i++) {
		const struct text_poke *poke = &h->pokes[i];

		if (poke->op == TEXT_OP_WRITE && poke->time > d->from && poke->time <= d->to &&
		    is_candidate(d, poke->time, poke->addr, text_poke__span(poke),
				 poke->old_len && poke->new_len))
			err = add_site(d, poke->addr, text_poke__span(poke), NULL);
	}
	for (i = 0; i < replay->nr_faults && !err; i++) {
		const struct text_fault *fault = &replay->faults[i];
		u32 len = min_t(u64, fault->len, MAX_UNEXPLAINED), skip = fault->addr % 4;

		if (!kernel_text__is_arm64(d->text))
			skip = 0;
		else
			len = round_up(len + skip, 4);
		if (fault->kind == TEXT_FAULT_LAST_SNAPSHOT &&
		    is_candidate(d, d->to, fault->addr - skip, len, true))
			err = add_site(d, fault->addr - skip, len, unexplained);
	}
	if (err || !d->nr_sites)
		return err;

	qsort(d->sites, d->nr_sites, sizeof(*d->sites), cmp_sites);
	for (i = 0; i < d->nr_sites; i++) {
		struct text_site site = d->sites[i], *last = kept ? &d->sites[kept - 1] : NULL;
		const struct text_poke *poke;

		if (last && site.addr + site.len <= last->addr + last->len) {
			last->kind = site.kind ?: last->kind;
			continue;
		}
		poke = text_history__last_poke(&d->text->history, d->to, site.addr);
		site.kind = site.kind ?: poke && poke->op == TEXT_OP_WRITE ?
			    text_poke__mechanism(d->text, poke) : "other";
		d->sites[kept++] = site;
	}
	d->nr_sites = kept;
	return 0;
}

/* The kernel's text, as recorded and as built. */
struct images {
	u64 addr, slide;
	size_t len;
	u8 *now, *state;
	const u8 *built;
	struct text_sites sites;
	bool has_kprobes;
};

static bool has_kprobes(const struct text_symbols *symbols, u64 time)
{
	size_t i;

	for (i = 0; i < symbols->nr_dynamic; i++) {
		if (symbols->dynamic[i]->kind == TEXT_KIND_KPROBE &&
		    text_sym__is_live(symbols->dynamic[i], time))
			return true;
	}
	return false;
}

static bool differs(const struct images *im, size_t at)
{
	return at < im->len && im->state[at] >= TEXT_BYTE_DOUBTFUL && im->now[at] != im->built[at];
}

/* An address that KASLR moved, or an offset to one that it did not. Returns its start. */
static bool is_relocation(const struct images *im, size_t at, size_t *start)
{
	u32 now, built, slide = im->slide;

	for (*start = at - min_t(size_t, at, 3); *start <= at && *start + 4 <= im->len; ++*start) {
		memcpy(&now, im->now + *start, sizeof(now));
		memcpy(&built, im->built + *start, sizeof(built));
		if (slide && (now - built == slide || built - now == slide))
			return true;
	}
	return false;
}

/* Does the last poke of the byte at @at account for what is there? */
static const struct text_poke *poked(struct diff *d, const struct images *im, size_t at)
{
	struct text_history *h = &d->text->history;
	const struct text_poke *poke = text_history__last_poke(h, d->to, im->addr + at);
	u64 i = poke ? im->addr + at - poke->addr : 0;

	return poke && i < poke->new_len && text_poke__new(h, poke)[i] == im->now[at] ? poke : NULL;
}

static bool was_written_silently(struct diff *d, u64 addr)
{
	const struct text_replay *replay = &d->cmd->replay;
	size_t i;

	/* After a loss there is a duller reason, and there may be very many. */
	for (i = 0; i < replay->nr_faults && !d->text->history.nr_losses &&
		    d->text->info.flags & TEXT_HAS_REGISTRY; i++) {
		if (replay->faults[i].kind == TEXT_FAULT_LAST_SNAPSHOT &&
		    replay->faults[i].time <= d->to && addr - replay->faults[i].addr <
		    replay->faults[i].len)
			return true;
	}
	return false;
}

static struct text_site explain(struct diff *d, const struct images *im, size_t at)
{
	bool arm64 = kernel_text__is_arm64(d->text);
	size_t start = arm64 ? round_down(at, 4) : at, end = at + 1, i;
	const struct text_site *site = text_sites__find(&im->sites, im->addr + at);
	const struct text_poke *poke = poked(d, im, at);

	if (!was_written_silently(d, im->addr + at)) {
		if (poke && !site)
			return (struct text_site){
				poke->addr, poke->new_len, text_poke__mechanism(d->text, poke)
			};
		if (site)
			return *site;
		if (!arm64 && is_relocation(im, at, &i))
			return (struct text_site){ im->addr + i, 4, relocation };
		if (im->has_kprobes &&
		    text_site__is_kprobe(d->text, d->to, im->addr + start, im->now + start,
					 min_t(size_t, im->len - start, 5)))
			return (struct text_site){
				im->addr + start, arm64 ? 4 : im->now[at] == 0xcc ? 1 : 5, "kprobe"
			};
	}

	for (i = end; i < end + REACH && i - start < MAX_UNEXPLAINED; i++) {
		if (differs(im, i) && (site || !text_sites__find(&im->sites, im->addr + i)))
			end = i + 1;
	}
	return (struct text_site){
		im->addr + start, (arm64 ? round_up(end, 4) : end) - start, unexplained
	};
}

static int compare_images(struct diff *d, const struct images *im, u64 *unknown)
{
	const struct text_filter *filter = &d->cmd->filter;
	size_t at;
	int err = 0;

	for (at = 0; at < im->len && !err; at++) {
		const struct text_sym *sym;
		struct text_site site;

		*unknown += im->state[at] < TEXT_BYTE_DOUBTFUL;
		if (!differs(im, at))
			continue;

		site = explain(d, im, at);
		at = site.addr + site.len - 1 - im->addr;
		/* An arm64 ftrace site begins in front of its function. */
		sym = text_symbols__find(&d->text->symbols, d->to, site.addr + site.len - 1);
		if (!text_filter__matches(filter, sym, site.addr, site.len))
			continue;

		err = count(d, site.kind);
		if (!err && (site.kind == unexplained || d->cmd->every_site || filter->glob ||
			     filter->addr))
			err = add_site(d, site.addr, site.len, site.kind);
	}
	return err;
}

static int find_built_sites(struct diff *d, struct text_vmlinux *vmlinux, u64 *unknown)
{
	struct images im = {
		.addr = text_vmlinux__symbol(vmlinux, "_stext"),
		.slide = text_vmlinux__slide(vmlinux),
		.has_kprobes = has_kprobes(&d->text->symbols, d->to),
	};
	int err;

	im.built = text_vmlinux__at(vmlinux, im.addr, true, &im.len);
	im.len = min_t(u64, im.len, text_vmlinux__symbol(vmlinux, "_etext") - im.addr);
	if (!im.len) {
		pr_err("%s has debug information but no code\n", symbol_conf.vmlinux_name);
		return -ENODATA;
	}

	im.now = malloc(2 * im.len);
	if (!im.now)
		return -ENOMEM;
	im.state = im.now + im.len;

	err = text_history__read(&d->text->history, d->to, im.addr, im.len, im.now, im.state) ?:
	      text_sites__read(&im.sites, vmlinux, kernel_text__is_arm64(d->text)) ?:
	      compare_images(d, &im, unknown);
	free(im.sites.sites);
	free(im.now);
	return err;
}

static void print_summary(struct diff *d, bool with_vmlinux, u64 unknown)
{
	bool json = d->cmd->json, all_explained = true;
	size_t i;

	if (json)
		printf("\n], \"sites\": {");
	else if (d->printed && d->nr_tallies)
		putchar('\n');

	for (i = 0; i < d->nr_tallies; i++) {
		const struct tally *tally = &d->tallies[i];

		if (json)
			printf("%s\"%s\": %" PRIu64, i ? ", " : "", tally->kind, tally->sites);
		else
			printf("%8" PRIu64 " %s\n", tally->sites, tally->kind);
		all_explained &= tally->kind != unexplained;
	}

	if (json)
		printf("}, \"bytes_not_compared\": %" PRIu64 "}\n", unknown);
	else if (!d->printed && !d->nr_tallies)
		printf("No difference.\n");
	else if (with_vmlinux && all_explained)
		printf("Every difference is at a known patch site.\n");

	if (unknown)
		pr_warning("Warning: %" PRIu64
			   " bytes were not compared, as the recording lacks them: use perf record --kcore.\n",
			   unknown);
}

int text_cmd__diff(struct text_cmd *cmd)
{
	struct diff d = { .cmd = cmd, .text = &cmd->rec.text, .to = cmd->filter.to };
	struct text_vmlinux *vmlinux = NULL;
	u64 unknown = 0;
	int err;

	d.from = cmd->filter.from;
	if (symbol_conf.vmlinux_name) {
		vmlinux = text_source__vmlinux(&cmd->rec.source, NULL);
		d.from = d.to;
	}

	err = vmlinux ? find_built_sites(&d, vmlinux, &unknown) : find_poked_sites(&d);
	if (!err && cmd->json) {
		printf("{\"against\": \"%s\"", vmlinux ? "vmlinux" : "recording");
		if (!vmlinux)
			text_json__time("from", max(d.from, d.text->begin));
		text_json__time("to", min(d.to, d.text->end));
		printf(", \"changes\": [");
	}
	if (!err) {
		print_symbols(&d);
		err = print_sites(&d, vmlinux);
	}
	if (!err)
		print_summary(&d, vmlinux, unknown);

	free(d.sites);
	free(d.tallies);
	return err;
}
