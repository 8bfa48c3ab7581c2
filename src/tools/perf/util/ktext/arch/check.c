// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "ktext/arch/check.h"
#include "ktext/arch/insn.h"

#define HIDDEN		(TEXT_CHECK_BREAKPOINT | TEXT_CHECK_JUMP)
/* Unexplained bytes that are closer than this are one finding. */
#define REACH		4

const char text_unexplained[] = "unexplained";
const char text_unchecked[] = "unchecked";

/* The last snapshot shows the text as it was, whatever was lost before. */
static bool is_at_last_snapshot(const struct text_check *c)
{
	const struct text_snapshot *last = &c->text->history.last;

	return last->whole && c->time >= last->from;
}

static bool is_in_last_snapshot(struct text_check *c, u64 addr, u8 *value)
{
	u8 known = 0;

	text_snapshot__read(&c->text->history.last, addr, 1, value, &known, 1);
	return known;
}

const struct text_sym *text_check__entry(struct text_check *c, u64 addr)
{
	const struct text_sym *sym = text_symbols__find(&c->text->symbols, c->time, addr);

	return sym && sym->start == addr && sym->kind != TEXT_KIND_DATA ? sym : NULL;
}

enum text_fit text_check__stray(struct text_check *c, u64 target)
{
	const struct text_sym *sym = text_symbols__find(&c->text->symbols, c->time, target);
	u8 value;

	if (sym && !text_sym__is_dynamic(sym))
		return TEXT_WRONG;
	if (!sym && text_flags__shortcomings(c->text->info.flags))
		return TEXT_UNSURE;
	if (!text_history__has_loss(&c->text->history, 0, c->time))
		return TEXT_WRONG;
	if (!is_at_last_snapshot(c))
		return TEXT_UNSURE;

	/* The snapshot has all registered code. The name of this code may have been lost. */
	return is_in_last_snapshot(c, target, &value) &&
	       (!sym || text_replay__has_fault(c->replay, sym->start, sym->len)) ?
	       TEXT_UNSURE : TEXT_WRONG;
}

enum text_fit text_check__slotless(struct text_check *c)
{
	if (text_flags__shortcomings(c->text->info.flags) & ~(TEXT_WITHHELD_BPF | TEXT_PER_CPU))
		return TEXT_UNSURE;
	if (is_at_last_snapshot(c))
		return TEXT_WRONG;
	return c->text->history.first.whole &&
	       !text_history__has_loss(&c->text->history, 0, c->time) ? TEXT_WRONG : TEXT_UNSURE;
}

enum text_fit text_check__trampoline(struct text_check *c, u64 target, struct text_finding *finding)
{
	const struct text_sym *sym = text_check__entry(c, target);

	if (target == text_check__symbol(c, "ftrace_caller") ||
	    target == text_check__symbol(c, "ftrace_regs_caller") ||
	    (sym && sym->kind == TEXT_KIND_FTRACE))
		return TEXT_RIGHT;

	if (sym && sym->kind == TEXT_KIND_BPF && strstarts(sym->name, "bpf_trampoline_")) {
		finding->kind = "bpf";
		return TEXT_RIGHT;
	}

	/* A module may register a trampoline of its own with ftrace, and nothing records that. */
	if (sym && sym->kind == TEXT_KIND_MODULE && c->makes_direct_calls(c, sym->owner))
		return TEXT_UNSURE;
	return text_check__stray(c, target);
}

bool text_check__holds(const struct text_check *c, u64 addr, const u8 *bytes, size_t len)
{
	size_t at = addr - c->addr, i;

	if (!text_check__covers(c, addr, len))
		return false;
	for (i = 0; i < len; i++) {
		if (c->now[at + i] != bytes[i] &&
		    !(c->flags[at + i] & (HIDDEN | TEXT_CHECK_UNKNOWN)))
			return false;
	}
	return true;
}

void text_check__hide(struct text_check *c, u64 addr, size_t len, u8 flag)
{
	u8 *flags = c->flags + (addr - c->addr);

	flags[0] |= TEXT_CHECK_PROBE_START;
	while (len--)
		flags[len] |= flag;
}

static bool differs(const struct text_check *c, size_t at)
{
	return at < c->len && c->now[at] != c->built[at] && !(c->flags[at] & TEXT_CHECK_UNKNOWN);
}

