// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>

#include "ktext/image/kcore.h"
#include "ktext/record/output.h"
#include "ktext/record/snapshot.h"

/* With @opening, only what is in no file. */
static bool is_wanted(const struct text_region *region, const struct text_scan *scan,
		      const struct text_opening *opening)
{
	/* Without a registry, kallsyms only hints at where these are. */
	if (region->kind >= TEXT_KIND_MODULE && !(scan->flags & TEXT_HAS_REGISTRY))
		return false;
	if (!opening || region->kind > TEXT_KIND_MODULE)
		return true;
	return region->module && text_opening__has_module(opening, region->module);
}

int text_snapshot__read_unfiled(struct text_snapshot *snapshot, const struct text_scan *scan,
				const struct text_opening *opening)
{
	struct text_kcore *kcore = text_kcore__open("/proc/kcore");
	int err = kcore ? 0 : -errno;
	size_t i;

	for (i = 0; i < scan->nr_regions && !err; i++) {
		const struct text_region *region = &scan->regions[i];
		u8 *data;

		if (!region->len || !is_wanted(region, scan, opening))
			continue;
		data = text_snapshot__add(snapshot, region->start, region->len,
					  region->kind == TEXT_KIND_KPROBE);
		err = data ? text_kcore__read(kcore, region->start, data, region->len) : -ENOMEM;
	}

	text_kcore__close(kcore);
	if (err)
		text_snapshot__exit(snapshot);
	return err;
}

int text_snapshot__read_all(struct text_snapshot *snapshot)
{
	struct text_scan scan;
	int err = text_scan__read(&scan, "/proc/kallsyms", "/proc/dyn_text") ?:
		  text_snapshot__read_unfiled(snapshot, &scan, NULL);

	text_scan__exit(&scan);
	snapshot->whole = snapshot->nr;
	return err;
}

void text_snapshot__write_kprobes(struct text_output *out)
{
	const char *debugfs = debugfs__mountpoint();
	char path[PATH_MAX], *line = NULL, type;
	struct text_note_kprobe kprobes[256];
	size_t nr = 0, size = 0;
	FILE *fp;
	u64 addr;

	if (!debugfs)
		return;
	scnprintf(path, sizeof(path), "%s/kprobes/list", debugfs);
	fp = fopen(path, "r");
	if (!fp)
		return;

	while (getline(&line, &size, fp) > 0) {
		/* Each flag, such as [DISABLED] or [OPTIMIZED], means that there is none. */
		if (sscanf(line, "%" SCNx64 " %c", &addr, &type) != 2 || !addr ||
		    strstr(line, "]\n"))
			continue;
		kprobes[nr].addr = addr;
		kprobes[nr].flags = type == 'r' ? TEXT_KPROBE_RETURN : 0;
		if (++nr == ARRAY_SIZE(kprobes)) {
			text_output__note(out, TEXT_NOTE_KPROBES, kprobes, sizeof(kprobes));
			nr = 0;
		}
	}
	free(line);
	fclose(fp);
	text_output__note(out, TEXT_NOTE_KPROBES, kprobes, nr * sizeof(*kprobes));
}
