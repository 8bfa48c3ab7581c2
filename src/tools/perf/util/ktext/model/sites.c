// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "ktext/model/sites.h"

#define MAX_SITE_LEN 255

const char *text_site__name(const struct text_site *site)
{
	static const char * const names[] = {
		[TEXT_SITE_JUMP_LABEL]		= "jump label",
		[TEXT_SITE_FTRACE]		= "ftrace",
		[TEXT_SITE_FTRACE_MOV]		= "ftrace",
		[TEXT_SITE_FTRACE_LITERAL]	= "ftrace",
		[TEXT_SITE_TRACER_CALL]		= "ftrace",
		[TEXT_SITE_GRAPH_JUMP]		= "ftrace",
		[TEXT_SITE_STATIC_CALL]		= "static call",
		[TEXT_SITE_STATIC_TRAMPOLINE]	= "static call",
		[TEXT_SITE_ALTERNATIVE]		= "alternative",
		[TEXT_SITE_PARAVIRT]		= "paravirt",
		[TEXT_SITE_RETPOLINE]		= "retpoline",
		[TEXT_SITE_RETURN]		= "return thunk",
		[TEXT_SITE_LOCK]		= "lock prefix",
		[TEXT_SITE_ENDBR]		= "sealed endbr",
		[TEXT_SITE_RELOCATION]		= "relocation",
		[TEXT_SITE_HYP_POINTER]		= "relocation",
		[TEXT_SITE_CONSTANT]		= "runtime constant",
	};

	return names[site->kind];
}

int text_sites__add(struct text_sites *sites, struct text_site site)
{
	struct text_site *added = text_append(sites->sites, sites->nr);

	if (!added)
		return -ENOMEM;
	*added = site;
	return 0;
}

static int cmp_sites(const void *a, const void *b)
{
	const struct text_site *x = a, *y = b;

	if (x->addr != y->addr)
		return x->addr < y->addr ? -1 : 1;
	return y->len - x->len ?: (int)y->kind - (int)x->kind;
}

void text_sites__sort(struct text_sites *sites)
{
	if (sites->nr)
		qsort(sites->sites, sites->nr, sizeof(*sites->sites), cmp_sites);
}

const struct text_site *text_sites__next(const struct text_sites *sites, u64 addr,
					 const struct text_site *prev)
{
	size_t low = prev ? prev - sites->sites : 0, high = prev ? 0 : sites->nr;

	while (low < high) {
		size_t mid = (low + high) / 2;

		if (sites->sites[mid].addr <= addr)
			low = mid + 1;
		else
			high = mid;
	}

	while (low-- && addr - sites->sites[low].addr < MAX_SITE_LEN) {
		if (addr - sites->sites[low].addr < sites->sites[low].len)
			return &sites->sites[low];
	}
	return NULL;
}

bool text_sites__is_reserved(const struct text_sites *sites, u64 addr)
{
	const struct text_site *site = NULL;

	while ((site = text_sites__next(sites, addr, site))) {
		if (site->kind == TEXT_SITE_JUMP_LABEL || site->kind == TEXT_SITE_FTRACE ||
		    site->kind == TEXT_SITE_FTRACE_LITERAL || site->kind == TEXT_SITE_STATIC_CALL)
			return true;
	}
	return false;
}
