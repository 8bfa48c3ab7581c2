// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel text that runs at a second address: the KPTI trampoline of arm64, and
 * that of x86_64 up to Linux 4.19.
 *
 * Each alias is an extra kernel map onto the kernel's own dso, so it shares the
 * symbols and object code of the text that it mirrors. The map starts out with
 * the linked address as its pgoff, which is also how it is recorded. Only once
 * the dso is loaded is it known what offset that stands for.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <symbol/kallsyms.h>

#include "dso.h"
#include "ktext/ktext.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "symbol.h"
#include "text-base.h"

/* See Documentation/core-api/text-alias.rst. */
#define ALIAS_PREFIX	"__alias_"
#define START_SUFFIX	"_start"
#define END_SUFFIX	"_end"

/* Old x86_64 kernels list a page per CPU, and this symbol for what it mirrors. */
#define X86_64_TARGET	"_entry_trampoline"

/* Aliases are page-aligned, and no page is smaller. */
#define MIN_PAGE_SIZE	4096

static bool ends_with(const char *name, const char *suffix)
{
	size_t len = strlen(name), suffix_len = strlen(suffix);

	return len >= suffix_len && !strcmp(name + len - suffix_len, suffix);
}

bool is_kernel_alias_name(const char *name)
{
	return is_entry_trampoline(name) ||
	       (strstarts(name, ALIAS_PREFIX) && ends_with(name, START_SUFFIX));
}

static int append(struct extra_kernel_map **array, size_t *nr, const char *name,
		  u64 start, u64 linked)
{
	struct extra_kernel_map *xm = realloc(*array, (*nr + 1) * sizeof(*xm));

	if (!xm)
		return -ENOMEM;

	*array = xm;
	xm += (*nr)++;
	xm->start = start;
	xm->end = start + MIN_PAGE_SIZE;
	xm->pgoff = linked;
	strlcpy(xm->name, name, sizeof(xm->name));
	return 0;
}

static int add_alias(struct kernel_aliases *aliases, const char *name, u64 addr,
		     const char *target)
{
	size_t i;

	for (i = 0; i < aliases->nr_targets; i++) {
		if (!strcmp(aliases->targets[i].name, target))
			return append(&aliases->maps, &aliases->nr, name, addr,
				      aliases->targets[i].start);
	}
	return 0;
}

/* Is @name the end marker that goes with @start_marker? */
static bool closes(const char *name, const char *start_marker)
{
	size_t len = strlen(start_marker) - strlen(START_SUFFIX);

	return !strncmp(name, start_marker, len) && !strcmp(name + len, END_SUFFIX);
}

int kernel_aliases__process_kallsym(void *arg, const char *name, char type, u64 addr)
{
	struct kernel_aliases *aliases = arg;
	struct extra_kernel_map *last = aliases->nr ? &aliases->maps[aliases->nr - 1] : NULL;

	/* Hidden addresses read as zero. */
	if (!addr)
		return 0;

	if (type == 'a' && last && addr > last->start && closes(name, last->name)) {
		last->end = addr;
		return 0;
	}

	if (addr % MIN_PAGE_SIZE)
		return 0;

	if (is_entry_trampoline(name))
		return add_alias(aliases, name, addr, X86_64_TARGET);

	if (is_kernel_alias_name(name))
		return add_alias(aliases, name, addr, name + strlen(ALIAS_PREFIX));

	if (ends_with(name, START_SUFFIX) || !strcmp(name, X86_64_TARGET))
		return append(&aliases->targets, &aliases->nr_targets, name, addr, 0);

	return 0;
}

/*
 * Of the kallsyms lines for one address, perf would keep the last. Where an
 * alias begins, that is the linker's marker and the code's own name is first.
 * Call this on symbols that are fresh from kallsyms.
 */
void kernel_aliases__drop_markers(const struct kernel_aliases *aliases, struct dso *kernel)
{
	size_t i;

	for (i = 0; i < aliases->nr; i++) {
		u64 linked = aliases->maps[i].pgoff;
		struct symbol *first, *sym;

		if (is_entry_trampoline(aliases->maps[i].name))
			continue;

		first = dso__first_symbol(kernel);
		while (first && first->start < linked)
			first = dso__next_symbol(first);

		while (first && (sym = dso__next_symbol(first)) && sym->start == linked)
			dso__delete_symbol(kernel, sym);
	}
}

