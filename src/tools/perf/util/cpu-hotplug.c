// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <linux/capability.h>
#include <linux/netlink.h>
#include <perf/cpumap.h>
#include <perf/evlist.h>
#include <perf/threadmap.h>

#include "cpu-hotplug.h"
#include "cpumap.h"
#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "text-base.h"

/* A CPU may be back before perf gets to look, but ENODEV has other causes too. */
#define MAX_BLIND_TRIES 20

static bool is_cpu_wide(struct evsel *evsel)
{
	return perf_thread_map__pid(evsel->core.threads, 0) == -1;
}

/* Leaves the map alone if nothing would remain. Returns true if it has changed. */
static bool keep_online(struct perf_cpu_map **map, const struct perf_cpu_map *online)
{
	struct perf_cpu_map *kept;
	struct perf_cpu cpu;
	int idx, nr = 0;

	perf_cpu_map__for_each_cpu(cpu, idx, *map)
		nr += perf_cpu_map__has(online, cpu);
	kept = nr && nr < perf_cpu_map__nr(*map) ? perf_cpu_map__empty_new(nr) : NULL;
	if (!kept)
		return false;

	nr = 0;
	perf_cpu_map__for_each_cpu(cpu, idx, *map) {
		if (perf_cpu_map__has(online, cpu))
			kept->map[nr++] = cpu;
	}
	perf_cpu_map__put(*map);
	*map = kept;
	return true;
}

/* Any other error means that the kernel got past the flags. */
static bool kernel_opens_offline(struct cpu_watch *watch)
{
	if (watch->tried_offline)
		return false;
	watch->tried_offline = true;
	return syscall(__NR_perf_event_open, NULL, 0, -1, -1, PERF_FLAG_OFFLINE_CPU) &&
	       errno != EINVAL;
}

static bool has_all(const struct perf_cpu_map *map, const struct perf_cpu_map *wanted)
{
	struct perf_cpu cpu;
	int idx;

	perf_cpu_map__for_each_cpu(cpu, idx, wanted) {
		if (cpu.cpu >= 0 && !perf_cpu_map__has(map, cpu))
			return false;
	}
	return true;
}

static struct perf_cpu_map *present_cpus(void)
{
	FILE *fp = fopen("/sys/devices/system/cpu/present", "r");
	struct perf_cpu_map *map = fp ? perf_cpu_map__read(fp) : NULL;

	if (fp)
		fclose(fp);
	return map;
}

void cpu_watch__add_offline_cpus(struct cpu_watch *watch, struct evlist *evlist, bool wants_all)
{
	struct perf_cpu_map *cpus = evlist->core.user_requested_cpus, *online, *wanted;

	if (perf_cpu_map__is_any_cpu_or_is_empty(cpus))
		return;
	watch->wants_all = wants_all;
	online = perf_cpu_map__new(NULL);
	wanted = wants_all ? present_cpus() : perf_cpu_map__get(cpus);

	/* What others may lock for their buffers goes by the number of CPUs that are online. */
	if (online && wanted && !has_all(online, wanted) && perf_has_cap(CAP_IPC_LOCK) &&
	    kernel_opens_offline(watch)) {
		watch->opens_offline = true;
		perf_evlist__set_maps(&evlist->core, wanted, evlist->core.threads);
	}
	perf_cpu_map__put(online);
	perf_cpu_map__put(wanted);
}

/* Not every PMU takes an event for an offline CPU. */
static bool opens_if_online(struct evsel *evsel, const struct perf_cpu_map *online)
{
	struct perf_cpu_map *cpus = perf_cpu_map__get(evsel->core.cpus);
	bool opens = keep_online(&cpus, online);

	if (opens && evsel__is_group_leader(evsel)) {
		evsel__close(evsel);
		opens = !evsel__open(evsel, cpus, evsel->core.threads);
		evsel__close(evsel);
	}
	perf_cpu_map__put(cpus);
	return opens;
}

