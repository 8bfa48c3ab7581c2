/* SPDX-License-Identifier: GPL-2.0 */
/* The text that a kernel has right now, from its kallsyms and dyn_text files. */
#ifndef __PERF_KTEXT_SCAN_H
#define __PERF_KTEXT_SCAN_H

#include "ktext/model/text.h"

struct text_region {
	u64 start, len;
	enum text_kind kind;
	const char *module;	/* if the registry names it */
};

struct text_scan {
	u32 flags;			/* TEXT_HAS_REGISTRY and TEXT_WITHHELD_* */
	struct text_sym *syms;		/* by address, the name of choice last */
	size_t nr_syms;
	/* All text. Without a registry, the dynamic regions are generous guesses. */
	struct text_region *regions;
	size_t nr_regions;
	char **modules;			/* the names in the registry */
	size_t nr_modules;
};

/* @kallsyms may be NULL, and @dyn_text need not exist. */
int text_scan__read(struct text_scan *scan, const char *kallsyms, const char *dyn_text);
void text_scan__exit(struct text_scan *scan);
u32 text_scan__read_flags(const char *dyn_text);
/* Of a loaded module. @hex has SBUILD_ID_SIZE bytes. Returns false if there is none. */
bool text_scan__read_build_id(const char *module, char *hex);

#endif /* __PERF_KTEXT_SCAN_H */
