/* SPDX-License-Identifier: GPL-2.0 */
/* Find a function in the kernel's BTF, as fentry needs. */
#ifndef KERNEL_TEXT_BTF_H
#define KERNEL_TEXT_BTF_H

#include <stdint.h>

/* @module is "" for the kernel proper. Returns the type ID, or 0. */
uint32_t btf_function_id(const char *module, const char *name);
/* Returns a descriptor for the BTF of @module, or -1. */
int btf_open_module(const char *module);

#endif
