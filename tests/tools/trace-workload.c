// SPDX-License-Identifier: GPL-2.0
/*
 * usage: trace-workload quiet | patching | racing | silent | run COMMAND
 *
 * Makes system calls while QEMU logs them, with or without changing the kernel's
 * code in every way meanwhile. When racing, three other CPUs run that code.
 * The silent changes are those that may leave no sign in a trace.
 * Standard input and output lead to QEMU's QMP monitor.
 * tests/guest/hardware-trace prepares what would be slow to log.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include "lib/bpf.h"

#define TRACEFS		"/sys/kernel/tracing/"
#define TARGET		"/sys/module/test_target/parameters/call"
#define RUNNERS		3
#define RACE_ROUNDS	6
/* Enough to outlast what a change takes before it has to wait. */
#define BURST		12

/* For the runners. */
static atomic_int bursts, changing, module_call = -1, shared_filter = -1;
static pthread_barrier_t ready;

static void tell_qemu(const char *command)
{
	char line[1024];

	puts(command);
	fflush(stdout);
	do {
		if (!fgets(line, sizeof(line), stdin) || strstr(line, "\"error\""))
			errx(1, "QEMU does not take %s", command);
	} while (!strstr(line, "\"return\""));
}

#define set_qemu_log(items)							\
	tell_qemu("{ \"execute\": \"human-monitor-command\", "			\
		  "\"arguments\": { \"command-line\": \"log " items "\" } }")

static void make_syscalls(int rounds)
{
	struct utsname name;

	while (rounds--) {
		uname(&name);
		syscall(SYS_getppid);
		syscall(SYS_sched_yield);
	}
}

/* In many naps, of which a busy host cannot make fewer. */
static void let_kernel_work(int naps)
{
	while (naps--)
		usleep(4000);
	make_syscalls(20);
}

static int open_to(int access, const char *path)
{
	int fd = open(path, access);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void write_and_close(int fd, const char *value)
{
	if (write(fd, value, strlen(value)) < 0 || close(fd))
		err(1, "writing %s", value);
}

static void set(const char *path, const char *value)
{
	write_and_close(open_to(O_WRONLY, path), value);
	make_syscalls(20);
}

static void insert_module(const char *path)
{
	int fd = open_to(O_RDONLY, path);

	if (syscall(SYS_finit_module, fd, "", 0) || close(fd))
		err(1, "loading %s", path);
}

/* Returns a file that runs the module when it is read. */
static int load_target(void)
{
	insert_module("/tmp/test_target.ko");
	return open_to(O_RDONLY, TARGET);
}

static void remove_target(void)
{
	if (syscall(SYS_delete_module, "test_target", 0))
		err(1, "removing test_target.ko");
}

static void run_module(void)
{
	int fd = load_target();
	char result[16];

	if (read(fd, result, sizeof(result)) <= 0 || close(fd))
		err(1, "calling test_target.ko");
	remove_target();
}

/* The second may well get the address of the first. */
static void run_bpf(const char *name, int loops)
{
	int filter = bpf_filter(name, loops), link;

	bpf_run_filter(filter, 10);
	link = bpf_trace_filter(filter);
	bpf_run_filter(filter, 10);
	close(link);
	close(filter);
	let_kernel_work(20);
}

static void patch_everything(void)
{
	set("/proc/sys/kernel/sched_schedstats", "1");
	set("/proc/sys/kernel/sched_schedstats", "0");

	set(TRACEFS "current_tracer", "function");
	set(TRACEFS "current_tracer", "nop");

	/* On x86 it is a breakpoint at first, and a jump later. */
	set(TRACEFS "events/kprobes/enable", "1");
	let_kernel_work(100);
#ifdef __aarch64__
	/* Here it is the other way round. */
	set("/proc/sys/debug/kprobes-optimization", "0");
	set("/proc/sys/debug/kprobes-optimization", "1");
#endif
	set(TRACEFS "events/kprobes/enable", "0");

#ifdef __x86_64__
	/* text_poke() passes this tracepoint, and so runs into its own INT3. */
	set(TRACEFS "events/tlb/tlb_flush/enable", "1");
	set(TRACEFS "events/tlb/tlb_flush/enable", "0");
#endif

	run_module();
	run_bpf("first", 10);
	run_bpf("second", 20);
}

static void patch_silently(void)
{
	insert_module("/tmp/perf_silent_key.ko");
	for (int i = 0; i < 10; i++)
		set("/proc/sys/kernel/sched_schedstats", i % 2 ? "0" : "1");
}

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %d", cpu);
}

