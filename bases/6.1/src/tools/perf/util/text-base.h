/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code in ktext/ is the same on each long-term kernel. This header has what it
 * needs of perf and what differs between them, and so exists for each.
 */
#ifndef __PERF_TEXT_BASE_H
#define __PERF_TEXT_BASE_H

#include "cap.h"
#include "dso.h"
#include "dsos.h"
#include "event.h"
#include "map.h"
#include "maps.h"
#include "symbol.h"
#include "tool.h"

/* What a handler of events gets. */
#define perf_tool_ptr struct perf_tool *

#define perf_has_cap perf_cap__capable

/* These two take no reference: the result lasts while it is in its collection. */
#define maps__lookup maps__find
#define dsos__lookup __dsos__find

/* The names that later kernels have for these. */
#define dso__bid(it)			(&(it)->bid)
#define dso__binary_type(it)		((it)->binary_type)
#define dso__data(it)			(&(it)->data)
#define dso__has_build_id(it)		((it)->has_build_id)
#define dso__long_name(it)		((it)->long_name)
#define dso__rel(it)			((it)->rel)
#define dso__short_name(it)		((it)->short_name)
#define dso__symbols(it)		(&(it)->symbols)
#define dso__symtab_type(it)		((it)->symtab_type)
#define dso__text_sym(it)		((it)->text_sym)
#define map__dso(it)			((it)->dso)
#define map__end(it)			((it)->end)
#define map__pgoff(it)			((it)->pgoff)
#define map__reloc(it)			((it)->reloc)
#define map__start(it)			((it)->start)
#define maps__machine(it)		((it)->machine)
#define thread__comm_set(it)		((it)->comm_set)

#define dso__set_adjust_symbols(it, to)	((it)->adjust_symbols = (to))
#define dso__set_binary_type(it, to)	((it)->binary_type = (to))
#define dso__set_has_srcline(it, to)	((it)->has_srcline = (to))
#define dso__set_is_64_bit(it, to)	((it)->is_64_bit = (to))
#define dso__set_kernel(it, to)		((it)->kernel = (to))
#define dso__set_text_sym(it, to)	((it)->text_sym = (to))
#define dso__set_text_trace(it, to)	((it)->text_trace = (to))
#define dso__set_hit(it)		((it)->hit = 1)
#define map__set_end(it, to)		((it)->end = (to))
#define map__set_pgoff(it, to)		((it)->pgoff = (to))
#define map__set_reloc(it, to)		((it)->reloc = (to))

#define perf_cpu_map__is_any_cpu_or_is_empty perf_cpu_map__empty

/* Here the functions of these names are only for maps that are no identity. */
#define map__map_ip(it, ip)		((it)->map_ip(it, ip))
#define map__unmap_ip(it, ip)		((it)->unmap_ip(it, ip))

static inline int maps__for_each_map(struct maps *maps, int visit(struct map *, void *), void *data)
{
	struct map *map;
	int ret = 0;

	for (map = maps__first(maps); map && !ret; map = map__next(map))
		ret = visit(map, data);
	return ret;
}

static inline void maps__remove_maps(struct maps *maps, bool goes(struct map *, void *),
				     void *data)
{
	struct map *map, *next;

	maps__for_each_entry_safe(maps, map, next) {
		if (goes(map, data))
			maps__remove(maps, map);
	}
}

static inline void addr_location__init(struct addr_location *al)
{
	*al = (struct addr_location){};
}

static inline void addr_location__exit(struct addr_location *al)
{
	addr_location__put(al);
}

/* The session fills in the handlers that are left out. */
static inline void perf_tool__init(struct perf_tool *tool, bool ordered_events)
{
	*tool = (struct perf_tool){ .ordered_events = ordered_events };
}

#endif /* __PERF_TEXT_BASE_H */
