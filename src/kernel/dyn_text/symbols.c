// SPDX-License-Identifier: GPL-2.0
/* Dynamic text as kallsyms sees it: one symbol for each range. */
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/string.h>

#include <asm/sections.h>

#include "internal.h"

/* Like kallsyms_lookup(), among @types. */
const char *dyn_text_address_lookup(unsigned long addr, unsigned long types, unsigned long *size,
				    unsigned long *offset, char **modname, char *name)
{
	const struct dyn_text *text;

	preempt_disable_notrace();
	text = dyn_text_find(addr, types);
	if (text) {
		strscpy(name, text->name, KSYM_NAME_LEN);
		if (size)
			*size = text->end - text->start;
		if (offset)
			*offset = addr - text->start;
		/* %pS has never shown "[bpf]". */
		if (modname)
			*modname = dyn_text_is(text, DYN_TEXT_ALL_BPF) ? NULL : (char *)text->owner;
	}
	preempt_enable_notrace();

	return text ? name : NULL;
}

/*
 * The type of a range's line in /proc/kallsyms, or 0 for no line.
 *
 * Existing versions of "perf record --kcore" copy all memory between the lowest
 * and the highest function that has an owner, and give up if kallsyms changes
 * meanwhile. So code far from the modules must not look like a function, and
 * classic filters, which any task can load at any time, must not be listed.
 * /proc/dyn_text has everything.
 */
static char kallsyms_type(const struct dyn_text *text)
{
	bool among_modules = abs((long)(text->start - (unsigned long)_stext)) < SZ_2G;

	switch (text->type) {
	case DYN_TEXT_BPF_CLASSIC:
		return 0;
	case DYN_TEXT_THUNK:
		return among_modules ? 't' : 0;
	case DYN_TEXT_JIT:
		return among_modules ? 't' : 'a';
	default:
		return 't';
	}
}

/*
 * Get line @symnum of a listing of @types, by address. The cursor remembers the
 * address of the last line, so the next takes one search however many came
 * before, and a range that stays is listed once whatever comes and goes.
 */
int dyn_text_get_kallsym(struct dyn_text_cursor *cursor, unsigned long types, unsigned long symnum,
			 unsigned long *value, char *type, char *name, char *owner)
{
	const struct dyn_text *text;

	types &= dyn_text_visible_types();

	/* seq_file asks for a line again if it did not fit. */
	if (symnum + 1 == cursor->count) {
		cursor->count--;
		cursor->next = cursor->last;
	} else if (symnum < cursor->count) {
		*cursor = (struct dyn_text_cursor){};
	}

	while (cursor->count <= symnum) {
		rcu_read_lock();
		text = dyn_text_find_next(cursor->next);
		if (!text) {
			rcu_read_unlock();
			return -ERANGE;
		}

		cursor->next = text->end;
		*type = kallsyms_type(text);
		if (*type && dyn_text_is(text, types)) {
			cursor->count++;
			cursor->last = text->start;
			*value = text->start;
			strscpy(name, text->name, KSYM_NAME_LEN);
			strscpy(owner, text->owner, MODULE_NAME_LEN);
		}
		rcu_read_unlock();
	}
	return 0;
}
