/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Layout of a patch site with DYNAMIC_FTRACE_WITH_CALL_OPS.
 *
 * The compiler pads the front of each function with NOPs. Two of them become
 * the literal that points at the site's ftrace_ops. It must be 8-byte aligned
 * to be replaced atomically, but GCC ignores -falign-functions for cold
 * functions and under -Os. Three NOPs hold an aligned pair wherever they start:
 *
 *          | func % 8 == 0 | func % 8 == 4 | with BTI (clang) |
 * ---------+---------------+---------------+------------------+
 * func-12  | NOP           | literal       |                  |
 * func-8   | literal       | literal       | literal          |
 * func-4   | literal       | NOP           | literal          |
 * func:    | MOV X9, LR    | MOV X9, LR    | [BTI C]          |
 *          | BL <entry>    | BL <entry>    | MOV X9, LR       |
 *          |               |               | BL <entry>       |
 *
 * A BTI C, which only some functions have, moves the BL by as much as a lack of
 * alignment does, and one formula cannot absorb both. BTI kernels are built by
 * clang, which does align every function, so they use two NOPs. So does a kernel
 * with FUNCTION_ALIGNMENT_8B, which keeps GCC from treating functions as cold.
 *
 * In every case the literal is at (LR & ~7) - 16, LR being what the BL sets.
 */
#ifndef __ASM_FTRACE_SITE_H
#define __ASM_FTRACE_SITE_H

/* Must match CC_FLAGS_FTRACE in arch/arm64/Makefile. */
#if defined(CONFIG_ARM64_BTI_KERNEL) || defined(CONFIG_FUNCTION_ALIGNMENT_8B)
#define FTRACE_SITE_PAD_NOPS		2
#else
#define FTRACE_SITE_PAD_NOPS		3
#endif

#define FTRACE_LITERAL_SIZE		8
#define FTRACE_LITERAL_LR_OFFSET	16

#ifndef __ASSEMBLY__
#include <linux/types.h>

struct module;

unsigned long ftrace_site_branch(unsigned long pad);
int ftrace_site_init(struct module *mod, unsigned long branch, u32 mov);

#ifdef CONFIG_DYNAMIC_FTRACE_WITH_CALL_OPS
int ftrace_site_check_module(struct module *mod);
bool ftrace_site_is_literal(unsigned long addr);
#else
static inline int ftrace_site_check_module(struct module *mod) { return 0; }
static inline bool ftrace_site_is_literal(unsigned long addr) { return false; }
#endif

#endif /* __ASSEMBLY__ */
#endif /* __ASM_FTRACE_SITE_H */
