// SPDX-License-Identifier: GPL-2.0
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "ktext/cmd/hooks/rows.h"

#define BUFFER_SIZE (TEXT_ESCAPED_SIZE + 128)

/* @name is as in "vfs_read+0x10 [module]", or "sched:sched_switch". */
static bool name_matches(const struct text_filter *filter, const char *name, u64 addr)
{
	char copy[TEXT_ESCAPED_SIZE], *owner, *offset, *colon;
	struct text_sym sym = { .start = addr, .name = copy, .owner = "" };

	if (!filter->glob)
		return !filter->addr || filter->addr == addr;

	scnprintf(copy, sizeof(copy), "%s", name);
	owner = strstr(copy, " [");
	if (owner) {
		sym.owner = owner + 2;
		*owner = '\0';
		*strchrnul(sym.owner, ']') = '\0';
	}
	offset = strstr(copy, "+0x");
	if (offset) {
		sym.start -= strtoull(offset + 1, NULL, 16);
		*offset = '\0';
	}
	if (text_filter__matches(filter, &sym, addr, 1))
		return true;

	colon = strchr(copy, ':');
	sym.name = colon ? colon + 1 : NULL;
	return colon && text_filter__matches(filter, &sym, addr, 1);
}

bool text_hook__site_matches(const struct text_filter *filter, const struct text_hook_site *site)
{
	return name_matches(filter, site->name, site->addr);
}

bool text_hook__lacks_sites(const struct text_hook *hook)
{
	return hook->nr_sites > 1 && !hook->nr_named;
}

bool text_hook__matches(const struct text_filter *filter, const struct text_hook *hook)
{
	size_t i;

	for (i = 0; i < hook->nr_named; i++) {
		if (text_hook__site_matches(filter, &hook->sites[i]))
			return true;
	}
	return text_hook__lacks_sites(hook) || name_matches(filter, hook->place, hook->addr);
}

const char *text_hook__place(const struct text_filter *filter, const struct text_hook *hook)
{
	static char buf[BUFFER_SIZE];
	const char *first = hook->place;
	size_t i, matches = 0;

	if (hook->nr_sites <= 1)
		return *first ? text_escape(first, buf, sizeof(buf)) : "(no function)";

	for (i = 0; (filter->glob || filter->addr) && i < hook->nr_named; i++) {
		if (text_hook__site_matches(filter, &hook->sites[i]) && !matches++)
			first = hook->sites[i].name;
	}
	scnprintf(buf, sizeof(buf), "%s and %u more", text_print__name(first), hook->nr_sites - 1);
	return buf;
}

const char *text_hook__handler(const struct text_hook *hook)
{
	static char buf[BUFFER_SIZE];
	const char *name = *hook->handler ? text_print__name(hook->handler) : "";
	int len;

	if (!hook->info.prog_id)
		return *name ? strcpy(buf, name) : "?";
	len = scnprintf(buf, sizeof(buf), "%s%s(prog %u", name, *name ? " " : "",
			hook->info.prog_id);
	scnprintf(buf + len, sizeof(buf) - len, hook->info.link_id ? ", link %u)" : ")",
		  hook->info.link_id);
	return buf;
}

static bool has_process(const struct text_hook *hook)
{
	return hook->task.pid && hook->task.pid != TEXT_PID_UNKNOWN;
}

const char *text_hook__owner(const struct text_hook *hook)
{
	static char buf[BUFFER_SIZE];

	if (!has_process(hook))
		return hook->task.pid ? "?" : "[kernel]";
	scnprintf(buf, sizeof(buf), hook->task.pid > 0 ? "%s[%d]" : "%s[?]",
		  text_print__name(hook->task.comm), hook->task.pid);
	return buf;
}

/* The users of another machine may have other names. */
static const char *user_name(struct text_cmd *cmd, u32 uid)
{
	static char boot_id[sizeof(cmd->rec->text.info.boot_id)];
	static struct passwd *user;
	static s64 last = -1;

	if (last < 0)
		text_source__read_boot_id(boot_id, sizeof(boot_id));
	if (last != uid && !strcmp(boot_id, cmd->rec->text.info.boot_id))
		user = getpwuid(uid);
	last = uid;
	return user ? user->pw_name : NULL;
}

const char *text_hook__user(struct text_cmd *cmd, const struct text_hook *hook)
{
	static char buf[16];

	if (!has_process(hook))
		return hook->task.pid ? "?" : "-";
	if (user_name(cmd, hook->info.uid))
		return text_print__name(user_name(cmd, hook->info.uid));
	scnprintf(buf, sizeof(buf), "%u", hook->info.uid);
	return buf;
}

const char *text_hook__remarks(const struct text_hook *hook)
{
	static char buf[BUFFER_SIZE];
	int len = scnprintf(buf, sizeof(buf), "%s", text_print__name(hook->cgroup));

	if (!has_process(hook))
		return "";
	if (hook->info.own_pid != hook->task.pid)
		len += scnprintf(buf + len, sizeof(buf) - len, " (pid %d in its namespace)",
				 hook->info.own_pid);
	if (hook->info.flags & TEXT_HOOK_EXITED)
		scnprintf(buf + len, sizeof(buf) - len, " (has exited)");
	return buf + (*buf == ' ');
}

void text_hook__json_owner(struct text_cmd *cmd, const char *key, const struct text_hook *hook)
{
	if (hook->task.pid == TEXT_PID_UNKNOWN) {
		text_json__string(key, NULL);
		return;
	}

	text_json__open(key);
	text_json__int("pid", hook->task.pid);
	text_json__string("comm", has_process(hook) ? hook->task.comm : "[kernel]");
	if (has_process(hook)) {
		text_json__int("namespace_pid", hook->info.own_pid);
		text_json__int("uid", hook->info.uid);
		text_json__string("user", user_name(cmd, hook->info.uid));
		text_json__string("cgroup", *hook->cgroup ? hook->cgroup : NULL);
		text_json__bool("exited", hook->info.flags & TEXT_HOOK_EXITED);
	}
	text_json__close();
}

void text_hook__json(struct text_cmd *cmd, const struct text_hook *hook)
{
	if (hook->info.id)
		text_json__int("id", hook->info.id);
	text_json__string("mechanism", text_hook__mechanism(hook));
	text_json__string("place", *hook->place ? hook->place : NULL);
	if (hook->addr)
		text_json__address("address", hook->addr);
	if (hook->info.prog_id)
		text_json__int("prog_id", hook->info.prog_id);
	if (hook->info.link_id)
		text_json__int("link_id", hook->info.link_id);
	if (hook->info.type != TEXT_HOOK_MODULE && hook->info.type != TEXT_HOOK_BPF_PROG) {
		text_json__int("count", hook->nr_sites);
		text_json__string("handler", *hook->handler ? hook->handler : NULL);
		text_json__bool("changes_behaviour", hook->info.flags & TEXT_HOOK_CHANGES);
	}
	text_hook__json_owner(cmd, "owner", hook);
}
