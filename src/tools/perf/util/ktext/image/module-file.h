/* SPDX-License-Identifier: GPL-2.0 */
/* Find the file of a module by its build ID. */
#ifndef __PERF_KTEXT_MODULE_FILE_H
#define __PERF_KTEXT_MODULE_FILE_H

#include "ktext/model/symbols.h"

struct build_id;

#define TEXT_BUILD_NAME_SIZE 256

/* Returns false if @hex is empty. */
bool text_build_id__parse(const char *hex, struct build_id *id);
bool text_file__has_build_id(const char *path, const char *hex);
/* Writes "[module@1a2b3c4d]", escaped, and returns @buf. */
char *text_build__name(const char *module, const char *hex, char *buf);
/* The file, or NULL. It is looked for once. */
const char *text_build__file(struct text_build *build);

#endif /* __PERF_KTEXT_MODULE_FILE_H */
