// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "ktext/cmd/changes.h"
#include "ktext/ktext.h"
#include "string2.h"

/* More sites than this, with no longer pause between them, are a mass update. */
#define MASS_SITES	16
#define MASS_PAUSE	(250 * NSEC_PER_MSEC)

static bool name_matches(const char *name, const char *glob)
{
	char escaped[TEXT_ESCAPED_SIZE];

	return !strcmp(name, glob) || strglobmatch(name, glob) ||
	       (strchr(glob, '\\') && !strcmp(text_escape(name, escaped, sizeof(escaped)), glob));
}

bool text_filter__matches(const struct text_filter *filter, const struct text_sym *sym, u64 addr,
			  u64 len)
{
	if (filter->addr)
		return filter->addr - addr < len;
	if (!filter->glob)
		return true;
	if (!sym || (filter->owner && !name_matches(sym->owner, filter->owner)))
		return false;
	if (!filter->has_offset)
		return name_matches(sym->name, filter->glob) ||
		       (*sym->owner && !filter->owner && name_matches(sym->owner, filter->glob));

	/* A place before a symbol is that of its ftrace_ops pointer, and so belongs to it. */
	return (sym->start + filter->offset - addr < len ||
		(filter->offset < 0 && addr == sym->start && len == sym->len)) &&
	       name_matches(sym->name, filter->glob);
}

u32 text_filter__kinds(const struct text_filter *filter, struct kernel_text *text)
{
	const struct text_sym *sym;
	u32 kinds = 0;
	size_t i;

	if (!filter->glob && !filter->addr)
		return ~0U;

	for (i = 0; (sym = text_symbols__at(&text->symbols, i)); i++) {
		if (sym->kind != TEXT_KIND_DATA &&
		    text_filter__matches(filter, sym, sym->start, sym->len))
			kinds |= 1 << sym->kind;
	}
	return kinds;
}

const char *text_change__verb(const struct text_change *change)
{
	bool module = change->whole_module;

	if (change->action == TEXT_PATCHED)
		return "patch";
	if (change->action == TEXT_ADDED)
		return module ? "load" : "add";
	return !module ? "remove" : change->partial ? "free init" : "unload";
}

struct collector {
	struct kernel_text *text;
	const struct text_filter *filter;
	struct text_change *changes;
	size_t nr;
};

static int add(struct collector *c, struct text_change change)
{
	struct text_change *added = text_append(c->changes, c->nr);

	if (!added)
		return -ENOMEM;
	*added = change;
	added->last_time = change.time;
	added->count = 1;
	added->group = c->nr;
	return 0;
}

static bool in_time(const struct collector *c, u64 time)
{
	return time && time != TEXT_FOREVER && c->filter->from <= time && time <= c->filter->to;
}

static int add_poke(struct collector *c, const struct text_poke *poke)
{
	struct text_change change = {
		.time = poke->time, .poke = poke, .task = poke->task,
		.bytes = text_poke__span(poke),
		.action = !poke->old_len ? TEXT_ADDED :
			  !poke->new_len ? TEXT_REMOVED : TEXT_PATCHED,
	};

	if (poke->op != TEXT_OP_WRITE || !in_time(c, poke->time))
		return 0;

	/* Only the bytes of a slot come and go without a symbol that speaks for them. */
	change.sym = text_site__symbol(c->text, poke->time, poke->addr, poke->old_len);
	if (change.action != TEXT_PATCHED && c->text->symbols.nr_fixed &&
	    (!change.sym || change.sym->kind != TEXT_KIND_KPROBE))
		return 0;
	if (!text_filter__matches(c->filter, change.sym, poke->addr, change.bytes))
		return 0;

	change.mechanism = text_poke__mechanism(c->text, poke);
	return add(c, change);
}

static int add_symbol(struct collector *c, const struct text_sym *sym)
{
	struct text_change change = {
		.sym = sym, .bytes = sym->len, .mechanism = text_kind__name(sym->kind),
	};
	int err = 0;

	if (!text_filter__matches(c->filter, sym, sym->start, sym->len))
		return 0;

	if (in_time(c, sym->from)) {
		change.action = TEXT_ADDED;
		change.time = sym->from;
		change.task = sym->from_task;
		err = add(c, change);
	}
	if (!err && in_time(c, sym->until)) {
		change.action = TEXT_REMOVED;
		change.time = sym->until;
		change.task = sym->until_task;
		err = add(c, change);
	}
	return err;
}

