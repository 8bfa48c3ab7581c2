/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef __ASM_FTRACE_REGS_H
#define __ASM_FTRACE_REGS_H

#include <linux/errno.h>
#include <linux/string.h>

#include <asm/ptrace.h>

#define FTRACE_REGS_NR_ARGS	8

/*
 * What ftrace_caller saves: only the registers that are live on entry to a
 * function. FP, LR and PC are kept once, in the two frame records that a
 * backtrace needs anyway, and SP is the address just past the structure.
 *
 * ftrace_regs_caller passes a whole pt_regs in its place. Both begin with
 * x0-x8, and the next word tells them apart: in a pt_regs it is x9, which at a
 * patch site holds the return address. Everything after that word must be
 * reached through the accessors.
 */
struct __arch_ftrace_regs {
	unsigned long regs[9];
	unsigned long is_pt_regs;

#ifdef CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS
	/* Where to go before the traced function, or 0. A pt_regs has it in orig_x0. */
	unsigned long direct;
	unsigned long unused;
#endif

	/* Frame record of the trampoline; links to the next one. */
	unsigned long frame;
	unsigned long pc;

	/* Frame record of the traced function, which has yet to make its own. */
	unsigned long fp;
	unsigned long lr;
};

static_assert(offsetof(struct __arch_ftrace_regs, is_pt_regs) ==
	      offsetof(struct pt_regs, regs[9]));
static_assert(sizeof(struct __arch_ftrace_regs) % 16 == 0);

struct ftrace_regs;

#define arch_ftrace_regs(fregs)		((struct __arch_ftrace_regs *)(fregs))
#define ftrace_regs_get_argument	ftrace_regs_get_argument

static __always_inline struct pt_regs *arch_ftrace_get_regs(struct ftrace_regs *fregs)
{
	return arch_ftrace_regs(fregs)->is_pt_regs ? (struct pt_regs *)fregs : NULL;
}

static __always_inline unsigned long *ftrace_regs_lr(struct ftrace_regs *fregs)
{
	struct pt_regs *regs = arch_ftrace_get_regs(fregs);

	return regs ? (unsigned long *)&procedure_link_pointer(regs) :
		      &arch_ftrace_regs(fregs)->lr;
}

static __always_inline unsigned long ftrace_regs_get_frame_pointer(struct ftrace_regs *fregs)
{
	struct pt_regs *regs = arch_ftrace_get_regs(fregs);

	return regs ? frame_pointer(regs) : arch_ftrace_regs(fregs)->fp;
}

static __always_inline unsigned long ftrace_regs_get_stack_pointer(struct ftrace_regs *fregs)
{
	struct pt_regs *regs = arch_ftrace_get_regs(fregs);

	return regs ? regs->sp : (unsigned long)(arch_ftrace_regs(fregs) + 1);
}

static __always_inline unsigned long ftrace_regs_get_instruction_pointer(struct ftrace_regs *fregs)
{
	struct pt_regs *regs = arch_ftrace_get_regs(fregs);

	return regs ? regs->pc : arch_ftrace_regs(fregs)->pc;
}

static __always_inline void
ftrace_regs_set_instruction_pointer(struct ftrace_regs *fregs, unsigned long pc)
{
	struct pt_regs *regs = arch_ftrace_get_regs(fregs);

	if (regs)
		regs->pc = pc;
	else
		arch_ftrace_regs(fregs)->pc = pc;
}

static __always_inline unsigned long
ftrace_regs_get_argument(struct ftrace_regs *fregs, unsigned int n)
{
	return n < FTRACE_REGS_NR_ARGS ? arch_ftrace_regs(fregs)->regs[n] : 0;
}

static __always_inline unsigned long ftrace_regs_get_return_value(struct ftrace_regs *fregs)
{
	return arch_ftrace_regs(fregs)->regs[0];
}

static __always_inline void
ftrace_regs_set_return_value(struct ftrace_regs *fregs, unsigned long value)
{
	arch_ftrace_regs(fregs)->regs[0] = value;
}

/* Through a RET, not straight to LR: a later callback may yet hook the return. */
#define ftrace_override_function_with_return(fregs) \
	ftrace_regs_set_instruction_pointer(fregs, (unsigned long)ftrace_empty_function)

void ftrace_empty_function(void);

#ifdef CONFIG_DYNAMIC_FTRACE_WITH_DIRECT_CALLS
static __always_inline void
ftrace_regs_set_direct_caller(struct ftrace_regs *fregs, unsigned long addr)
{
	struct pt_regs *regs = arch_ftrace_get_regs(fregs);

	if (regs)
		regs->orig_x0 = addr;
	else
		arch_ftrace_regs(fregs)->direct = addr;
}

#define ftrace_regs_set_direct_caller	ftrace_regs_set_direct_caller
#endif

/* Only x0-x8 have the same offset under both trampolines. */
static inline int ftrace_regs_query_register_offset(const char *name)
{
	if (strlen(name) != 2 || name[0] != 'x' || name[1] < '0' || name[1] > '8')
		return -EINVAL;

	return offsetof(struct __arch_ftrace_regs, regs) +
	       (name[1] - '0') * sizeof(unsigned long);
}

#endif /* __ASM_FTRACE_REGS_H */
