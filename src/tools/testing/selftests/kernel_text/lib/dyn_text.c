// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "dyn_text.h"

#define WITHHELD "# withheld:"

void listing_read(struct listing *all)
{
	char *file = read_file("/proc/dyn_text", NULL), *rest = file, *line;

	*all = (struct listing){};
	snprintf(all->withheld, sizeof(all->withheld), "%s",
		 strsep(&rest, "\n") + strlen(WITHHELD));

	while ((line = strsep(&rest, "\n")) && *line) {
		struct dyn_text *text;

		all->texts = grow_array(all->texts, all->count, sizeof(*text));
		text = &all->texts[all->count++];
		errno = EINVAL;
		if (sscanf(line, "%" SCNx64 " %" SCNu64 " %15s %63s %127s", &text->range.start,
			   &text->range.end, text->type, text->owner, text->name) != 5)
			fail_errno(line);
		text->range.end += text->range.start;
	}
	free(file);
}

const struct dyn_text *listing_find(const struct listing *all, const char *part)
{
	for_each_dyn_text(text, all) {
		if (strstr(text->name, part))
			return text;
	}
	return NULL;
}

bool wait_until_unlisted(const char *part)
{
	struct listing all;
	bool listed = true;

	for (int tries = 0; listed && tries < 300; tries++) {
		usleep(50000);
		listing_read(&all);
		listed = listing_find(&all, part);
		free(all.texts);
	}
	return !listed;
}

static void add_all_text(struct image *image)
{
	struct listing all;

	image_add_kernel(image);
	listing_read(&all);
	/* A page of kprobe slots has bytes only where a slot is in use. */
	for_each_dyn_text(text, &all) {
		if (strcmp(text->type, "kprobe"))
			image_add(image, text->range);
	}
	free(all.texts);
}

/* A snapshot takes time, so take one again until nothing changed meanwhile. */
static void snapshot(struct image *image)
{
	bool changed = true;

	while (changed) {
		struct listener *listener = listener_start_small();
		struct records records;

		image_free(image);
		add_all_text(image);
		listener_stop(listener, &records);
		changed = records.count || records.lost;
	}
}

bool replays_all_text(void (*action)(void), struct records *records)
{
	struct listener *listener = listener_start();
	struct image before = {}, after = {};
	struct replay result;
	bool exact;

	snapshot(&before);
	action();
	snapshot(&after);
	listener_stop(listener, records);

	exact = replay(&before, &after, records, &result);
	image_free(&before);
	image_free(&after);
	return exact && result.pokes;
}
