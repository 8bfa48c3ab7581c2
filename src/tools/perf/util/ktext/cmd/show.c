// SPDX-License-Identifier: GPL-2.0
/* perf text show: a symbol's code at a moment. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <linux/kernel.h>

#include "color.h"
#include "debug.h"
#include "ktext/cmd/hooks/rows.h"
#include "ktext/ktext.h"
#include "ktext/session/running.h"

/* How much to show at an address that has no symbol. */
#define BARE_LEN	64
#define MAX_LISTED	10

/* When the text of @sym was last complete, and when it was last as it had begun. */
static void find_moments(struct kernel_text *text, const struct text_sym *sym, u64 *last,
			 u64 *first)
{
	const struct text_history *h = &text->history;
	u64 start = sym->start - text_arch(text)->literal_reach;
	size_t i;

	*first = TEXT_FOREVER;
	*last = max(sym->from, text->begin);
	for (i = 0; i < h->nr_pokes; i++) {
		const struct text_poke *poke = &h->pokes[i];

		if (poke->op != TEXT_OP_WRITE || !poke->new_len ||
		    !text_sym__is_live(sym, poke->time) || poke->addr >= sym->start + sym->len ||
		    poke->addr + poke->new_len <= start)
			continue;
		*last = poke->time;
		if (poke->old_len)
			*first = min(*first, poke->time - 1);
	}
}

static void print_insn(struct kernel_text *text, const struct text_view *view,
		       const struct text_view *first, const struct text_insn *insn)
{
	bool changed = text_view__differs(view, first, insn->addr, insn->len), doubtful = false;
	u32 i, at = insn->addr - view->addr;
	char buf[TEXT_ESCAPED_SIZE];

	if (!insn->text) {
		printf("  %" PRIx64 ":  (%u bytes %s)\n", insn->addr, insn->len,
		       view->state[at] == TEXT_BYTE_ABSENT ? "not in use" : "not known");
		return;
	}

	for (i = 0; i < insn->len; i++)
		doubtful |= view->state[at + i] == TEXT_BYTE_DOUBTFUL;

	color_fprintf(stdout, doubtful ? PERF_COLOR_RED : changed ? PERF_COLOR_GREEN :
		      PERF_COLOR_NORMAL, "%c %" PRIx64 ":  %-23s  %s",
		      doubtful ? '?' : changed ? '*' : ' ', insn->addr,
		      text_print__hex(view->bytes + at, insn->len, " "),
		      text_insn__format(insn, text, view->time, 0, buf, sizeof(buf)));
	putchar('\n');
}

static bool has_site(const struct text_hook *hook, const struct text_insn *insn)
{
	size_t i;

	for (i = 0; i < hook->nr_named; i++) {
		if (hook->sites[i].addr - insn->addr < insn->len)
			return true;
	}
	return false;
}

/* Those with a site in @view. Free the result. */
static const struct text_hook **find_hooks(struct text_cmd *cmd, const struct text_view *view)
{
	const struct text_hooks *hooks = &cmd->rec->text.hooks;
	const struct text_hook **found = calloc(hooks->nr + 1, sizeof(*found));
	struct text_insn all = { .addr = view->addr, .len = view->len };
	size_t i, nr = 0;

	for (i = 0; found && cmd->live && i < hooks->nr; i++) {
		if (has_site(&hooks->all[i], &all))
			found[nr++] = &hooks->all[i];
	}
	return found;
}

static void print_hooks(const struct text_hook **hooks, const struct text_insn *insn)
{
	for (; *hooks; hooks++) {
		if (!has_site(*hooks, insn))
			continue;
		color_fprintf(stdout, PERF_COLOR_YELLOW, "%20c %s%s%s: %s, by %s",
			      (*hooks)->info.flags & TEXT_HOOK_CHANGES ? '!' : '^',
			      text_hook__mechanism(*hooks),
			      (*hooks)->info.type == TEXT_HOOK_TRACEPOINT ? " " : "",
			      (*hooks)->info.type == TEXT_HOOK_TRACEPOINT ?
			      text_print__name((*hooks)->place) : "",
			      text_hook__handler(*hooks), text_hook__owner(*hooks));
		putchar('\n');
	}
}

static void print_heading(struct text_cmd *cmd, const struct text_sym *sym, u64 time)
{
	color_fprintf(stdout, PERF_COLOR_BOLD, "%s %s%s",
		      text_print__place(*sym->name ? sym : NULL, sym->start),
		      cmd->live ? "now" : "at ", cmd->live ? "" : text_print__time(time));
	if (sym->from)
		printf(", added at %s", text_print__time(sym->from));
	if (sym->until != TEXT_FOREVER)
		printf(", removed at %s", text_print__time(sym->until));
	printf(":\n");
}

static int print_view(struct text_cmd *cmd, const struct text_sym *sym, struct text_view *view,
		      const struct text_view *first)
{
	const char *place = text_print__place(*sym->name ? sym : NULL, sym->start);
	u32 states = text_view__states(view);
	const struct text_hook **hooks;
	int state, err;
	size_t i;

	if (states < 1 << TEXT_BYTE_DOUBTFUL) {
		pr_err("%s: %s\n", place, cmd->live ? "the kernel has no code there" :
		       states & 1 << TEXT_BYTE_UNKNOWN ?
		       "its bytes were not recorded: use perf record --kcore, or give --vmlinux" :
		       "the recording has no code there at that time");
		/* A page of slots may well be empty. */
		return sym->kind == TEXT_KIND_KPROBE ? 0 : -ENODATA;
	}

	/* Between the slots of a page lies whatever lay there before. */
	if (sym->kind == TEXT_KIND_KPROBE && sym->from)
		states &= ~(1 << TEXT_BYTE_UNKNOWN);
	for (state = 0; state < TEXT_BYTE_RECORDED; state++) {
		if (states & 1 << state && text_byte__caveat(state))
			pr_warning("Warning: %s: %s.\n", place, text_byte__caveat(state));
	}

	err = text_view__disassemble(view, &cmd->rec->text, cmd->style);
	hooks = err ? NULL : find_hooks(cmd, view);
	if (!hooks)
		return err ?: -ENOMEM;

	print_heading(cmd, sym, view->time);
	for (i = 0; i < view->nr_insns; i++) {
		print_insn(&cmd->rec->text, view, first, &view->insns[i]);
		print_hooks(hooks, &view->insns[i]);
	}
	free(hooks);
	return 0;
}

