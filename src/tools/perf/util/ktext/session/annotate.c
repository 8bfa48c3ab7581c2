// SPDX-License-Identifier: GPL-2.0
/*
 * A function may have had several forms during a recording. List the one that
 * most of its samples saw, with remarks on where the others differ from it.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "annotate.h"
#include "debug.h"
#include "dso.h"
#include "ktext/image/lines.h"
#include "ktext/ktext.h"
#include "ktext/session/loader.h"
#include "ktext/session/view.h"
#include "machine.h"
#include "map.h"
#include "map_symbol.h"
#include "path.h"
#include "symbol.h"
#include "text-base.h"
#include "time-utils.h"
#include "ui/ui.h"

#define MAX_FORMS 16

/* Samples of a function between which no kernel text changed. */
struct run {
	u64 prev;	/* the key of the run before, or 0 */
	u64 time, addr, samples;
	size_t pokes;
};

struct forms {
	struct text_view views[MAX_FORMS];
	u64 samples[MAX_FORMS], total;
	size_t nr;
	bool changed;
	const struct text_sym *sym;	/* unless one of perf's own maps has the function */
	bool from_file;
};

static struct machine *machine_of(struct map_symbol *ms)
{
	struct kmap *kmap = ms->map ? __map__kmap(ms->map) : NULL;

	return kmap && kmap->kmaps ? maps__machine(kmap->kmaps) : NULL;
}

/* ktext.runs has a symbol's latest run under its pointer, and older ones under odd keys. */
void text_annotate__add_sample(struct map_symbol *ms, u64 time)
{
	struct machine *machine = machine_of(ms);
	struct ktext *kt = machine ? machine->text : NULL;
	struct run *run, *older;
	u64 addr, key;

	if (!kt || kt->live)
		return;
	run = text_table__findnew(&kt->runs, (uintptr_t)ms->sym, sizeof(*run));
	if (!run)
		return;

	addr = map__unmap_ip(ms->map, ms->sym->start);
	if (run->samples && (run->pokes != kt->text.history.nr_pokes || run->addr != addr)) {
		key = 2 * kt->runs.map.sz + 1;
		older = text_table__findnew(&kt->runs, key, sizeof(*older));
		if (!older)
			return;
		*older = *run;
		*run = (struct run){ .prev = key };
	}
	run->time = time && time != ~0ULL ? time : kt->text.end;
	run->addr = addr;
	run->pokes = kt->text.history.nr_pokes;
	run->samples++;
}

/* The module's file is better than nothing. */
static void fill_from_file(struct forms *forms, struct text_view *view, u64 addr)
{
	const u8 *code = forms->sym ? text_lines__code(forms->sym) : NULL;
	u32 i;

	for (i = 0; code && i < view->len; i++) {
		if (view->state[i] != TEXT_BYTE_UNKNOWN || view->addr + i - addr >= forms->sym->len)
			continue;
		view->bytes[i] = code[view->addr + i - addr];
		view->state[i] = TEXT_BYTE_RECORDED;
		forms->from_file = true;
	}
}

static int add_form(struct forms *forms, struct text_source *source, u64 time, u64 addr, u32 len,
		    u64 samples)
{
	struct text_view view;
	int err = text_view__read_function(&view, source, time, addr, len);
	size_t i;

	if (!err)
		fill_from_file(forms, &view, addr);

	/* Of a module that was loaded at several addresses, one load stands for all. */
	for (i = 0; i < forms->nr; i++) {
		if (!text_view__differs(&forms->views[i], &view, view.addr, view.len))
			break;
	}

	forms->total += samples;
	if (!err && i == forms->nr && i < MAX_FORMS) {
		forms->views[forms->nr] = view;
		forms->samples[forms->nr++] = samples;
		return 0;
	}
	if (i < forms->nr)
		forms->samples[i] += samples;
	text_view__exit(&view);
	return err;
}

/* The form after each poke, whether or not a sample saw it. */
static int add_unsampled_forms(struct forms *forms, struct text_source *source, u64 addr, u32 len)
{
	const struct text_history *h = &source->text->history;
	const struct text_view *view = &forms->views[0];
	const struct text_sym *sym = text_symbols__find(&source->text->symbols, view->time, addr);
	int err = 0, tries = 4 * MAX_FORMS;
	size_t i;

	for (i = 0; i < h->nr_pokes && tries && !err; i++) {
		const struct text_poke *poke = &h->pokes[i];

		if (poke->op != TEXT_OP_WRITE || !poke->old_len || !poke->new_len ||
		    poke->addr - view->addr >= view->len ||
		    (sym && !text_sym__is_live(sym, poke->time)))
			continue;
		forms->changed = true;
		tries--;
		err = add_form(forms, source, poke->time - 1, addr, len, 0) ?:
		      add_form(forms, source, poke->time, addr, len, 0);
	}
	return err;
}

