/* SPDX-License-Identifier: GPL-2.0 */
/* /proc/dyn_text, and replays over all the text that it lists. */
#ifndef KERNEL_TEXT_DYN_TEXT_H
#define KERNEL_TEXT_DYN_TEXT_H

#include "replay.h"

struct dyn_text {
	struct range range;
	char type[16], owner[64], name[128];
};

struct listing {
	char withheld[32];	/* what follows "# withheld:" */
	struct dyn_text *texts;
	size_t count;
};

#define for_each_dyn_text(text, all) \
	for (const struct dyn_text *text = (all)->texts; text < (all)->texts + (all)->count; text++)

void listing_read(struct listing *all);
/* The first range whose name has @part in it, or NULL. */
const struct dyn_text *listing_find(const struct listing *all, const char *part);
/* Much is freed in the background. Returns whether no such name is left. */
bool wait_until_unlisted(const char *part);

/* Run @action. Do its records lead from all text before it to all text after? */
bool replays_all_text(void (*action)(void), struct records *records);

#endif
