// SPDX-License-Identifier: GPL-2.0
/*
 * Things for perf to record.
 *
 *   bpf MS              load a BPF program, run it for MS, and drop it
 *   fentry MS           the same, with a trampoline attached to it
 *   loads COUNT         load and drop so many BPF programs
 *   churn               load and drop BPF programs until killed
 *   seccomp FILE        install filters, create FILE, make system calls until killed
 *   classic MS          run a socket filter and seccomp filters for MS
 *   filters             attach and drop socket filters until killed
 *   syscalls MS         read from /dev/zero for MS
 *   peek ADDRESS LEN    print a time of CLOCK_MONOTONIC, and what kcore held then
 */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

#include "lib/bpf.h"

#define FILTERS		8
#define FILTER_LEN	200

static uint64_t now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1000000000ULL + ts.tv_nsec;
}

static void run_bpf(int ms, bool traced)
{
	int filter = bpf_filter("brief", 1000);
	uint64_t end;

	if (traced)
		bpf_trace_filter(filter);
	/* In a guest on a busy host, the time may pass with nothing done. */
	end = now() + ms * 1000000ULL;
	for (int runs = 0; runs < 50 || now() < end; runs++)
		bpf_run_filter(filter, 100);
}

static void load_programs(int count)
{
	while (count-- > 0)
		close(bpf_filter("load", 1));
}

static void churn(void)
{
	for (;; usleep(5000))
		close(bpf_filter("churn", 1));
}

static void churn_filters(void)
{
	struct sock_filter accept = BPF_STMT(BPF_RET | BPF_K, 1);
	struct sock_fprog prog = { 1, &accept };
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

	/* Each replaces the one before. */
	for (;; usleep(20000)) {
		if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &prog, sizeof(prog)))
			fail_errno("attaching a filter");
	}
}

/* They look at an argument, so the kernel cannot cache their verdict. */
static void add_long_filters(int count, int socket)
{
	struct sock_filter insns[FILTER_LEN] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		[FILTER_LEN - 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog prog = { FILTER_LEN, insns };

	for (int n = 0; n < count; n++) {
		/* An emulator takes interrupts, and so samples, only at branches. */
		for (int i = 1; i < FILTER_LEN - 1; i += 2) {
			insns[i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, 1 << 30, 1, 0);
			insns[i + 1] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_XOR, n + i);
		}
		if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &prog))
			fail_errno("installing a filter");
	}

	insns[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_IMM, 0);
	if (socket >= 0 && setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &prog, sizeof(prog)))
		fail_errno("attaching a filter");
}

static void run_classic(int ms)
{
	uint64_t end;
	int fds[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, fds))
		fail_errno("socketpair");
	/* So many that they take much of each system call. */
	add_long_filters(4 * FILTERS, fds[0]);
	end = now() + ms * 1000000ULL;
	for (int runs = 0; runs < 1000 || now() < end; runs++) {
		if (write(fds[1], "", 1) != 1 || read(fds[0], &byte, 1) != 1)
			fail_errno("passing a byte");
	}
}

static void filter_syscalls(const char *ready)
{
	add_long_filters(FILTERS, -1);
	close(creat(ready, 0600));
	for (;;)
		syscall(SYS_getppid);
}

static void make_syscalls(int ms)
{
	int fd = open("/dev/zero", O_RDONLY);
	char byte;

	for (uint64_t end = now() + ms * 1000000ULL; now() < end;) {
		for (int i = 0; i < 100; i++) {
			if (read(fd, &byte, 1) != 1)
				fail_errno("/dev/zero");
		}
	}
}

/* kprobes are optimized in the background, so wait until the text stands still. */
static void peek(uint64_t addr, size_t len)
{
	unsigned char *before = malloc(2 * len), *after = before + len;
	uint64_t time;

	do {
		if (!before || !kcore_read(addr, before, len))
			fail_errno("/proc/kcore");
		usleep(10000);
		time = now();
		usleep(10000);
		kcore_read(addr, after, len);
	} while (memcmp(before, after, len));

	printf("%" PRIu64 ".%09" PRIu64 " %" PRIx64 " ", time / 1000000000, time % 1000000000,
	       addr);
	for (size_t i = 0; i < len; i++)
		printf("%02x", before[i]);
	putchar('\n');
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";

	if (argc == 3 && (!strcmp(what, "bpf") || !strcmp(what, "fentry")))
		run_bpf(atoi(argv[2]), *what == 'f');
	else if (argc == 3 && !strcmp(what, "loads"))
		load_programs(atoi(argv[2]));
	else if (argc == 2 && !strcmp(what, "churn"))
		churn();
	else if (argc == 3 && !strcmp(what, "classic"))
		run_classic(atoi(argv[2]));
	else if (argc == 2 && !strcmp(what, "filters"))
		churn_filters();
	else if (argc == 3 && !strcmp(what, "seccomp"))
		filter_syscalls(argv[2]);
	else if (argc == 3 && !strcmp(what, "syscalls"))
		make_syscalls(atoi(argv[2]));
	else if (argc == 4 && !strcmp(what, "peek"))
		peek(strtoull(argv[2], NULL, 16), atoi(argv[3]));
	else
		ksft_exit_fail_msg("see the top of perf_workload.c for its usage\n");
	return 0;
}