static bool is_silent(const struct text_check *c, u64 addr, size_t len)
{
	while (len--) {
		if (c->flags[addr - c->addr + len] & TEXT_CHECK_SILENT)
			return true;
	}
	return false;
}

static struct text_finding finding_for(const struct text_site *site)
{
	struct text_finding finding = {
		.addr = site->addr, .len = site->len, .kind = text_site__name(site),
		.raw = site->kind == TEXT_SITE_RELOCATION,
	};

	if (site->kind == TEXT_SITE_FTRACE || site->kind == TEXT_SITE_FTRACE_MOV ||
	    site->kind == TEXT_SITE_FTRACE_LITERAL)
		finding.call = site->target;
	return finding;
}

/* If the file does not say where KASLR made changes, try each place that holds @addr. */
static bool is_unlisted_relocation(struct text_check *c, u64 addr, struct text_finding *finding)
{
	struct text_site site = {
		.kind = TEXT_SITE_RELOCATION, .len = c->arch->check->relocation_size,
	};

	for (site.addr = addr - site.len + 1; site.addr <= addr; site.addr++) {
		*finding = finding_for(&site);
		if (site.addr % c->arch->insn_align == 0 &&
		    text_check__covers(c, site.addr, site.len) &&
		    c->arch->check->check_site(c, &site, addr, finding) == TEXT_RIGHT)
			return true;
	}
	return false;
}

/* Asks each site that holds the byte at @addr, and gives the best answer. */
static enum text_fit ask_sites(struct text_check *c, u64 addr, struct text_finding *best)
{
	const struct text_site *site = NULL;
	enum text_fit fit, best_fit = TEXT_WRONG;
	struct text_finding finding;

	while (best_fit != TEXT_RIGHT && (site = text_sites__next(c->sites, addr, site))) {
		if (!text_check__covers(c, site->addr, site->len))
			continue;
		finding = finding_for(site);
		fit = c->arch->check->check_site(c, site, addr, &finding);
		if (fit > best_fit) {
			best_fit = fit;
			*best = finding;
		}
	}

	if (!best_fit && c->arch->check->is_unlisted_site &&
	    c->arch->check->is_unlisted_site(c, addr, best))
		return TEXT_RIGHT;
	if (!best_fit && !c->sites->lists_relocations && is_unlisted_relocation(c, addr, best))
		return TEXT_RIGHT;
	return best_fit;
}

bool text_check__displaces(struct text_check *c, u64 addr, const u8 *displaced, size_t len)
{
	u8 *now = c->now + (addr - c->addr), breakpoint[4];
	struct text_finding finding;
	bool fits;

	if (!memcmp(displaced, text_check__built(c, addr), len))
		return true;

	memcpy(breakpoint, now, len);
	memcpy(now, displaced, len);
	fits = ask_sites(c, addr, &finding) != TEXT_WRONG;
	memcpy(now, breakpoint, len);
	return fits;
}

/* A kprobe may lie within a site, so all of them are hidden before any site is judged. */
static void hide_probes(struct text_check *c)
{
	struct text_finding finding;
	size_t at;

	for (at = 0; at < c->len; at++) {
		if (!differs(c, at) || c->flags[at] & HIDDEN)
			continue;
		if (ask_sites(c, c->addr + at, &finding) == TEXT_RIGHT)
			at = finding.addr + finding.len - 1 - c->addr;
		else
			c->arch->check->hide_probe(c, c->addr + at);
	}
}

static void add_finding(struct text_check *c, struct text_finding finding, enum text_fit fit)
{
	if (fit == TEXT_WRONG || is_silent(c, finding.addr, finding.len)) {
		finding.site = finding.kind;
		finding.kind = text_unexplained;
	} else if (fit == TEXT_UNSURE) {
		finding.site = finding.kind;
		finding.kind = text_unchecked;
	}

	finding.sym = text_symbols__find(&c->text->symbols, c->time, finding.call ?: finding.addr);
	finding.built = text_check__built(c, finding.addr);
	finding.built_len = c->len - (finding.addr - c->addr);
	c->err = c->err ?: c->found(c, &finding);
}

