/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Count and time hooks while somebody has /proc/text_cost open. At other times a
 * hit must not run one more instruction, so none of this is in its path: handlers
 * are swapped for wrappers, or are reached from a branch that was there already.
 */
#ifndef _LINUX_TEXT_METER_H
#define _LINUX_TEXT_METER_H

#include <linux/jump_label.h>
#include <linux/types.h>

struct bpf_prog;
struct text_meter;
struct trace_event_call;

/* One run of a handler. */
struct text_stamp {
	struct text_meter *meter;	/* NULL if it is not measured */
	u64 entered, started;
	u64 accounted;
	unsigned long switches;
};

/* On while hooks are measured, and also while bpf_stats_enabled_key is. */
DECLARE_STATIC_KEY_FALSE(bpf_hook_timing_key);
DECLARE_STATIC_KEY_FALSE(text_meter_graph_key);

#ifdef CONFIG_TEXT_COST

void text_meter_stop(struct text_stamp *stamp);

/* These are only for use behind one of the keys. */
void text_meter_start_trampoline(struct text_stamp *stamp, const struct bpf_prog *prog);
void text_meter_start_event_prog(struct text_stamp *stamp, const struct bpf_prog *prog,
				 const struct trace_event_call *call);
void text_meter_start_graph_return(struct text_stamp *stamp);

/* The programs of @call have not run, because another was running. */
void text_meter_miss_event_progs(const struct trace_event_call *call);

#else /* !CONFIG_TEXT_COST */

static inline void text_meter_stop(struct text_stamp *stamp) { }
static inline void text_meter_start_trampoline(struct text_stamp *stamp,
					       const struct bpf_prog *prog) { }
static inline void text_meter_start_event_prog(struct text_stamp *stamp,
					       const struct bpf_prog *prog,
					       const struct trace_event_call *call) { }
static inline void text_meter_start_graph_return(struct text_stamp *stamp) { }
static inline void text_meter_miss_event_progs(const struct trace_event_call *call) { }

#endif /* CONFIG_TEXT_COST */
#endif /* _LINUX_TEXT_METER_H */
