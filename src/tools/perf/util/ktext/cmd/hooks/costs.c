// SPDX-License-Identifier: GPL-2.0
/* perf text hooks --cost: what each hook, and each owner, costs the machine. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "debug.h"
#include "ktext/cmd/hooks/rows.h"
#include "ktext/session/running.h"

#define DEFAULT_SECONDS 1

struct total {
	const struct text_hook *hook;
	u64 hooks, hits, missed;
	double handler_ns, mechanism_ns;
	bool measured;
};

/* The hooks of a group share its carriers, such as the kprobe under two BPF programs. */
struct group {
	struct total carriers;
	u64 users, user_hits;
};

static void interrupted(int sig __maybe_unused)
{
}

static int run_workload(struct text_cmd *cmd)
{
	posix_spawn_file_actions_t actions;
	int err, status = 0;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	if (cmd->json)
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	err = posix_spawnp(&pid, *cmd->workload, &actions, NULL, (char **)cmd->workload, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (err) {
		pr_err("Cannot run %s: %s\n", text_print__name(*cmd->workload), strerror(err));
		return -EINVAL;
	}

	/* Only a terminal sends the signal to the command too. */
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		kill(pid, SIGTERM);
	if (WIFEXITED(status) && WEXITSTATUS(status))
		pr_warning("Warning: %s ended with status %d.\n", text_print__name(*cmd->workload),
			   WEXITSTATUS(status));
	return 0;
}

int text_hooks__measure(struct text_cmd *cmd)
{
	struct sigaction action = { .sa_handler = interrupted };
	int err = ktext__start_measuring(cmd->rec);

	if (err)
		return err;

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (cmd->workload)
		err = run_workload(cmd);
	else
		sleep(DEFAULT_SECONDS);
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);

	return err ?: ktext__stop_measuring(cmd->rec, cmd->filter.typed, &cmd->elapsed);
}

static struct total total_of(const struct text_hook *hook)
{
	const struct text_hook_cost *cost = &hook->cost;

	return (struct total){
		.hook = hook, .hooks = 1, .hits = cost->hits, .missed = cost->missed,
		.handler_ns = cost->handler_ns, .mechanism_ns = cost->mechanism_ns,
		.measured = cost->flags & TEXT_COST_COUNTED,
	};
}

static void add_to(struct total *sum, const struct total *part)
{
	sum->hook = sum->hook ?: part->hook;
	sum->hooks += part->hooks;
	sum->hits += part->hits;
	sum->missed += part->missed;
	sum->handler_ns += part->handler_ns;
	sum->mechanism_ns += part->mechanism_ns;
	sum->measured |= part->measured;
}

static bool is_carrier(const struct text_hook *hook)
{
	return hook->cost.flags & TEXT_COST_CARRIER;
}

/* A user that has no meter of its own is hit whenever its carriers are. */
static u64 hits_in(const struct group *group, const struct text_hook *hook)
{
	return hook->cost.flags & TEXT_COST_COUNTED ? hook->cost.hits : group->carriers.hits;
}

static int sum_groups(const struct text_hooks *hooks, struct text_table *groups)
{
	const struct text_hook *hook, *end = hooks->all + hooks->nr;
	struct group *group;
	struct total part;

	for (hook = hooks->all; hook < end; hook++) {
		group = text_table__findnew(groups, hook->cost.group, sizeof(*group));
		part = total_of(hook);
		if (!group)
			return -ENOMEM;
		if (is_carrier(hook))
			add_to(&group->carriers, &part);
	}
	for (hook = hooks->all; hook < end; hook++) {
		group = text_table__find(groups, hook->cost.group);
		group->users += !is_carrier(hook);
		group->user_hits += is_carrier(hook) ? 0 : hits_in(group, hook);
	}
	return 0;
}

static struct total with_carriers(const struct text_hook *hook, const struct group *group)
{
	const struct total *carriers = &group->carriers;
	struct total total = total_of(hook);
	double share;

	if (!hook->cost.group)
		return total;