/* Keep to the slots that a poke has filled, if the page began during the recording. */
static void hide_junk(struct kernel_text *text, const struct text_sym *sym, struct text_view *view)
{
	const struct text_poke *poke;
	u32 i;

	for (i = 0; sym->kind == TEXT_KIND_KPROBE && sym->from && i < view->len; i++) {
		poke = text_history__last_poke(&text->history, view->time, view->addr + i);
		if (!poke || poke->op != TEXT_OP_WRITE)
			view->state[i] = TEXT_BYTE_ABSENT;
	}
}

static int show(struct text_cmd *cmd, const struct text_sym *sym)
{
	struct text_source *source = &cmd->rec->source;
	struct text_view view = {}, first = {};
	u64 time = cmd->filter.to, last_time, first_time;
	int err;

	find_moments(source->text, sym, &last_time, &first_time);
	if (!cmd->has_time && (sym->until != TEXT_FOREVER || sym->kind == TEXT_KIND_KPROBE))
		time = last_time;

	err = text_view__read_function(&view, source, time, sym->start, sym->len) ?:
	      text_view__read(&first, source, min(time, first_time), view.addr, view.len);
	if (!err) {
		hide_junk(source->text, sym, &view);
		err = print_view(cmd, sym, &view, &first);
	}
	text_view__exit(&view);
	text_view__exit(&first);
	return err;
}

static int show_address(struct text_cmd *cmd)
{
	struct kernel_text *text = &cmd->rec->text;
	u64 addr = cmd->filter.addr, time = cmd->filter.to;
	const struct text_poke *poke = text_history__last_poke(&text->history, time, addr);
	const struct text_sym *sym = text_site__symbol(text, time, addr, poke ? poke->new_len : 0);
	struct text_sym bare = {
		.start = addr, .len = min_t(u64, BARE_LEN, ~addr), .name = "", .owner = "",
		.until = TEXT_FOREVER,
	};

	if (sym && sym->kind == TEXT_KIND_DATA)
		sym = NULL;
	if (!sym && !cmd->has_time)
		sym = text_symbols__find_past(&text->symbols, time, addr);
	return show(cmd, sym ?: &bare);
}

static bool matches(struct text_cmd *cmd, const struct text_sym *sym)
{
	return sym->kind != TEXT_KIND_DATA && sym->until &&
	       text_filter__matches(&cmd->filter, sym, sym->start, sym->len);
}

static int explain_absence(struct text_cmd *cmd)
{
	const struct text_symbols *symbols = &cmd->rec->text.symbols;
	const char *name = text_print__name(cmd->filter.typed);
	size_t i, listed = 0;

	for (i = 0; i < symbols->nr_dynamic && listed < MAX_LISTED; i++) {
		const struct text_sym *sym = symbols->dynamic[i];

		if (!matches(cmd, sym))
			continue;
		if (!listed++)
			pr_err("%s did not exist at %s, only\n", name,
			       text_print__time(cmd->filter.to));
		pr_err("  from %s to %s\n", sym->from ? text_print__time(sym->from) : "the start",
		       text_print__time(sym->until));
	}
	return listed ? -ENOENT : text_args__no_such_name(cmd);
}

/* Note for each name the symbol that had it longest. */
static int find_survivors(struct text_cmd *cmd, struct text_table *survivors)
{
	const struct text_symbols *symbols = &cmd->rec->text.symbols;
	const struct text_sym *sym, **survivor;
	size_t i;

	for (i = 0; i < symbols->nr_dynamic; i++) {
		sym = symbols->dynamic[i];
		if (!matches(cmd, sym))
			continue;
		survivor = text_table__findnew_name(survivors, sym->name, 0, sizeof(*survivor));
		if (!survivor)
			return -ENOMEM;
		if (!*survivor || (*survivor)->until <= sym->until)
			*survivor = sym;
	}
	return 0;
}

int text_show__ask(struct text_cmd *cmd)
{
	int err = ktext__read_symbols(cmd->rec) ?: ktext__read_hooks(cmd->rec, true);

	if (!err && !cmd->rec->text.hooks.known)
		pr_warning("Warning: this kernel has no /proc/text_hooks, so hooks are not named.\n");
	return err;
}

int text_cmd__show(struct text_cmd *cmd)
{
	const struct text_symbols *symbols = &cmd->rec->text.symbols;
	const struct text_sym *sym, **survivor;
	struct text_table survivors = {};
	size_t i, shown = 0;
	int err;

	if (cmd->filter.addr)
		return show_address(cmd);

	err = cmd->has_time ? 0 : find_survivors(cmd, &survivors);
	for (i = 0; !err && (sym = text_symbols__at(symbols, i)); i++) {
		if (!matches(cmd, sym))
			continue;

		survivor = text_table__find_name(&survivors, sym->name, 0);
		if (!text_sym__is_live(sym, cmd->filter.to) && (!survivor || *survivor != sym))
			continue;
		if (shown++)
			putchar('\n');
		err = show(cmd, sym);
	}

	text_table__exit(&survivors);
	return shown || err ? err : explain_absence(cmd);
}
