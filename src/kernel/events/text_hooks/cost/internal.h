/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hit costs what its handler takes, plus the way there and back. A meter times the
 * first. The second cannot be timed from the inside, so it is found afterwards, by
 * putting an empty handler on an empty function in the same way.
 */
#ifndef _KERNEL_EVENTS_TEXT_HOOKS_COST_INTERNAL_H
#define _KERNEL_EVENTS_TEXT_HOOKS_COST_INTERNAL_H

#include <linux/sched/clock.h>
#include <linux/text_base.h>
#include <linux/text_meter.h>

#include "../internal.h"

/* The ways to a handler that differ in cost. */
enum text_path {
	TEXT_PATH_NONE,
	TEXT_PATH_FTRACE,
	TEXT_PATH_FTRACE_GUARDED,
	TEXT_PATH_FTRACE_REGS,
	TEXT_PATH_KPROBE_FTRACE,
	TEXT_PATH_KPROBE_JUMP,
	TEXT_PATH_KPROBE_ONE_TRAP,
	TEXT_PATH_KPROBE_TWO_TRAPS,
	TEXT_PATH_TRACEPOINT,
	TEXT_PATH_FENTRY,
	TEXT_PATH_FEXIT,
	TEXT_PATH_EVENT_PROG,	/* negative: it undoes what its carrier sees of measuring */
	/* These come on top of one of the above. */
	TEXT_PATH_KRETPROBE_RETURN,
	TEXT_PATH_FPROBE_RETURN,
	TEXT_PATHS
};

/* Shares and the costs of paths are multiplied by this. */
#define TEXT_COST_SCALE	1024

struct text_counts {
	u64 hits, returns, missed;
	u64 shared;		/* the hits on which other hooks took the same path */
	u64 shares;		/* for those, the sum of 1 / hooks */
	u64 syscall_shares;	/* the same for the hooks that slow down all system calls */
	u64 timed, untimed;	/* runs of a handler; untimed if the task was switched out */
	s64 ns;			/* of the timed ones */
};

struct text_meter {
	struct hlist_node node;
	struct text_hook_key key;
	struct text_counts __percpu *counts;
	enum text_path path, return_path;
	void *handlers[2];		/* that wrappers have replaced */
	const void *site;		/* a tracepoint, or the meter of a BPF trampoline */
	const struct text_hook_group *group;	/* only as a key */
	unsigned int nr_progs, nr_exits;	/* in the meter of a BPF trampoline */
	bool counts_hits;

	struct text_hook_cost cost;
	struct text_record *record;	/* once the hook has left, unless it was replaced */
};

/* meter.c */
void text_meter_find_overhead(struct text_meter *meter);
void text_meter_publish(struct text_meter *meter, const struct text_hook_key *key);
void text_meter_withdraw(struct text_meter *meter);
struct text_meter *text_meter_next(struct text_meter *meter, const void *a, const void *b);
void text_meter_hit(struct text_meter *meter, enum text_path path, unsigned int hooks);
void text_meter_start(struct text_stamp *stamp, struct text_meter *meter, u64 entered);
struct text_counts text_meter_read(const struct text_meter *meter);

#define text_meter_find(a, b)	text_meter_next(NULL, a, b)

/* wrappers.c. These need the locks that text_cost_lock() takes for that hook. */
void text_meter_attach(struct text_meter *meter, struct text_hook *hook);
void text_meter_detach(struct text_meter *meter, struct text_hook *hook);

/* session.c */
struct text_meter *text_meter_new(void);
void text_cost_lock(void);
void text_cost_unlock(void);

/* calibrate.c */
struct text_calibration {
	/* What a hit costs outside its handlers, with one, two and three hooks. */
	s64 cost[TEXT_PATHS][3];
	unsigned int known[TEXT_PATHS];
	s64 syscall;
};

int text_path_cost(struct text_calibration *calibration, const struct text_meter *meter,
		   const struct text_counts *counts, s64 *ns);

#endif /* _KERNEL_EVENTS_TEXT_HOOKS_COST_INTERNAL_H */
