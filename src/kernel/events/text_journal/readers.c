// SPDX-License-Identifier: GPL-2.0
/*
 * Put each entry in the queue of every reader that may see it.
 *
 * Writers append whole entries under text_journal_lock, in any context, and never
 * wait there. A reader notes under that lock how much there is, and copies it out
 * with only its own mutex held: a kfifo needs no more for one of each.
 *
 * Writers wait beforehand instead, in text_journal_throttle(), once a queue is
 * more than half full. What they write between two such calls fits the other half.
 * They wait until it is down to a quarter, so that a reader which takes a few bytes
 * at a time cannot make them wait for each change.
 */
#include <linux/irq_work.h>
#include <linux/kgdb.h>
#include <linux/perf_event.h>
#include <linux/perf_text.h>
#include <linux/pid.h>
#include <linux/smp.h>

#include "internal.h"

/* A reader may need a lock that the writer holds, or may have been stopped. */
#define PATIENCE		(HZ / 2)
#define MAX_UNTRUSTED_READERS	16

DEFINE_RAW_SPINLOCK(text_journal_lock);
DECLARE_WAIT_QUEUE_HEAD(text_journal_news);
unsigned int text_journal_readers __read_mostly;

static LIST_HEAD(readers);
static DECLARE_WAIT_QUEUE_HEAD(room);
static DEFINE_MUTEX(attach_mutex);
static unsigned int nr_untrusted;
/* Pokes by a debugger that has stopped another CPU with the lock held. */
static atomic_t nr_locked_out;

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible_all(&text_journal_news);
}

/* Lazy, so that a run of entries wakes a reader once a tick. */
static struct irq_work wake_work = IRQ_WORK_INIT_LAZY(wake_readers);

/* The clocks of two CPUs may differ a little, and the times must keep the entries' order. */
static u64 next_time(struct text_reader *reader)
{
	reader->last_time = max(reader->clock(), reader->last_time + 1);
	return reader->last_time;
}

static bool is_crowded(struct text_reader *reader)
{
	return kfifo_len(&reader->queue) > kfifo_size(&reader->queue) / 2;
}

static void lose(struct text_reader *reader, unsigned int count, u64 from, u64 to)
{
	if (!reader->loss.count)
		reader->loss.first_time = from;
	reader->loss.count += count;
	reader->loss_time = to;
	reader->seq += count;
}

/* Waits for half a queue, or a slow reader would get many small losses. */
static void report_loss(struct text_reader *reader)
{
	struct text_journal_entry entry;

	if (!reader->loss.count || is_crowded(reader))
		return;

	entry = (struct text_journal_entry){
		.size = sizeof(entry) + sizeof(reader->loss), .kind = TEXT_JOURNAL_LOSS,
		.seq = reader->seq - reader->loss.count, .time = reader->loss_time,
	};
	kfifo_in(&reader->queue, &entry, sizeof(entry));
	kfifo_in(&reader->queue, &reader->loss, sizeof(reader->loss));
	reader->loss.count = 0;
}

static void count_locked_out(void)
{
	unsigned int count = atomic_read(&nr_locked_out) ? atomic_xchg(&nr_locked_out, 0) : 0;
	struct text_reader *reader;

	if (!count)
		return;
	list_for_each_entry(reader, &readers, node) {
		u64 from = reader->last_time;

		if (reader->wants_pokes)
			lose(reader, count, from, next_time(reader));
	}
}

void text_entry_address(struct text_journal_entry *entry, const struct text_author *author,
			struct pid_namespace *ns, unsigned int access)
{
	if (entry->kind >= TEXT_JOURNAL_ATTACH && !(access & PERF_TEXT_ADDRESSES))
		entry->addr = 0;

	entry->pid = pid_nr_ns(author->pid, ns);
	entry->tid = pid_nr_ns(author->tid, ns);
	memcpy(entry->comm, author->comm, sizeof(entry->comm));

	if (author->tid && !entry->tid) {
		entry->pid = -1;
		entry->tid = -1;
		memset(entry->comm, 0, sizeof(entry->comm));
	}
}

static void append(struct text_reader *reader, struct text_journal_entry *entry,
		   const struct kvec *data, int count)
{
	static const u64 padding;
	size_t left = entry->size - sizeof(*entry);

	report_loss(reader);
	entry->time = next_time(reader);
	if (reader->loss.count || kfifo_avail(&reader->queue) < entry->size) {
		lose(reader, 1, entry->time, entry->time);
		return;
	}

	entry->seq = reader->seq++;
	kfifo_in(&reader->queue, entry, sizeof(*entry));
	for (; count; count--, data++) {
		if (data->iov_len)
			left -= kfifo_in(&reader->queue, data->iov_base, data->iov_len);
	}
	kfifo_in(&reader->queue, &padding, left);
}

