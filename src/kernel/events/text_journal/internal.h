/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_EVENTS_TEXT_JOURNAL_INTERNAL_H
#define _KERNEL_EVENTS_TEXT_JOURNAL_INTERNAL_H

#include <linux/kfifo.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/text_journal.h>
#include <linux/uio.h>
#include <linux/wait.h>

/* Orders all entries. Protects the readers, their queues' tails, the scopes and the authors. */
extern raw_spinlock_t text_journal_lock;

struct text_author {
	struct pid *pid, *tid;	/* NULL for the kernel itself */
	char comm[TASK_COMM_LEN];
};

struct text_reader {
	struct list_head node;
	struct mutex mutex;		/* for the start, and for taking entries out */
	struct kfifo queue;
	void *buffer;			/* NULL until it has started */
	u64 (*clock)(void);
	struct pid_namespace *ns;
	unsigned int access;		/* as in perf_text.h */
	bool wants_pokes, wants_hooks;
	bool trusted;			/* writers may wait for it */
	bool behind;			/* was half full, and is not yet down to a quarter */
	bool stalled;			/* writers have waited for that in vain */
	u64 seq, last_time;
	struct text_journal_loss loss;	/* not yet in the queue */
	u64 loss_time;
};

/* cause.c; the first needs text_journal_lock. */
void text_cause_find(struct text_journal_entry *entry, struct text_author *author);
void text_cause_forget_all(void);

/* readers.c */
extern struct wait_queue_head text_journal_news;

int text_reader_attach(struct text_reader *reader);
void text_reader_detach(struct text_reader *reader);
u64 text_reader_time(struct text_reader *reader);
unsigned int text_reader_available(struct text_reader *reader);
void text_reader_made_room(void);
/* Without @author, it finds the cause itself. */
void text_readers_append(unsigned int needs, struct text_journal_entry *entry,
			 const struct text_author *author, const struct kvec *data, int count);
/* Fills in the author as a reader in @ns sees it, and takes out what it may not see. */
void text_entry_address(struct text_journal_entry *entry, const struct text_author *author,
			struct pid_namespace *ns, unsigned int access);

#endif /* _KERNEL_EVENTS_TEXT_JOURNAL_INTERNAL_H */
