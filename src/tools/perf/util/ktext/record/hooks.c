// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <time.h>
#include <linux/time64.h>

#include "ktext/format/hooks.h"
#include "ktext/record/hooks.h"
#include "ktext/record/output.h"

u64 text_hooks__boottime(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* Writes the first of @lines, all of one hook, if it is @wanted. Returns the rest. */
static const char *write_sites_of_one(struct text_output *out, const char *lines,
				      const struct text_table *wanted)
{
	struct {
		struct text_note_hook_sites head;
		char lines[TEXT_NOTE_MAX_SIZE - sizeof(struct text_note_hook_sites)];
	} note;
	size_t len, size = 0;
	u64 count = 0;

	note.head = (struct text_note_hook_sites){ .id = strtoull(lines, NULL, 10) };
	do {
		len = *lines && strtoull(lines, NULL, 10) == note.head.id ?
		      strchrnul(lines, '\n') + 1 - lines : 0;
		if (!len || size + len >= sizeof(note.lines)) {
			note.lines[size] = '\0';
			if (text_table__find(wanted, note.head.id))
				text_output__note(out, TEXT_NOTE_HOOK_SITES, &note,
						  sizeof(note.head) + size + 1);
			note.head.skipped = count;
			size = 0;
		}
		memcpy(note.lines + size, lines, len);
		size += len;
		lines += len;
		count++;
	} while (len);
	return lines;
}

void text_hooks__write_sites(struct text_output *out, const struct text_entries *entries)
{
	const struct text_journal_entry *entry;
	struct text_entries sites = {};
	struct text_table wanted = {};
	struct text_hook hook;
	const char *lines;

	text_entries__for_each(entries, entry) {
		if (!text_entry__is_of_hook(entry) || !text_hook__parse(&hook, entry))
			continue;
		if (hook.kind != TEXT_JOURNAL_DETACH && hook.nr_sites > 1)
			text_table__findnew(&wanted, hook.info.id, 1);
		else
			text_table__remove(&wanted, hook.info.id);
	}

	/* Without them, a reader says that it does not know the functions. */
	if (wanted.map.sz && !text_entries__read_file(&sites, "/proc/text_hook_sites")) {
		for (lines = (char *)sites.data; *lines; )
			lines = write_sites_of_one(out, lines, &wanted);
	}
	text_table__exit(&wanted);
	free(sites.data);
}

void text_hooks__write_all(struct text_output *out, u64 now, bool with_sites)
{
	struct text_note_hooks note = { text_hooks__boottime(), now };
	const struct text_journal_entry *entry;
	struct text_entries hooks = {};

	if (!text_entries__read_file(&hooks, "/proc/text_hooks")) {
		text_output__note(out, TEXT_NOTE_HOOKS, &note, sizeof(note));
		text_entries__for_each(&hooks, entry)
			text_output__note(out, TEXT_NOTE_HOOK, entry, entry->size);
		if (with_sites)
			text_hooks__write_sites(out, &hooks);
	}
	free(hooks.data);
}
