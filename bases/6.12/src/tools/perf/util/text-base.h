/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code in ktext/ is the same on each long-term kernel. This header has what it
 * needs of perf and what differs between them, and so exists for each.
 */
#ifndef __PERF_TEXT_BASE_H
#define __PERF_TEXT_BASE_H

#include "addr_location.h"
#include "cap.h"
#include "dso.h"
#include "dsos.h"
#include "map.h"
#include "maps.h"
#include "sample.h"
#include "tool.h"
#include "util.h"

/* What a handler of events gets. */
#define perf_tool_ptr const struct perf_tool *

#define perf_has_cap(cap) perf_cap__capable(cap, &(bool){ false })

/* These two take no reference: the result lasts while it is in its collection. */
static inline struct map *maps__lookup(struct maps *maps, u64 addr)
{
	struct map *map = maps__find(maps, addr);

	map__put(map);
	return map;
}

static inline struct dso *dsos__lookup(struct dsos *dsos, const char *name, bool cmp_short)
{
	struct dso *dso = dsos__find(dsos, name, cmp_short);

	dso__put(dso);
	return dso;
}

#endif /* __PERF_TEXT_BASE_H */
