/* SPDX-License-Identifier: GPL-2.0 */
/* The places that a kernel image or a module itself lists for patching. */
#ifndef __PERF_KTEXT_SITES_H
#define __PERF_KTEXT_SITES_H

#include "ktext/model/table.h"

/* The comments say what text_site.target is. */
enum text_site_kind {
	TEXT_SITE_JUMP_LABEL,		/* where it jumps to */
	TEXT_SITE_FTRACE,		/* in these three, the address of the function's call */
	TEXT_SITE_FTRACE_MOV,
	TEXT_SITE_FTRACE_LITERAL,
	TEXT_SITE_TRACER_CALL,
	TEXT_SITE_GRAPH_JUMP,
	TEXT_SITE_STATIC_CALL,
	TEXT_SITE_STATIC_TRAMPOLINE,
	TEXT_SITE_ALTERNATIVE,		/* the replacement, or on arm64 perhaps a callback */
	TEXT_SITE_PARAVIRT,
	TEXT_SITE_RETPOLINE,
	TEXT_SITE_RETURN,
	TEXT_SITE_LOCK,
	TEXT_SITE_ENDBR,
	TEXT_SITE_RELOCATION,		/* on arm64, the pointer that it gets */
	TEXT_SITE_HYP_POINTER,
	TEXT_SITE_CONSTANT,		/* its table: all the sites in that get one value */
};

struct text_site {
	u64 addr, target;
	u8 len, target_len;
	enum text_site_kind kind;
};

struct text_sites {
	struct text_site *sites;	/* by address. They may nest and overlap */
	size_t nr;
	bool lists_relocations;		/* or else KASLR's changes may be anywhere */
	u8 ftrace_padding;		/* arm64: bytes in front of a function, for its literal */
};

int text_sites__add(struct text_sites *sites, struct text_site site);
void text_sites__sort(struct text_sites *sites);
/* The sites that hold @addr, one per call and the innermost first. @prev begins as NULL. */
const struct text_site *text_sites__next(const struct text_sites *sites, u64 addr,
					 const struct text_site *prev);
/* Is @addr in a site that is patched at any time? The kernel puts no kprobe over those. */
bool text_sites__is_reserved(const struct text_sites *sites, u64 addr);
/* "jump label", "ftrace" and so on. */
const char *text_site__name(const struct text_site *site);

#endif /* __PERF_KTEXT_SITES_H */
