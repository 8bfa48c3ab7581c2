/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#ifdef CONFIG_ARM64
#define TRACE_SYSTEM arm64_kprobes
#else
#define TRACE_SYSTEM x86_kprobes
#endif

#if !defined(_TRACE_OPTPROBE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_OPTPROBE_H

#include <linux/tracepoint.h>

TRACE_EVENT(optprobe_refused,
	TP_PROTO(unsigned long addr, const char *reason),
	TP_ARGS(addr, reason),

	TP_STRUCT__entry(
		__field(unsigned long, addr)
		__array(char, reason, 64)
	),
	TP_fast_assign(
		__entry->addr = addr;
		strscpy(__entry->reason, reason, sizeof(__entry->reason));
	),
	TP_printk("%pS: %s", (void *)__entry->addr, __entry->reason)
);

#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE optprobe
#endif /* _TRACE_OPTPROBE_H */

/* This part must be outside protection */
#include <trace/define_trace.h>
