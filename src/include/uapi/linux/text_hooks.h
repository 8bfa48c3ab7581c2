/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* Hooks on kernel text. See Documentation/trace/text-hooks.rst. */
#ifndef _UAPI_LINUX_TEXT_HOOKS_H
#define _UAPI_LINUX_TEXT_HOOKS_H

#include <linux/ioctl.h>
#include <linux/types.h>

enum text_hook_type {
	TEXT_HOOK_FTRACE	= 1,
	TEXT_HOOK_GRAPH		= 2,
	TEXT_HOOK_DIRECT	= 3,
	TEXT_HOOK_LIVEPATCH	= 4,
	TEXT_HOOK_KPROBE	= 5,
	TEXT_HOOK_KRETPROBE	= 6,
	TEXT_HOOK_FPROBE	= 7,
	TEXT_HOOK_KPROBE_MULTI	= 8,
	TEXT_HOOK_KRETPROBE_MULTI = 9,
	TEXT_HOOK_TRACEPOINT	= 10,
	TEXT_HOOK_FENTRY	= 11,
	TEXT_HOOK_FEXIT		= 12,
	TEXT_HOOK_FMOD_RET	= 13,
	TEXT_HOOK_LSM		= 14,
	TEXT_HOOK_FREPLACE	= 15,
	/* What a LOAD or UNLOAD is of. */
	TEXT_HOOK_MODULE	= 16,
	TEXT_HOOK_BPF_PROG	= 17,
};

#define TEXT_HOOK_CHANGES	(1 << 0)	/* can change what the kernel does */
#define TEXT_HOOK_EXITED	(1 << 1)	/* the entry's process is gone */

/*
 * The data of the journal's entries from ATTACH on. The strings place, handler and
 * cgroup follow. The entry's addr is the first site, and its len the number of sites.
 */
struct text_hook_info {
	__u64 serial;		/* in the log, from 1; otherwise 0 */
	__u64 id;		/* of the hook; never used again */
	__u64 boottime;		/* when it happened, by CLOCK_BOOTTIME */
	__u32 uid;
	__s32 own_pid;		/* as the process itself sees it */
	__u32 prog_id;		/* of a BPF program, or 0 */
	__u32 link_id;
	__u16 type;
	__u16 flags;
	__u32 reserved;
};

/* On /proc/text_cost. Returns the nanoseconds since the open. */
#define TEXT_COST_IOC_STOP	_IOR('$', 0x82, __u64)

#define TEXT_COST_CARRIER	(1 << 0)	/* not a hook: the users in its group share it */
#define TEXT_COST_COUNTED	(1 << 1)	/* hits is known */

/* The data of a COST entry, which follows the ATTACH entry of its hook. */
struct text_hook_cost {
	__u64 group;		/* 0 if the hook is attached by itself */
	__u64 hits;
	__u64 missed;
	__s64 handler_ns;
	__s64 mechanism_ns;
	__u64 flags;
};

#endif /* _UAPI_LINUX_TEXT_HOOKS_H */
