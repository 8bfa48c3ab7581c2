// SPDX-License-Identifier: GPL-2.0
/*
 * The sources overlap: a program on a kprobe is also in kprobes/list, and on x86 in
 * enabled_functions. They are read from the one that says most, and each later one
 * passes over what is accounted for.
 */
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <api/fs/fs.h>
#ifdef HAVE_LIBBPF_SUPPORT
#include <bpf/bpf.h>
#endif
#include <linux/kernel.h>
#include <linux/string.h>

#include "ktext/record/stock-hooks.h"

#define NAME_LEN 600

struct reader {
	struct text_hooks *hooks;
	struct text_table kprobes;	/* by place: how many a program accounts for */
	struct text_table handlers;	/* of ftrace_ops: the hook's index */
};

typedef int visit_path_fn(struct reader *r, char *path);
typedef int visit_line_fn(struct reader *r, char *line, char *path);

static struct text_hook ownerless(enum text_hook_type type, char *place, char *handler)
{
	return (struct text_hook){
		.info.type = type, .task.pid = TEXT_PID_UNKNOWN, .nr_sites = 1,
		.place = place, .handler = handler,
	};
}

static int scan_matching(struct reader *r, const char *dir, const char *pattern,
			 visit_path_fn *visit)
{
	char full[PATH_MAX];
	glob_t paths;
	int err = 0;
	size_t i;

	scnprintf(full, sizeof(full), "%s/%s", dir, pattern);
	if (glob(full, 0, NULL, &paths))
		return 0;
	for (i = 0; i < paths.gl_pathc && !err; i++)
		err = visit(r, paths.gl_pathv[i]);
	globfree(&paths);
	return err;
}

/* A kernel without that feature lacks the file. */
static int scan_lines_of(struct reader *r, char *path, visit_line_fn *visit)
{
	FILE *fp = fopen(path, "r");
	char *line = NULL;
	size_t size = 0;
	int err = 0;

	if (!fp)
		return errno == EACCES || errno == EPERM ? -EACCES : 0;
	while (!err && getline(&line, &size, fp) > 0)
		err = visit(r, line, path);
	free(line);
	fclose(fp);
	return err;
}

#ifdef HAVE_LIBBPF_SUPPORT
/* Closes @fd. Returns false if the object is gone. */
static bool get_info(int fd, void *info, u32 size)
{
	int err = fd < 0 || bpf_obj_get_info_by_fd(fd, info, &size);

	if (fd >= 0)
		close(fd);
	return !err;
}

static int add_prog(struct reader *r, struct text_hook hook, u32 id)
{
	struct bpf_prog_info prog = {};

	get_info(bpf_prog_get_fd_by_id(id), &prog, sizeof(prog));
	hook.handler = prog.name;
	hook.info.prog_id = id;
	return text_hooks__append(r->hooks, &hook);
}

/* The process that holds a perf event need not be the one that attached its program. */
static int add_perf_event(struct reader *r, char *path)
{
	static const enum text_hook_type types[] = {
		[BPF_FD_TYPE_TRACEPOINT] = TEXT_HOOK_TRACEPOINT,
		[BPF_FD_TYPE_KPROBE] = TEXT_HOOK_KPROBE,
		[BPF_FD_TYPE_KRETPROBE] = TEXT_HOOK_KRETPROBE,
	};
	char name[NAME_LEN], file[64], *comm;
	struct text_hook hook;
	u32 pid, fd, type, prog_id, size = sizeof(name) - 32;
	__u64 offset, addr;
	struct stat st = {};
	size_t len, *count;
	int err;

	if (sscanf(path, "/proc/%u/fd/%u", &pid, &fd) != 2 ||
	    bpf_task_fd_query(pid, fd, 0, name, &size, &prog_id, &type, &offset, &addr) ||
	    type >= ARRAY_SIZE(types) || !types[type])
		return 0;
	if (offset)
		sprintf(name + strlen(name), "+%#llx", offset);

	hook = ownerless(types[type], name, NULL);
	hook.task.pid = pid;
	hook.task.tid = pid;
	hook.info.own_pid = pid;
	sprintf(file, "/proc/%u/comm", pid);
	stat(file, &st);
	hook.info.uid = st.st_uid;
	if (!filename__read_str(file, &comm, &len)) {
		memcpy(hook.task.comm, comm, min(len - !!len, sizeof(hook.task.comm) - 1));
		free(comm);
	}

	err = add_prog(r, hook, prog_id);
	if (err || hook.info.type == TEXT_HOOK_TRACEPOINT)
		return err;
	count = text_table__findnew_name(&r->kprobes, r->hooks->all[r->hooks->nr - 1].place,
					 hook.info.type, sizeof(*count));
	if (!count)
		return -ENOMEM;
	++*count;
	return 0;
}

