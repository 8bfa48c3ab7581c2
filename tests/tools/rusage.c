// SPDX-License-Identifier: GPL-2.0
/* Run a command with no output, and print its CPU time in ms and its peak memory in MB. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct rusage usage;
	int status;

	if (argc < 2)
		errx(2, "usage: rusage COMMAND...");

	if (!fork()) {
		dup2(open("/dev/null", O_WRONLY), 1);
		dup2(1, 2);
		execvp(argv[1], argv + 1);
		_exit(127);
	}
	if (wait4(-1, &status, 0, &usage) < 0 || status)
		errx(1, "%s failed", argv[1]);

	printf("%ld %ld\n", (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000, usage.ru_maxrss / 1000);
	return 0;
}
