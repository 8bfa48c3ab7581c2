/* SPDX-License-Identifier: GPL-2.0 */
/* Store the kernel's hooks in a recording. Nothing is stored if the kernel does not list them. */
#ifndef __PERF_KTEXT_RECORD_HOOKS_H
#define __PERF_KTEXT_RECORD_HOOKS_H

#include "ktext/record/journal.h"

struct text_output;

u64 text_hooks__boottime(void);
/* Those that there are @now. @with_sites: also the functions of each that has several. */
void text_hooks__write_all(struct text_output *out, u64 now, bool with_sites);
/* Writes the functions of the hooks among @entries that have several, and are still there. */
void text_hooks__write_sites(struct text_output *out, const struct text_entries *entries);

#endif /* __PERF_KTEXT_RECORD_HOOKS_H */
