/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SAMPLES_DYN_TEXT_EXEC_MEMORY_H
#define _SAMPLES_DYN_TEXT_EXEC_MEMORY_H

#include <linux/types.h>

/* An executable copy of at most a page of position-independent code, or NULL. */
void *sample_exec_copy(const void *code, size_t size);
void sample_exec_free(void *copy);

#endif /* _SAMPLES_DYN_TEXT_EXEC_MEMORY_H */
