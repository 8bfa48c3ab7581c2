// SPDX-License-Identifier: GPL-2.0
/*
 * An init for x86 kernels without a user space, built with nolibc: load
 * /test_optprobes.ko, run each of its cases and print TAP.
 */
#define RUN	"/sys/module/test_optprobes/parameters/run"

int main(void)
{
	static char names[4096];
	char *name, *end;
	int fd;

	mount("sysfs", "/sys", "sysfs", 0, NULL);
	fd = open("/test_optprobes.ko", O_RDONLY, 0);
	my_syscall3(__NR_finit_module, fd, "", 0);
	fd = open(RUN, O_RDWR, 0);
	if (read(fd, names, sizeof(names) - 1) <= 0)
		printf("not ok - the module loads and has tests\n");

	for (name = names; (end = strchr(name, '\n')); name = end + 1) {
		*end = '\0';
		printf("%s - %s\n", write(fd, name, end - name) < 0 ? "not ok" : "ok", name);
	}
	printf("all cases have run\n");

	/* Let the console drain. */
	sleep(1);
	return reboot(LINUX_REBOOT_CMD_RESTART);
}
