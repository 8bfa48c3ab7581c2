// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <linux/kernel.h>

#include "ktext/record/journal.h"
#include "mutex.h"

#define READ_SIZE	(256 << 10)
/* Past this the thread leaves entries to the kernel, which will count what it has to drop. */
#define MAX_AHEAD	(256 << 20)

struct text_journal {
	int fd;
	int news, stop;		/* eventfds to and from the thread, or -1 without it */
	pthread_t thread;
	struct mutex lock;	/* for reading @fd, and for @ahead */
	struct text_entries ahead;
};

struct text_journal *text_journal__open(void)
{
	int fd = open("/proc/text_journal", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct text_journal *journal = fd < 0 ? NULL : malloc(sizeof(*journal));

	if (journal) {
		*journal = (struct text_journal){ .fd = fd, .news = -1, .stop = -1 };
		mutex_init(&journal->lock);
	} else if (fd >= 0) {
		close(fd);
	}
	return journal;
}

void text_journal__close(struct text_journal *journal)
{
	if (!journal)
		return;

	if (journal->stop >= 0) {
		eventfd_write(journal->stop, 1);
		pthread_join(journal->thread, NULL);
		close(journal->stop);
		close(journal->news);
	}
	close(journal->fd);
	mutex_destroy(&journal->lock);
	free(journal->ahead.data);
	free(journal);
}

int text_journal__start(struct text_journal *journal, u32 flags, int clockid)
{
	struct text_journal_start start = { flags, clockid };

	return ioctl(journal->fd, TEXT_JOURNAL_IOC_START, &start) ? -errno : 0;
}

int text_journal__poll_fd(const struct text_journal *journal)
{
	return journal->news >= 0 ? journal->news : journal->fd;
}

u64 text_journal__now(const struct text_journal *journal)
{
	u64 time = 0;

	ioctl(journal->fd, TEXT_JOURNAL_IOC_TIME, &time);
	return time;
}

static int make_room(struct text_entries *entries, size_t more)
{
	size_t room = max(2 * entries->room, entries->size + more);
	u8 *data;

	if (entries->room - entries->size >= more)
		return 0;
	data = realloc(entries->data, room);
	if (!data)
		return -ENOMEM;
	entries->data = data;
	entries->room = room;
	return 0;
}

int text_entries__read(struct text_entries *entries, int fd)
{
	ssize_t n;

	do {
		if (make_room(entries, BUFSIZ))
			return -ENOMEM;
		n = read(fd, entries->data + entries->size, entries->room - entries->size);
		if (n < 0 && errno != EINTR)
			return -errno;
		entries->size += n > 0 ? n : 0;
	} while (n);

	entries->data[entries->size] = '\0';
	return 0;
}

int text_entries__read_file(struct text_entries *entries, const char *path)
{
	int err, fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	err = text_entries__read(entries, fd);
	close(fd);
	return err;
}

/*
 * A short read ends with a whole entry. The kernel reports a loss only once there
 * is room again, so it takes a second one to be up to date.
 */
static int read_queue(int fd, struct text_entries *entries)
{
	int short_reads = 0;
	ssize_t n;

	while (short_reads < 2) {
		if (make_room(entries, READ_SIZE))
			return -ENOMEM;
		n = read(fd, entries->data + entries->size, READ_SIZE);
		if (n < 0 && errno != EINTR)
			return errno == EAGAIN ? 0 : -errno;
		if (n < 0)
			continue;
		entries->size += n;
		short_reads += n < READ_SIZE;
	}
	return 0;
}

static void *read_ahead(void *arg)
{
	struct text_journal *journal = arg;
	struct pollfd fds[] = { { journal->stop, POLLIN, 0 }, { journal->fd, POLLIN, 0 } };
	bool full = false;

	/* Or the main thread could not enter a container's mounts to read its programs. */
	unshare(CLONE_FS);

	while (poll(fds, full ? 1 : 2, full ? 100 : -1) >= 0 && !fds[0].revents) {
		mutex_lock(&journal->lock);
		/* text_journal__take() will meet the same error, or else complete the entry. */
		full = journal->ahead.size > MAX_AHEAD || read_queue(journal->fd, &journal->ahead);
		eventfd_write(journal->news, 1);
		mutex_unlock(&journal->lock);
		/* Let a long run of entries pile up. */
		usleep(1000);
	}
	return NULL;
}

int text_journal__read_ahead(struct text_journal *journal)
{
	sigset_t all, old;
	int err;

	journal->news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	journal->stop = eventfd(0, EFD_CLOEXEC);
	err = journal->news < 0 || journal->stop < 0 ? errno : 0;

	/* Signals must go on waking the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = err ?: pthread_create(&journal->thread, NULL, read_ahead, journal);
	pthread_sigmask(SIG_SETMASK, &old, NULL);

	if (err) {
		close(journal->news);
		close(journal->stop);
		journal->news = -1;
		journal->stop = -1;
	}
	return -err;
}

int text_journal__take(struct text_journal *journal, struct text_entries *entries)
{
	struct text_entries *ahead = &journal->ahead;
	eventfd_t count;
	int err;

	mutex_lock(&journal->lock);
	if (journal->news >= 0)
		eventfd_read(journal->news, &count);

	err = read_queue(journal->fd, ahead) ?: make_room(entries, ahead->size);
	if (!err && ahead->size) {
		memcpy(entries->data + entries->size, ahead->data, ahead->size);
		entries->size += ahead->size;
		ahead->size = 0;
	}
	mutex_unlock(&journal->lock);
	return err;
}
