/* SPDX-License-Identifier: GPL-2.0 */
/* The places that a kernel image itself lists for patching. */
#ifndef __PERF_TEXT_SITES_H
#define __PERF_TEXT_SITES_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

struct text_vmlinux;

struct text_sites {
	struct text_site {
		u64 addr;
		u32 len;
		const char *kind;
	} *sites;
	size_t nr;
};

int text_sites__read(struct text_sites *sites, struct text_vmlinux *vmlinux, bool arm64);
const struct text_site *text_sites__find(const struct text_sites *sites, u64 addr);

#endif /* __PERF_TEXT_SITES_H */
