// SPDX-License-Identifier: GPL-2.0
/* /proc/text_journal: order, mechanisms, authors, loss and access. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/text_journal.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "lib/generators.h"
#include "lib/records.h"

#define JOURNAL		"/proc/text_journal"
#define QUEUE_KB	"/proc/sys/kernel/text_journal_kb"
#define SCHEDSTATS	"/proc/sys/kernel/sched_schedstats"
#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"
#define KPTR_RESTRICT	"/proc/sys/kernel/kptr_restrict"
#define CPU1_ONLINE	"/sys/devices/system/cpu/cpu1/online"
#define NOBODY		65534
#define ANY		(-1)

struct reader {
	int fd;
	size_t size;
	char *data;
};

#define MAX_SIZE (64 << 20)

#define for_each_entry(e, r)								\
	for (const struct text_journal_entry *e = (void *)(r)->data;			\
	     (char *)e < (r)->data + (r)->size; e = (void *)((char *)e + e->size))

/* Without a journal it reads nothing, and each test fails by itself. */
static struct reader start(unsigned int flags)
{
	struct text_journal_start start = { flags, CLOCK_MONOTONIC };
	struct reader r = { open(JOURNAL, O_RDONLY | O_NONBLOCK), 0, malloc(MAX_SIZE) };

	ioctl(r.fd, TEXT_JOURNAL_IOC_START, &start);
	return r;
}

static void take(struct reader *r)
{
	ssize_t n;

	while ((n = read(r->fd, r->data + r->size, MAX_SIZE - r->size)) > 0)
		r->size += n;
}

static bool finish(struct reader *r, bool ok)
{
	close(r->fd);
	free(r->data);
	return ok;
}

static size_t count(const struct reader *r, int kind, int mechanism)
{
	size_t n = 0;

	for_each_entry(e, r)
		n += (kind == ANY || e->kind == kind) &&
		     (mechanism == ANY || e->mechanism == mechanism);
	return n;
}

/* Workers free code a while after it was dropped. */
static bool wait_for(struct reader *r, size_t wanted, int kind, int mechanism)
{
	struct pollfd news = { r->fd, POLLIN, 0 };

	for (take(r); count(r, kind, mechanism) < wanted; take(r)) {
		if (r->fd < 0 || poll(&news, 1, 60000) != 1)
			return false;
	}
	return true;
}

/* Returns how many entries there were, the lost ones included, or 0 if they are out of order. */
static uint64_t in_order(const struct reader *r)
{
	uint64_t seq = 0, time = 0;

	for_each_entry(e, r) {
		if (e->seq != seq || e->time <= time)
			return 0;
		seq += e->kind == TEXT_JOURNAL_LOSS ? ((struct text_journal_loss *)e->data)->count :
						      1;
		time = e->time;
	}
	return seq;
}

static void flip_key(void)
{
	write_file(SCHEDSTATS, "1");
	write_file(SCHEDSTATS, "0");
}

static void trace_function(void)
{
	write_file(TRACEFS "set_ftrace_filter", "vfs_read");
	write_file(TRACEFS "current_tracer", "function");
	reset_tracing();
}

/* Long enough for x86's optimizer to do its part each time. */
static void probe_inside(void)
{
	add_kprobe("journal", "vfs_statx", 8);
	sleep(2);
	reset_tracing();
	sleep(2);
}

static void attach_fentry(void)
{
	close(try_bpf_trampoline("vfs_read", BPF_TRACE_FENTRY));
}

static void filter_socket(void)
{
	close(classic_socket_filter());
}

static void load_and_unload(void)
{
	load_module("test_target", "");
	unload_module("test_target");
}

static const struct change {
	const char *what;
	void (*make)(void);
	enum text_journal_mechanism mechanism;
	size_t departures;	/* to wait for */
} changes[] = {
	{ "a static key", flip_key, TEXT_BY_JUMP_LABEL, 0 },
	{ "the function tracer", trace_function, TEXT_BY_FTRACE, 0 },
	{ "a kprobe", probe_inside, TEXT_BY_KPROBE, 0 },
	{ "an fentry program", attach_fentry, TEXT_BY_BPF, 2 },
	{ "a socket filter", filter_socket, TEXT_BY_BPF, 1 },
	{ "a module", load_and_unload, TEXT_BY_MODULE, 1 },
};

/* Code that was there before @r began may still be on its way out, at nobody's known request. */
static bool is_leftover(const struct reader *r, const struct text_journal_entry *entry)
{
	if (entry->tid || (entry->kind != TEXT_JOURNAL_DEPARTURE && entry->len))
		return false;

	for_each_entry(e, r) {
		if (e->seq < entry->seq && e->addr == entry->addr && e->tid)
			return false;
	}
	return true;
}