	total.hits = hits_in(group, hook);
	total.missed += carriers->missed;
	share = group->user_hits ? (double)total.hits / group->user_hits : 1.0 / group->users;
	total.mechanism_ns += share * carriers->mechanism_ns;
	/* To a program with a meter of its own, the code that runs it is part of the way there. */
	if (total.measured && hook->info.prog_id)
		total.mechanism_ns += share * carriers->handler_ns;
	else
		total.handler_ns += share * carriers->handler_ns;
	total.measured = carriers->measured;
	return total;
}

static double time_of(const struct total *total)
{
	return total->handler_ns + total->mechanism_ns;
}

static int dearest_first(const void *a, const void *b)
{
	const struct total *x = a, *y = b;

	if (time_of(x) != time_of(y))
		return time_of(x) < time_of(y) ? 1 : -1;
	return x->measured != y->measured ? y->measured - x->measured : x->hook < y->hook ? -1 : 1;
}

struct report {
	struct text_cmd *cmd;
	double seconds;
	long cpus;
	struct total *hooks, *owners;
	size_t nr_hooks, nr_owners, unmeasured;
};

static int add_hook(struct report *r, struct text_table *owners, struct total total)
{
	const struct text_task *task = &total.hook->task;
	size_t *index = text_table__findnew_name(owners, task->comm, task->pid, sizeof(*index));

	if (!index || !text_append(r->hooks, r->nr_hooks) ||
	    (!*index && !text_append(r->owners, r->nr_owners)))
		return -ENOMEM;
	*index = *index ?: r->nr_owners;
	/* Once measuring is taken off, next to nothing can be less than nothing. */
	total.handler_ns = max(total.handler_ns, 0.0);
	total.mechanism_ns = max(total.mechanism_ns, 0.0);
	r->hooks[r->nr_hooks - 1] = total;
	r->unmeasured += !total.measured;
	add_to(&r->owners[*index - 1], &total);
	return 0;
}

static int collect(struct report *r)
{
	const struct text_hooks *hooks = &r->cmd->rec->text.hooks;
	struct text_table groups = {}, owners = {};
	int err = sum_groups(hooks, &groups);
	const struct text_hook *hook;

	for (hook = hooks->all; hook < hooks->all + hooks->nr && !err; hook++) {
		if (!is_carrier(hook) && text_hook__matches(&r->cmd->filter, hook))
			err = add_hook(r, &owners,
				       with_carriers(hook,
						     text_table__find(&groups, hook->cost.group)));
	}
	text_table__exit(&groups);
	text_table__exit(&owners);

	if (r->nr_hooks && !err) {
		qsort(r->hooks, r->nr_hooks, sizeof(*r->hooks), dearest_first);
		qsort(r->owners, r->nr_owners, sizeof(*r->owners), dearest_first);
	}
	return err;
}

static double percent_of(const struct report *r, const struct total *total)
{
	return 100 * time_of(total) / NSEC_PER_SEC / r->seconds / r->cpus;
}

static void json_figures(const struct report *r, const struct total *total)
{
	text_json__bool("measured", total->measured);
	text_json__int("missed", total->missed);
	if (!total->measured)
		return;

	text_json__int("hits", total->hits);
	text_json__decimal("hits_per_second", "%.1f", total->hits / r->seconds);
	text_json__decimal("ns", "%.0f", time_of(total));
	text_json__decimal("cpu_percent", "%.4f", percent_of(r, total));
	if (!total->hits)
		return;
	text_json__decimal("ns_per_hit", "%.1f", time_of(total) / total->hits);
	text_json__decimal("handler_ns_per_hit", "%.1f", total->handler_ns / total->hits);
	text_json__decimal("mechanism_ns_per_hit", "%.1f", total->mechanism_ns / total->hits);
}

