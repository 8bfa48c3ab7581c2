// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "build-id.h"
#include "ktext/image/module-file.h"
#include "ktext/ktext.h"
#include "path.h"
#include "symbol.h"

bool text_build_id__parse(const char *hex, struct build_id *id)
{
	*id = (struct build_id){};
	while (id->size < min(sizeof(id->data), strlen(hex) / 2) &&
	       sscanf(hex + 2 * id->size, "%2hhx", &id->data[id->size]) == 1)
		id->size++;
	return id->size;
}

/* The kernel pads a short one with zeroes. */
bool text_file__has_build_id(const char *path, const char *hex)
{
	struct build_id wanted, its = {};

	return text_build_id__parse(hex, &wanted) && is_regular_file(path) &&
	       filename__read_build_id(path, &its) > 0 &&
	       !memcmp(wanted.data, its.data, sizeof(its.data));
}

char *text_build__name(const char *module, const char *hex, char *buf)
{
	char escaped[TEXT_BUILD_NAME_SIZE - 16];

	scnprintf(buf, TEXT_BUILD_NAME_SIZE, "[%s@%.8s]",
		  text_escape(module, escaped, sizeof(escaped)), hex);
	return buf;
}

static void try_file(struct text_build *build, const char *path)
{
	if (!build->file && text_file__has_build_id(path, build->id))
		build->file = strdup(path);
}

static void try_cache(struct text_build *build, const char *dir)
{
	char path[PATH_MAX];

	if (!dir)
		return;
	path__join(path, sizeof(path), dir, "elf");
	try_file(build, path);
}

const char *text_build__file(struct text_build *build)
{
	char path[PATH_MAX], *dir;
	glob_t here = {};
	size_t i;

	if (build->searched || strlen(build->id) < 4)
		return build->file;
	build->searched = true;

	/* Only the file itself leads libdw to debug information beside it. */
	symbol__join_symfs(path, build->path);
	try_file(build, path);
	try_cache(build, build_id_cache__linkname(build->id, path, sizeof(path)));

	/* perf points that link at kallsyms when it later meets the module without its file. */
	dir = build_id_cache__cachedir(build->id, build->path, NULL, false, false);
	try_cache(build, dir);
	free(dir);

	if (!build->file && !glob("*.ko", 0, NULL, &here)) {
		for (i = 0; i < here.gl_pathc; i++)
			try_file(build, here.gl_pathv[i]);
		globfree(&here);
	}

	scnprintf(path, sizeof(path), "%s/usr/lib/debug/.build-id/%.2s/%s.debug", symbol_conf.symfs,
		  build->id, build->id + 2);
	try_file(build, path);
	return build->file;
}
