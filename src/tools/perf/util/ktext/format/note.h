/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What perf record adds to the kernel's records about text. The format is in
 * Documentation/perf.data-file-format.txt.
 *
 * Stock perf gives up on a record type that it does not know, and in a pipe
 * also on a feature. So a note poses as the removal of a symbol at an address
 * that no map can hold. Some releases look for its sample_id right after the
 * name, so a recording has a copy there, of @len bytes. @kind comes after that.
 */
#ifndef __PERF_KTEXT_NOTE_H
#define __PERF_KTEXT_NOTE_H

#include <linux/perf_event.h>
#include <linux/types.h>

#define TEXT_NOTE_KSYM_TYPE	0x8000
#define TEXT_NOTE_ADDR		(~0ULL)
#define TEXT_NOTE_NAME		"perf_text_note"
#define TEXT_NOTE_VERSION	1
#define TEXT_NOTE_MAX_SIZE	61440
/* The seq of a note that has a time, and so is sorted among the records. */
#define TEXT_NOTE_TIMED		(~0U)
/* In the flags of a KSYMBOL with an owner: how many bytes lie between the name and that. */
#define TEXT_OWNER_GAP_SHIFT	8

/* A reader skips a kind that it does not know, and what follows a structure that it does. */
enum text_note_kind {
	TEXT_NOTE_BEGIN		= 1,
	TEXT_NOTE_SYMBOLS	= 2,
	TEXT_NOTE_SNAPSHOT	= 3,
	TEXT_NOTE_BYTES		= 4,
	TEXT_NOTE_LOSS		= 5,
	TEXT_NOTE_END		= 6,
	TEXT_NOTE_KPROBES	= 7,
	TEXT_NOTE_DROPPED	= 8,
	TEXT_NOTE_MODULE	= 9,	/* the strings name, build ID and path */
	TEXT_NOTE_CAUSE		= 10,
	TEXT_NOTE_HOOKS		= 11,
	TEXT_NOTE_HOOK		= 12,	/* an entry of the journal, as it is */
	TEXT_NOTE_HOOK_SITES	= 13,
};

struct text_note {
	struct perf_event_header header;
	u64 addr;
	u32 len;
	u16 ksym_type;
	u16 flags;
	char name[16];

	u16 kind;
	u16 size;
	u32 seq;
	u8 data[];
};

struct text_note_begin {
	u32 version;
	u32 flags;		/* as in model/text.h */
	u64 time;
	char machine[16];	/* as in uname */
	char boot_id[40];
	char build_id[48];	/* in hex */
};

/* Repeated without padding, each followed by name and owner as strings. */
struct text_note_symbol {
	u64 start;
	u32 len;
	u32 kind;
};

#define TEXT_SNAPSHOT_LAST	(1 << 0)
#define TEXT_SNAPSHOT_WHOLE	(1 << 1)
#define TEXT_SNAPSHOT_KCORE_DIR	(1 << 2)	/* its bytes are there, not in notes */
#define TEXT_SNAPSHOT_SLOTS	(1 << 3)

struct text_note_snapshot {
	u64 from, to;
	u64 flags;
};

struct text_note_bytes {
	u64 addr;
	u64 flags;
	u8 bytes[];
};

struct text_note_loss {
	u64 from, to;
	s32 cpu;
	u32 cause;
	u64 records;		/* may be missing */
};

/* Of the records that follow it in time. */
struct text_note_cause {
	u32 mechanism;		/* enum text_journal_mechanism */
	s32 pid, tid;
	char comm[16];
};

/* The hooks are recorded. This is one moment, by CLOCK_BOOTTIME and by the recording's clock. */
struct text_note_hooks {
	u64 boottime, time;
};

/* Followed by lines of /proc/text_hook_sites for that hook, as one string. */
struct text_note_hook_sites {
	u64 id;
	u64 skipped;		/* the lines in earlier notes; 0 starts over */
};

#define TEXT_KPROBE_RETURN	(1 << 0)

/* Repeated, for each kprobe that had a breakpoint at the start. */
struct text_note_kprobe {
	u64 addr;
	u64 flags;
};

/* Before the journal: how many records about text a CPU's buffer had no room for. */
struct text_note_dropped {
	u64 records;
	s32 cpu;
	u32 reserved;
};

struct text_note_end {
	u64 time;
	u64 flags;
};

#endif /* __PERF_KTEXT_NOTE_H */
