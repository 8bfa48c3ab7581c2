// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "ktext/model/history.h"
#include "ktext/model/symbols.h"

/* The index lists the dynamic symbols of each granule. */
#define GRANULE 1024

const char *text_kind__name(enum text_kind kind)
{
	static const char * const names[] = {
		"kernel", "data", "alias", "module", "bpf", "ftrace", "kprobe", "jit",
	};

	return names[kind];
}

enum text_kind text_kind__guess(const char *name, const char *owner)
{
	if (!strcmp(owner, "bpf"))
		return TEXT_KIND_BPF;
	if (!strcmp(name, "ftrace_trampoline"))
		return TEXT_KIND_FTRACE;
	if (!strcmp(name, "kprobe_insn_page") || !strcmp(name, "kprobe_optinsn_page"))
		return TEXT_KIND_KPROBE;
	return TEXT_KIND_JIT;
}

static struct text_sym *append_copy(struct text_sym ***array, size_t *nr,
				    const struct text_sym *sym)
{
	size_t name_size = strlen(sym->name) + 1;
	struct text_sym *copy = malloc(sizeof(*copy) + name_size + strlen(sym->owner) + 1);
	struct text_sym **slot = copy ? text_append(*array, *nr) : NULL;

	if (!slot) {
		free(copy);
		return NULL;
	}
	*copy = *sym;
	copy->name = memcpy(copy + 1, sym->name, name_size);
	copy->owner = strcpy((char *)(copy + 1) + name_size, sym->owner);
	*slot = copy;
	return copy;
}

static bool overlap(const struct text_sym *a, const struct text_sym *b)
{
	return a->start < b->start + b->len && b->start < a->start + a->len;
}

static u64 last_granule(const struct text_sym *sym)
{
	return (sym->start + sym->len - 1) / GRANULE;
}

/*
 * Call @visit on the symbols in @granule that have not ended, until it says stop.
 * Those that ended before all of these are skipped for good, so that an address
 * which is used over and over stays cheap.
 */
static bool visit_live(struct text_symbols *symbols, u64 granule, const struct text_sym *sym,
		       bool (*visit)(struct text_sym *live, const struct text_sym *sym))
{
	struct text_ids *ids = text_table__find(&symbols->index, granule);
	u32 i;

	for (i = ids ? ids->touched : 0; ids && i < ids->nr; i++) {
		struct text_sym *live = symbols->dynamic[ids->id[i]];

		if (live->until != TEXT_FOREVER)
			ids->touched += ids->touched == i;
		else if (overlap(live, sym) && visit(live, sym))
			return true;
	}
	return false;
}

static bool same_module(const struct text_sym *a, const struct text_sym *b)
{
	return a->kind == TEXT_KIND_MODULE && b->kind == TEXT_KIND_MODULE &&
	       !a->from == !b->from && !strcmp(a->owner, b->owner);
}

/* A second name for a module's function, or what perf also synthesizes the old way. */
static bool makes_redundant(struct text_sym *live, const struct text_sym *sym)
{
	return live->start == sym->start && (!sym->from || same_module(live, sym));
}

static bool evict(struct text_sym *live, const struct text_sym *sym)
{
	/* Labels may lie within a function, and a length that perf guessed may be too long. */
	if (same_module(live, sym) || !sym->from)
		return false;

	/* What was listed at the start may have arrived only after perf began to listen. */
	if (!live->from && live->start == sym->start && !strcmp(live->name, sym->name))
		live->until = 0;
	else
		live->until = sym->from;
	live->until_task = 0;
	return false;
}

static int check_range(const struct text_sym *sym)
{
	if (sym->start + sym->len < sym->start)
		return -EINVAL;
	return text_sym__is_dynamic(sym) && sym->len > TEXT_SYM_MAX_LEN ? -E2BIG : 0;
}

int text_symbols__add(struct text_symbols *symbols, const struct text_sym *sym)
{
	int err = check_range(sym);
	struct text_sym *copy;
	u64 granule;

	if (err || !sym->len)
		return err;

	if (!text_sym__is_dynamic(sym)) {
		copy = append_copy(&symbols->fixed, &symbols->nr_fixed, sym);
		if (!copy)
			return -ENOMEM;
		copy->from = 0;
		copy->until = TEXT_FOREVER;
		if (sym->kind == TEXT_KIND_KERNEL) {
			symbols->image_start = min(symbols->image_start ?: sym->start, sym->start);
			symbols->image_end = max(symbols->image_end, sym->start + sym->len);
		}
		/* Keeps the sort stable. */
		copy->from_task = symbols->nr_fixed;
		symbols->unsorted |= symbols->nr_fixed > 1 &&
				     symbols->fixed[symbols->nr_fixed - 2]->start > sym->start;
		return 0;
	}

	if (visit_live(symbols, sym->start / GRANULE, sym, makes_redundant))
		return 0;
	copy = append_copy(&symbols->dynamic, &symbols->nr_dynamic, sym);
	if (!copy)
		return -ENOMEM;
	copy->until = TEXT_FOREVER;
	/* Lookup relies on arrivals being in order. */
	if (symbols->nr_dynamic > 1)
		copy->from = max(sym->from, symbols->dynamic[symbols->nr_dynamic - 2]->from);

	for (granule = sym->start / GRANULE; granule <= last_granule(sym); granule++)
		visit_live(symbols, granule, sym, evict);
	for (granule = sym->start / GRANULE; granule <= last_granule(sym); granule++) {
		symbols->zones[granule * GRANULE / TEXT_ZONE_SIZE % TEXT_ZONES] = true;
		if (!text_table__add_id(&symbols->index, granule, symbols->nr_dynamic - 1))
			return -ENOMEM;
	}
	return 0;
}