/* @reported: it lies in a site that has been found wrong as a whole. */
static void judge_probe(struct text_check *c, size_t at, bool reported)
{
	bool jump = c->flags[at] & TEXT_CHECK_JUMP;
	struct text_finding site, probe = {
		.addr = c->addr + at, .len = jump ? c->arch->branch_len : c->arch->insn_align,
	};
	enum text_fit fit;
	size_t i;

	for (i = 0; i < probe.len; i++)
		c->flags[at + i] &= ~HIDDEN;

	/* Some sites end in INT3s of their own. */
	if (!jump && ask_sites(c, probe.addr, &site) == TEXT_RIGHT)
		return;

	fit = c->arch->check->check_probe(c, probe.addr, jump);
	probe.kind = fit == TEXT_WRONG ? NULL : "kprobe";
	if (fit != TEXT_WRONG || !reported)
		add_finding(c, probe, fit);
	text_check__hide(c, probe.addr, probe.len, jump ? TEXT_CHECK_JUMP : TEXT_CHECK_BREAKPOINT);
}

/* The site that holds the wrong byte at @at, or else the run of wrong bytes from there. */
static struct text_finding measure_unexplained(struct text_check *c, size_t at)
{
	const struct text_site *site = text_sites__next(c->sites, c->addr + at, NULL);
	size_t align = c->arch->insn_align, start = round_down(at, align), end = at + 1, i;
	struct text_finding other;

	if (site && site->kind != TEXT_SITE_RELOCATION &&
	    text_check__covers(c, site->addr, site->len))
		return finding_for(site);

	for (i = end; i < end + REACH && i - start < TEXT_MAX_UNEXPLAINED; i++) {
		if (!differs(c, i))
			continue;
		if (c->flags[i] & HIDDEN || ask_sites(c, c->addr + i, &other))
			break;
		end = i + 1;
	}
	end = min(round_up(end, align), c->len);
	return (struct text_finding){ .addr = c->addr + start, .len = end - start, .raw = true };
}

static void judge_all(struct text_check *c)
{
	struct text_finding finding;
	size_t at, judged = 0;
	enum text_fit fit = TEXT_RIGHT;

	for (at = 0; at < c->len && !c->err; at++) {
		if (c->flags[at] & TEXT_CHECK_PROBE_START)
			judge_probe(c, at, at < judged && fit == TEXT_WRONG);
		if (at < judged || !differs(c, at) || c->flags[at] & HIDDEN)
			continue;

		fit = ask_sites(c, c->addr + at, &finding);
		if (fit == TEXT_WRONG)
			finding = measure_unexplained(c, at);
		add_finding(c, finding, fit);
		judged = finding.addr + finding.len - c->addr;
	}
}

static void mark_silent_writes(struct text_check *c)
{
	const struct text_replay *replay = c->replay;
	const struct text_fault *fault;
	u64 addr, end;

	if (!(c->text->info.flags & TEXT_HAS_REGISTRY))
		return;

	for (fault = replay->faults; fault < replay->faults + replay->nr_faults; fault++) {
		if (fault->kind != TEXT_FAULT_LAST_SNAPSHOT || fault->time > c->time)
			continue;
		end = min(fault->addr + fault->len, c->addr + c->len);
		for (addr = max(fault->addr, c->addr); addr < end; addr++) {
			if (!text_history__may_have_lost(&c->text->history, fault->time, addr))
				c->flags[addr - c->addr] |= TEXT_CHECK_SILENT;
		}
	}
}

/* x86 puts an INT3 over an instruction while it patches that. A snapshot may catch it. */
static void undo_guard(struct text_check *c, size_t at)
{
	struct text_history *h = &c->text->history;
	const struct text_poke *poke = text_history__last_poke(h, c->time, c->addr + at);

	if (poke && poke->op == TEXT_OP_WRITE && poke->addr == c->addr + at && poke->new_len &&
	    !text_replay__has_fault(c->replay, poke->addr, 1))
		c->now[at] = *text_poke__new(h, poke);
}

