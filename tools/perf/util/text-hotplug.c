// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel switches off the events of a CPU that goes offline, and tells
 * nobody. Enabling one again brings its side-band records back, with the same ID
 * and buffer. To know when that is needed, each CPU gets a second event, whose
 * time stands still from that moment.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <linux/netlink.h>
#include <perf/cpumap.h>

#include "../perf-sys.h"
#include "cloexec.h"
#include "cpumap.h"
#include "evsel.h"
#include "text-clock.h"
#include "text-hotplug.h"

struct sentinel {
	int fd;		/* -1 if the CPU has not been online yet */
	u64 opened;
};

void text_hotplug__init(struct text_hotplug *hotplug)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);

	/* Without it a gap lasts until the end, and is still recorded. */
	if (fd >= 0 && bind(fd, (struct sockaddr *)&kernel, sizeof(kernel))) {
		close(fd);
		fd = -1;
	}
	*hotplug = (struct text_hotplug){ .uevents = fd };
}

static int open_sentinel(int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .size = sizeof(attr),
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED, .exclude_kernel = 1,
	};

	return sys_perf_event_open(&attr, -1, cpu, -1, perf_event_open_cloexec_flag());
}

static u64 time_enabled(const struct sentinel *sentinel)
{
	u64 values[2];

	return read(sentinel->fd, values, sizeof(values)) == sizeof(values) ? values[1] : 0;
}

static int index_of(struct text_hotplug *hotplug, int cpu)
{
	return perf_cpu_map__idx(hotplug->evsel->core.cpus, (struct perf_cpu){ cpu });
}

int text_hotplug__start(struct text_hotplug *hotplug, struct evsel *evsel, struct text_clock *clock)
{
	int cpu, nr_cpus = cpu__max_cpu().cpu;

	hotplug->evsel = evsel;
	hotplug->clock = clock;
	hotplug->checked = text_clock__now(clock);
	hotplug->sentinels = calloc(nr_cpus, sizeof(*hotplug->sentinels));
	if (!hotplug->sentinels)
		return -ENOMEM;

	for (cpu = 0; cpu < nr_cpus; cpu++) {
		struct sentinel *sentinel = &hotplug->sentinels[hotplug->nr_cpus++];

		sentinel->opened = hotplug->checked;
		sentinel->fd = -1;
		if (index_of(hotplug, cpu) < 0)
			continue;
		sentinel->fd = open_sentinel(cpu);
		if (sentinel->fd < 0 && errno != ENODEV)
			return -errno;
	}
	return 0;
}

static int check_cpu(struct text_hotplug *hotplug, int cpu, u64 now)
{
	struct sentinel *sentinel = &hotplug->sentinels[cpu];
	struct text_loss *loss;
	u64 from = hotplug->checked, enabled;
	int fd, idx = index_of(hotplug, cpu);

	if (sentinel->fd >= 0) {
		enabled = time_enabled(sentinel);
		/* Its loss has no end, or it is still there. */
		if (idx < 0 || time_enabled(sentinel) != enabled)
			return 0;
		from = sentinel->opened + enabled;
	}

	fd = open_sentinel(cpu);
	if (fd < 0)
		return errno == ENODEV || errno == EINVAL ? 0 : -errno;
	if (sentinel->fd >= 0)
		close(sentinel->fd);
	*sentinel = (struct sentinel){ fd, now };

	loss = text_append(hotplug->losses, hotplug->nr_losses);
	if (!loss)
		return -ENOMEM;
	*loss = (struct text_loss){ from, TEXT_FOREVER, 0, cpu, TEXT_LOSS_CPU_ADDED };
	if (idx >= 0) {
		loss->cause = TEXT_LOSS_CPU_OFFLINE;
		if (!evsel__enable_cpu(hotplug->evsel, idx))
			loss->to = text_clock__now(hotplug->clock);
	}
	return 0;
}

static bool heard_of_a_cpu(struct text_hotplug *hotplug)
{
	bool heard = false;
	char news[128];
	ssize_t n;

	while (hotplug->uevents >= 0) {
		n = recv(hotplug->uevents, news, sizeof(news) - 1, 0);
		if (n <= 0)
			return heard || (n < 0 && errno == ENOBUFS);
		news[n] = '\0';
		heard |= !!strstr(news, "@/devices/system/cpu/");
	}
	return false;
}

int text_hotplug__check(struct text_hotplug *hotplug, bool always)
{
	int cpu, err = 0;
	u64 now;

	if (!heard_of_a_cpu(hotplug) && !always)
		return 0;

	now = text_clock__now(hotplug->clock);
	for (cpu = 0; cpu < hotplug->nr_cpus && !err; cpu++)
		err = check_cpu(hotplug, cpu, now);
	hotplug->checked = now;
	return err;
}

void text_hotplug__exit(struct text_hotplug *hotplug)
{
	while (hotplug->nr_cpus--) {
		if (hotplug->sentinels[hotplug->nr_cpus].fd >= 0)
			close(hotplug->sentinels[hotplug->nr_cpus].fd);
	}
	if (hotplug->uevents >= 0)
		close(hotplug->uevents);
	free(hotplug->sentinels);
	free(hotplug->losses);
}
