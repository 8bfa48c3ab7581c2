/* SPDX-License-Identifier: GPL-2.0 */
/* Keep a recording going while CPUs go offline and return. */
#ifndef __PERF_CPU_HOTPLUG_H
#define __PERF_CPU_HOTPLUG_H

#include <stdbool.h>

struct evlist;
struct evsel;

/* Start from all zeroes. */
struct cpu_watch {
	bool opens_offline;	/* with PERF_FLAG_OFFLINE_CPU */
	bool tried_offline, wants_all;
	bool on, any_returned;
	int tries, socket, epoll;
};

/* Once the maps are made. @wants_all: they are meant to have every CPU. */
void cpu_watch__add_offline_cpus(struct cpu_watch *watch, struct evlist *evlist, bool wants_all);
/*
 * After @failed could not be opened. If an offline CPU may be to blame, this closes all
 * events and returns true: another try is worthwhile. Otherwise it keeps errno.
 */
bool cpu_watch__retry(struct cpu_watch *watch, struct evlist *evlist, struct evsel *failed);

/* Once the events are open. Events that follow tasks need no watch. */
void cpu_watch__start(struct cpu_watch *watch, struct evlist *evlist);
/* After each poll of @evlist, and each enable or disable: resumes the CPUs that are back. */
void cpu_watch__process(struct cpu_watch *watch, struct evlist *evlist);

#endif /* __PERF_CPU_HOTPLUG_H */
