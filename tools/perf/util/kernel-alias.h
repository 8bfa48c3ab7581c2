/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kernel text that runs at a second address: the KPTI trampoline of arm64, and
 * that of x86_64 up to Linux 4.19.
 *
 * Each alias is an extra kernel map onto the kernel's own dso, so it shares the
 * symbols and object code of the text that it mirrors. The map starts out with
 * the linked address as its pgoff, which is also how it is recorded. Only once
 * the dso is loaded is it known what offset that stands for.
 */
#ifndef __PERF_KERNEL_ALIAS_H
#define __PERF_KERNEL_ALIAS_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

struct dso;
struct extra_kernel_map;
struct machine;
struct map;

/* The aliases in a kallsyms file. Start from all zeroes. */
struct kernel_aliases {
	struct extra_kernel_map *maps;
	size_t nr;
	/* Symbols that a later line may turn out to be an alias of. */
	struct extra_kernel_map *targets;
	size_t nr_targets;
};

/* A kallsyms__parse() callback, which may also be called from within another. */
int kernel_aliases__process_kallsym(void *aliases, const char *name, char type, u64 addr);
void kernel_aliases__drop_markers(const struct kernel_aliases *aliases, struct dso *kernel);
void kernel_aliases__exit(struct kernel_aliases *aliases);

bool is_kernel_alias_name(const char *name);

bool machine__has_kernel_aliases(struct machine *machine);
int machine__add_kernel_aliases(struct machine *machine, const struct kernel_aliases *aliases,
				u64 delta);
void machine__resolve_kernel_aliases(struct machine *machine);
struct map *machine__find_unrecorded_alias(struct machine *machine, u64 addr);

#endif /* __PERF_KERNEL_ALIAS_H */
