/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_DYN_TEXT_INTERNAL_H
#define _KERNEL_DYN_TEXT_INTERNAL_H

#include <linux/dyn_text.h>
#include <linux/filter.h>

static inline bool dyn_text_is(const struct dyn_text *text, unsigned long types)
{
	return BIT(text->type) & types;
}

/* bpf_jit_harden and bpf_jit_kallsyms=0 keep BPF out of listings, and its bytes out of records. */
static inline unsigned long dyn_text_visible_types(void)
{
	return bpf_jit_kallsyms_enabled() ? ~0UL : ~DYN_TEXT_ALL_BPF;
}

/* registry.c; under RCU */
const struct dyn_text *dyn_text_find_next(unsigned long addr);

/* records.c */
void dyn_text_record_arrival(const struct dyn_text *text);
void dyn_text_record_departure(const struct dyn_text *text);

#endif /* _KERNEL_DYN_TEXT_INTERNAL_H */