/* Returns true if any reader may see it. */
static bool append_to_all(unsigned int needs, struct text_journal_entry *entry,
			  const struct text_author *author, const struct kvec *data, int count)
{
	struct text_journal_entry copy;
	struct text_reader *reader;
	struct text_author found;
	size_t size = sizeof(*entry);
	bool appended = false;
	int i;

	for (i = 0; i < count; i++)
		size += data[i].iov_len;
	entry->size = ALIGN(size, sizeof(u64));
	entry->cpu = smp_processor_id();
	count_locked_out();

	list_for_each_entry(reader, &readers, node) {
		if (needs & ~reader->access ||
		    (entry->kind == TEXT_JOURNAL_POKE && !reader->wants_pokes) ||
		    (entry->kind >= TEXT_JOURNAL_ATTACH && !reader->wants_hooks))
			continue;
		if (!author) {
			text_cause_find(entry, &found);
			author = &found;
		}
		copy = *entry;
		text_entry_address(&copy, author, reader->ns, reader->access);
		append(reader, &copy, data, count);
		appended = true;
	}
	return appended;
}

void text_readers_append(unsigned int needs, struct text_journal_entry *entry,
			 const struct text_author *author, const struct kvec *data, int count)
{
	bool appended = false;
	unsigned long flags;

	local_irq_save(flags);
	if (!in_nmi() && !in_dbg_master()) {
		raw_spin_lock(&text_journal_lock);
		appended = append_to_all(needs, entry, author, data, count);
		raw_spin_unlock(&text_journal_lock);
	} else if (raw_spin_trylock(&text_journal_lock)) {
		appended = append_to_all(needs, entry, author, data, count);
		raw_spin_unlock(&text_journal_lock);
	} else {
		atomic_inc(&nr_locked_out);
	}
	local_irq_restore(flags);

	if (appended)
		irq_work_queue(&wake_work);
}

/* With @give_up, those that have none are not waited for again until they have caught up. */
static bool all_have_room(bool give_up)
{
	struct text_reader *reader;
	unsigned long flags;
	bool all = true;

	raw_spin_lock_irqsave(&text_journal_lock, flags);
	list_for_each_entry(reader, &readers, node) {
		if (is_crowded(reader)) {
			reader->behind = true;
		} else if (kfifo_len(&reader->queue) <= kfifo_size(&reader->queue) / 4) {
			reader->behind = false;
			reader->stalled = false;
		}
		if (reader->behind && reader->trusted && !reader->stalled) {
			reader->stalled = give_up;
			all = false;
		}
	}
	raw_spin_unlock_irqrestore(&text_journal_lock, flags);
	return all;
}

void __text_journal_throttle(void)
{
	if (all_have_room(false))
		return;

	wake_readers(NULL);
	if (!wait_event_timeout(room, all_have_room(false), PATIENCE))
		all_have_room(true);
}

void text_reader_made_room(void)
{
	wake_up_all(&room);
}

/* How many bytes there are. They end with a whole entry. */
unsigned int text_reader_available(struct text_reader *reader)
{
	unsigned int len;

	raw_spin_lock_irq(&text_journal_lock);
	count_locked_out();
	report_loss(reader);
	len = kfifo_len(&reader->queue);
	raw_spin_unlock_irq(&text_journal_lock);
	return len;
}

u64 text_reader_time(struct text_reader *reader)
{
	u64 time;

	raw_spin_lock_irq(&text_journal_lock);
	time = next_time(reader);
	raw_spin_unlock_irq(&text_journal_lock);
	return time;
}

int text_reader_attach(struct text_reader *reader)
{
	mutex_lock(&attach_mutex);
	if (!reader->trusted && nr_untrusted == MAX_UNTRUSTED_READERS) {
		mutex_unlock(&attach_mutex);
		return -EUSERS;
	}
	nr_untrusted += !reader->trusted;

	raw_spin_lock_irq(&text_journal_lock);
	list_add_tail(&reader->node, &readers);
	WRITE_ONCE(text_journal_readers, text_journal_readers + 1);
	raw_spin_unlock_irq(&text_journal_lock);
	if (reader->wants_pokes)
		atomic_inc(&nr_text_poke_events);
	mutex_unlock(&attach_mutex);

	/*
	 * Writers test for readers without a barrier. After this, each has either
	 * finished a change that it did not report, or will see this reader. So
	 * what the reader goes on to find in /proc lacks nothing.
	 */
	kick_all_cpus_sync();
	return 0;
}

void text_reader_detach(struct text_reader *reader)
{
	mutex_lock(&attach_mutex);
	nr_untrusted -= !reader->trusted;
	if (reader->wants_pokes)
		atomic_dec(&nr_text_poke_events);

	raw_spin_lock_irq(&text_journal_lock);
	list_del(&reader->node);
	WRITE_ONCE(text_journal_readers, text_journal_readers - 1);
	raw_spin_unlock_irq(&text_journal_lock);

	if (!text_journal_readers)
		text_cause_forget_all();
	mutex_unlock(&attach_mutex);
	text_reader_made_room();
}