/* Fills in @c->now, and turns the state of each byte in @c->flags into its flags. */
static int read_stretch(struct text_check *c, const u8 *unresolved)
{
	int err = text_history__read(&c->text->history, c->time, c->addr, c->len, c->now, c->flags);
	bool at_last = is_at_last_snapshot(c);
	size_t at;
	u8 seen;

	for (at = 0; at < c->len && !err; at++) {
		enum text_byte state = c->flags[at];

		if (state == TEXT_BYTE_DOUBTFUL && at_last &&
		    is_in_last_snapshot(c, c->addr + at, &seen) && seen == c->now[at])
			state = TEXT_BYTE_RECORDED;
		if (state != TEXT_BYTE_RECORDED)
			c->missed(c, c->addr + at, state);

		c->flags[at] = state < TEXT_BYTE_DOUBTFUL || (unresolved && unresolved[at]) ?
			       TEXT_CHECK_UNKNOWN : 0;
		if (c->arch->int3_guards && c->now[at] == X86_INT3 && differs(c, at))
			undo_guard(c, at);
	}
	return err;
}

/* Lost records may hide that another module took this one's place. Little is the same then. */
static bool may_be_replaced(struct text_check *c)
{
	size_t at, code = 0, different = 0;

	if (c->file == c->kernel || !text_history__has_loss(&c->text->history, 0, c->time) ||
	    !text_replay__has_fault(c->replay, c->addr, c->len))
		return false;

	for (at = 0; at < c->len; at++) {
		code += !!c->built[at];
		different += c->built[at] && differs(c, at);
	}
	return different > code / 2;
}

int text_check__run(struct text_check *c, const u8 *unresolved)
{
	c->now = calloc(2, c->len ?: 1);
	if (!c->now)
		return -ENOMEM;
	c->flags = c->now + c->len;

	c->err = read_stretch(c, unresolved);
	if (!c->err && may_be_replaced(c)) {
		free(c->now);
		return 1;
	}
	if (!c->err) {
		mark_silent_writes(c);
		hide_probes(c);
		judge_all(c);
	}
	free(c->now);
	return c->err;
}

static void copy_slots(struct text_check *c, u64 addr, u64 len)
{
	size_t size = c->arch->check->slot_size;
	struct text_slot_copy slot, *added;

	for (slot.addr = addr; slot.addr + size <= addr + len && !c->err; slot.addr += size) {
		slot.len = text_check__read(c, slot.addr, slot.bytes, size);
		if (!slot.len)
			continue;
		added = text_append(c->slots, c->nr_slots);
		if (added)
			*added = slot;
		else
			c->err = -ENOMEM;
	}
}

int text_check__init(struct text_check *c)
{
	const struct text_symbols *symbols = &c->text->symbols;
	const struct text_snapshot *last = &c->text->history.last;
	size_t i;

	for (i = 0; i < symbols->nr_dynamic; i++) {
		const struct text_sym *sym = symbols->dynamic[i];

		if (sym->kind == TEXT_KIND_KPROBE && text_sym__is_live(sym, c->time) &&
		    !strcmp(sym->name, "kprobe_insn_page"))
			copy_slots(c, sym->start, sym->len);
	}

	/* The name of a page of slots may have been lost. */
	for (i = 0; is_at_last_snapshot(c) && i < last->nr; i++) {
		if (last->segments[i].slots && !text_check__entry(c, last->segments[i].addr))
			copy_slots(c, last->segments[i].addr, last->segments[i].len);
	}
	return c->err;
}

void text_check__exit(struct text_check *c)
{
	free(c->slots);
}

/* The value is data, which is not recorded. So the sites can vouch only for each other. */
enum text_fit text_check__constant(struct text_check *c, const struct text_site *site, u32 mask)
{
	const struct text_site *other, *end = c->sites->sites + c->sites->nr;
	const u8 *built = text_check__built(c, site->addr);
	enum text_fit fit = TEXT_UNSURE;
	u8 bytes[16];
	size_t i;

	for (other = c->sites->sites; other < end && fit != TEXT_RIGHT; other++) {
		if (other == site || other->kind != site->kind || other->target != site->target ||
		    text_check__read(c, other->addr, bytes, site->len) < site->len)
			continue;

		for (i = 0; i < site->len; i++)
			bytes[i] = built[i] ^ ((built[i] ^ bytes[i]) & mask >> i % 4 * 8);
		fit = text_fit__if(text_check__holds(c, site->addr, bytes, site->len));
	}
	return fit;
}