static int cmp_changes(const void *a, const void *b)
{
	const struct text_change *x = a, *y = b;

	if (x->time != y->time)
		return x->time < y->time ? -1 : 1;
	return (x->group > y->group) - (x->group < y->group);
}

static bool is_module(const struct text_change *change)
{
	return !change->poke && change->sym->kind == TEXT_KIND_MODULE;
}

/* With a filter, a module's symbols are told one by one. */
static bool takes_all(const struct collector *c)
{
	return !c->filter->glob && !c->filter->addr;
}

static bool continues(const struct text_change *first, const struct text_change *next)
{
	if (next->action != first->action || next->time - first->last_time > MASS_PAUSE)
		return false;
	/* Switching something off again starts over at the same site. */
	return !first->poke || next->poke->addr != first->poke->addr;
}

/* Point each change at the first of its group, and sum the group up there. */
static int find_groups(struct collector *c)
{
	struct text_table open = {};
	size_t i, *group;

	for (i = 0; i < c->nr; i++) {
		struct text_change *change = &c->changes[i], *first;
		const char *name = is_module(change) ? change->sym->owner : change->mechanism;

		change->group = i;
		if (change->action != TEXT_PATCHED && !(is_module(change) && takes_all(c)))
			continue;

		group = text_table__findnew_name(
			&open, name, 2ULL * change->task + is_module(change), sizeof(*group));
		if (!group)
			break;

		first = *group ? &c->changes[*group - 1] : NULL;
		if (first && continues(first, change)) {
			change->group = *group - 1;
			first->last_time = change->time;
			first->bytes += change->bytes;
			first->count++;
		} else {
			*group = i + 1;
		}
	}
	text_table__exit(&open);
	return i < c->nr ? -ENOMEM : 0;
}

static void merge_groups(struct collector *c)
{
	size_t i, kept = 0;

	/* Too small a group of pokes falls apart again. */
	for (i = c->nr; i--;) {
		struct text_change *change = &c->changes[i], *first = &c->changes[change->group];

		if (!first->poke || first->count > MASS_SITES) {
			change->count = change == first ? change->count : 0;
		} else if (change == first) {
			change->count = 1;
			change->last_time = change->time;
			change->bytes = text_poke__span(change->poke);
		}
	}

	for (i = 0; i < c->nr; i++) {
		if (c->changes[i].count)
			c->changes[kept++] = c->changes[i];
	}
	c->nr = kept;
}

/* Init text is what leaves while a neighbour from the same load of the module stays on. */
static int find_init_text(struct collector *c)
{
	const struct text_symbols *symbols = &c->text->symbols;
	struct text_table last_to_go = {};
	size_t i, next = 0;
	int err = 0;
	u64 *until;

	for (i = 0; i < c->nr && !err; i++) {
		struct text_change *change = &c->changes[i];

		for (; next < symbols->nr_dynamic && symbols->dynamic[next]->from < change->time;
		     next++) {
			const struct text_sym *sym = symbols->dynamic[next];

			if (sym->kind != TEXT_KIND_MODULE)
				continue;
			until = text_table__findnew_name(&last_to_go, sym->owner, 0,
							 sizeof(*until));
			if (until)
				*until = max(*until, sym->until);
			else
				err = -ENOMEM;
		}

		if (!is_module(change) || change->action != TEXT_REMOVED)
			continue;
		until = text_table__find_name(&last_to_go, change->sym->owner, 0);
		change->partial = until && *until > change->last_time;
	}
	text_table__exit(&last_to_go);
	return err;
}

int text_changes__collect(struct kernel_text *text, const struct text_filter *filter, bool merge,
			  struct text_change **changes, size_t *nr)
{
	struct collector c = { .text = text, .filter = filter };
	int err = 0;
	size_t i;

	for (i = 0; i < text->symbols.nr_dynamic && !err; i++)
		err = add_symbol(&c, text->symbols.dynamic[i]);
	for (i = 0; i < text->history.nr_pokes && !err; i++)
		err = add_poke(&c, &text->history.pokes[i]);
	if (!err && c.nr)
		qsort(c.changes, c.nr, sizeof(*c.changes), cmp_changes);

	if (!err && merge) {
		err = find_groups(&c);
		if (!err)
			merge_groups(&c);
	}
	if (!err && merge && takes_all(&c)) {
		err = find_init_text(&c);
		for (i = 0; i < c.nr; i++)
			c.changes[i].whole_module = is_module(&c.changes[i]);
	}

	*changes = c.changes;
	*nr = err ? 0 : c.nr;
	return err;
}