/* QEMU shares the time until the next timer among the CPUs, so this makes their turns short. */
static void tick_often(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .sample_period = 20000,
	};

	if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
		err(1, "perf_event_open");
}

static void *runner(void *cpu)
{
	char buf[64] = {};
	union bpf_attr run = { .test = { .data_in = (uintptr_t)buf, .data_size_in = sizeof(buf) } };
	int zero = open_to(O_RDONLY, "/dev/zero"), ends[2], seen = 0;
	struct iovec byte = { buf, 1 };
	struct pollfd polled[4];

	if (pipe(ends))
		err(1, "pipe");
	for (size_t i = 0; i < ARRAY_SIZE(polled); i++)
		polled[i] = (struct pollfd){ .fd = ends[0], .events = POLLIN };
	prctl(PR_SET_NAME, "runner");
	move_to((long)cpu);
	if ((long)cpu == RUNNERS)
		tick_often();
	pthread_barrier_wait(&ready);

	for (;; seen = bursts) {
		syscall(SYS_futex, &bursts, FUTEX_WAIT_PRIVATE, seen, NULL);
		/* The last two fail when their code has just left. */
		for (int i = 0; i < BURST && (changing || !i); i++) {
			poll(polled, ARRAY_SIZE(polled), 0);
			readv(zero, &byte, 1);
			if (module_call >= 0)
				pread(module_call, buf, 8, 0);
			run.test.prog_fd = shared_filter;
			if (shared_filter >= 0)
				sys_bpf(BPF_PROG_TEST_RUN, &run);
		}
	}
}

static void start_runners(void)
{
	pthread_t thread;

	move_to(0);
	pthread_barrier_init(&ready, NULL, RUNNERS + 1);
	for (long cpu = 1; cpu <= RUNNERS; cpu++) {
		if (pthread_create(&thread, NULL, runner, (void *)cpu))
			errx(1, "no thread for CPU %ld", cpu);
	}
	pthread_barrier_wait(&ready);
}

/* They sleep in between, or each grace period would fill the log. */
static void wake_runners(void)
{
	changing = 1;
	bursts++;
	syscall(SYS_futex, &bursts, FUTEX_WAKE_PRIVATE, INT_MAX);
}

#define RACE(statement) do { wake_runners(); statement; changing = 0; } while (0)

static void race_on_and_off(const char *path, const char *on, const char *off)
{
	int first = open_to(O_WRONLY, path), second = open_to(O_WRONLY, path);

	RACE(write_and_close(first, on));
	RACE(write_and_close(second, off));
}

static void race(int round)
{
	int link;

	if (round % 3 == 0)
		RACE(module_call = load_target());
	race_on_and_off(TRACEFS "current_tracer", "function", "nop");
	if (round % 3 == 0) {
		RACE(remove_target());
		close(atomic_exchange(&module_call, -1));
	}

	for (int i = 0; i < 3; i++) {
		race_on_and_off(TRACEFS "events/kmem/kfree/enable", "1", "0");
		race_on_and_off(TRACEFS "events/kprobes/enable", "1", "0");
	}

	RACE(shared_filter = bpf_filter(round % 2 ? "first" : "second", 3 + round));
	RACE(link = bpf_trace_filter(shared_filter));
	RACE(usleep(100));
	RACE(close(link));
	RACE(close(atomic_exchange(&shared_filter, -1)));
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	bool patching = !strcmp(mode, "patching"), racing = !strcmp(mode, "racing");
	bool quiet = !strcmp(mode, "quiet"), command = argc == 3 && !strcmp(mode, "run");
	bool silent = !strcmp(mode, "silent");

	if (!patching && !racing && !silent && !quiet && !command)
		errx(2, "usage: trace-workload quiet | patching | racing | silent | run COMMAND");

	/* The first program makes the kernel parse its BTF, and fill 2 MiB with traps. */
	if (patching || racing)
		bpf_filter("warm_up", 1);
	if (racing)
		start_runners();

	tell_qemu("{ \"execute\": \"qmp_capabilities\" }");
	set_qemu_log("in_asm,exec,nochain,int");
	prctl(PR_SET_NAME, "trace-begin");

	make_syscalls(quiet ? 5000 : 20);
	if (patching)
		patch_everything();
	if (silent)
		patch_silently();
	for (int round = 0; racing && round < RACE_ROUNDS; round++)
		race(round);
	if (command && system(argv[2]))
		errx(1, "%s failed", argv[2]);

	prctl(PR_SET_NAME, "trace-end");
	set_qemu_log("none");
	return 0;
}
