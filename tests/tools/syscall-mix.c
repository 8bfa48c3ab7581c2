// SPDX-License-Identifier: GPL-2.0
/*
 * usage: syscall-mix ROUNDS
 * On each CPU, a process makes the same system calls ROUNDS times. It is named
 * "probed" meanwhile.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <sys/wait.h>

static long check(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

#define CHECK(call)	check((long)(call), #call)

static char buf[4096];

static void use_files(void)
{
	int fd = CHECK(open("file", O_RDWR | O_CREAT, 0600));
	struct statfs fs;
	struct stat st;
	char *map;

	CHECK(write(fd, buf, sizeof(buf)));
	CHECK(pread(fd, buf, sizeof(buf), 0));
	CHECK(flock(fd, LOCK_EX));
	CHECK(fchmod(fd, 0644));
	CHECK(fstatfs(fd, &fs));
	map = mmap(NULL, sizeof(buf), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (map == MAP_FAILED)
		err(1, "mmap");
	map[0] = 1;
	CHECK(mprotect(map, sizeof(buf), PROT_READ));
	CHECK(munmap(map, sizeof(buf)));
	CHECK(ftruncate(fd, 0));
	CHECK(close(fd));

	CHECK(mkdir("dir", 0700));
	CHECK(rename("file", "dir/file"));
	CHECK(symlink("dir/file", "link"));
	CHECK(stat("link", &st));
	CHECK(unlink("link"));
	CHECK(unlink("dir/file"));
	CHECK(rmdir("dir"));
}

/* Takes a descriptor to write to, and one that can then be read. */
static void pass_data(int in, int out)
{
	struct epoll_event event = { .events = EPOLLIN };
	struct pollfd ready = { .fd = out, .events = POLLIN };
	int epoll = CHECK(epoll_create1(0));

	CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, out, &event));
	CHECK(write(in, "12345678", 8));
	CHECK(poll(&ready, 1, 0));
	CHECK(epoll_wait(epoll, &event, 1, 0));
	CHECK(read(out, buf, 8));
	CHECK(close(epoll));
	CHECK(close(in));
	CHECK(close(out));
}

static void ignore(int signal)
{
	(void)signal;
}

static void run_round(void)
{
	struct itimerspec later = { .it_value.tv_sec = 1000 };
	struct utsname name;
	struct rusage usage;
	int fds[2];

	use_files();

	CHECK(pipe(fds));
	pass_data(fds[1], fds[0]);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	pass_data(fds[1], fds[0]);
	CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, fds));
	pass_data(fds[1], fds[0]);
	fds[0] = CHECK(eventfd(0, 0));
	pass_data(CHECK(dup(fds[0])), fds[0]);

	fds[0] = CHECK(timerfd_create(CLOCK_MONOTONIC, 0));
	CHECK(timerfd_settime(fds[0], 0, &later, NULL));
	CHECK(close(fds[0]));
	CHECK(close(CHECK(socket(AF_INET, SOCK_STREAM, 0))));
	CHECK(raise(SIGUSR1));
	CHECK(uname(&name));
	CHECK(getrusage(RUSAGE_SELF, &usage));
}

static void work(int cpu, int rounds)
{
	char dir[] = "/tmp/mix-XXXXXX";
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK(sched_setaffinity(0, sizeof(set), &set));
	if (!mkdtemp(dir))
		err(1, "mkdtemp");
	CHECK(chdir(dir));
	signal(SIGUSR1, ignore);

	/* The first one takes page faults and fills caches. */
	run_round();
	CHECK(prctl(PR_SET_NAME, "probed"));
	while (rounds--)
		run_round();
	CHECK(prctl(PR_SET_NAME, "done"));
	exit(rmdir(dir));
}

int main(int argc, char **argv)
{
	int status, failed = 0;

	if (argc != 2 || atoi(argv[1]) <= 0)
		errx(2, "usage: syscall-mix ROUNDS");

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		if (!CHECK(fork()))
			work(cpu, atoi(argv[1]));
	}
	while (wait(&status) > 0)
		failed |= status;
	return !!failed;
}
