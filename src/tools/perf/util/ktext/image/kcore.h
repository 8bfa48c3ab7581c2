/* SPDX-License-Identifier: GPL-2.0 */
/* Read /proc/kcore, or a copy of it, by address. */
#ifndef __PERF_KTEXT_KCORE_H
#define __PERF_KTEXT_KCORE_H

#include "ktext/model/history.h"

struct text_kcore;

/* Returns NULL and sets errno if it fails. */
struct text_kcore *text_kcore__open(const char *path);
void text_kcore__close(struct text_kcore *kcore);
int text_kcore__read(struct text_kcore *kcore, u64 addr, void *buf, size_t len);
/* Add all of a copy to @snapshot. */
int text_kcore__load(struct text_kcore *kcore, struct text_snapshot *snapshot);

#endif /* __PERF_KTEXT_KCORE_H */
