// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>

#include "build-id.h"
#include "copyfile.h"
#include "dso.h"
#include "ktext/image/module-file.h"
#include "ktext/record/cache.h"
#include "machine.h"
#include "symbol.h"
#include "text-base.h"
#include "util.h"

/* Samples wait meanwhile. A larger file gets a hard link, as any other in the cache does. */
#define MAX_COPY (32 << 20)

/* A hard link would change along with a file that "cp" or "make install" overwrites. */
static void copy_to_cache(const char *build_id, const char *path)
{
	char *dir = build_id_cache__cachedir(build_id, path, NULL, false, false);
	char copy[PATH_MAX];

	if (dir && !mkdir_p(dir, 0755)) {
		scnprintf(copy, sizeof(copy), "%s/elf", dir);
		if (access(copy, F_OK))
			copyfile(path, copy);
	}
	free(dir);
}

void text_cache__add_module(struct machine *machine, const struct text_journal_entry *entry)
{
	const char *build_id = text_entry__string(entry, 1), *path = text_entry__string(entry, 2);
	char name[TEXT_BUILD_NAME_SIZE];
	struct build_id id;
	struct stat st;
	struct dso *dso;

	if (!text_build_id__parse(build_id, &id))
		return;

	/* This puts it in the header's list, for perf archive and perf buildid-list. */
	dso = machine__findnew_dso(machine, text_build__name(text_entry__string(entry, 0), build_id,
							     name));
	if (dso) {
		dso__set_build_id(dso, &id);
		dso__set_hit(dso);
	}
	dso__put(dso);

	if (!buildid_cache_enabled() || !text_file__has_build_id(path, build_id) || stat(path, &st))
		return;
	if (st.st_size <= MAX_COPY)
		copy_to_cache(build_id, path);
	build_id_cache__add_s(build_id, path, NULL, false, false);
}
