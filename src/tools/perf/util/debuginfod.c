// SPDX-License-Identifier: GPL-2.0
/*
 * libdebuginfod brings in libcurl and some twenty more libraries. Load it, as libdw
 * does, only when there is a server to ask.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <elfutils/debuginfod.h>

#include "debug.h"

static void *library;

#define CALL(function, ...) (((typeof(&function))dlsym(library, #function))(__VA_ARGS__))

debuginfod_client *debuginfod_begin(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (!urls || !*urls)
		return NULL;

	library = library ?: dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	if (library)
		return CALL(debuginfod_begin);

	pr_warning_once("Cannot use debuginfod: %s\n", dlerror());
	return NULL;
}

int debuginfod_find_debuginfo(debuginfod_client *client, const unsigned char *build_id,
			      int build_id_len, char **path)
{
	return CALL(debuginfod_find_debuginfo, client, build_id, build_id_len, path);
}

int debuginfod_find_source(debuginfod_client *client, const unsigned char *build_id,
			   int build_id_len, const char *filename, char **path)
{
	return CALL(debuginfod_find_source, client, build_id, build_id_len, filename, path);
}

void debuginfod_end(debuginfod_client *client)
{
	CALL(debuginfod_end, client);
}
