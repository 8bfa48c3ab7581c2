// SPDX-License-Identifier: GPL-2.0
/* Make entries about hooks, and show them to a reader. */
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/perf_text.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "internal.h"

/* An entry's size has 16 bits. A container's cgroup takes some 200 bytes. */
#define MAX_STRING	1024

/* As "name+0x10 [module]". The offset of a site at a function's entry is of no interest. */
char *text_site_name(char *buf, unsigned long addr, bool exact)
{
	unsigned long offset;
	char *module;
	int len;

	rcu_read_lock();
	if (!kallsyms_lookup(addr, NULL, &offset, &module, buf)) {
		rcu_read_unlock();
		return strcpy(buf, "?");
	}

	len = strlen(buf);
	if (exact && offset)
		len += sprintf(buf + len, "+%#lx", offset);
	if (module)
		snprintf(buf + len, TEXT_SITE_NAME_LEN - len, " [%s]", module);
	rcu_read_unlock();
	return buf;
}

static char *current_cgroup(gfp_t gfp)
{
	char *path = NULL;
#ifdef CONFIG_CGROUPS
	char *buf = kmalloc(MAX_STRING, gfp);
	int len;

	if (!buf)
		return NULL;
	scoped_guard(rcu)
		len = cgroup_path(task_dfl_cgroup(current), buf, MAX_STRING);
	if (len > 0)
		path = kstrdup(buf, gfp);
	kfree(buf);
#endif
	return path;
}

void text_actor_init(struct text_actor *actor, gfp_t gfp)
{
	*actor = (struct text_actor){ .boottime = ktime_get_boot_fast_ns() };
	if (!in_task() || current->flags & PF_KTHREAD ||
	    (system_state < SYSTEM_RUNNING && !current->mm))
		return;

	actor->author.pid = get_pid(task_tgid(current));
	actor->author.tid = get_pid(task_pid(current));
	scoped_guard(rcu)
		strscpy(actor->author.comm, current->group_leader->comm, TASK_COMM_LEN);
	actor->uid = current_uid();
	actor->cgroup = current_cgroup(gfp);
}

void text_actor_exit(struct text_actor *actor)
{
	put_pid(actor->author.pid);
	put_pid(actor->author.tid);
	kfree(actor->cgroup);
}

struct text_record *text_record_new(enum text_journal_kind kind, const struct text_facts *facts,
				    const struct text_actor *actor, gfp_t gfp)
{
	const char *strings[] = { facts->place ?: "", facts->handler ?: "", actor->cgroup ?: "" };
	size_t size = sizeof(struct text_journal_entry) + sizeof(facts->info);
	struct pid *pid = actor->author.pid;
	size_t lens[ARRAY_SIZE(strings)];
	struct text_hook_info *info;
	struct text_record *record;
	char *end;
	int i;

	for (i = 0; i < ARRAY_SIZE(strings); i++) {
		lens[i] = strnlen(strings[i], MAX_STRING);
		size += lens[i] + 1;
	}
	size = ALIGN(size, sizeof(u64));
	record = kzalloc(offsetof(struct text_record, entry) + size, gfp);
	if (!record)
		return NULL;

	record->author = actor->author;
	get_pid(record->author.pid);
	get_pid(record->author.tid);
	record->entry.size = size;
	record->entry.kind = kind;
	record->entry.addr = facts->addr;
	record->entry.len = facts->sites;

	info = (void *)record->entry.data;
	*info = facts->info;
	info->boottime = actor->boottime;
	info->uid = from_kuid(&init_user_ns, actor->uid);
	info->own_pid = pid ? pid->numbers[pid->level].nr : 0;

	for (i = 0, end = (char *)(info + 1); i < ARRAY_SIZE(strings); end += lens[i++] + 1)
		memcpy(end, strings[i], lens[i]);
	return record;
}

void text_record_free(struct text_record *record)
{
	if (!record)
		return;
	put_pid(record->author.pid);
	put_pid(record->author.tid);
	kfree(record);
}

void text_record_show(struct seq_file *m, const struct text_record *record,
		      const struct text_viewer *viewer)
{
	struct text_hook_info info = *(struct text_hook_info *)record->entry.data;
	struct text_journal_entry entry = record->entry;

	text_entry_address(&entry, &record->author, viewer->ns, viewer->access);
	if (record->author.pid && !pid_has_task(record->author.pid, PIDTYPE_TGID))
		info.flags |= TEXT_HOOK_EXITED;

	seq_write(m, &entry, sizeof(entry));
	seq_write(m, &info, sizeof(info));
	seq_write(m, record->entry.data + sizeof(info), entry.size - sizeof(entry) - sizeof(info));
}

int text_viewer_init(struct text_viewer *viewer)
{
	viewer->access = perf_text_access(true);
	if (!(viewer->access & PERF_TEXT_HOOKS))
		return -EACCES;

	viewer->ns = get_pid_ns(task_active_pid_ns(current));
	return 0;
}

void text_viewer_exit(struct text_viewer *viewer)
{
	put_pid_ns(viewer->ns);
}
