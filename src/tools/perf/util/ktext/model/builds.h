/* SPDX-License-Identifier: GPL-2.0 */
/* The builds of each module that a recording has seen loaded. */
#ifndef __PERF_KTEXT_BUILDS_H
#define __PERF_KTEXT_BUILDS_H

#include <stdbool.h>

#include "ktext/model/table.h"

struct text_build {
	char *module, *id, *path;	/* the ID is in hex; it and the path may be "" */
	bool is_rebuild;		/* another build of that module came first */

	/* See image/module-file.c and image/lines.c. */
	bool searched;
	char *file;
	struct text_dwarf *dwarf;
};

struct text_builds {
	struct text_build **all;
	size_t nr;
	struct text_table latest;	/* by module */
};

/* From now on that module's symbols are of this build. Returns 0 or -ENOMEM. */
int text_builds__load(struct text_builds *builds, const char *module, const char *id,
		      const char *path);
struct text_build *text_builds__latest(const struct text_builds *builds, const char *module);
void text_builds__exit(struct text_builds *builds);

#endif /* __PERF_KTEXT_BUILDS_H */
