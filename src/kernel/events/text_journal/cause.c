// SPDX-License-Identifier: GPL-2.0
/*
 * Which mechanism changes text, and which task asked for it.
 *
 * Nothing is kept in a task, and nothing at all while there is no reader. A
 * reader that starts within a scope therefore gets TEXT_BY_UNKNOWN until that ends.
 */
#include <linux/hashtable.h>
#include <linux/kgdb.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "internal.h"

/* Past this many, deferred work is put down to the kernel. */
#define MAX_REQUESTS	65536

struct request {
	struct hlist_node node;
	const void *key;
	struct text_author author;
};

/* The newest comes first, so a task's scopes are found from the inside out. */
static LIST_HEAD(scopes);
static DEFINE_HASHTABLE(requests, 8);
static unsigned int nr_requests;

struct text_journal_scope *__text_journal_enter(struct text_journal_scope *scope,
						enum text_journal_mechanism mechanism,
						const void *key, struct task_struct *principal)
{
	unsigned long flags;

	/* An interrupt must not add to the scopes of the task that it has stopped. */
	if (!in_task())
		return NULL;

	*scope = (struct text_journal_scope){
		.task = current, .principal = principal, .key = key, .mechanism = mechanism,
	};
	raw_spin_lock_irqsave(&text_journal_lock, flags);
	list_add(&scope->node, &scopes);
	raw_spin_unlock_irqrestore(&text_journal_lock, flags);
	return scope;
}

void __text_journal_leave(struct text_journal_scope *scope)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&text_journal_lock, flags);
	list_del(&scope->node);
	raw_spin_unlock_irqrestore(&text_journal_lock, flags);
}

static struct request *find_request(const void *key)
{
	struct request *request;

	hash_for_each_possible(requests, request, node, (unsigned long)key) {
		if (request->key == key)
			return request;
	}
	return NULL;
}

/* Workers, and per-CPU threads such as the stoppers, never ask for anything themselves. */
static bool is_helper(struct task_struct *task)
{
	return task->flags & (PF_WQ_WORKER | PF_IDLE) ||
	       (task->flags & PF_KTHREAD && task->flags & PF_NO_SETAFFINITY &&
		task->nr_cpus_allowed == 1);
}

/* These patch through ftrace, and it is they that a user has asked for. */
static bool uses_ftrace(enum text_journal_mechanism mechanism)
{
	return mechanism == TEXT_BY_KPROBE || mechanism == TEXT_BY_BPF ||
	       mechanism == TEXT_BY_LIVEPATCH;
}

/* Sets the mechanism and flags of @entry. @author is good while the lock is held. */
void text_cause_find(struct text_journal_entry *entry, struct text_author *author)
{
	struct request *request = find_request((void *)(unsigned long)entry->addr);
	struct task_struct *task = current;
	struct text_journal_scope *scope;

	*author = (struct text_author){};
	if (in_dbg_master())
		entry->mechanism = TEXT_BY_KGDB;
	if (in_dbg_master() || !in_task())
		return;

	/* A principal entered its scopes before it handed the work over, so they come later. */
	list_for_each_entry(scope, &scopes, node) {
		if (scope->task != task)
			continue;
		task = scope->principal ?: task;
		if (!request && scope->key)
			request = find_request(scope->key);
		if (entry->mechanism == TEXT_BY_UNKNOWN ||
		    (entry->mechanism == TEXT_BY_FTRACE && uses_ftrace(scope->mechanism)))
			entry->mechanism = scope->mechanism;
	}

	if (!is_helper(task)) {
		author->pid = task_tgid(task);
		author->tid = task_pid(task);
		strscpy_pad(author->comm, task->comm, sizeof(author->comm));
	} else if (request) {
		*author = request->author;
		entry->flags |= TEXT_JOURNAL_DEFERRED;
	}
}

static void free_request(struct request *request)
{
	if (!request)
		return;
	put_pid(request->author.pid);
	put_pid(request->author.tid);
	kfree(request);
}

static struct request *take_request(const void *key)
{
	struct request *request = find_request(key);

	if (request) {
		hash_del(&request->node);
		nr_requests--;
	}
	return request;
}

/* A BPF program can drop another's last reference from anywhere, even from within this file. */
static bool may_allocate(void)
{
	return in_task() && !irqs_disabled() &&
	       (!IS_ENABLED(CONFIG_PREEMPT_RT) || preemptible());
}

void __text_journal_defer(const void *key)
{
	struct text_journal_entry entry = { .addr = (unsigned long)key };
	struct request *new, *old = NULL;

	if (!may_allocate())
		return;
	new = kmalloc(sizeof(*new), GFP_NOWAIT | __GFP_NOWARN);
	if (!new)
		return;
	new->key = key;

	/* A worker that defers in turn passes its own author on. */
	raw_spin_lock_irq(&text_journal_lock);
	text_cause_find(&entry, &new->author);
	get_pid(new->author.pid);
	get_pid(new->author.tid);
	if (new->author.tid)
		old = take_request(key);
	if (new->author.tid && text_journal_readers && nr_requests < MAX_REQUESTS) {
		hash_add(requests, &new->node, (unsigned long)key);
		nr_requests++;
		new = NULL;
	}
	raw_spin_unlock_irq(&text_journal_lock);

	free_request(old);
	free_request(new);
}

void __text_journal_forget(const void *key)
{
	struct request *request;

	if (!may_allocate())
		return;

	raw_spin_lock_irq(&text_journal_lock);
	request = take_request(key);
	raw_spin_unlock_irq(&text_journal_lock);
	free_request(request);
}

/* Without a reader, requests are not renewed, and so would blame the wrong task later. */
void text_cause_forget_all(void)
{
	struct request *request;
	struct hlist_node *next;
	HLIST_HEAD(taken);
	int i;

	for (i = 0; i < HASH_SIZE(requests); i++) {
		raw_spin_lock_irq(&text_journal_lock);
		hlist_move_list(&requests[i], &taken);
		hlist_for_each_entry(request, &taken, node)
			nr_requests--;
		raw_spin_unlock_irq(&text_journal_lock);

		hlist_for_each_entry_safe(request, next, &taken, node)
			free_request(request);
	}
}
