// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel text that also runs at a second address.
 *
 * An alias keeps no symbols of its own: each question about it is put to
 * kallsyms at the linked address, and the answer renamed.
 */
#include <linux/init.h>
#include <linux/kallsyms.h>
#include <linux/kcore.h>
#include <linux/mm.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/text_alias.h>

/* The prefix and the type are ABI; text-alias.rst says why they are what they are. */
#define ALIAS_PREFIX		"__alias_"
#define ALIAS_PREFIX_LEN	(sizeof(ALIAS_PREFIX) - 1)
#define ALIAS_SYMBOL_TYPE	'a'

/*
 * Initcalls, which run one at a time, are the only writers, and nothing is ever
 * removed. Readers therefore need neither a lock nor an RCU critical section.
 */
static LIST_HEAD(text_aliases);

#define for_each_text_alias(alias) list_for_each_entry_lockless(alias, &text_aliases, list)

static size_t alias_size(const struct text_alias *alias)
{
	return alias->end - alias->start;
}

/**
 * text_alias_register - declare that kernel text also runs at another address
 * @alias: the text, from DEFINE_TEXT_ALIAS()
 * @addr: page-aligned address at which the caller has mapped it
 *
 * Context: An initcall of a level before late_initcall().
 * Return: 0, -EINVAL for a range that is empty, unaligned or not in the kernel
 * image, or -EEXIST if @alias or any of the addresses is taken.
 */
int __init text_alias_register(struct text_alias *alias, unsigned long addr)
{
	const struct text_alias *other;

	if (alias->end <= alias->start || !PAGE_ALIGNED(alias->start) || !PAGE_ALIGNED(addr) ||
	    !is_kernel((unsigned long)alias->start) || is_kernel(addr))
		return -EINVAL;

	for_each_text_alias(other) {
		if (other == alias || (addr < other->addr + alias_size(other) &&
				       other->addr < addr + alias_size(alias)))
			return -EEXIST;
	}

	alias->addr = addr;
	list_add_tail_rcu(&alias->list, &text_aliases);
	return 0;
}

/* Is @addr the linked address of text that has an alias? */
bool is_aliased_text(unsigned long addr)
{
	const struct text_alias *alias;

	for_each_text_alias(alias) {
		if (addr - (unsigned long)alias->start < alias_size(alias))
			return true;
	}
	return false;
}

/* Like kallsyms_lookup(), for an address inside an alias. */
const char *text_alias_address_lookup(unsigned long addr, unsigned long *size,
				      unsigned long *offset, char **modname, char *name)
{
	const struct text_alias *alias;

	for_each_text_alias(alias) {
		unsigned long pos = addr - alias->addr;

		if (pos >= alias_size(alias))
			continue;
		if (!kallsyms_lookup((unsigned long)alias->start + pos, size, offset,
				     modname, name))
			return NULL;

		memmove(name + ALIAS_PREFIX_LEN, name, KSYM_NAME_LEN - ALIAS_PREFIX_LEN);
		memcpy(name, ALIAS_PREFIX, ALIAS_PREFIX_LEN);
		name[KSYM_NAME_LEN - 1] = '\0';
		return name;
	}
	return NULL;
}

/*
 * Each alias is listed as its start marker, its symbols and its end marker.
 * Walking from the top for each line is cheap: aliases hold a few symbols.
 */
int text_alias_get_kallsym(unsigned int symnum, unsigned long *value, char *type, char *name)
{
	const struct text_alias *alias;
	unsigned long size;

	*type = ALIAS_SYMBOL_TYPE;

	for_each_text_alias(alias) {
		*value = alias->addr;
		if (!symnum--) {
			snprintf(name, KSYM_NAME_LEN, ALIAS_PREFIX "%s_start", alias->name);
			return 0;
		}

		while (*value < alias->addr + alias_size(alias) &&
		       text_alias_address_lookup(*value, &size, NULL, NULL, name)) {
			if (!symnum--)
				return 0;
			*value += size;
		}

		*value = alias->addr + alias_size(alias);
		if (!symnum--) {
			snprintf(name, KSYM_NAME_LEN, ALIAS_PREFIX "%s_end", alias->name);
			return 0;
		}
	}
	return -ERANGE;
}

#ifdef CONFIG_PROC_KCORE
/* Late, so that the segments that /proc/kcore always had keep their places. */
static int __init text_alias_kcore_init(void)
{
	const struct text_alias *alias;
	struct kcore_list *segment;

	for_each_text_alias(alias) {
		segment = kzalloc(sizeof(*segment), GFP_KERNEL);
		if (!segment)
			return -ENOMEM;
		kclist_add_alias(segment, alias->start, alias_size(alias), alias->addr);
	}
	return 0;
}
late_initcall(text_alias_kcore_init);
#endif
