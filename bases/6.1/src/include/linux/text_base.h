/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code that accounts for kernel text is the same on each long-term kernel. This
 * header has what it needs and what differs between them, and so exists for each.
 */
#ifndef _LINUX_TEXT_BASE_H
#define _LINUX_TEXT_BASE_H

#ifndef __ASSEMBLY__
#include <linux/moduleloader.h>

#include <asm/unaligned.h>
#endif

#define module_text_base(mod)	((mod)->core_layout.base)
#define perf_allow_all_cpus() \
	perf_allow_cpu(&(struct perf_event_attr){ .size = sizeof(struct perf_event_attr) })
#define SYSCTL_TABLE_END	{ }

/* What a handler of an fprobe gets after the fprobe. */
#define FPROBE_HANDLER_PARAMS	unsigned long ip, struct pt_regs *regs, void *data
#define FPROBE_HANDLER_ARGS	ip, regs, data

/* The names that later kernels have for these. */
#define ARM64_HAS_GIC_PRIO_MASKING	ARM64_HAS_IRQ_PRIO_MASKING
#define ORC_TYPE_CALL			UNWIND_HINT_TYPE_CALL
#define execmem_alloc(type, size)	module_alloc(size)
#define execmem_free			module_memfree
#define rcu_is_watching_curr_cpu()	(!rcu_dynticks_curr_cpu_in_eqs())

#ifdef CONFIG_CPU_SRSO
#define CONFIG_MITIGATION_SRSO		1
#endif
#ifdef CONFIG_RETHUNK
#define CONFIG_MITIGATION_RETHUNK	1
#endif
#ifdef CONFIG_RETPOLINE
#define CONFIG_MITIGATION_RETPOLINE	1
#endif

#endif /* _LINUX_TEXT_BASE_H */
