// SPDX-License-Identifier: GPL-2.0
/* Each writer of kernel text records exactly what it wrote. */
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

#include "lib/bpf.h"
#include "lib/replay.h"

#define SCHEDSTATS	"/proc/sys/kernel/sched_schedstats"
#define MIB		(1 << 20)
#define BRANCH_RANGE	(128 * MIB)
#define ROUNDS		6

/* Text to watch besides the kernel's own, and what the last action recorded. */
static struct range extra;
static struct records records;

static int filter, link_fd;

static void snapshot(struct image *image)
{
	image_add(image, extra);
	image_add_kernel(image);
}

/* Does @action change text, and do the records lead there? */
static bool replays(void (*action)(void))
{
	struct listener *listener = listener_start();
	struct image before = {}, after = {};
	struct replay result;
	bool exact;

	snapshot(&before);
	action();
	snapshot(&after);
	listener_stop(listener, &records);

	exact = replay(&before, &after, &records, &result);
	image_free(&before);
	image_free(&after);
	return exact && result.changed;
}

static void key_on(void)
{
	write_file(SCHEDSTATS, "1");
}

static void key_off(void)
{
	write_file(SCHEDSTATS, "0");
}

static void tracer_on(void)
{
	write_file(TRACEFS "current_tracer", "function");
}

static void tracer_off(void)
{
	write_file(TRACEFS "current_tracer", "nop");
}

static void graph_on(void)
{
	write_file(TRACEFS "set_ftrace_filter", "vfs_*");
	write_file(TRACEFS "current_tracer", "function_graph");
}

static void refilter(void)
{
	write_file(TRACEFS "set_ftrace_filter", "ksys_*");
}

static void trace_module(void)
{
	write_file(TRACEFS "set_ftrace_filter", "test_target_*");
	tracer_on();
}

/* A place past the ftrace site where a probe needs a slot. */
static void probe_on(void)
{
	for (int offset = 8; offset < 64; offset++) {
		if (!try_append(TRACEFS "kprobe_events", "p:poke vfs_statx+%d\n", offset))
			break;
	}
	write_file(TRACEFS "events/kprobes/poke/enable", "1");
	/* Let x86 finish optimizing it. */
	usleep(300000);
}

static void probe_off(void)
{
	write_file(TRACEFS "events/kprobes/poke/enable", "0");
	write_file(TRACEFS "kprobe_events", "\n");
	usleep(300000);
}

static const struct record *find_poke(size_t old_len, size_t new_len, uint64_t addr)
{
	for_each_record(r, &records) {
		if (r->type == PERF_RECORD_TEXT_POKE && !r->old_len == !old_len &&
		    !r->new_len == !new_len && (!addr || r->addr == addr))
			return r;
	}
	return NULL;
}

static bool probe_slot_comes_and_goes(void)
{
	const struct record *slot;
	uint8_t bytes[256];

	if (!replays(probe_on))
		return false;

	slot = find_poke(0, 1, 0);
	if (!slot || slot->new_len > sizeof(bytes) ||
	    !kcore_read(slot->addr, bytes, slot->new_len) ||
	    memcmp(bytes, slot->new_bytes, slot->new_len))
		return false;

	return replays(probe_off) && find_poke(1, 0, slot->addr);
}

static void fentry_on(void)
{
	link_fd = bpf_trace_filter(filter);
	bpf_run_filter(filter, 1);
}

static void fentry_off(void)
{
	close(link_fd);
	bpf_run_filter(filter, 1);
}

static bool bpf_replays(void)
{
	extra = bpf_text(filter);
	return replays(fentry_on) && replays(fentry_off);
}

#ifdef __aarch64__
/* Load a filter far above the holes in the address space that its trampoline will fill. */
static bool bpf_plt_replays(void)
{
	uint64_t low = bpf_text(filter).start;
	const struct rlimit files = { 4096, 4096 };
	int fillers[3500];
	size_t count = 0;

	if (setrlimit(RLIMIT_NOFILE, &files))
		fail_errno("raising the limit of open files");

	/* In pieces, which also fit the hole below an aligned mapping such as PCI's. */
	for (int size = 0; size < 2 * BRANCH_RANGE; size += MIB)
		bpf_array(4096, MIB / 4096);
	do {
		/* Where programs share huge pages, the first of those has to fill up. */
		fillers[count++] = bpf_filler();
		filter = bpf_filter("far", 0);
		fillers[count++] = filter;
		extra = bpf_text(filter);
	} while (count < ARRAY_SIZE(fillers) && extra.start < low + 2 * BRANCH_RANGE);

	while (--count)
		close(fillers[count - 1]);
	sleep(1);

	/* The PLT's target follows the program. */
	extra.end += 8;
	return replays(fentry_on) && find_poke(1, 1, extra.end - 8) && replays(fentry_off);
}
#endif

static void (*const writers[][2])(void) = {
	{ key_off, key_on },
	{ tracer_on, tracer_off },
	{ probe_on, probe_off },
	{ fentry_on, fentry_off },
};

static void *keep_writing(void *arg)
{
	size_t writer = (size_t)arg;

	for (int round = 0; round < ROUNDS; round++) {
		run_on_cpu(writer + round);
		writers[writer][round % 2]();
	}
	return NULL;
}

static void write_from_all_cpus(void)
{
	pthread_t threads[ARRAY_SIZE(writers)];

	write_file(TRACEFS "set_ftrace_filter", "vfs_* sched_*");
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		pthread_create(&threads[i], NULL, keep_writing, (void *)i);
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		pthread_join(threads[i], NULL);
}

static bool module_replays(void)
{
	struct kallsyms all;
	bool ok;

	load_module("test_target", "");
	kallsyms_read(&all);
	extra.start = kallsyms_find(&all, "test_target_leaf") & ~4095UL;
	extra.end = extra.start + 4096;
	kallsyms_free(&all);

	ok = replays(trace_module) && replays(reset_tracing);
	reset_tracing();
	unload_module("test_target");
	return ok;
}

static void report(bool ok, const char *name)
{
	ksft_test_result(ok, "%s\n", name);
	reset_tracing();
}

int main(void)
{
#ifdef __aarch64__
	start_tests(8);
#else
	start_tests(7);
#endif
	key_off();
	try_append("/proc/sys/net/core/bpf_jit_enable", "1");
	filter = bpf_filter("poked", 0);

	report(replays(key_on) && replays(key_off), "a static key");
	report(replays(tracer_on) && replays(tracer_off), "tracing every function");
	report(replays(graph_on) && replays(refilter), "function_graph and a new filter");
	report(probe_slot_comes_and_goes(), "a kprobe and its slot");
	report(module_replays(), "tracing a module");
	report(bpf_replays(), "fentry on a BPF program");
	report(replays(write_from_all_cpus), "all of them at once, on every CPU");
#ifdef __aarch64__
	report(bpf_plt_replays(), "fentry on a BPF program, through its PLT");
#endif
	key_off();
	return ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS;
}
