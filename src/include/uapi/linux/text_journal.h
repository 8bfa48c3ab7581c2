/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* /proc/text_journal. See Documentation/trace/text-journal.rst. */
#ifndef _UAPI_LINUX_TEXT_JOURNAL_H
#define _UAPI_LINUX_TEXT_JOURNAL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Changes to bytes too, and not only names. */
#define TEXT_JOURNAL_POKES	(1 << 0)
/* Also the entries from TEXT_JOURNAL_ATTACH on, if the reader may see hooks. */
#define TEXT_JOURNAL_HOOKS	(1 << 1)
/* The clock of a perf event that does not set use_clockid. */
#define TEXT_JOURNAL_PERF_CLOCK	(-1)

struct text_journal_start {
	__u32 flags;
	__s32 clockid;
};

#define TEXT_JOURNAL_IOC_START	_IOW('$', 0x80, struct text_journal_start)
/* The reader's clock. Every entry with an earlier time can be read by then. */
#define TEXT_JOURNAL_IOC_TIME	_IOR('$', 0x81, __u64)

enum text_journal_kind {
	TEXT_JOURNAL_ARRIVAL	= 1,	/* data: the strings name and owner */
	TEXT_JOURNAL_DEPARTURE	= 2,	/* the same */
	TEXT_JOURNAL_POKE	= 3,	/* data: old_len old bytes, then len new ones */
	TEXT_JOURNAL_MODULE	= 4,	/* data: the strings name, build ID in hex, and path */
	TEXT_JOURNAL_LOSS	= 5,	/* data: struct text_journal_loss */
	/* data: struct text_hook_info, from <linux/text_hooks.h> */
	TEXT_JOURNAL_ATTACH	= 6,
	TEXT_JOURNAL_CHANGE	= 7,
	TEXT_JOURNAL_DETACH	= 8,
	TEXT_JOURNAL_LOAD	= 9,
	TEXT_JOURNAL_UNLOAD	= 10,
	TEXT_JOURNAL_COST	= 11,	/* data: struct text_hook_cost; only in /proc/text_cost */
};

enum text_journal_mechanism {
	TEXT_BY_UNKNOWN		= 0,
	TEXT_BY_JUMP_LABEL	= 1,
	TEXT_BY_STATIC_CALL	= 2,
	TEXT_BY_FTRACE		= 3,
	TEXT_BY_KPROBE		= 4,
	TEXT_BY_BPF		= 5,
	TEXT_BY_MODULE		= 6,
	TEXT_BY_LIVEPATCH	= 7,
	TEXT_BY_KGDB		= 8,
	TEXT_BY_JIT		= 9,
};

/* The task asked earlier, and a worker did it. It may have exited or changed its name since. */
#define TEXT_JOURNAL_DEFERRED	(1 << 0)

struct text_journal_entry {
	__u16 size;		/* with the data; a multiple of 8 */
	__u8 kind;
	__u8 mechanism;
	__u32 cpu;
	__u64 seq;
	__u64 time;
	__u64 addr;
	__u32 len;
	__u16 old_len;
	__u8 ksym_type;		/* PERF_RECORD_KSYMBOL_TYPE_*, for a name */
	__u8 flags;
	__s32 pid;		/* 0 for the kernel itself, -1 outside the reader's namespace */
	__s32 tid;
	char comm[16];
	__u8 data[];
};

/* The entries from seq on are missing. The last of them had the entry's time. */
struct text_journal_loss {
	__u64 count;
	__u64 first_time;
};

#endif /* _UAPI_LINUX_TEXT_JOURNAL_H */
