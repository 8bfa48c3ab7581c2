// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ktext/model/builds.h"

static struct text_build *add(struct text_builds *builds, const char *module, const char *id,
			      const char *path)
{
	struct text_build *build = calloc(1, sizeof(*build) + strlen(module) + strlen(id) +
					     strlen(path) + 3);

	if (!build || !text_append(builds->all, builds->nr)) {
		free(build);
		return NULL;
	}
	builds->all[builds->nr - 1] = build;

	build->module = (char *)(build + 1);
	build->id = stpcpy(build->module, module) + 1;
	build->path = stpcpy(build->id, id) + 1;
	strcpy(build->path, path);
	build->is_rebuild = text_builds__latest(builds, module);
	return build;
}

int text_builds__load(struct text_builds *builds, const char *module, const char *id,
		      const char *path)
{
	struct text_build *build = NULL, **latest = NULL;
	size_t i;

	for (i = 0; i < builds->nr && !build; i++) {
		if (!strcmp(builds->all[i]->id, id) && !strcmp(builds->all[i]->module, module))
			build = builds->all[i];
	}

	build = build ?: add(builds, module, id, path);
	if (build)
		latest = text_table__findnew_name(&builds->latest, build->module, 0,
						  sizeof(*latest));
	if (!latest)
		return -ENOMEM;
	*latest = build;
	return 0;
}

struct text_build *text_builds__latest(const struct text_builds *builds, const char *module)
{
	struct text_build **latest = text_table__find_name(&builds->latest, module, 0);

	return latest ? *latest : NULL;
}

void text_builds__exit(struct text_builds *builds)
{
	text_table__exit(&builds->latest);
	while (builds->nr--) {
		free(builds->all[builds->nr]->file);
		free(builds->all[builds->nr]);
	}
	free(builds->all);
}
