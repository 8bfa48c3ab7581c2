/* SPDX-License-Identifier: GPL-2.0 */
/* Read the kernel's journal of text. */
#ifndef __PERF_KTEXT_JOURNAL_H
#define __PERF_KTEXT_JOURNAL_H

#include "ktext/format/entry.h"

struct text_journal;

/* Whole entries, one after another. Start from all zeroes, and free @data. */
struct text_entries {
	u8 *data;
	size_t size, room;
};

#define text_entries__for_each(entries, entry)						\
	for (entry = (void *)(entries)->data;						\
	     (size_t)((u8 *)entry - (entries)->data) < (entries)->size;			\
	     entry = (void *)entry + entry->size)

/* NULL if the kernel has no journal, or does not let this user read it. */
struct text_journal *text_journal__open(void);
void text_journal__close(struct text_journal *journal);

/* These return 0 or a negative errno. @flags and @clockid are as in struct text_journal_start. */
int text_journal__start(struct text_journal *journal, u32 flags, int clockid);
/* Has a thread empty the kernel's queue, for a caller that may be busy for long. */
int text_journal__read_ahead(struct text_journal *journal);
/* Appends all that has happened by now. */
int text_journal__take(struct text_journal *journal, struct text_entries *entries);

/* Appends the rest of a file such as /proc/text_hooks, and leaves a zero after it. */
int text_entries__read(struct text_entries *entries, int fd);
int text_entries__read_file(struct text_entries *entries, const char *path);

/* Readable while there is something to take. Ask after text_journal__read_ahead(). */
int text_journal__poll_fd(const struct text_journal *journal);
u64 text_journal__now(const struct text_journal *journal);

#endif /* __PERF_KTEXT_JOURNAL_H */
