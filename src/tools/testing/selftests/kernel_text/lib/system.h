/* SPDX-License-Identifier: GPL-2.0 */
/* Files and modules. What returns void ends the test if it fails. */
#ifndef KERNEL_TEXT_SYSTEM_H
#define KERNEL_TEXT_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../../kselftest.h"

#define TRACEFS "/sys/kernel/tracing/"

void fail_errno(const char *what) __attribute__((noreturn));
void start_tests(unsigned int count);
void *grow_array(void *array, size_t count, size_t size);

/* Appends, as truncating some tracefs files clears them. Returns 0 or -errno. */
int try_append(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));
void write_file(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));
char *read_file(const char *path, size_t *size);
void reset_tracing(void);

/* NAME.ko lies beside the test. */
const char *module_path(const char *name);
/* Returns 0 or -errno. */
int try_load_module(const char *name, const char *params);
void load_module(const char *name, const char *params);
void unload_module(const char *name);

void run_on_cpu(int cpu);

#endif
