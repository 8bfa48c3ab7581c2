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

/* registry.c. The search needs RCU or the mutex. */
extern struct mutex dyn_text_mutex;
const struct dyn_text *dyn_text_find_next(unsigned long addr);

/* records.c */
void dyn_text_record_arrival(const struct dyn_text *text);
void dyn_text_record_departure(const struct dyn_text *text);

/* seal.c */
#define TEXT_SEAL_BLOCK	512

/* A pass over all text. Start from all zeroes. */
struct text_seal_walk {
	unsigned long next, bytes, blocks;
	/* Of a block that is wrong. It ends at @next. */
	unsigned long addr;
	bool is_jit;
	u64 sum, error;
	__le32 words[TEXT_SEAL_BLOCK / sizeof(__le32)];
};

static inline size_t text_seal_bytes(size_t size)
{
	return IS_ENABLED(CONFIG_TEXT_SEAL) ? DIV_ROUND_UP(size, TEXT_SEAL_BLOCK) * sizeof(u64) : 0;
}

void text_seal_add(struct dyn_text *text, u64 *sums, size_t used);
void text_seal_remove(struct dyn_text *text);
void text_seal_announce(const struct dyn_text *text, const u8 *addr, const u8 *bytes, size_t len);
int text_seal_check(struct text_seal_walk *walk);
int text_seal_locate(const struct text_seal_walk *walk, u8 expected[8]);

#endif /* _KERNEL_DYN_TEXT_INTERNAL_H */
