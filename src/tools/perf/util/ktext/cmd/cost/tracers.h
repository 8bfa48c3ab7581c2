/* SPDX-License-Identifier: GPL-2.0 */
/* Which of the kernel's functions belong to tracing, and what part they play in it. */
#ifndef __PERF_KTEXT_TRACERS_H
#define __PERF_KTEXT_TRACERS_H

#include "ktext/model/symbols.h"

struct perf_env;

enum text_tracer {
	TEXT_TRACER_NONE,
	TEXT_TRACER_BUFFER,
	TEXT_TRACER_FTRACE,
	TEXT_TRACER_GRAPH,
	TEXT_TRACER_KPROBE,
	TEXT_TRACER_BPF,
	TEXT_TRACER_TRACEPOINT,
	TEXT_TRACER_PATCHING,
	TEXT_NR_TRACERS
};

enum text_role {
	TEXT_ROLE_NONE,
	/* What follows it on a stack was only interrupted. */
	TEXT_ROLE_INTERRUPT,
	/* Does a tracer's work, wherever it was called from. */
	TEXT_ROLE_HANDLER,
	/* Leads from an ftrace site to the handlers of any tracer. */
	TEXT_ROLE_DISPATCH,
	/* Is entered from any place in the hooked function. */
	TEXT_ROLE_PROBE,
	/* Runs when the hooked function has returned, and is no longer on the stack. */
	TEXT_ROLE_RETURN,
	/* A BPF trampoline. For fexit it also calls the hooked function itself. */
	TEXT_ROLE_TRAMPOLINE,
	/* What such a trampoline calls for its own purposes, other than programs. */
	TEXT_ROLE_TRAMPOLINE_HELPER,
	/* A BPF program, which is tracing only if a tracer has called it. */
	TEXT_ROLE_PROGRAM,
};

struct text_part {
	enum text_tracer tracer;
	enum text_role role;
};

const char *text_tracer__name(enum text_tracer tracer);
/* Slow: keep the result. */
struct text_part text_tracer__part_of(const struct text_sym *sym);
/* Does @env, from the recording's header, give the BPF program @sym a type for tracing? */
bool text_tracer__is_tracing_program(struct perf_env *env, const struct text_sym *sym);

#endif /* __PERF_KTEXT_TRACERS_H */
