/* SPDX-License-Identifier: GPL-2.0 */
/* Hooks on kernel text: what each one is, who attached it, and when it came and went. */
#ifndef __PERF_KTEXT_HOOKS_H
#define __PERF_KTEXT_HOOKS_H

#include <stdbool.h>
#include <linux/text_hooks.h>

#include "ktext/model/table.h"

struct text_task {
	int pid, tid;
	char comm[16];
};

/* A hook, or in the kernel's log something that happened to one. */
struct text_hook {
	struct text_hook_info info;	/* its boottime is 0 if that is not known */
	u8 kind;			/* enum text_journal_kind */
	struct text_task task;		/* the pid is TEXT_PID_UNKNOWN if the owner is */
	u64 addr;			/* of the first site, or 0 */
	u32 nr_sites;
	char *place, *handler, *cgroup;	/* any bytes */

	struct text_hook_site {
		u64 addr;
		char *name;
	} *sites;			/* may be fewer than @nr_sites, or more for a tracepoint */
	size_t nr_named;

	u64 from, until;		/* in the recording's time; from is 0 at its start */
	u64 detached;			/* by CLOCK_BOOTTIME, or 0 */
	struct text_hook_cost cost;
};

#define TEXT_PID_UNKNOWN (-2)

struct text_hooks {
	struct text_hook *all;
	size_t nr;
	bool known;			/* the kernel could be asked */
	u64 boottime, time;		/* one moment, by both clocks */

	/* private: */
	struct text_table by_id;
};

/* These copy the strings, and return 0 or -ENOMEM. */
int text_hooks__append(struct text_hooks *hooks, const struct text_hook *hook);
/* Applies an ATTACH, CHANGE or DETACH that happened at @time. Ignores other kinds. */
int text_hooks__apply(struct text_hooks *hooks, const struct text_hook *event, u64 time);
/* For a hook that text_hooks__apply() has seen. */
int text_hooks__add_site(struct text_hooks *hooks, u64 id, u64 addr, const char *name);
void text_hooks__forget_sites(struct text_hooks *hooks, u64 id);
int text_hook__add_site(struct text_hook *hook, u64 addr, const char *name);
void text_hooks__exit(struct text_hooks *hooks);

/* "kprobe", "fentry" and so on. */
const char *text_hook__mechanism(const struct text_hook *hook);

#endif /* __PERF_KTEXT_HOOKS_H */