static int collect_forms(struct forms *forms, struct machine *machine, struct map_symbol *ms,
			 u64 *addr)
{
	struct text_table *runs = &machine->text->runs;
	const struct run *run = text_table__find(runs, (uintptr_t)ms->sym);
	struct text_source *source = ktext__source(machine);
	const struct text_sym *sym = dso__text_sym(map__dso(ms->map));
	u32 len = min_t(u64, symbol__size(ms->sym), TEXT_SYM_MAX_LEN);
	int err = 0;

	forms->sym = sym;
	*addr = run ? run->addr : map__unmap_ip(ms->map, ms->sym->start);
	if (!run)
		err = add_form(forms, source, sym && sym->until != TEXT_FOREVER ? sym->until - 1 :
			       TEXT_NOW, *addr, len, 0);

	for (; run && !err; run = run->prev ? text_table__find(runs, run->prev) : NULL)
		err = add_form(forms, source, run->time, run->addr, len, run->samples);
	return err ?: add_unsampled_forms(forms, source, *addr, len);
}

static int __printf(3, 4) add_line(struct text_listing *listing, s64 offset, const char *fmt, ...)
{
	struct text_line *line = text_append(listing->lines, listing->nr_lines);
	va_list args;
	int n;

	if (!line)
		return -ENOMEM;

	va_start(args, fmt);
	n = vasprintf(&line->text, fmt, args);
	va_end(args);
	if (n < 0) {
		listing->nr_lines--;
		return -ENOMEM;
	}
	line->offset = offset;
	listing->nr_insns += offset >= 0;
	return 0;
}

static int add_warning(struct text_listing *listing, const char *name, const char *what)
{
	/* With --no-source, or in the TUI's assembly view, remarks are hidden. */
	if (use_browser <= 0)
		pr_warning("Warning: %s: %s.\n", name, what);
	return add_line(listing, -1, "; Warning: %s", what);
}

static int add_caveats(struct text_listing *listing, const char *name, u32 states)
{
	int state, err = 0;

	for (state = 0; state < TEXT_BYTE_RECORDED && !err; state++) {
		if (states & 1 << state && text_byte__caveat(state))
			err = add_warning(listing, name, text_byte__caveat(state));
	}
	return err;
}

/* What the other forms have in place of @insn. */
static int add_remarks(struct text_listing *listing, struct kernel_text *text,
		       const struct forms *forms, size_t chosen, const struct text_insn *insn)
{
	char buf[TEXT_ESCAPED_SIZE], when[32];
	const struct text_view *view;
	size_t i, j, k;
	int err = 0;

	for (i = 0; i < forms->nr; i++) {
		u64 samples = 0;

		view = &forms->views[i];
		if (!text_view__differs(view, &forms->views[chosen], insn->addr, insn->len))
			continue;

		/* Forms that agree in this place share a remark. */
		for (k = 0; k < forms->nr; k++) {
			if (insn->addr - forms->views[k].addr >= forms->views[k].len ||
			    text_view__differs(view, &forms->views[k], insn->addr, insn->len))
				continue;
			if (k < i)
				break;
			samples += forms->samples[k];
		}
		if (k < i)
			continue;

		timestamp__scnprintf_usec(view->time, when, sizeof(when));
		for (j = 0; j < view->nr_insns && !err; j++) {
			if (view->insns[j].addr - insn->addr >= insn->len)
				continue;
			text_insn__format(&view->insns[j], text, view->time, 0, buf, sizeof(buf));
			err = add_line(listing, -1,
				       "; at %s, and for %" PRIu64 " of the samples: %s",
				       when, samples, buf);
		}
	}
	return err;
}

/* As objdump shows them, for --asm-raw: whole words on arm64, else bytes. */
static void format_raw(char *buf, size_t size, struct kernel_text *text,
		       const struct text_view *view, const struct text_insn *insn)
{
	const u8 *bytes = view->bytes + (insn->addr - view->addr);
	u32 unit = text_arch(text)->insn_align, i, j;
	size_t n = 0;

	for (i = 0; insn->text && i + unit <= insn->len; i += unit) {
		for (j = unit; j--;)
			n += scnprintf(buf + n, size - n, "%02x", bytes[i + j]);
		n += scnprintf(buf + n, size - n, " ");
	}
	scnprintf(buf + n, size - n, "%*s", n < 21 && unit == 1 ? (int)(21 - n) : 1, "");
}

/* Only where perf has no file of its own for objdump to take them from. */
static int add_source(struct text_listing *listing, const struct text_sym *sym, u64 offset,
		      int *last_line)
{
	int err, nr, line = 0;
	const char *path = text_lines__find(NULL, sym, sym->start + offset, &line);
	char *text = NULL;
	size_t size = 0;
	FILE *fp;

	if (!path || line == *last_line)
		return 0;
	*last_line = line;

	/* As objdump -l prints it. */
	err = add_line(listing, -1, "%s%s:%d", *path == '/' ? "" : "/", path, line);
	fp = err || !is_regular_file(path) ? NULL : fopen(path, "r");
	for (nr = 1; fp && getline(&text, &size, fp) > 0; nr++) {
		if (nr == line) {
			err = add_line(listing, -1, "%s", strim(text));
			break;
		}
	}
	if (fp)
		fclose(fp);
	free(text);
	return err;
}

