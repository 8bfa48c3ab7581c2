/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Text aliases: kernel text that also runs at a second address.
 *
 * Symbols and debug information know such text only where it was linked, while
 * program counters point to where it runs. Registering the alias connects the
 * two in kallsyms, %pS and /proc/kcore, and through those in perf:
 *
 *	static DEFINE_TEXT_ALIAS(tramp_alias, __entry_tramp_text);
 *
 *	text_alias_register(&tramp_alias, TRAMP_VALIAS);
 *
 * See Documentation/core-api/text-alias.rst.
 */
#ifndef _LINUX_TEXT_ALIAS_H
#define _LINUX_TEXT_ALIAS_H

#include <linux/errno.h>
#include <linux/types.h>

/**
 * struct text_alias - a range of the kernel image and where else it runs
 * @name: the symbols NAME_start and NAME_end bound the range
 * @start: first byte, as linked
 * @end: one past the last byte, as linked
 * @addr: where @start also runs
 * @list: entry in the list of all aliases
 */
struct text_alias {
	const char *name;
	const char *start;
	const char *end;
	unsigned long addr;
	struct list_head list;
};

#define DEFINE_TEXT_ALIAS(var, range)		\
	struct text_alias var = {		\
		.name = #range,			\
		.start = range##_start,		\
		.end = range##_end,		\
	}

#ifdef CONFIG_TEXT_ALIAS

int text_alias_register(struct text_alias *alias, unsigned long addr);

/* For kallsyms. All three are lock-free and safe in NMI context. */
bool is_aliased_text(unsigned long addr);
const char *text_alias_address_lookup(unsigned long addr, unsigned long *size,
				      unsigned long *offset, char **modname, char *name);
int text_alias_get_kallsym(unsigned int symnum, unsigned long *value, char *type, char *name);

#else /* !CONFIG_TEXT_ALIAS */

static inline int text_alias_register(struct text_alias *alias, unsigned long addr)
{
	return 0;
}

static inline bool is_aliased_text(unsigned long addr)
{
	return false;
}

static inline const char *
text_alias_address_lookup(unsigned long addr, unsigned long *size,
			  unsigned long *offset, char **modname, char *name)
{
	return NULL;
}

static inline int
text_alias_get_kallsym(unsigned int symnum, unsigned long *value, char *type, char *name)
{
	return -EINVAL;
}

#endif /* CONFIG_TEXT_ALIAS */
#endif /* _LINUX_TEXT_ALIAS_H */
