// SPDX-License-Identifier: GPL-2.0
/*
 * The tree of registered ranges.
 *
 * Writers hold dyn_text_mutex. Readers hold nothing: the latch tree always has
 * one stable copy, also for an NMI that interrupts a writer, and entries are
 * freed by RCU.
 *
 * perf starts listening and then reads /proc/dyn_text, so the tree changes
 * first and the records follow. A range that perf hears nothing of is then in
 * the listing, and one that is in the listing has yet to be heard leaving.
 */
#include <linux/ctype.h>
#include <linux/export.h>
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "internal.h"

DEFINE_MUTEX(dyn_text_mutex);
static struct latch_tree_root dyn_text_tree __cacheline_aligned;

struct search {
	unsigned long addr;
	/* The lowest range seen that starts above @addr */
	struct dyn_text *above;
};

static __always_inline struct dyn_text *text_of(struct latch_tree_node *node)
{
	return container_of(node, struct dyn_text, node);
}

static __always_inline bool text_less(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return text_of(a)->start < text_of(b)->start;
}

static __always_inline int text_compare(void *addr, struct latch_tree_node *node)
{
	if ((unsigned long)addr < text_of(node)->start)
		return -1;

	return (unsigned long)addr >= text_of(node)->end;
}

static __always_inline int text_compare_and_note(void *key, struct latch_tree_node *node)
{
	struct search *search = key;
	int order = text_compare((void *)search->addr, node);

	/* Not simply the last one seen: a search that raced with a writer starts again. */
	if (order < 0 && (!search->above || text_of(node)->start < search->above->start))
		search->above = text_of(node);
	return order;
}

static const struct latch_tree_ops tree_ops = { .less = text_less, .comp = text_compare };
static const struct latch_tree_ops next_ops = { .comp = text_compare_and_note };

static struct dyn_text *find(unsigned long addr)
{
	struct latch_tree_node *node = latch_tree_find((void *)addr, &dyn_text_tree, &tree_ops);

	return node ? text_of(node) : NULL;
}

/* The range that holds @addr, or else the first one above it. */
const struct dyn_text *dyn_text_find_next(unsigned long addr)
{
	struct search search = { .addr = addr };
	struct latch_tree_node *node = latch_tree_find(&search, &dyn_text_tree, &next_ops);

	return node ? text_of(node) : search.above;
}

/* The range that holds @addr, if it is of one of @types. */
const struct dyn_text *dyn_text_find(unsigned long addr, unsigned long types)
{
	const struct dyn_text *text = find(addr);

	return text && dyn_text_is(text, types) ? text : NULL;
}

/* Also true just past the end: that is a return address if the code ends in a call. */
bool is_dyn_text_address(unsigned long addr, unsigned long types)
{
	bool found;

	preempt_disable_notrace();
	found = dyn_text_find(addr, types) || dyn_text_find(addr - 1, types);
	preempt_enable_notrace();

	return found;
}

bool dyn_text_overlaps(unsigned long start, unsigned long end)
{
	const struct dyn_text *next;
	bool overlaps;

	preempt_disable_notrace();
	next = dyn_text_find_next(start);
	overlaps = next && next->start < end;
	preempt_enable_notrace();

	return overlaps;
}

/* kallsyms_lookup() hands out the owner with no lock held, so it has to stay. */
static const char *keep_owner(const char *name)
{
	static struct owner {
		struct owner *next;
		char name[MODULE_NAME_LEN];
	} *owners;
	struct owner *owner;

	lockdep_assert_held(&dyn_text_mutex);

	for (owner = owners; owner; owner = owner->next) {
		if (!strcmp(owner->name, name))
			return owner->name;
	}

	owner = kmalloc(sizeof(*owner), GFP_KERNEL);
	if (!owner)
		return NULL;

	strscpy(owner->name, name, sizeof(owner->name));
	owner->next = owners;
	owners = owner;
	return owner->name;
}

