/* SPDX-License-Identifier: GPL-2.0 */
/* Whoever loads code or starts a task chooses its name. Print such names as mere text. */
#ifndef __PERF_TEXT_ESCAPE_H
#define __PERF_TEXT_ESCAPE_H

#include <stddef.h>
#include <stdio.h>

/* Holds a KSYM_NAME_LEN name of which every byte needs escaping. */
#define TEXT_ESCAPED_SIZE 2304

/* Controls and whatever is not UTF-8 become \xNN. Returns @buf. */
char *text_escape(const char *name, char *buf, size_t size);
/* A JSON string, quotes included. */
void text_escape__json(const char *name, FILE *fp);

#endif /* __PERF_TEXT_ESCAPE_H */