void kernel_aliases__exit(struct kernel_aliases *aliases)
{
	zfree(&aliases->maps);
	zfree(&aliases->targets);
}

static int is_alias(struct map *map, void *data __maybe_unused)
{
	return __map__is_extra_kernel_map(map);
}

bool machine__has_kernel_aliases(struct machine *machine)
{
	return maps__for_each_map(machine__kernel_maps(machine), is_alias, NULL);
}

/* @delta is how far the kernel that listed @aliases lay from @machine's. */
int machine__add_kernel_aliases(struct machine *machine, const struct kernel_aliases *aliases,
				u64 delta)
{
	struct dso *kernel = map__dso(machine__kernel_map(machine));
	size_t i;

	for (i = 0; i < aliases->nr; i++) {
		struct extra_kernel_map xm = aliases->maps[i];

		xm.pgoff -= delta;
		if (machine__create_extra_kernel_map(machine, kernel, &xm))
			return -ENOMEM;
	}
	return 0;
}

int machine__create_extra_kernel_maps(struct machine *machine, struct dso *kernel __maybe_unused)
{
	struct kernel_aliases aliases = {};
	char filename[PATH_MAX];
	int err;

	machine__get_kallsyms_filename(machine, filename, sizeof(filename));
	if (symbol__restricted_filename(filename, "/proc/kallsyms"))
		return 0;

	err = kallsyms__parse(filename, &aliases, kernel_aliases__process_kallsym) ?:
	      machine__add_kernel_aliases(machine, &aliases, 0);
	kernel_aliases__exit(&aliases);
	return err;
}

/*
 * Each section of vmlinux but .text gets a dso of its own, which has symbols
 * but cannot be read. Symbols are file offsets, so they suit the kernel's too.
 */
static void adopt_symbols(struct map *alias, struct dso *section)
{
	struct symbol *sym, *copy;

	for (sym = dso__first_symbol(section); sym; sym = dso__next_symbol(sym)) {
		if (sym->start - map__pgoff(alias) >= map__size(alias) || !symbol__size(sym) ||
		    dso__find_symbol(map__dso(alias), sym->start))
			continue;

		copy = symbol__new(sym->start, symbol__size(sym), sym->binding, sym->type,
				   sym->name);
		if (copy)
			dso__insert_symbol(map__dso(alias), copy);
	}
}

static int resolve_alias(struct map *alias, void *machine)
{
	struct map *text;
	u64 linked;

	if (!__map__is_extra_kernel_map(alias))
		return 0;

	linked = map__kmap(alias)->linked;
	text = maps__lookup(machine__kernel_maps(machine), linked);
	if (!text || __map__is_extra_kernel_map(text))
		return 0;

	map__set_pgoff(alias, map__map_ip(text, linked));
	/* objdump knows the code only where it was linked. */
	map__set_reloc(alias,
		       map__start(alias) - (linked - map__reloc(machine__kernel_map(machine))));
	if (map__dso(text) != map__dso(alias))
		adopt_symbols(alias, map__dso(text));
	return 0;
}

/* Point each alias at its text, now that the kernel's dso is loaded. */
void machine__resolve_kernel_aliases(struct machine *machine)
{
	maps__for_each_map(machine__kernel_maps(machine), resolve_alias, machine);
}

/*
 * Aliases that a recording has no maps for come to light with the kernel's
 * symbols. Until then the kernel's own map may reach over them.
 */
struct map *machine__find_unrecorded_alias(struct machine *machine, u64 addr)
{
	struct map *map = machine__kernel_map(machine);

	if (!map || dso__loaded(map__dso(map)) || map__load(map))
		return NULL;

	map = maps__lookup(machine__kernel_maps(machine), addr);
	return map && __map__is_extra_kernel_map(map) ? map : NULL;
}