static int add_insns(struct text_listing *listing, struct kernel_text *text,
		     const struct forms *forms, size_t chosen, u64 start, u64 objdump_start,
		     const struct annotation_options *options)
{
	const struct text_view *view = &forms->views[chosen];
	u64 bias = start - objdump_start;
	char buf[TEXT_ESCAPED_SIZE], raw[64] = "";
	int err = 0, line = 0;
	size_t i;

	for (i = 0; i < view->nr_insns && !err; i++) {
		const struct text_insn *insn = &view->insns[i];

		text_insn__format(insn, text, view->time, bias, buf, sizeof(buf));
		if (options->show_asm_raw)
			format_raw(raw, sizeof(raw), text, view, insn);
		if (insn->addr >= start && forms->sym && options->annotate_src)
			err = add_source(listing, forms->sym, insn->addr - start, &line);
		if (insn->addr >= start)
			err = err ?: add_line(listing, insn->addr - start,
					      "%" PRIx64 ":       %s%s", insn->addr - bias,
					      raw, buf);
		else if (insn->len == sizeof(u64))
			err = add_line(listing, -1, "; ftrace_ops: %s", buf);
		err = err ?: add_remarks(listing, text, forms, chosen, insn);
	}
	return err;
}

static int build(struct text_listing *listing, struct machine *machine, struct map_symbol *ms,
		 struct forms *forms, const struct annotation_options *options)
{
	struct kernel_text *text = ktext__source(machine)->text;
	const char *name = ms->sym->name;
	const struct text_view *view;
	const struct text_sym *sym;
	size_t i, chosen = 0;
	char remark[160];
	u32 states;
	u64 addr;
	int err;

	err = collect_forms(forms, machine, ms, &addr);
	if (err)
		return err;

	for (i = 1; i < forms->nr; i++) {
		if (forms->samples[i] >= forms->samples[chosen] && forms->samples[i])
			chosen = i;
	}
	view = &forms->views[chosen];
	states = text_view__states(view);

	/* The file of a module, say, is better than a few poked bytes. */
	if (states & 1 << TEXT_BYTE_UNKNOWN && !dso__text_sym(map__dso(ms->map))) {
		err = add_warning(listing, name,
				  "these bytes are only the file's, without what the kernel patched: use perf record --kcore");
		return err || !forms->changed ? err :
		       add_warning(listing, name, "this function changed during the recording");
	}

	if (forms->changed) {
		scnprintf(remark, sizeof(remark),
			  "this function changed during the recording; it is shown as %" PRIu64
			  " of its %" PRIu64 " samples saw it", forms->samples[chosen],
			  forms->total);
		err = add_warning(listing, name, remark);
	}
	if (!err && forms->from_file)
		err = add_warning(listing, name,
				  "these bytes are only the file's, without what the kernel linked and patched: use perf record --text-poke");
	if (machine->text->live)
		states &= ~(1 << TEXT_BYTE_TODAY);

	/* The view may be of another load of the module, and begin with a literal. */
	sym = text_site__literal_owner(text, view->time, view->addr);
	if (addr - view->addr > 12)
		addr = sym && sym->len == symbol__size(ms->sym) ? sym->start : view->addr;

	err = err ?: add_caveats(listing, name, states);
	for (i = 0; i < forms->nr && !err; i++)
		err = text_view__disassemble(&forms->views[i], text, options->disassembler_style);
	return err ?: add_insns(listing, text, forms, chosen, addr,
				map__rip_2objdump(ms->map, ms->sym->start), options);
}

static void warn_no_history(struct machine *machine, struct dso *dso)
{
	if (use_browser > 0 || !machine->data_path)
		return;
	if (dso__binary_type(dso) == DSO_BINARY_TYPE__VMLINUX ||
	    !strcmp(dso__long_name(dso), "/proc/kcore"))
		pr_warning_once("Warning: kernel code is shown only as %s has it, which may not be what ran: use perf record --kcore.\n",
				dso__is_kcore(dso) ? "today's /proc/kcore" : "vmlinux");
}

int text_listing__init(struct text_listing *listing, struct map_symbol *ms,
		       const struct annotation_options *options)
{
	struct machine *machine = machine_of(ms);
	struct ktext *kt = machine ? machine->text : NULL;
	struct forms forms = {};
	int err = 0;

	memset(listing, 0, sizeof(*listing));
	if (kt && kt->text.names_only && !dso__text_sym(map__dso(ms->map)))
		kt = NULL;
	if (machine && !kt)
		warn_no_history(machine, map__dso(ms->map));
	if (!kt || !text_arch(&kt->text)->machine)
		return 0;

	mutex_lock(&kt->lock);
	err = build(listing, machine, ms, &forms, options);
	mutex_unlock(&kt->lock);

	while (forms.nr)
		text_view__exit(&forms.views[--forms.nr]);
	return err;
}

void text_listing__exit(struct text_listing *listing)
{
	while (listing->nr_lines)
		free(listing->lines[--listing->nr_lines].text);
	free(listing->lines);
}
