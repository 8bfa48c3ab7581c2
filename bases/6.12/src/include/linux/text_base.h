/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code that accounts for kernel text is the same on each long-term kernel. This
 * header has what it needs and what differs between them, and so exists for each.
 */
#ifndef _LINUX_TEXT_BASE_H
#define _LINUX_TEXT_BASE_H

#ifndef __ASSEMBLY__
#include <linux/execmem.h>
#include <linux/unaligned.h>
#endif

#define module_text_base(mod)	((mod)->mem[MOD_TEXT].base)
#define perf_allow_all_cpus()	perf_allow_cpu()
#define SYSCTL_TABLE_END

/* What a handler of an fprobe gets after the fprobe. */
#define FPROBE_HANDLER_PARAMS \
	unsigned long ip, unsigned long ret_ip, struct pt_regs *regs, void *data
#define FPROBE_HANDLER_ARGS	ip, ret_ip, regs, data

#endif /* _LINUX_TEXT_BASE_H */
