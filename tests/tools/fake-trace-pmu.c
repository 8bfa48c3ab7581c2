// SPDX-License-Identifier: GPL-2.0
/*
 * For LD_PRELOAD: lets perf record an event of a PMU that exists only in a
 * mock-up of sysfs. It becomes a dummy event, whose AUX area stays empty.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* See tests/guest/hardware-trace. */
#define FIRST_FAKE_TYPE	1000
#define MAX_FDS		1024

static bool is_fake[MAX_FDS];

long syscall(long number, ...)
{
	long (*real)(long number, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr attr = {};
	long args[6], ret;
	va_list list;
	bool fake;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);

	if (number == SYS_perf_event_open)
		attr = *(struct perf_event_attr *)args[0];
	fake = attr.type >= FIRST_FAKE_TYPE;
	if (fake) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_DUMMY;
		args[0] = (long)&attr;
	}

	ret = real(number, args[0], args[1], args[2], args[3], args[4], args[5]);
	if (number == SYS_perf_event_open && ret >= 0 && ret < MAX_FDS)
		is_fake[ret] = fake;
	return ret;
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
	if (offset && fd >= 0 && fd < MAX_FDS && is_fake[fd])
		return mmap(addr, len, prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return mmap(addr, len, prot, flags, fd, offset);
}