/* The author is a child, which is gone by the time that the workers finish. */
static bool has_cause(const struct change *change)
{
	struct reader r = start(TEXT_JOURNAL_POKES);
	size_t strangers = 0;
	pid_t child = fork();
	bool ok;

	if (!child) {
		change->make();
		_exit(0);
	}
	waitpid(child, NULL, 0);
	ok = wait_for(&r, change->departures, TEXT_JOURNAL_DEPARTURE, change->mechanism);

	for_each_entry(e, &r) {
		if (e->mechanism != change->mechanism && e->mechanism != TEXT_BY_UNKNOWN)
			continue;
		if (e->mechanism && e->pid == child && !strcmp(e->comm, "text_journal_te"))
			continue;
		if (is_leftover(&r, e))
			continue;
		if (strangers++ < 3)
			ksft_print_msg("kind %u at %" PRIx64
				       " has mechanism %u and author %d '%s'\n",
				       e->kind, (uint64_t)e->addr, e->mechanism, e->tid, e->comm);
	}
	return finish(&r, ok && !strangers && count(&r, ANY, change->mechanism) && in_order(&r));
}

static bool agrees_with_perf_events(void)
{
	struct listener *listener = listener_start();
	struct reader r = start(TEXT_JOURNAL_POKES);
	const struct record *next;
	struct records records;
	size_t same = 0;

	flip_key();
	load_and_unload();
	take(&r);
	listener_stop(listener, &records);

	next = records.list;
	for_each_entry(e, &r) {
		if (e->kind != TEXT_JOURNAL_POKE)
			continue;
		while (next < records.list + records.count &&
		       (next->type != PERF_RECORD_TEXT_POKE || next->addr != e->addr))
			next++;
		if (next == records.list + records.count)
			break;
		same += next->old_len == e->old_len && next->new_len == e->len &&
			!memcmp(next->old_bytes, e->data, e->old_len + e->len);
		next++;
	}
	return finish(&r, same > 10 && same == count(&r, TEXT_JOURNAL_POKE, ANY));
}

static bool names_come_alone(void)
{
	struct reader r = start(0);
	bool has_file = false;

	flip_key();
	load_and_unload();
	take(&r);

	for_each_entry(e, &r) {
		const char *name = (const char *)e->data, *id = name + strlen(name) + 1;

		if (e->kind == TEXT_JOURNAL_MODULE)
			has_file = !strcmp(name, "test_target") && strlen(id) == 40 &&
				   strstr(id + 41, "/test_target.ko");
	}
	return finish(&r, has_file && count(&r, TEXT_JOURNAL_ARRIVAL, TEXT_BY_MODULE) &&
			  !count(&r, TEXT_JOURNAL_POKE, ANY));
}

static struct reader start_small(void)
{
	char *size = access(QUEUE_KB, F_OK) ? strdup("") : read_file(QUEUE_KB, NULL);
	struct reader r;

	try_append(QUEUE_KB, "64");
	r = start(TEXT_JOURNAL_POKES);
	try_append(QUEUE_KB, "%s", size);
	free(size);
	return r;
}

static bool stopped_reader_is_told(void)
{
	struct reader all = start(TEXT_JOURNAL_POKES), stopped = start_small();
	bool ok;

	for (int i = 0; i < 20; i++)
		flip_key();
	take(&stopped);
	flip_key();
	take(&stopped);
	take(&all);

	ksft_print_msg("%" PRIu64 " entries; the stopped reader got %zu\n", in_order(&all),
		       count(&stopped, TEXT_JOURNAL_POKE, ANY));
	ok = count(&stopped, TEXT_JOURNAL_LOSS, ANY) == 1 && !count(&all, TEXT_JOURNAL_LOSS, ANY) &&
	     in_order(&all) && in_order(&stopped) == in_order(&all);
	return finish(&all, finish(&stopped, ok));
}

/* The queue holds a small part of that, so writers have to wait for the reader. */
static bool slow_reader_loses_nothing(void)
{
	struct reader r = start_small();
	pid_t child = fork();

	if (!child) {
		write_file(TRACEFS "current_tracer", "function");
		reset_tracing();
		_exit(0);
	}
	while (!waitpid(child, NULL, WNOHANG)) {
		usleep(20000);
		take(&r);
	}
	take(&r);
	ksft_print_msg("%zu bytes\n", r.size);
	return finish(&r, r.size > 1 << 20 && !count(&r, TEXT_JOURNAL_LOSS, ANY) && in_order(&r));
}

/* If writers waited for it each time, it would get every entry, over a very long time. */
static bool trickling_reader_is_left_behind(void)
{
	struct reader r = start_small();
	pid_t child = fork();
	ssize_t n;

	if (!child) {
		for (int i = 0; i < 20; i++)
			flip_key();
		_exit(0);
	}
	while (!waitpid(child, NULL, WNOHANG)) {
		usleep(50000);
		n = read(r.fd, r.data + r.size, 512);
		r.size += n > 0 ? n : 0;
	}
	take(&r);
	return finish(&r, count(&r, TEXT_JOURNAL_LOSS, ANY) && in_order(&r));
}

