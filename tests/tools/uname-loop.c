// SPDX-License-Identifier: GPL-2.0
/* usage: uname-loop MILLISECONDS. A workload that lives in system calls. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>

static long long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

int main(int argc, char **argv)
{
	struct utsname name;
	long long end;

	if (argc != 2) {
		fprintf(stderr, "usage: uname-loop MILLISECONDS\n");
		return 2;
	}

	end = milliseconds() + atoll(argv[1]);
	do {
		for (int i = 0; i < 100; i++)
			uname(&name);
	} while (milliseconds() < end);
	return 0;
}
