/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef __ARM64_KERNEL_FTRACE_LITERAL_H
#define __ARM64_KERNEL_FTRACE_LITERAL_H

#include <linux/types.h>

/* Writes a site's literal as ftrace writes its branch. Needs ftrace_lock. */
int ftrace_modify_literal(unsigned long addr, u64 val);

#endif /* __ARM64_KERNEL_FTRACE_LITERAL_H */