static void replug_cpu1(void)
{
	write_file(CPU1_ONLINE, "0");
	write_file(CPU1_ONLINE, "1");
}

static bool in_child(bool (*test)(void))
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(!test());
	return waitpid(child, &status, 0) == child && !status;
}

static bool hears_a_new_cpu(void)
{
	size_t from_cpu1 = 0;
	struct reader r;

	write_file(CPU1_ONLINE, "0");
	r = start(TEXT_JOURNAL_POKES);
	write_file(CPU1_ONLINE, "1");
	run_on_cpu(1);
	flip_key();
	take(&r);

	for_each_entry(e, &r)
		from_cpu1 += e->cpu == 1 && e->pid == getpid();
	return from_cpu1 > 10 && in_order(&r);
}

static bool event_counts_again(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, 1, -1, 0);
	uint64_t before, after;

	replug_cpu1();
	if (ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) || read(fd, &before, sizeof(before)) < 0)
		return false;
	usleep(50000);
	return read(fd, &after, sizeof(after)) > 0 && after - before >= 40000000;
}

static bool user_is_refused(void)
{
	write_file(PARANOID, "1");
	return !setuid(NOBODY) && open(JOURNAL, O_RDONLY) < 0 && errno == EACCES;
}

static bool user_gets_no_bytes(void)
{
	struct reader r;

	write_file(PARANOID, "0");
	write_file(KPTR_RESTRICT, "0");
	if (setuid(NOBODY))
		return false;
	r = start(TEXT_JOURNAL_POKES);
	filter_socket();
	return wait_for(&r, 1, TEXT_JOURNAL_DEPARTURE, TEXT_BY_BPF) &&
	       !count(&r, TEXT_JOURNAL_POKE, TEXT_BY_BPF);
}

static bool outsiders_have_no_name(void)
{
	int ready[2], status;
	pid_t inside;
	char byte;

	if (pipe(ready) || unshare(CLONE_NEWPID))
		return false;
	inside = fork();
	if (!inside) {
		struct reader r = start(TEXT_JOURNAL_POKES);
		bool ok = !close(ready[1]) &&
			  wait_for(&r, 1, TEXT_JOURNAL_POKE, TEXT_BY_JUMP_LABEL);

		for_each_entry(e, &r)
			ok &= e->pid <= 0 && !*e->comm;
		_exit(!ok);
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1))
		return false;
	flip_key();
	return waitpid(inside, &status, 0) == inside && !status;
}

static bool refuses_misuse(void)
{
	struct text_journal_start flags = { ~0U, CLOCK_MONOTONIC }, clock = { 0, 99 }, good = {};
	int fd = open(JOURNAL, O_RDONLY | O_NONBLOCK);
	char byte;

	return read(fd, &byte, 1) < 0 && errno == EINVAL &&
	       ioctl(fd, TEXT_JOURNAL_IOC_START, &flags) && errno == EINVAL &&
	       ioctl(fd, TEXT_JOURNAL_IOC_START, &clock) && errno == EINVAL &&
	       !ioctl(fd, TEXT_JOURNAL_IOC_START, &good) &&
	       ioctl(fd, TEXT_JOURNAL_IOC_START, &good) && errno == EBUSY;
}

static void with_cpu1(bool (*test)(void), const char *name)
{
	if (access(CPU1_ONLINE, W_OK))
		ksft_test_result_skip("%s: CPU 1 cannot go offline\n", name);
	else
		ksft_test_result(in_child(test), "%s\n", name);
}

int main(void)
{
	char *paranoid = read_file(PARANOID, NULL), *kptr_restrict = read_file(KPTR_RESTRICT, NULL);

	start_tests(ARRAY_SIZE(changes) + 10);

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		ksft_test_result(has_cause(&changes[i]), "%s has its mechanism and author\n",
				 changes[i].what);
	ksft_test_result(agrees_with_perf_events(), "the pokes are those that perf events get\n");
	ksft_test_result(names_come_alone(),
			 "names come without pokes, and with a module's file\n");
	ksft_test_result(stopped_reader_is_told(),
			 "a stopped reader is told exactly what it lost\n");
	ksft_test_result(slow_reader_loses_nothing(), "a slow reader loses nothing\n");
	ksft_test_result(trickling_reader_is_left_behind(),
			 "a trickling reader is not waited for\n");
	with_cpu1(hears_a_new_cpu, "a CPU that comes online is heard");
	with_cpu1(event_counts_again, "an event counts again after its CPU returns");
	ksft_test_result(in_child(outsiders_have_no_name),
			 "tasks of another namespace have no name\n");
	ksft_test_result(in_child(refuses_misuse), "misuse is refused\n");
	ksft_test_result(in_child(user_is_refused), "an ordinary user cannot open it\n");
	ksft_test_result(in_child(user_gets_no_bytes), "a user who may gets no program's bytes\n");

	write_file(PARANOID, "%s", paranoid);
	write_file(KPTR_RESTRICT, "%s", kptr_restrict);
	return ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS;
}