static bool end_if_same(struct text_sym *live, const struct text_sym *sym)
{
	bool module = live->kind == TEXT_KIND_MODULE && sym->kind == TEXT_KIND_MODULE;

	if (live->start != sym->start ||
	    (module ? strcmp(live->owner, sym->owner) : strcmp(live->name, sym->name)))
		return false;

	live->until = max(sym->until, live->from);
	live->until_task = sym->until_task;
	return true;
}

/* kallsyms also has labels of no size, for which the kernel sends no record. */
static bool end_if_label(struct text_sym *live, const struct text_sym *sym)
{
	if (!live->from && live->kind == TEXT_KIND_MODULE && !strcmp(live->owner, sym->owner)) {
		live->until = sym->until;
		live->until_task = sym->until_task;
	}
	return false;
}

int text_symbols__end(struct text_symbols *symbols, const struct text_sym *sym)
{
	int err = check_range(sym);
	u64 granule;
	bool known;

	if (err || !sym->len)
		return err;

	known = visit_live(symbols, sym->start / GRANULE, sym, end_if_same);
	for (granule = sym->start / GRANULE;
	     sym->kind == TEXT_KIND_MODULE && granule <= last_granule(sym); granule++)
		visit_live(symbols, granule, sym, end_if_label);
	return known;
}

static int cmp_fixed(const void *a, const void *b)
{
	const struct text_sym *x = *(struct text_sym **)a, *y = *(struct text_sym **)b;

	if (x->start != y->start)
		return x->start < y->start ? -1 : 1;
	return (x->from_task > y->from_task) - (x->from_task < y->from_task);
}

void text_symbols__sort(struct text_symbols *symbols)
{
	if (symbols->unsorted)
		qsort(symbols->fixed, symbols->nr_fixed, sizeof(*symbols->fixed), cmp_fixed);
	symbols->unsorted = false;
}

void text_symbols__exit(struct text_symbols *symbols)
{
	while (symbols->nr_fixed)
		free(symbols->fixed[--symbols->nr_fixed]);
	while (symbols->nr_dynamic)
		free(symbols->dynamic[--symbols->nr_dynamic]);
	free(symbols->fixed);
	free(symbols->dynamic);
	text_table__exit(&symbols->index);
}

static struct text_sym *find_dynamic(struct text_symbols *symbols, u64 time, u64 addr, bool past)
{
	const struct text_ids *ids = text_table__find(&symbols->index, addr / GRANULE);
	u32 low = 0, high = ids ? ids->nr : 0;

	while (low < high) {
		u32 mid = low + (high - low) / 2;

		if (symbols->dynamic[ids->id[mid]]->from <= time)
			low = mid + 1;
		else
			high = mid;
	}

	while (low--) {
		struct text_sym *sym = symbols->dynamic[ids->id[low]];

		if (addr - sym->start < sym->len && sym->until && (past || time < sym->until))
			return sym;
	}
	return NULL;
}

/* How many fixed symbols start at or below @addr. */
static size_t count_fixed(struct text_symbols *symbols, u64 addr)
{
	u32 *recent = &symbols->recent[addr / 16 % ARRAY_SIZE(symbols->recent)];
	size_t low = 0, high = symbols->nr_fixed;

	if (*recent && *recent < high && symbols->fixed[*recent - 1]->start <= addr &&
	    symbols->fixed[*recent]->start > addr)
		return *recent;

	while (low < high) {
		size_t mid = (low + high) / 2;

		if (symbols->fixed[mid]->start <= addr)
			low = mid + 1;
		else
			high = mid;
	}
	*recent = low;
	return low;
}

static struct text_sym *find_fixed(struct text_symbols *symbols, u64 addr)
{
	struct text_sym *sym;
	size_t low;

	text_symbols__sort(symbols);
	low = count_fixed(symbols, addr);
	sym = low ? symbols->fixed[low - 1] : NULL;
	return sym && addr - sym->start < sym->len ? sym : NULL;
}

struct text_sym *text_symbols__find(struct text_symbols *symbols, u64 time, u64 addr)
{
	return find_dynamic(symbols, time, addr, false) ?: find_fixed(symbols, addr);
}

struct text_sym *text_symbols__find_past(struct text_symbols *symbols, u64 time, u64 addr)
{
	return find_dynamic(symbols, time, addr, true);
}

struct text_sym *text_symbols__find_fixed_by_name(struct text_symbols *symbols, const char *name)
{
	size_t i;

	for (i = 0; i < symbols->nr_fixed; i++) {
		if (!strcmp(symbols->fixed[i]->name, name))
			return symbols->fixed[i];
	}
	return NULL;
}
