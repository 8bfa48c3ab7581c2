/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_RECORD_CHECK_H
#define __PERF_RECORD_CHECK_H

#include <linux/types.h>
#include <stdbool.h>

union perf_event;

/*
 * Do the lengths and strings in a TEXT_POKE or KSYMBOL stay within the record,
 * and clear of a sample_id with the fields in @sample_type? Only its header may
 * have been swapped yet.
 */
bool perf_event__check_lengths(const union perf_event *event, u64 sample_type, bool needs_swap);

#endif /* __PERF_RECORD_CHECK_H */
