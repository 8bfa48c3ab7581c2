/* SPDX-License-Identifier: GPL-2.0 */
/* Copy the running kernel's code, and list its breakpoints. */
#ifndef __PERF_KTEXT_SNAPSHOT_H
#define __PERF_KTEXT_SNAPSHOT_H

#include "ktext/record/opening.h"

/*
 * A write and its record are not quite simultaneous, so a snapshot is said to
 * take this much longer at the side where it meets the rest of the recording.
 */
#define TEXT_SETTLE_USEC 20000

/* Both return 0 or a negative errno. */
int text_snapshot__read_all(struct text_snapshot *snapshot);
/* What is in no file that the recording names: generated code, and modules that came later. */
int text_snapshot__read_unfiled(struct text_snapshot *snapshot, const struct text_scan *scan,
				const struct text_opening *opening);
/* For perf text cost. A breakpoint that stays all the while leaves no other trace. */
void text_snapshot__write_kprobes(struct text_output *out);

#endif /* __PERF_KTEXT_SNAPSHOT_H */