static void print_json(const struct report *r)
{
	size_t i;

	text_json__decimal("seconds", "%.6f", r->seconds);
	text_json__int("cpus", r->cpus);
	text_json__rows("hooks");
	for (i = 0; i < r->nr_hooks; i++) {
		text_json__open(NULL);
		text_hook__json(r->cmd, r->hooks[i].hook);
		json_figures(r, &r->hooks[i]);
		text_json__close();
	}
	text_json__rows("owners");
	for (i = 0; i < r->nr_owners; i++) {
		text_json__open(NULL);
		text_hook__json_owner(r->cmd, "owner", r->owners[i].hook);
		text_json__int("hooks", r->owners[i].hooks);
		json_figures(r, &r->owners[i]);
		text_json__close();
	}
}

#define FIGURES ">CPU", ">HITS/S", ">NS/HIT", ">IN HANDLER", ">MISSED"

static void add_figures(const struct report *r, struct text_grid *grid, const struct total *total)
{
	const char *per_hit = !total->measured ? "?" : total->hits ? "%.0f" : "-";

	text_grid__add(grid, total->measured ? "%.3f%%" : "?", percent_of(r, total));
	text_grid__add(grid, total->measured ? "%.0f" : "?", total->hits / r->seconds);
	text_grid__add(grid, per_hit, time_of(total) / total->hits);
	text_grid__add(grid, per_hit, total->handler_ns / total->hits);
	text_grid__add(grid, "%" PRIu64, total->missed);
}

static int print_text(const struct report *r)
{
	static const char * const hook_titles[] = {
		FIGURES, "", "PLACE", "MECHANISM", "HANDLER", "OWNER", NULL
	}, * const owner_titles[] = { FIGURES, ">HOOKS", "OWNER", "USER", "CGROUP", NULL };
	const struct total *total;
	struct text_grid grid = {};
	int err;

	printf("%zu hook%s, measured for %.3f s on %ld CPU%s\n", r->nr_hooks,
	       r->nr_hooks == 1 ? "" : "s", r->seconds, r->cpus, r->cpus == 1 ? "" : "s");
	if (!r->nr_hooks)
		return 0;

	for (total = r->hooks; total < r->hooks + r->nr_hooks; total++) {
		add_figures(r, &grid, total);
		text_grid__add(&grid, "%c",
			       total->hook->info.flags & TEXT_HOOK_CHANGES ? '!' : ' ');
		text_grid__add(&grid, "%s", text_hook__place(&r->cmd->filter, total->hook));
		text_grid__add(&grid, "%s", text_hook__mechanism(total->hook));
		text_grid__add(&grid, "%s", text_hook__handler(total->hook));
		text_grid__add(&grid, "%s", text_hook__owner(total->hook));
		text_grid__end_row(&grid);
	}
	putchar('\n');
	err = text_grid__print(&grid, hook_titles);

	for (total = r->owners; total < r->owners + r->nr_owners; total++) {
		add_figures(r, &grid, total);
		text_grid__add(&grid, "%" PRIu64, total->hooks);
		text_grid__add(&grid, "%s", text_hook__owner(total->hook));
		text_grid__add(&grid, "%s", text_hook__user(r->cmd, total->hook));
		text_grid__add(&grid, "%s", text_hook__remarks(total->hook));
		text_grid__end_row(&grid);
	}
	putchar('\n');
	return text_grid__print(&grid, owner_titles) ?: err;
}

int text_cmd__hook_costs(struct text_cmd *cmd)
{
	struct report r = {
		.cmd = cmd, .seconds = (double)cmd->elapsed / NSEC_PER_SEC,
		.cpus = sysconf(_SC_NPROCESSORS_ONLN),
	};
	int err = collect(&r);

	if (!err && r.unmeasured)
		err = text_verdict__not_covered(cmd,
			"the cost of %zu hook%s that the kernel only jumps to, or cannot wrap",
			r.unmeasured, r.unmeasured == 1 ? "" : "s");
	if (!err && cmd->json)
		print_json(&r);
	else if (!err)
		err = print_text(&r);
	if (!err)
		text_verdict__print_notes(cmd);

	free(r.hooks);
	free(r.owners);
	return err;
}
