/* SPDX-License-Identifier: GPL-2.0 */
/* What differs for these modules between long-term kernels. It needs nothing of the series. */
#ifndef _KERNEL_TEXT_MODULES_BASE_H
#define _KERNEL_TEXT_MODULES_BASE_H

#include <linux/ftrace.h>

#include <asm/unaligned.h>

#define FPROBE_PARAMS	struct fprobe *probe, unsigned long ip, struct pt_regs *regs, void *data

/* An entry handler ends with "return FPROBE_GO_ON". */
#define fprobe_entry_result	void
#define FPROBE_GO_ON		((void)0)

/* Each record in the pool has a reference. */
/* How many nested calls fit on a task's stack of records, with a PID in each. */
#define RETURN_DEPTH		56

#define fprobe_pool_size(fp)	refcount_read(&(fp)->rethook->ref)

#define direct_register		register_ftrace_direct
#define direct_unregister	unregister_ftrace_direct
#define direct_modify		modify_ftrace_direct

#endif /* _KERNEL_TEXT_MODULES_BASE_H */
