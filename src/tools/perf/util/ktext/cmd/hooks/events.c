// SPDX-License-Identifier: GPL-2.0
/* perf text log --live: the loads, unloads, attaches and detaches that the kernel remembers. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "color.h"
#include "ktext/cmd/hooks/rows.h"
#include "ktext/session/running.h"

/* Long enough for a perf event to get its program, so that the two make one line. */
#define GATHER_USEC 50000

static const char * const verbs[] = {
	[TEXT_JOURNAL_ATTACH] = "attach", [TEXT_JOURNAL_CHANGE] = "change",
	[TEXT_JOURNAL_DETACH] = "detach", [TEXT_JOURNAL_LOAD] = "load",
	[TEXT_JOURNAL_UNLOAD] = "unload",
};

int text_hooks__ask_log(struct text_cmd *cmd)
{
	return ktext__read_log(cmd->rec, cmd->follow, &cmd->rec->text.hooks);
}

static const char *date_of(const struct text_hooks *events, const struct text_hook *event,
			   const char *format)
{
	static char buf[64];
	struct timespec now;
	struct tm tm;
	time_t seconds;

	clock_gettime(CLOCK_REALTIME, &now);
	seconds = now.tv_sec +
		  (now.tv_nsec - (s64)(events->boottime - event->info.boottime)) / NSEC_PER_SEC;
	strftime(buf, sizeof(buf), format, localtime_r(&seconds, &tm));
	return buf;
}

static void print_event(struct text_cmd *cmd, const struct text_hooks *events,
			const struct text_hook *event)
{
	if (cmd->json) {
		text_json__open(NULL);
		text_json__string("action", verbs[event->kind]);
		text_json__time("time", event->info.boottime);
		text_json__string("date", date_of(events, event, "%FT%T%z"));
		text_hook__json(cmd, event);
		text_json__close();
		return;
	}

	printf("%s %22s ", date_of(events, event, "%F %T"), text_hook__owner(event));
	printf("%-8s ", text_hook__user(cmd, event));
	color_fprintf(stdout, PERF_COLOR_BOLD, "%-6s", verbs[event->kind]);
	printf(" %-12s ", text_hook__mechanism(event));
	if (event->kind < TEXT_JOURNAL_LOAD)
		printf("%s: %s\n", text_hook__place(&cmd->filter, event),
		       text_hook__handler(event));
	else if (event->info.prog_id)
		printf("%s%s%s\n", text_print__name(event->place), *event->place ? " " : "",
		       text_hook__handler(event));
	else
		printf("%s\n", text_print__name(event->place));
}

static void print_gap(struct text_cmd *cmd, u64 count, bool at_start)
{
	if (cmd->json) {
		text_json__open(NULL);
		text_json__string("action", at_start ? "forgotten" : "lost");
		text_json__int("count", count);
		text_json__close();
	} else {
		printf(at_start ? "(the kernel has forgotten %" PRIu64 " earlier entries)\n" :
				  "(%" PRIu64 " entries were lost)\n", count);
	}
}

/*
 * A program is put on a perf event just after that is opened, and taken off just
 * before it is closed. Tell each pair as one, by giving the other the kind 0.
 */
static int join_pairs(struct text_hooks *events)
{
	struct text_hook *event, **last, *earlier;
	struct text_table by_id = {};

	for (event = events->all; event < events->all + events->nr; event++) {
		last = text_table__findnew(&by_id, event->info.id, sizeof(*last));
		if (!last)
			break;
		earlier = *last;
		*last = event;
		if (earlier && earlier->kind == TEXT_JOURNAL_ATTACH && !earlier->info.prog_id &&
		    event->kind == TEXT_JOURNAL_CHANGE && event->info.prog_id) {
			earlier->kind = 0;
			event->kind = TEXT_JOURNAL_ATTACH;
		} else if (earlier && earlier->info.prog_id && event->kind == TEXT_JOURNAL_CHANGE &&
			   !event->info.prog_id) {
			/* The DETACH that follows will name the program. */
			event->kind = 0;
			*last = earlier;
		} else if (earlier && earlier->info.prog_id && event->kind == TEXT_JOURNAL_DETACH &&
			   !event->info.prog_id) {
			event->info.prog_id = earlier->info.prog_id;
			free(event->handler);
			event->handler = strdup(earlier->handler);
			if (!event->handler)
				break;
		}
	}
	text_table__exit(&by_id);
	return event < events->all + events->nr ? -ENOMEM : 0;
}

static int print_events(struct text_cmd *cmd, struct text_hooks *events, u64 *serial)
{
	const struct text_hook *event;
	int err = join_pairs(events);

	for (event = events->all; event < events->all + events->nr && !err; event++) {
		if (event->info.serial != *serial + 1)
			print_gap(cmd, event->info.serial - *serial - 1, !*serial);
		*serial = event->info.serial;
		if (event->kind && event->kind < ARRAY_SIZE(verbs) &&
		    text_hook__matches(&cmd->filter, event))
			print_event(cmd, events, event);
	}
	text_hooks__exit(events);
	return err;
}

int text_cmd__live_log(struct text_cmd *cmd)
{
	struct text_hooks *events = &cmd->rec->text.hooks;
	struct pollfd fds[] = { { .events = POLLIN }, { .fd = STDOUT_FILENO } };
	u64 serial = 0;
	int err;

	if (cmd->json && cmd->follow)
		text_json__lines();
	else if (cmd->json)
		text_json__rows("changes");

	err = print_events(cmd, events, &serial);
	while (!err && cmd->follow && !fflush(stdout)) {
		fds[0].fd = ktext__poll_fd(cmd->rec);
		/* The second is ready when a pipe has lost its reader. */
		if (poll(fds, ARRAY_SIZE(fds), -1) > 0 && fds[1].revents)
			break;
		usleep(GATHER_USEC);
		err = ktext__follow_log(cmd->rec, events) ?: print_events(cmd, events, &serial);
	}
	return err;
}
