// SPDX-License-Identifier: GPL-2.0
/*
 * A scan of /proc is made some time after the moment that a file starts at, and
 * the journal tells what to undo. Code that first arrives in that time was not
 * there. Code that first leaves was, and its departure has its name.
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <linux/kernel.h>

#include "build-id.h"
#include "dso.h"
#include "ktext/record/opening.h"
#include "ktext/record/output.h"
#include "machine.h"
#include "symbol.h"
#include "text-base.h"

static int keep(struct text_table *table, u64 key, const struct text_journal_entry *entry)
{
	void *copy;

	text_table__remove(table, key);
	copy = text_table__findnew(table, key, entry->size);
	if (!copy)
		return -ENOMEM;
	memcpy(copy, entry, entry->size);
	return 0;
}

bool text_opening__has_module(const struct text_opening *opening, const char *name)
{
	return text_table__find(&opening->modules, str_hash(name));
}

int text_opening__follow(struct text_opening *opening, const struct text_journal_entry *entry)
{
	if (entry->kind == TEXT_JOURNAL_LOSS) {
		/* Any of them may have left. */
		text_table__exit(&opening->symbols);
		memset(&opening->symbols, 0, sizeof(opening->symbols));
	}
	if (entry->kind == TEXT_JOURNAL_MODULE)
		return keep(&opening->modules, str_hash(text_entry__string(entry, 0)), entry);
	if (!text_entry__is_name(entry) || entry->ksym_type != PERF_RECORD_KSYMBOL_TYPE_MODULE)
		return 0;

	if (entry->kind == TEXT_JOURNAL_ARRIVAL)
		return text_table__find(&opening->symbols, entry->addr) ? 0 :
		       keep(&opening->symbols, entry->addr, entry);

	text_table__remove(&opening->symbols, entry->addr);
	return 0;
}

void text_opening__exit(struct text_opening *opening)
{
	text_table__exit(&opening->symbols);
	text_table__exit(&opening->modules);
}

static bool is_loaded_in(const struct text_entries *pending, const char *name)
{
	const struct text_journal_entry *entry;

	text_entries__for_each(pending, entry) {
		if (entry->kind == TEXT_JOURNAL_MODULE &&
		    !strcmp(text_entry__string(entry, 0), name))
			return true;
	}
	return false;
}

static void write_older_module(struct text_output *out, const char *name, struct machine *machine)
{
	char path[PATH_MAX], hex[SBUILD_ID_SIZE];
	struct dso *dso;

	if (!text_scan__read_build_id(name, hex))
		return;

	scnprintf(path, sizeof(path), "[%s]", name);
	dso = dsos__lookup(&machine->dsos, path, true);
	text_output__module(out, name, hex,
			    dso && *dso__long_name(dso) == '/' ? dso__long_name(dso) : "");
}

static void write_modules(struct text_opening *opening, struct text_output *out,
			  const struct text_scan *scan, const struct text_entries *pending,
			  struct machine *machine)
{
	struct hashmap_entry *kept;
	size_t i;

	text_table__for_each(&opening->modules, kept)
		text_output__module(out, text_entry__string(text_table__value(kept), 0),
				    text_entry__string(text_table__value(kept), 1),
				    text_entry__string(text_table__value(kept), 2));

	for (i = 0; i < scan->nr_modules; i++) {
		if (!text_opening__has_module(opening, scan->modules[i]) &&
		    !is_loaded_in(pending, scan->modules[i]))
			write_older_module(out, scan->modules[i], machine);
	}
}

struct list {
	struct text_sym *syms;
	size_t nr;
	struct text_table settled;	/* the addresses for which the scan has no say */
};

/* Adds @entry's symbol if it is the first word on its address, and says that it @was_there. */
static int settle(struct list *list, const struct text_journal_entry *entry, bool was_there)
{
	if (text_table__find(&list->settled, entry->addr))
		return 0;
	if (!text_table__findnew(&list->settled, entry->addr, 1))
		return -ENOMEM;
	if (!was_there)
		return 0;
	if (!text_append(list->syms, list->nr))
		return -ENOMEM;
	list->syms[list->nr - 1] = text_entry__symbol(entry);
	return 0;
}

int text_opening__write(struct text_opening *opening, struct text_output *out,
			const struct text_scan *scan, const struct text_entries *pending,
			struct machine *machine)
{
	const struct text_journal_entry *entry;
	struct hashmap_entry *kept;
	struct list list = {};
	int err = 0;
	size_t i;

	write_modules(opening, out, scan, pending, machine);

	text_table__for_each(&opening->symbols, kept)
		err = err ?: settle(&list, text_table__value(kept), true);
	text_entries__for_each(pending, entry) {
		if (text_entry__is_name(entry))
			err = err ?: settle(&list, entry, entry->kind == TEXT_JOURNAL_DEPARTURE);
	}

	for (i = 0; i < scan->nr_syms && !err; i++) {
		if (text_table__find(&list.settled, scan->syms[i].start))
			continue;
		if (text_append(list.syms, list.nr))
			list.syms[list.nr - 1] = scan->syms[i];
		else
			err = -ENOMEM;
	}

	if (!err)
		text_output__symbols(out, list.syms, list.nr);
	text_table__exit(&list.settled);
	free(list.syms);
	return err;
}
