// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "system.h"

void fail_errno(const char *what)
{
	printf("Bail out! %s: %s\n", what, strerror(errno));
	exit(KSFT_FAIL);
}

void start_tests(unsigned int count)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("TAP version 13\n");
	if (access(TRACEFS "current_tracer", W_OK)) {
		printf("1..0 # SKIP needs root, and tracefs on " TRACEFS "\n");
		exit(KSFT_SKIP);
	}
	printf("1..%u\n", count);
	reset_tracing();
}

/* Make room for element @count, doubling as needed. */
void *grow_array(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;

	array = reallocarray(array, count ? 2 * count : 1, size);
	if (!array)
		fail_errno("realloc");
	return array;
}

static int write_formatted(const char *path, int flags, const char *format, va_list args)
{
	int fd = open(path, O_WRONLY | flags), err = 0;

	if (fd < 0)
		return -errno;
	if (vdprintf(fd, format, args) < 0)
		err = -errno;
	close(fd);
	return err;
}

int try_append(const char *path, const char *format, ...)
{
	va_list args;
	int err;

	va_start(args, format);
	err = write_formatted(path, O_APPEND, format, args);
	va_end(args);
	return err;
}

void write_file(const char *path, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	errno = -write_formatted(path, O_TRUNC, format, args);
	va_end(args);
	if (errno)
		fail_errno(path);
}

/* The result ends in a NUL that @size, if wanted, does not count. */
char *read_file(const char *path, size_t *size)
{
	char chunk[65536], *text;
	size_t len;
	FILE *out = open_memstream(&text, &len);
	int fd = open(path, O_RDONLY);
	ssize_t got;

	if (fd < 0 || !out)
		fail_errno(path);
	while ((got = read(fd, chunk, sizeof(chunk))) > 0)
		fwrite(chunk, 1, got, out);
	if (got < 0 || fclose(out))
		fail_errno(path);
	close(fd);
	if (size)
		*size = len;
	return text;
}

void reset_tracing(void)
{
	write_file(TRACEFS "current_tracer", "nop");
	write_file(TRACEFS "set_ftrace_filter", "\n");
	try_append(TRACEFS "events/kprobes/enable", "0");
	write_file(TRACEFS "kprobe_events", "\n");
	write_file(TRACEFS "trace", "\n");
}

const char *module_path(const char *name)
{
	static __thread char path[PATH_MAX + NAME_MAX];
	char self[PATH_MAX];

	if (!realpath("/proc/self/exe", self))
		fail_errno("/proc/self/exe");
	snprintf(path, sizeof(path), "%s/%s.ko", dirname(self), name);
	return path;
}

int try_load_module(const char *name, const char *params)
{
	const char *path = module_path(name);
	int fd = open(path, O_RDONLY), err = 0;

	if (fd < 0)
		fail_errno(path);
	if (syscall(SYS_finit_module, fd, params, 0))
		err = -errno;
	close(fd);
	return err;
}

void load_module(const char *name, const char *params)
{
	errno = -try_load_module(name, params);
	if (errno)
		fail_errno(name);
}

void unload_module(const char *name)
{
	if (syscall(SYS_delete_module, name, O_NONBLOCK))
		fail_errno(name);
}

/* Counts round the CPUs, so any number will do. */
void run_on_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu % sysconf(_SC_NPROCESSORS_ONLN), &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		fail_errno("sched_setaffinity");
}
