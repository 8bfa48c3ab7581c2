/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Per-callsite ftrace_ops: the interface between ftrace and an architecture.
 *
 * Each call site keeps a pointer to an ftrace_ops. The shared trampoline loads
 * it and calls its ->call_func, or ->regs_call_func if it saved a pt_regs. A
 * function thus reaches its own tracers without looking at others, and without
 * any code being allocated. Where a site has no room for the pointer, a table
 * stands in for the architecture.
 *
 * See Documentation/trace/ftrace-call-ops.rst.
 */
#ifndef _LINUX_FTRACE_CALL_OPS_H
#define _LINUX_FTRACE_CALL_OPS_H

#include <linux/ftrace.h>

struct dyn_ftrace;
struct ftrace_ops;
struct seq_file;

/* Walks all registered ops. Right for any site at any time, so each starts with it. */
extern const struct ftrace_ops ftrace_list_ops;

/* From the architecture. The store must be atomic and ordered after earlier ones. */
const struct ftrace_ops *arch_ftrace_get_call_ops(struct dyn_ftrace *rec);
int arch_ftrace_set_call_ops(struct dyn_ftrace *rec, const struct ftrace_ops *ops);
/* Optional, if the architecture collects those stores: makes them now. */
void arch_ftrace_flush_call_ops(void);

#ifdef CONFIG_FTRACE_SITE_TABLE
/* Makes sure that the next arch_ftrace_set_call_ops() has room. */
bool ftrace_site_table_reserve(gfp_t gfp);
/* With the table, arch_ftrace_ops_list_func() looks there first. This does not. */
void ftrace_ops_walk(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *op,
		     struct ftrace_regs *fregs);
#else
#define ftrace_site_table_reserve(gfp)	true
#define ftrace_ops_walk			arch_ftrace_ops_list_func
#endif

/* An architecture that can make a direct call without a pt_regs has its own. */
#ifndef ftrace_regs_set_direct_caller
#define ftrace_regs_set_direct_caller(fregs, addr) \
	arch_ftrace_set_direct_caller(ftrace_get_regs(fregs), addr)
#endif

#ifdef CONFIG_FTRACE_OPS_SETS

/* For the ftrace core, with ftrace_lock held. */
void ftrace_call_ops_prepare(struct ftrace_ops *ops);
void ftrace_call_ops_silence(struct ftrace_ops *ops);
void ftrace_call_ops_update(struct dyn_ftrace *rec);
void ftrace_call_ops_update_many(struct dyn_ftrace *recs, int count, bool may_sleep);
void ftrace_call_ops_reset(struct dyn_ftrace *recs, int count);
void ftrace_call_ops_forget(struct dyn_ftrace *rec);
void ftrace_call_ops_settle(void);
void ftrace_call_ops_show(struct seq_file *m, struct dyn_ftrace *rec);

#else /* !CONFIG_FTRACE_OPS_SETS */

static inline void ftrace_call_ops_prepare(struct ftrace_ops *ops) { }
static inline void ftrace_call_ops_silence(struct ftrace_ops *ops) { }
static inline void ftrace_call_ops_update(struct dyn_ftrace *rec) { }
static inline void ftrace_call_ops_update_many(struct dyn_ftrace *recs, int count, bool sleep) { }
static inline void ftrace_call_ops_reset(struct dyn_ftrace *recs, int count) { }
static inline void ftrace_call_ops_forget(struct dyn_ftrace *rec) { }
static inline void ftrace_call_ops_settle(void) { }
static inline void ftrace_call_ops_show(struct seq_file *m, struct dyn_ftrace *rec) { }

#endif /* CONFIG_FTRACE_OPS_SETS */
#endif /* _LINUX_FTRACE_CALL_OPS_H */
