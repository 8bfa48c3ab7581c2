/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sets of ftrace_ops, for call sites that more than one traces.
 *
 * A set poses as an ftrace_ops whose function calls its members, so a site can
 * point at one as at any other. It never changes. Sites with the same members
 * share it, and it goes when the last of them lets go. All of this but the call
 * itself is under ftrace_lock.
 */
#ifndef _KERNEL_TRACE_FTRACE_OPS_SET_H
#define _KERNEL_TRACE_FTRACE_OPS_SET_H

#include <linux/ftrace.h>

#include "ftrace_internal.h"

static inline bool ftrace_ops_traces(const struct ftrace_ops *ops, struct dyn_ftrace *rec)
{
	/* Any non-NULL pointer will do for the registers. */
	return (ops->flags & FTRACE_OPS_FL_ENABLED) &&
	       ftrace_ops_test((struct ftrace_ops *)ops, rec->ip, rec);
}

bool ftrace_ops_is_set(const struct ftrace_ops *ops);
/* Ends with NULL. */
struct ftrace_ops *const *ftrace_ops_set_members(const struct ftrace_ops *set);
bool ftrace_ops_set_suits(const struct ftrace_ops *set, struct dyn_ftrace *rec);

/* A reference to the set of the ops that trace @rec, or NULL if memory is short. */
const struct ftrace_ops *ftrace_ops_set_get(struct dyn_ftrace *rec, gfp_t gfp);
void ftrace_ops_set_put(const struct ftrace_ops *set);

#endif /* _KERNEL_TRACE_FTRACE_OPS_SET_H */
