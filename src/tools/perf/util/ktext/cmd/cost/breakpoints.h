/* SPDX-License-Identifier: GPL-2.0 */
/* Where kprobes had a breakpoint in the kernel's text, and when. */
#ifndef __PERF_KTEXT_BREAKPOINTS_H
#define __PERF_KTEXT_BREAKPOINTS_H

#include "ktext/image/source.h"

enum text_answer {
	TEXT_MAYBE,
	TEXT_YES,
	TEXT_NO,
};

struct text_breakpoint {
	u64 addr;
	enum text_answer hooks_return;	/* is it a kretprobe's? */

	/* For the user: */
	u64 resumes_at;
	double period;

	/* private: */
	bool at_start, poked;
};

struct text_breakpoints {
	struct text_source *source;
	struct text_table by_addr;
};

/* Those that perf record found at the start, and those that it saw come or go. */
int text_breakpoints__init(struct text_breakpoints *all, struct text_source *source);
void text_breakpoints__exit(struct text_breakpoints *all);
/* If perf record had no list of kprobes, see whether the instruction at @addr is one. */
int text_breakpoints__look_at(struct text_breakpoints *all, u64 addr);

static inline struct text_breakpoint *text_breakpoints__find(struct text_breakpoints *all, u64 addr)
{
	return text_table__find(&all->by_addr, addr);
}

bool text_breakpoint__is_armed(struct text_breakpoints *all, const struct text_breakpoint *bp,
			       u64 time);

#endif /* __PERF_KTEXT_BREAKPOINTS_H */
