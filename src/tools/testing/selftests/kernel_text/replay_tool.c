// SPDX-License-Identifier: GPL-2.0
/*
 * Replay a recording of "perf record --text-poke -k CLOCK_MONOTONIC" between two
 * snapshots that were taken while it ran.
 */
#include <string.h>

#include "lib/replay.h"

int main(int argc, char **argv)
{
	struct image before = {}, after = {};
	struct records records;
	struct replay result;

	if (argc == 3 && !strcmp(argv[1], "snapshot")) {
		image_add_kernel(&before);
		image_save(&before, argv[2]);
		return 0;
	}
	if (argc == 5 && !strcmp(argv[1], "check")) {
		image_load(&before, argv[2]);
		image_load(&after, argv[3]);
		records_read(argv[4], &records);
		return !replay(&before, &after, &records, &result) || !result.changed;
	}

	fprintf(stderr, "usage: replay_tool snapshot FILE | check BEFORE AFTER PERF.DATA\n");
	return 2;
}
