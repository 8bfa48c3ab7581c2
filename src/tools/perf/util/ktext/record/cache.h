/* SPDX-License-Identifier: GPL-2.0 */
/* Keep the file of a module that is being loaded, before its next build replaces it. */
#ifndef __PERF_KTEXT_CACHE_H
#define __PERF_KTEXT_CACHE_H

#include "ktext/format/entry.h"

struct machine;

/* @entry is a TEXT_JOURNAL_MODULE. Without its file a module only lacks source lines. */
void text_cache__add_module(struct machine *machine, const struct text_journal_entry *entry);

#endif /* __PERF_KTEXT_CACHE_H */
