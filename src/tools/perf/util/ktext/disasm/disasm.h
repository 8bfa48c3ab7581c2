/* SPDX-License-Identifier: GPL-2.0 */
/* Turn the bytes of one instruction into text, as objdump spells it. */
#ifndef __PERF_KTEXT_DISASM_H
#define __PERF_KTEXT_DISASM_H

#include "ktext/arch/arch.h"

struct text_disasm_result {
	u32 len;	/* may be more than there were bytes */
	char text[256];
	u64 target;	/* an address that belongs at the end of @text, or 0 */
};

/* @style is as for objdump's -M, or NULL. Prints why it fails. */
int text_disasm__insn(const struct text_arch *arch, const char *style, u64 addr, const u8 *bytes,
		      size_t len, struct text_disasm_result *result);

#endif /* __PERF_KTEXT_DISASM_H */
