/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Accessors for the registers that an ftrace callback is given.
 *
 * Saving a whole pt_regs is a large part of what a traced call costs, and most
 * callbacks want no more than the arguments. These work on whatever the
 * architecture saved, whenever ftrace_regs_has_args() is true:
 *
 *	ftrace_regs_get_argument(fregs, n)
 *	ftrace_regs_get_stack_pointer(fregs)
 *	ftrace_regs_get_instruction_pointer(fregs)
 *	ftrace_regs_set_instruction_pointer(fregs, ip)
 *	ftrace_regs_get_return_value(fregs)
 *	ftrace_regs_set_return_value(fregs, value)
 *	ftrace_override_function_with_return(fregs)
 *	ftrace_regs_query_register_offset(name)
 *
 * Include <linux/ftrace.h>, not this file. See Documentation/trace/ftrace-uses.rst.
 */
#ifndef _LINUX_FTRACE_REGS_H
#define _LINUX_FTRACE_REGS_H

static __always_inline bool ftrace_regs_has_args(struct ftrace_regs *fregs)
{
	if (IS_ENABLED(CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS))
		return fregs;

	return ftrace_get_regs(fregs);
}

/* An architecture whose ftrace_regs is not a pt_regs brings its own set. */
#ifndef ftrace_regs_get_argument

/* Macros, because not every architecture has each function behind them. */
#define ftrace_regs_get_argument(fregs, n)	regs_get_kernel_argument(&(fregs)->regs, n)
#define ftrace_regs_get_stack_pointer(fregs)	kernel_stack_pointer(&(fregs)->regs)
#define ftrace_regs_get_return_value(fregs)	regs_return_value(&(fregs)->regs)
#define ftrace_regs_query_register_offset(name)	regs_query_register_offset(name)

#define ftrace_regs_get_instruction_pointer(fregs) \
	instruction_pointer(&(fregs)->regs)
#define ftrace_regs_set_instruction_pointer(fregs, ip) \
	instruction_pointer_set(&(fregs)->regs, ip)
#define ftrace_regs_set_return_value(fregs, value) \
	regs_set_return_value(&(fregs)->regs, value)
#define ftrace_override_function_with_return(fregs) \
	override_function_with_return(&(fregs)->regs)

#endif /* ftrace_regs_get_argument */
#endif /* _LINUX_FTRACE_REGS_H */
