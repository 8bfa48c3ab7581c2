// SPDX-License-Identifier: GPL-2.0
/*
 * usage: set-sample-ips PERF.DATA <ADDRESSES
 *
 * Gives the samples of a recording these kernel addresses, round and round.
 * Timers cannot sample code that runs with interrupts masked; trace hardware can.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_ADDRESSES 4096

/* See tools/perf/Documentation/perf.data-file-format.txt. */
struct file_header {
	uint64_t magic, size, attr_size;
	struct {
		uint64_t offset, size;
	} attrs, data;
};

static int fd;

static void read_at(uint64_t offset, void *buf, size_t size)
{
	if (pread(fd, buf, size, offset) != (ssize_t)size)
		errx(1, "the recording is cut short");
}

static void write_at(uint64_t offset, const void *buf, size_t size)
{
	if (pwrite(fd, buf, size, offset) != (ssize_t)size)
		err(1, "write");
}

int main(int argc, char **argv)
{
	static uint64_t addresses[MAX_ADDRESSES];
	size_t count = 0, samples = 0, ip_offset;
	struct perf_event_header record;
	struct perf_event_attr attr;
	struct file_header file;

	if (argc != 2)
		errx(2, "usage: set-sample-ips PERF.DATA <ADDRESSES");
	fd = open(argv[1], O_RDWR);
	if (fd < 0)
		err(1, "%s", argv[1]);

	while (count < MAX_ADDRESSES && scanf("%" SCNx64, &addresses[count]) == 1)
		count++;
	if (!count || !feof(stdin))
		errx(1, "expected 1 to %d hexadecimal addresses", MAX_ADDRESSES - 1);

	read_at(0, &file, sizeof(file));
	read_at(file.attrs.offset, &attr, PERF_ATTR_SIZE_VER0);
	ip_offset = sizeof(record) + (attr.sample_type & PERF_SAMPLE_IDENTIFIER ? 8 : 0);

	for (uint64_t pos = file.data.offset; pos < file.data.offset + file.data.size;
	     pos += record.size) {
		read_at(pos, &record, sizeof(record));
		if (!record.size)
			errx(1, "the recording is corrupt");
		if (record.type != PERF_RECORD_SAMPLE)
			continue;
		record.misc = PERF_RECORD_MISC_KERNEL;
		write_at(pos, &record, sizeof(record));
		write_at(pos + ip_offset, &addresses[samples++ % count], sizeof(addresses[0]));
	}
	if (samples < count)
		errx(1, "%zu samples are too few for %zu addresses", samples, count);
	return 0;
}
