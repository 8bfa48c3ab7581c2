// SPDX-License-Identifier: GPL-2.0
/* List the modules of a recording, and find the file of each. */
#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "debug.h"
#include "dso.h"
#include "ktext/image/module-file.h"
#include "ktext/image/module.h"
#include "path.h"
#include "symbol.h"

#define MAX_DEPTH 16

struct search {
	struct text_modules *modules;
	size_t missing;
};

struct text_module *text_modules__find(const struct text_modules *modules, const char *name)
{
	size_t i;

	/* Backwards, because the symbols of a module come one after another. */
	for (i = modules->nr; i--;) {
		if (!strcmp(modules->modules[i].name, name))
			return &modules->modules[i];
	}
	return NULL;
}

static int list_modules(struct text_modules *modules)
{
	const struct text_symbols *symbols = &modules->text->symbols;
	size_t i;

	for (i = 0; i < symbols->nr_dynamic; i++) {
		const struct text_sym *sym = symbols->dynamic[i], **slot;
		struct text_module *module;

		if (sym->kind != TEXT_KIND_MODULE || !text_sym__is_live(sym, modules->time))
			continue;
		module = text_modules__find(modules, sym->owner) ?:
			 text_append(modules->modules, modules->nr);
		slot = module ? text_append(module->syms, module->nr_syms) : NULL;
		if (!slot)
			return -ENOMEM;
		module->name = sym->owner;
		*slot = sym;
	}
	return 0;
}

static int try_plain_file(struct search *s, struct text_module *module, const char *path)
{
	const struct text_build *build = module->syms[0]->build;
	bool by_build_id = build && *build->id;
	int err;

	if (by_build_id && !text_file__has_build_id(path, build->id))
		return -ENOEXEC;

	err = text_module__open(module, s->modules, path);
	module->by_build_id = !err && by_build_id;
	return err;
}

/* @comp is as in struct kmod_path. Only lack of memory is an error. */
static int try_file(struct search *s, struct text_module *module, const char *path, int comp)
{
	char plain[KMOD_DECOMP_LEN] = "", **result;
	int err, fd, why;

	if (module->path || !is_regular_file(path))
		return 0;

	fd = comp ? filename__decompress(path, plain, sizeof(plain), comp, &why) : -1;
	err = try_plain_file(s, module, fd >= 0 && *plain ? plain : path);
	if (fd >= 0)
		close(fd);
	if (fd >= 0 && *plain)
		unlink(plain);
	if (err == -ENOMEM)
		return err;

	s->missing -= !err;
	result = err ? &module->misfit : &module->path;
	*result = *result ?: strdup(path);
	return *result ? 0 : -ENOMEM;
}

/* Tries @path for the module that it is named after. */
static int offer_file(struct search *s, const char *path)
{
	struct text_module *module = NULL;
	struct kmod_path parsed;
	int err;

	if (!strstr(path, ".ko"))
		return 0;
	if (kmod_path__parse_name(&parsed, path))
		return -ENOMEM;

	/* The name comes in brackets. */
	if (parsed.kmod && *parsed.name == '[') {
		parsed.name[strlen(parsed.name) - 1] = '\0';
		module = text_modules__find(s->modules, parsed.name + 1);
	}
	err = module ? try_file(s, module, path, parsed.comp) : 0;
	free(parsed.name);
	return err;
}

/* Looks in @path, and @depth levels below. Links to directories are not followed. */
static int offer_directory(struct search *s, const char *path, int depth)
{
	DIR *dir = s->missing ? opendir(path) : NULL;
	char child[PATH_MAX];
	struct dirent *entry;
	struct stat st;
	int err = 0;

	while (dir && !err && s->missing && (entry = readdir(dir))) {
		if (*entry->d_name == '.')
			continue;
		path__join(child, sizeof(child), path, entry->d_name);
		if (depth && !lstat(child, &st) && S_ISDIR(st.st_mode))
			err = offer_directory(s, child, depth - 1);
		else
			err = offer_file(s, child);
	}
	if (dir)
		closedir(dir);
	return err;
}

/* A file that the user names need not be named after its module. */
static int offer_named_file(struct search *s, const char *path)
{
	struct text_modules *modules = s->modules;
	size_t i, missing = s->missing;
	int err = offer_file(s, path);

	for (i = 0; i < modules->nr && !err && s->missing == missing; i++) {
		struct text_module *module = &modules->modules[i];
		char *misfit = module->misfit;

		err = try_file(s, module, path, 0);
		if (module->misfit != misfit)
			free(module->misfit);
		module->misfit = misfit;
	}
	return err;
}

static int search_list(struct search *s, const char *list)
{
	char *copy = strdup(list), *rest = copy, *path;
	int err = copy ? 0 : -ENOMEM;
	struct stat st;

	while (!err && (path = strsep(&rest, ":"))) {
		if (stat(path, &st)) {
			err = -errno;
			pr_err("Cannot look for modules in '%s': %m\n", path);
		} else if (S_ISDIR(st.st_mode)) {
			err = offer_directory(s, path, MAX_DEPTH);
		} else {
			err = offer_named_file(s, path);
		}
	}
	free(copy);
	return err;
}

static int search_recorded_paths(struct search *s)
{
	int err = 0;
	size_t i;

	for (i = 0; i < s->modules->nr && !err; i++) {
		struct text_module *module = &s->modules->modules[i];
		struct text_build *build = module->syms[0]->build;

		if (build && text_build__file(build))
			err = try_file(s, module, build->file, 0);
		if (build && !err)
			err = offer_file(s, build->path);
	}
	return err;
}

/* If vmlinux lies where it was built, modules.order beside it lists the modules. */
static int search_build_tree(struct search *s)
{
	char vmlinux[PATH_MAX], path[PATH_MAX], line[PATH_MAX];
	const char *top;
	int err = 0;
	FILE *order;

	if (!*s->modules->vmlinux->path)
		return 0;
	scnprintf(vmlinux, sizeof(vmlinux), "%s", s->modules->vmlinux->path);
	top = dirname(vmlinux);
	path__join(path, sizeof(path), top, "modules.order");

	order = fopen(path, "r");
	while (order && !err && s->missing && fgets(line, sizeof(line), order)) {
		/* Linux 6.1 lists NAME.ko, and 6.12 lists NAME.o. */
		*(strrchr(strim(line), '.') ?: line) = '\0';
		scnprintf(path, sizeof(path), "%s/%s.ko", top, line);
		err = offer_file(s, path);
	}
	if (order)
		fclose(order);
	return err ?: offer_directory(s, top, 0);
}

static int search_installed(struct search *s, const char *release)
{
	char path[PATH_MAX];

	if (!release)
		return 0;
	scnprintf(path, sizeof(path), "%s/lib/modules/%s", symbol_conf.symfs, release);
	return offer_directory(s, path, MAX_DEPTH);
}

int text_modules__load(struct text_modules *modules, const char *release, const char *search)
{
	struct search s = { modules, 0 };
	int err = list_modules(modules);

	s.missing = modules->nr;
	if (!err && search)
		err = search_list(&s, search);

	return err ?: search_recorded_paths(&s) ?: search_build_tree(&s) ?:
	       search_installed(&s, release) ?:
	       offer_directory(&s, ".", 0) ?: text_modules__link(modules);
}

void text_modules__exit(struct text_modules *modules)
{
	while (modules->nr) {
		struct text_module *module = &modules->modules[--modules->nr];

		text_module__close(module);
		free(module->misfit);
		free(module->syms);
	}
	free(modules->modules);
}