/* Links of other types show in the files. */
static int add_raw_tracepoints(struct reader *r)
{
	char name[NAME_LEN];
	int err = 0;
	u32 id = 0;

	while (!err && !bpf_link_get_next_id(id, &id)) {
		struct text_hook hook = ownerless(TEXT_HOOK_TRACEPOINT, name, NULL);
		struct bpf_link_info link = {};

		if (!get_info(bpf_link_get_fd_by_id(id), &link, sizeof(link)) ||
		    link.type != BPF_LINK_TYPE_RAW_TRACEPOINT)
			continue;
		link.raw_tracepoint.tp_name = (uintptr_t)name;
		link.raw_tracepoint.tp_name_len = sizeof(name);
		hook.info.link_id = id;
		if (get_info(bpf_link_get_fd_by_id(id), &link, sizeof(link)))
			err = add_prog(r, hook, link.prog_id);
	}
	return err;
}

static int add_programs(struct reader *r)
{
	return scan_matching(r, "/proc", "[0-9]*/fd/*", add_perf_event) ?: add_raw_tracepoints(r);
}
#else
#define add_programs(r) 0
#endif

/* "ffffffff81234560  k  vfs_read+0x0  module  [FTRACE]" */
static int add_kprobe(struct reader *r, char *line, char *path __maybe_unused)
{
	char name[NAME_LEN], type, *zero;
	struct text_hook hook = ownerless(TEXT_HOOK_KPROBE, name, NULL);
	size_t *count;

	if (sscanf(line, "%" SCNx64 " %c %599s", &hook.addr, &type, name) != 3 ||
	    strstr(line, "[DISABLED]") || strstr(line, "[GONE]"))
		return 0;
	zero = strstr(name, "+0x0");
	if (zero)
		*zero = '\0';
	if (type == 'r')
		hook.info.type = TEXT_HOOK_KRETPROBE;

	count = text_table__find_name(&r->kprobes, name, hook.info.type);
	if (count && *count) {
		--*count;
		return 0;
	}
	return text_hooks__append(r->hooks, &hook);
}

/* The name in "(name+0x0/0x10 [module])", which is the first in @text. */
static char *cut_symbol(char *text)
{
	char *name = text ? strchr(text, '(') : NULL;

	if (name)
		name[1 + strcspn(name + 1, "+)")] = '\0';
	return name ? name + 1 : NULL;
}

/*
 * "vfs_read (1) R I D	tramp: 0xffff (handler+0x0/0x10) ->...". Only a function that has one
 * tracer names it. A direct call is on a line of its own, as "	direct-->name+0x0/0x10".
 */
