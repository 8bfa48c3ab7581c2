/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's text over a recording: the symbol and the bytes at any address and moment. */
#ifndef __PERF_KTEXT_TEXT_H
#define __PERF_KTEXT_TEXT_H

#include "ktext/model/history.h"
#include "ktext/model/hooks.h"
#include "ktext/model/symbols.h"

/* Recordings hold these flags. A kernel with the registry, /proc/dyn_text, records all text. */
#define TEXT_HAS_REGISTRY	(1 << 0)
#define TEXT_WITHHELD_ADDRESSES	(1 << 1)
#define TEXT_WITHHELD_BYTES	(1 << 2)
#define TEXT_WITHHELD_BPF	(1 << 3)
#define TEXT_PER_CPU		(1 << 4)	/* no journal; early recordings do not say */
#define TEXT_FROM_JOURNAL	(1 << 5)
#define TEXT_NAMES_ONLY		(1 << 6)	/* and of those, only generated code and changes */
#define TEXT_MODULE_LEFT	(1 << 7)	/* so kernel_text.departed will not stay empty */
#define TEXT_WITHHELD		(TEXT_WITHHELD_ADDRESSES | TEXT_WITHHELD_BYTES | TEXT_WITHHELD_BPF)

struct kernel_text {
	struct text_history history;
	struct text_symbols symbols;
	struct text_symbols departed;	/* there from the start, but known only as they left */
	struct text_builds builds;
	struct text_hooks hooks;
	struct {
		u32 mechanism;
		struct text_task task;
	} cause;			/* of the records to come, with TEXT_FROM_JOURNAL */
	struct {
		u32 flags;
		char machine[16];	/* as in uname */
		char boot_id[40];
		char build_id[48];	/* in hex */
	} info;
	struct text_kprobe {
		u64 addr;
		bool hooks_return;
	} *kprobes;			/* those that had a breakpoint at the start */
	size_t nr_kprobes;
	bool has_kprobes;		/* perf record could list them */
	u64 begin, end;
	bool begun, ended;		/* the notes were seen; stock perf writes none */
	bool wants_kcore_dir;		/* the first snapshot is there, and not loaded yet */
	bool names_only;		/* keep no history */
	bool skips_last;		/* or no bytes of the last snapshot */

	/* private to format/records.c: */
	struct text_table cpus;
	u32 next_note;
};

/* Sets the architecture of a recording that has no notes. @machine is as in uname, or NULL. */
void kernel_text__set_machine(struct kernel_text *text, const char *machine);
void kernel_text__exit(struct kernel_text *text);
/* Among the departed too. */
struct text_sym *kernel_text__find_symbol(struct kernel_text *text, u64 time, u64 addr);
/* Writes an escaped "name+0x10", or "" and returns false. */
bool kernel_text__name(struct kernel_text *text, u64 time, u64 addr, char *buf, size_t size);

/* TEXT_PER_CPU and TEXT_WITHHELD_* as in @flags, and TEXT_HAS_REGISTRY if that is missing. */
u32 text_flags__shortcomings(u32 flags);
/* What one such shortcoming keeps from a recording. */
const char *text_flags__explain(u32 flag);

#endif /* __PERF_KTEXT_TEXT_H */