static int add_entry(enum dyn_text_type type, const void *start, size_t size, size_t used,
		     const char *name, const char *owner, void *data)
{
	unsigned long end = (unsigned long)start + size;
	size_t name_len = strnlen(name, KSYM_NAME_LEN - 1);
	size_t sums_at = ALIGN(sizeof(struct dyn_text) + name_len + 1, sizeof(u64));
	struct dyn_text *text;
	int err = 0;

	/* A KSYMBOL record has 32 bits for the size. */
	if (end <= (unsigned long)start || size > U32_MAX)
		return -EINVAL;

	text = kvmalloc(sums_at + text_seal_bytes(size), GFP_KERNEL | __GFP_NOFAIL);
	text->seal = (struct text_seal){};
	text->start = (unsigned long)start;
	text->end = end;
	text->type = type;
	text->retired = false;
	text->owner = owner ?: text->name;
	text->data = data;
	memcpy(text->name, name, name_len);
	text->name[name_len] = '\0';

	mutex_lock(&dyn_text_mutex);
	if (type == DYN_TEXT_JIT)
		text->owner = keep_owner(owner);

	if (!text->owner)
		err = -ENOMEM;
	else if (dyn_text_overlaps(text->start, end))
		err = -EEXIST;
	else
		latch_tree_insert(&text->node, &dyn_text_tree, &tree_ops);
	if (IS_ENABLED(CONFIG_TEXT_SEAL) && !err)
		text_seal_add(text, (void *)text + sums_at, used);
	mutex_unlock(&dyn_text_mutex);

	if (err)
		kvfree(text);
	else
		dyn_text_record_arrival(text);
	return err;
}

/*
 * dyn_text_register() for a type of its own. @owner must last forever, except
 * for DYN_TEXT_JIT; NULL stands for @name. This fails only if the range is bad,
 * because exception tables and unwinders depend on it.
 */
int __dyn_text_register(enum dyn_text_type type, const void *start, size_t size,
			const char *name, const char *owner, void *data)
{
	return add_entry(type, start, size, size, name, owner, data);
}

/* The same for a module, whose text has zeroes after its first @used bytes. */
int dyn_text_register_module(enum dyn_text_type type, const void *start, size_t size, size_t used,
			     const char *name)
{
	return add_entry(type, start, size, used, name, NULL, NULL);
}

/* /proc/kallsyms separates its fields with blanks and brackets, and escapes nothing. */
static int check_word(const char *word, size_t max_size)
{
	if (!word || !*word)
		return -EINVAL;
	if (strnlen(word, max_size) == max_size)
		return -ENAMETOOLONG;

	for (; *word; word++) {
		if (!isascii(*word) || !isgraph(*word) || *word == '[' || *word == ']')
			return -EINVAL;
	}
	return 0;
}

static bool overlaps_kernel_image(unsigned long start, unsigned long end)
{
	return start < (unsigned long)_etext && end > (unsigned long)_stext;
}

/**
 * dyn_text_register - make generated code known
 * @start: the first byte of the finished code, which has not run yet
 * @size: its size. All of it is shown to privileged profilers, so leave nothing
 *	  uninitialised
 * @name: its symbol, shorter than KSYM_NAME_LEN
 * @owner: who generated it, usually KBUILD_MODNAME; shorter than MODULE_NAME_LEN
 *
 * Both strings are copied. They are printable ASCII, without blanks or brackets.
 *
 * Context: Process context; sleeps, and may take text_mutex.
 * Return: 0, -EINVAL for a range that is empty or of 4 GiB or more and for a
 * bad string, -ENAMETOOLONG, -EEXIST if the range overlaps the kernel's text or
 * a registered range, or -ENOMEM.
 */
int dyn_text_register(const void *start, size_t size, const char *name, const char *owner)
{
	int err = check_word(name, KSYM_NAME_LEN) ?: check_word(owner, MODULE_NAME_LEN);

	if (err)
		return err;
	if (size && overlaps_kernel_image((unsigned long)start, (unsigned long)start + size))
		return -EEXIST;

	return __dyn_text_register(DYN_TEXT_JIT, start, size, name, owner, NULL);
}
EXPORT_SYMBOL_GPL(dyn_text_register);

/**
 * dyn_text_unregister - forget generated code
 * @start: as given to dyn_text_register(). Does nothing if no range starts there
 *
 * Call this once nothing can be running the code, while it is still readable.
 * The memory may be freed as soon as this returns.
 *
 * Context: Process context; sleeps, and may take text_mutex.
 */
void dyn_text_unregister(const void *start)
{
	struct dyn_text *text;

	mutex_lock(&dyn_text_mutex);
	text = find((unsigned long)start);
	if (text && text->start != (unsigned long)start)
		text = NULL;
	if (IS_ENABLED(CONFIG_TEXT_SEAL) && text)
		text_seal_remove(text);
	if (text)
		latch_tree_erase(&text->node, &dyn_text_tree, &tree_ops);
	mutex_unlock(&dyn_text_mutex);

	if (text) {
		dyn_text_record_departure(text);
		kvfree_rcu(text, rcu);
	}
}
EXPORT_SYMBOL_GPL(dyn_text_unregister);