static int add_traced(struct reader *r, char *line, char *path __maybe_unused)
{
	char *flags = strstr(line, " ("), *tramp = strchr(line, '\t');
	char *handler = cut_symbol(tramp);
	struct text_hook hook, *last = r->hooks->nr ? &r->hooks->all[r->hooks->nr - 1] : NULL;
	size_t *index;

	if (strstarts(line, "\tdirect-->") && last && last->info.type == TEXT_HOOK_DIRECT) {
		free(last->handler);
		last->handler = strndup(line + 10, strcspn(line + 10, "+\n"));
		return last->handler ? 0 : -ENOMEM;
	}
	if (!flags || line == tramp)
		return 0;
	*flags++ = '\0';
	flags[strcspn(flags, "\t-")] = '\0';
	if (handler && (!strcmp(handler, "kprobe_ftrace_handler") ||
			!strcmp(handler, "klp_ftrace_handler")))
		return 0;

	hook = ownerless(strchr(flags, 'D') ? TEXT_HOOK_DIRECT : TEXT_HOOK_FTRACE, line, handler);
	hook.info.flags = strpbrk(flags, "ID") ? TEXT_HOOK_CHANGES : 0;
	if (hook.info.flags)
		return text_hooks__append(r->hooks, &hook);

	/* The functions that have the same handler are one row. */
	index = text_table__find_name(&r->handlers, handler ?: "", 0);
	if (!index) {
		hook.nr_sites = 0;
		if (text_hooks__append(r->hooks, &hook))
			return -ENOMEM;
		index = text_table__findnew_name(&r->handlers,
						 r->hooks->all[r->hooks->nr - 1].handler, 0,
						 sizeof(*index));
		if (!index)
			return -ENOMEM;
		*index = r->hooks->nr - 1;
	}
	r->hooks->all[*index].nr_sites++;
	return text_hook__add_site(&r->hooks->all[*index], 0, line);
}

static int add_event(struct reader *r, char *line, char *path)
{
	char handler[NAME_LEN] = "tracefs", *instance = strstr(path, "/instances/");
	struct text_hook hook = ownerless(TEXT_HOOK_TRACEPOINT, strim(line), handler);

	if (strstarts(line, "kprobes:") || strstarts(line, "uprobes:"))
		return 0;
	if (instance) {
		instance += strlen("/instances/");
		scnprintf(handler, sizeof(handler), "tracefs instance %.*s",
			  (int)strcspn(instance, "/"), instance);
	}
	return text_hooks__append(r->hooks, &hook);
}

static int add_events(struct reader *r, char *path)
{
	return scan_lines_of(r, path, add_event);
}

/* ".../livepatch/PATCH/OBJECT/FUNCTION,POSITION" */
static int add_livepatch(struct reader *r, char *path)
{
	char *patch = strstr(path, "/livepatch/") + strlen("/livepatch/");
	struct text_hook hook = ownerless(TEXT_HOOK_LIVEPATCH, strrchr(path, '/') + 1, patch);

	*strrchr(hook.place, ',') = '\0';
	*strchr(patch, '/') = '\0';
	hook.info.flags = TEXT_HOOK_CHANGES;
	return text_hooks__append(r->hooks, &hook);
}

static int read_file(struct reader *r, const char *dir, const char *name, visit_line_fn *visit)
{
	char path[PATH_MAX];

	if (!dir)
		return 0;
	scnprintf(path, sizeof(path), "%s/%s", dir, name);
	return scan_lines_of(r, path, visit);
}

int text_hooks__read_stock(struct text_hooks *hooks, const char **unread)
{
	const char *debugfs = debugfs__mountpoint(), *tracefs = tracefs__mountpoint();
	struct reader r = { .hooks = hooks };
	int err;

	*unread = !tracefs ? "tracefs" : !debugfs ? "debugfs" : NULL;
	err = add_programs(&r) ?:
	      scan_matching(&r, "/sys/kernel", "livepatch/*/*/*,*", add_livepatch) ?:
	      read_file(&r, debugfs, "kprobes/list", add_kprobe) ?:
	      read_file(&r, tracefs, "enabled_functions", add_traced) ?:
	      read_file(&r, tracefs, "set_event", add_event);
	if (!err && tracefs)
		err = scan_matching(&r, tracefs, "instances/*/set_event", add_events);

	text_table__exit(&r.kprobes);
	text_table__exit(&r.handlers);
	return err;
}
