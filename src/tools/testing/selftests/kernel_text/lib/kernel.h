/* SPDX-License-Identifier: GPL-2.0 */
/* The running kernel as /proc/kallsyms, /proc/kcore and its page tables show it. */
#ifndef KERNEL_TEXT_KERNEL_H
#define KERNEL_TEXT_KERNEL_H

#include <elf.h>

#include "system.h"

struct range {
	uint64_t start, end;
};

struct kallsym {
	uint64_t addr;
	char type;
	const char *name;
	const char *owner;	/* without its brackets; "" for the kernel proper */
};

struct kallsyms {
	struct kallsym *syms;
	size_t count;
	char *text;
};

#define for_each_kallsym(sym, all) \
	for (const struct kallsym *sym = (all)->syms; sym < (all)->syms + (all)->count; sym++)

void kallsyms_read(struct kallsyms *all);
void kallsyms_free(struct kallsyms *all);
/* 0 if there is no such symbol. */
uint64_t kallsyms_find(const struct kallsyms *all, const char *name);
/* What %pS makes of @addr. The caller frees it. */
char *kernel_symbolize(uint64_t addr);

/* The smallest segment that holds @addr, or NULL. */
const Elf64_Phdr *kcore_segment(uint64_t addr);
bool kcore_read(uint64_t addr, void *buf, size_t len);

/* Returns how many ranges the kernel can execute. The caller frees *@ranges. */
size_t executable_ranges(struct range **ranges);

#endif