static void drop_offline_cpus(struct cpu_watch *watch, struct evlist *evlist,
			      const struct perf_cpu_map *online)
{
	bool dropped = false;
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel)
		dropped |= keep_online(&evsel->core.cpus, online);
	keep_online(&evlist->core.user_requested_cpus, online);
	if (keep_online(&evlist->core.all_cpus, online) && !watch->wants_all)
		pr_warning("Warning: a CPU is offline, and will not be sampled.\n");
	watch->tries += !dropped;
}

bool cpu_watch__retry(struct cpu_watch *watch, struct evlist *evlist, struct evsel *failed)
{
	bool left = errno == ENODEV && is_cpu_wide(failed) && watch->tries < MAX_BLIND_TRIES, retry;
	struct perf_cpu_map *online;
	int error = errno;

	if (!left && !watch->opens_offline)
		return false;
	if (left && kernel_opens_offline(watch)) {
		watch->opens_offline = true;
		evlist__close(evlist);
		return true;
	}

	/* The kernel refuses events a moment before it shows the CPU as offline. */
	if (left)
		usleep(1000 << min(watch->tries / 2, 6));
	online = perf_cpu_map__new(NULL);
	retry = online && (left || opens_if_online(failed, online));
	if (retry) {
		evlist__close(evlist);
		drop_offline_cpus(watch, evlist, online);
	}
	perf_cpu_map__put(online);
	errno = error;
	return retry;
}

static int listen_to_uevents(struct cpu_watch *watch, struct evlist *evlist)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	struct epoll_event readable = { .events = EPOLLIN };

	watch->socket = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			       NETLINK_KOBJECT_UEVENT);
	/* An overflow is a POLLERR on the socket itself, and that would end the recording. */
	watch->epoll = epoll_create1(EPOLL_CLOEXEC);

	return bind(watch->socket, (struct sockaddr *)&kernel, sizeof(kernel)) ||
	       epoll_ctl(watch->epoll, EPOLL_CTL_ADD, watch->socket, &readable) ||
	       evlist__add_wakeup_eventfd(evlist, watch->epoll) < 0;
}

void cpu_watch__start(struct cpu_watch *watch, struct evlist *evlist)
{
	struct evsel *evsel;

	if (!is_cpu_wide(evlist__first(evlist)))
		return;

	watch->on = !listen_to_uevents(watch, evlist);
	if (!watch->on) {
		pr_debug("Cannot watch for CPUs that return: %m\n");
		close(watch->socket);
		close(watch->epoll);
	}

	/* So far nothing has noted which events wait for --delay or --control. */
	evlist__for_each_entry(evlist, evsel)
		evsel->disabled = evsel->core.attr.disabled;
}

static bool a_cpu_has_returned(int fd)
{
	bool returned = false;
	char news[128];
	ssize_t n;

	while ((n = recv(fd, news, sizeof(news) - 1, 0)) > 0) {
		news[n] = '\0';
		returned |= !!strstr(news, "online@/devices/system/cpu/");
	}
	return returned || (n < 0 && errno == ENOBUFS);
}

static void warn_of_new_cpus(struct cpu_watch *watch, struct evlist *evlist)
{
	struct perf_cpu_map *online = perf_cpu_map__new(NULL);

	if (online && !has_all(evlist->core.all_cpus, online)) {
		pr_warning("Warning: a CPU has come online that will not be sampled.\n");
		watch->wants_all = false;
	}
	perf_cpu_map__put(online);
}

void cpu_watch__process(struct cpu_watch *watch, struct evlist *evlist)
{
	bool news = watch->on && a_cpu_has_returned(watch->socket);
	struct evsel *evsel;

	if (news && watch->wants_all)
		warn_of_new_cpus(watch, evlist);
	/* A CPU may have come before the watch began. */
	news |= watch->on && watch->opens_offline && !watch->any_returned;
	watch->any_returned |= news;
	if (!watch->any_returned)
		return;

	/* Going offline breaks up groups, so from now on members have to be made to follow. */
	evlist__for_each_entry(evlist, evsel) {
		bool disabled = evsel__leader(evsel)->disabled && !evsel->always_on;

		if (!evsel->core.fd)
			continue;
		if (!disabled && (news || evsel->disabled))
			evsel__enable(evsel);
		else if (disabled && !evsel->disabled)
			evsel__disable(evsel);
	}
}
