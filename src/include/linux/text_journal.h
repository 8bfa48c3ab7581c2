/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The journal of kernel text: one ordered stream of the code that comes, changes
 * and goes. It is fed by the calls that make perf's records. Code that patches
 * only has to say which mechanism it is, and to pause in a long run:
 *
 *	TEXT_JOURNAL_SCOPE(TEXT_BY_JUMP_LABEL, key);
 *
 *	for_each_site(site) {
 *		text_journal_throttle();
 *		patch(site);
 *	}
 *
 * If a worker will do that later, the task that asks for it first calls
 * text_journal_defer(key), and so remains the author.
 *
 * See Documentation/trace/text-journal.rst.
 */
#ifndef _LINUX_TEXT_JOURNAL_H
#define _LINUX_TEXT_JOURNAL_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <uapi/linux/text_journal.h>

struct task_struct;

struct text_journal_scope {
	struct list_head node;
	struct task_struct *task;
	struct task_struct *principal;
	const void *key;
	enum text_journal_mechanism mechanism;
};

extern unsigned int text_journal_readers;

static inline bool text_journal_active(void)
{
	return IS_ENABLED(CONFIG_PERF_EVENTS) && unlikely(READ_ONCE(text_journal_readers));
}

/* These need text_journal_active(). @needs is as in perf_text.h. */
void text_journal_name(unsigned int needs, u16 ksym_type, u64 addr, u32 len, bool leaving,
		       const char *name, const char *owner);
void text_journal_poke(unsigned int needs, const void *addr, const void *old_bytes, size_t old_len,
		       const void *new_bytes, size_t new_len);
void text_journal_module(const void *addr, u32 len, const char *name, const char *build_id,
			 const char *path);

struct text_journal_scope *__text_journal_enter(struct text_journal_scope *scope,
						enum text_journal_mechanism mechanism,
						const void *key, struct task_struct *principal);
void __text_journal_leave(struct text_journal_scope *scope);
void __text_journal_defer(const void *key);
void __text_journal_forget(const void *key);
void __text_journal_throttle(void);

static inline void text_journal_leave(struct text_journal_scope **scope)
{
	if (IS_ENABLED(CONFIG_PERF_EVENTS) && unlikely(*scope))
		__text_journal_leave(*scope);
}

#define __TEXT_JOURNAL_SCOPE(mechanism, key, principal)					\
	struct text_journal_scope __text_scope,						\
		*__text_scope_entered __cleanup(text_journal_leave) =			\
		text_journal_active() ?							\
		__text_journal_enter(&__text_scope, mechanism, key, principal) : NULL

/*
 * A declaration. Changes that the task makes until the end of the block are by
 * @mechanism. @key may be NULL; see text_journal_defer(). Not for NMI context.
 */
#define TEXT_JOURNAL_SCOPE(mechanism, key) __TEXT_JOURNAL_SCOPE(mechanism, key, NULL)

/* The same for a thread that does the work of @task, which is waiting for it. */
#define TEXT_JOURNAL_SCOPE_FOR(task) __TEXT_JOURNAL_SCOPE(TEXT_BY_UNKNOWN, NULL, task)

/*
 * Make the current task the author of what a worker does later, at the address
 * @key or in a scope with that key. Works in any context.
 */
static inline void text_journal_defer(const void *key)
{
	if (text_journal_active())
		__text_journal_defer(key);
}

/* The object that @key stood for is gone. */
static inline void text_journal_forget(const void *key)
{
	if (text_journal_active())
		__text_journal_forget(key);
}

/* Give a reader that has fallen behind a moment to catch up. Sleeps. */
static inline void text_journal_throttle(void)
{
	if (text_journal_active())
		__text_journal_throttle();
}

#endif /* _LINUX_TEXT_JOURNAL_H */
