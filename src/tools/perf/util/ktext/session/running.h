/* SPDX-License-Identifier: GPL-2.0 */
/* Ask the running kernel. Those that can fail print why, unless that is -ENOMEM. */
#ifndef __PERF_KTEXT_RUNNING_H
#define __PERF_KTEXT_RUNNING_H

#include "ktext/session/loader.h"

/* A recording of no length. Free it with ktext__delete(). */
struct ktext *ktext__running(void);
/* Gives it the symbols. Its bytes are then those of /proc/kcore, as they are when read. */
int ktext__read_symbols(struct ktext *kt);
/* The symbols, a copy of all text, and the changes that raced with that. */
int ktext__read_text(struct ktext *kt);

/* On a stock kernel @kt->text.hooks.known stays false, and @kt->unmounted may be set. */
int ktext__read_hooks(struct ktext *kt, bool with_sites);

/* Hooks are measured between the two calls. Each hook's cost is its own, or its carrier's. */
int ktext__start_measuring(struct ktext *kt);
int ktext__stop_measuring(struct ktext *kt, bool with_sites, u64 *elapsed);

/* Appends what the kernel's log has to @events. With @follow, ktext__poll_fd() tells of more. */
int ktext__read_log(struct ktext *kt, bool follow, struct text_hooks *events);
/* Appends what has happened since. */
int ktext__follow_log(struct ktext *kt, struct text_hooks *events);

/* Has the kernel check all text. Returns the lines of /proc/text_seal, for the caller to free. */
int ktext__check_seal(char **lines);

#endif /* __PERF_KTEXT_RUNNING_H */
