/* SPDX-License-Identifier: GPL-2.0 */
/* What differs for these modules between long-term kernels. It needs nothing of the series. */
#ifndef _KERNEL_TEXT_MODULES_BASE_H
#define _KERNEL_TEXT_MODULES_BASE_H

#include <linux/ftrace.h>
#include <linux/unaligned.h>

#define FPROBE_PARAMS \
	struct fprobe *probe, unsigned long ip, unsigned long ret_ip, struct pt_regs *regs, \
	void *data

/* An entry handler ends with "return FPROBE_GO_ON". */
#define fprobe_entry_result	int
#define FPROBE_GO_ON		0

/* How many nested calls fit on a task's stack of records, with a PID in each. */
#define RETURN_DEPTH		50

#define fprobe_pool_size(fp)	((fp)->rethook->pool.nr_objs)

/* For one direct call at a time. */
static struct ftrace_ops direct_ops __maybe_unused;

static inline int direct_release(unsigned long addr)
{
	int err = unregister_ftrace_direct(&direct_ops, addr, true);

	/* It still points at the filters that were freed. */
	if (!err)
		direct_ops = (struct ftrace_ops){};
	return err;
}

#define direct_register(ip, addr) \
	(ftrace_set_filter_ip(&direct_ops, ip, 0, 1) ?: register_ftrace_direct(&direct_ops, addr))
#define direct_unregister(ip, addr)	direct_release(addr)
#define direct_modify(ip, old, new)	modify_ftrace_direct(&direct_ops, new)

#endif /* _KERNEL_TEXT_MODULES_BASE_H */
