// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/zalloc.h>

#include "ktext/image/kcore.h"
#include "symbol.h"

/* Stock perf copied all that lay between the modules, be it a hundred gigabytes. */
#define MAX_SEGMENT (1ULL << 30)

struct text_kcore {
	int fd;
	struct kcore_segment {
		u64 addr, len, offset;
	} *segments;
	size_t nr;
};

static int add_segment(u64 addr, u64 len, u64 offset, void *arg)
{
	struct text_kcore *kcore = arg;
	struct kcore_segment *segment = text_append(kcore->segments, kcore->nr);

	if (!segment)
		return -ENOMEM;
	*segment = (struct kcore_segment){ addr, len, offset };
	return 0;
}

struct text_kcore *text_kcore__open(const char *path)
{
	struct text_kcore *kcore;
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	kcore = zalloc(sizeof(*kcore));
	if (!kcore) {
		close(fd);
		return NULL;
	}

	kcore->fd = fd;
	/* The executable segments: a copy also has some that only give symbols a place. */
	if (file__read_maps(fd, true, add_segment, kcore, NULL) || !kcore->nr) {
		text_kcore__close(kcore);
		errno = ENOEXEC;
		return NULL;
	}
	return kcore;
}

void text_kcore__close(struct text_kcore *kcore)
{
	if (!kcore)
		return;
	close(kcore->fd);
	free(kcore->segments);
	free(kcore);
}

static int read_fully(int fd, void *buf, size_t len, u64 offset)
{
	ssize_t n = preadn(fd, buf, len, offset);

	return n < 0 ? -errno : (size_t)n < len ? -ENODATA : 0;
}

int text_kcore__read(struct text_kcore *kcore, u64 addr, void *buf, size_t len)
{
	size_t i;

	for (i = 0; i < kcore->nr; i++) {
		const struct kcore_segment *segment = &kcore->segments[i];
		u64 skip = addr - segment->addr;

		if (skip < segment->len && len <= segment->len - skip)
			return read_fully(kcore->fd, buf, len, segment->offset + skip);
	}
	return -EFAULT;
}

int text_kcore__load(struct text_kcore *kcore, struct text_snapshot *snapshot)
{
	struct stat st;
	int err = 0;
	size_t i;

	if (fstat(kcore->fd, &st))
		return -errno;

	for (i = 0; i < kcore->nr && !err; i++) {
		const struct kcore_segment *segment = &kcore->segments[i];

		if (segment->len > (u64)st.st_size || segment->offset > st.st_size - segment->len)
			return -ENODATA;
		if (segment->len <= MAX_SEGMENT)
			err = text_snapshot__map(snapshot, segment->addr, segment->len, kcore->fd,
						 segment->offset);
	}
	return err;
}
