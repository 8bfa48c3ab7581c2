/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The registry of dynamic text: code that is not part of the kernel image.
 *
 * Code that nobody registered is a bare number in backtraces and profiles, and
 * a hole in an instruction trace. One call makes it known to kallsyms, %pS, the
 * unwinders and perf, bytes included:
 *
 *	emit_code(image, size);
 *	err = dyn_text_register(image, size, "my_filter", KBUILD_MODNAME);
 *	...			// run it
 *	...			// wait until nothing can be running it
 *	dyn_text_unregister(image);
 *	free_code(image);
 *
 * See Documentation/core-api/dyn-text.rst.
 */
#ifndef _LINUX_DYN_TEXT_H
#define _LINUX_DYN_TEXT_H

#include <linux/bits.h>
#include <linux/rbtree_latch.h>
#include <linux/text_seal.h>
#include <linux/types.h>

enum dyn_text_type {
	DYN_TEXT_JIT,
	DYN_TEXT_BPF_PROG,
	DYN_TEXT_BPF_IMAGE,
	DYN_TEXT_BPF_CLASSIC,
	DYN_TEXT_BPF_STRUCT_OPS,
	DYN_TEXT_FTRACE,
	DYN_TEXT_KPROBE,
	DYN_TEXT_THUNK,
	DYN_TEXT_MODULE,
	DYN_TEXT_MODULE_INIT,
};

/* Sets of types */
#define DYN_TEXT_ALL_BPF	GENMASK(DYN_TEXT_BPF_STRUCT_OPS, DYN_TEXT_BPF_PROG)
#define DYN_TEXT_ALL_MODULE	GENMASK(DYN_TEXT_MODULE_INIT, DYN_TEXT_MODULE)
#define DYN_TEXT_ALL_GENERATED	(~DYN_TEXT_ALL_MODULE)

/**
 * struct dyn_text - a registered range. Read-only outside the registry.
 * @node: in the tree of all ranges
 * @start: first byte
 * @end: one past the last byte
 * @type: who generated it
 * @retired: dyn_text_retire() has been called
 * @owner: what /proc/kallsyms shows in brackets; is never freed
 * @data: the generator's own
 * @seal: the sums of its bytes
 * @rcu: for freeing
 * @name: the symbol
 */
struct dyn_text {
	struct latch_tree_node node;
	unsigned long start;
	unsigned long end;
	enum dyn_text_type type;
	bool retired;
	const char *owner;
	void *data;
	struct text_seal seal;
	struct rcu_head rcu;
	char name[];
};

/* A place in a listing. Start from all zeroes. */
struct dyn_text_cursor {
	unsigned long count;	/* lines so far */
	unsigned long last;	/* address of the last of them */
	unsigned long next;	/* where to go on */
};

#ifdef CONFIG_DYN_TEXT

int dyn_text_register(const void *start, size_t size, const char *name, const char *owner);
void dyn_text_unregister(const void *start);
void dyn_text_poke(const void *addr, const void *new_bytes, size_t len);

/* For the generators that are built in. */
int __dyn_text_register(enum dyn_text_type type, const void *start, size_t size,
			const char *name, const char *owner, void *data);
int dyn_text_register_module(enum dyn_text_type type, const void *start, size_t size, size_t used,
			     const char *name);
void dyn_text_retire(const void *start);

/* Lock-free and safe in NMI context. The first needs an RCU read-side section. */
const struct dyn_text *dyn_text_find(unsigned long addr, unsigned long types);
bool is_dyn_text_address(unsigned long addr, unsigned long types);
bool dyn_text_overlaps(unsigned long start, unsigned long end);

/* For kallsyms, and as safe. */
const char *dyn_text_address_lookup(unsigned long addr, unsigned long types, unsigned long *size,
				    unsigned long *offset, char **modname, char *name);
int dyn_text_get_kallsym(struct dyn_text_cursor *cursor, unsigned long types, unsigned long symnum,
			 unsigned long *value, char *type, char *name, char *owner);

#else /* !CONFIG_DYN_TEXT */

static inline int dyn_text_register(const void *start, size_t size, const char *name,
				    const char *owner)
{
	return 0;
}

static inline int dyn_text_register_module(enum dyn_text_type type, const void *start, size_t size,
					   size_t used, const char *name)
{
	return 0;
}

static inline int __dyn_text_register(enum dyn_text_type type, const void *start, size_t size,
				      const char *name, const char *owner, void *data)
{
	return 0;
}

static inline void dyn_text_unregister(const void *start) { }
static inline void dyn_text_poke(const void *addr, const void *new_bytes, size_t len) { }
static inline void dyn_text_retire(const void *start) { }

static inline const struct dyn_text *dyn_text_find(unsigned long addr, unsigned long types)
{
	return NULL;
}

static inline bool is_dyn_text_address(unsigned long addr, unsigned long types)
{
	return false;
}

static inline const char *
dyn_text_address_lookup(unsigned long addr, unsigned long types, unsigned long *size,
			unsigned long *offset, char **modname, char *name)
{
	return NULL;
}

#endif /* CONFIG_DYN_TEXT */
#endif /* _LINUX_DYN_TEXT_H */
