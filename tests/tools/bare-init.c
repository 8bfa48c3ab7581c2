// SPDX-License-Identifier: GPL-2.0
/* An arm64 init without a C library: trace two calls, print the traces, power off. */
#include <asm/unistd.h>
#include <linux/fcntl.h>
#include <linux/reboot.h>

static long syscall4(long number, long a, long b, long c, long d)
{
	register long x8 asm("x8") = number;
	register long x0 asm("x0") = a;
	register long x1 asm("x1") = b;
	register long x2 asm("x2") = c;
	register long x3 asm("x3") = d;
	register long x4 asm("x4") = 0;

	asm volatile("svc #0" : "+r" (x0) : "r" (x8), "r" (x1), "r" (x2), "r" (x3), "r" (x4)
		     : "memory");
	return x0;
}

#define sys(name, a, b, c, d) syscall4(__NR_##name, (long)(a), (long)(b), (long)(c), (long)(d))

static void put(const char *path, const char *text)
{
	long fd = sys(openat, AT_FDCWD, path, O_WRONLY | O_TRUNC, 0), len = 0;

	while (text[len])
		len++;
	sys(write, fd, text, len, 0);
	sys(close, fd, 0, 0, 0);
}

/* Only the last of it, if it is long. */
static void show(const char *path)
{
	static char buf[4 << 20];
	long fd = sys(openat, AT_FDCWD, path, O_RDONLY, 0), len = 0, got;

	while ((got = sys(read, fd, buf + len, sizeof(buf) - len, 0)) > 0)
		len += got;
	got = len > 2000 ? 2000 : len;
	sys(write, 1, buf + len - got, got, 0);
}

void _start(void)
{
	struct { long sec, nsec; } second = { 1, 0 };

	sys(mount, "tracefs", "/t", "tracefs", 0);
	put("/t/set_ftrace_filter", "vfs_mkdir\n");

	put("/t/current_tracer", "function");
	sys(mkdirat, AT_FDCWD, "/p", 0755, 0);
	show("/t/trace");

	put("/t/current_tracer", "function_graph");
	sys(mkdirat, AT_FDCWD, "/q", 0755, 0);
	show("/t/trace");

	sys(mount, "proc", "/t", "proc", 0);
	show("/t/kallsyms");

	/* Let the console drain. */
	sys(nanosleep, &second, 0, 0, 0);
	sys(reboot, LINUX_REBOOT_MAGIC1, LINUX_REBOOT_MAGIC2, LINUX_REBOOT_CMD_POWER_OFF, 0);
}
