/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KERNEL_EVENTS_TEXT_HOOKS_INTERNAL_H
#define _KERNEL_EVENTS_TEXT_HOOKS_INTERNAL_H

#include <linux/kallsyms.h>
#include <linux/rbtree.h>
#include <linux/text_hooks.h>
#include <uapi/linux/text_hooks.h>

#include "../text_journal/internal.h"

/* Nests inside the locks of the mechanisms, and outside those that patching takes. */
extern struct mutex text_hooks_mutex;

struct text_hook_key {
	const void *a, *b, *c;
};

#define TEXT_HOOK_KEY(...)	(&(struct text_hook_key){ __VA_ARGS__ })

/* A task as it was when it did something. */
struct text_actor {
	struct text_author author;
	kuid_t uid;
	char *cgroup;		/* may be NULL */
	u64 boottime;
};

/* What an entry says. */
struct text_facts {
	struct text_hook_info info;
	unsigned long addr;
	unsigned int sites;
	const char *place, *handler;
};

/* How it is attached. That says what its key's first two pointers are. */
enum text_hook_way {
	TEXT_WAY_CLAIM,		/* whatever the layer likes */
	TEXT_WAY_FTRACE,	/* the ops */
	TEXT_WAY_DIRECT,
	TEXT_WAY_KPROBE,	/* the kprobe */
	TEXT_WAY_TRACEPOINT,	/* the tracepoint and the probe; the third is its data */
	TEXT_WAY_TRAMPOLINE,	/* the program and the trampoline */
};

/*
 * A claim and the attachments that serve it, its carriers, meet in a group. The
 * claim is listed while there is a carrier. A carrier in a group never is.
 */
struct text_hook_group {
	struct hlist_node node;
	struct text_hook_key key;
	struct list_head claims, carriers;
	u64 id;
};

struct text_hook {
	struct rb_node by_id;
	struct hlist_node by_key;
	struct list_head in_group;
	struct text_hook_key key;
	struct text_hook_group *group;
	enum text_hook_way way;
	unsigned int users;		/* a process opens a perf event on each CPU */
	bool listed;
	bool unprivileged;		/* anybody can make these, so they are not logged */
	bool has_own_place;		/* otherwise it is named after its first site */
	struct text_actor owner;
	struct text_facts facts;

	/* For a claim. */
	struct bpf_prog *prog;
	struct trace_event_call *call;

	struct text_meter *meter;	/* while hooks are being measured */
};

static inline bool text_hook_is_carrier(const struct text_hook *hook)
{
	return hook->group && hook->way != TEXT_WAY_CLAIM;
}

typedef void (*text_site_fn)(unsigned long addr, void *arg);

/* registry.c. All of it needs text_hooks_mutex. */
struct text_hook *text_hook_find(const struct text_hook_key *key);
struct text_hook *text_hook_next(u64 id);
struct text_hook *text_hook_newest_of(struct task_struct *task);
struct text_hook *text_hook_new(enum text_hook_way way, const struct text_hook_key *key,
				enum text_hook_type type);
__printf(2, 3) void text_hook_set_handler(struct text_hook *hook, const char *fmt, ...);
__printf(2, 3) void text_hook_set_place(struct text_hook *hook, const char *fmt, ...);
void text_hook_add(struct text_hook *hook, const struct text_hook_key *group);
void text_hook_replace(struct text_hook *old, struct text_hook *new);
void text_hook_changed(struct text_hook *hook);
void text_hook_put(struct text_hook *hook);
/* Those of an ftrace_ops also need ftrace_lock. */
void text_hook_visit_sites(struct text_hook *hook, text_site_fn fn, void *arg);
void text_hook_update_place(struct text_hook *hook);

#define for_each_text_hook(hook) \
	for (hook = text_hook_next(0); hook; hook = text_hook_next(hook->facts.info.id + 1))

/* entries.c */
struct seq_file;

#define TEXT_SITE_NAME_LEN	(KSYM_NAME_LEN + MODULE_NAME_LEN + 32)

/* An entry that has no reader yet. */
struct text_record {
	struct text_author author;
	struct text_journal_entry entry;
};

/* Who has opened a file. */
struct text_viewer {
	struct pid_namespace *ns;
	unsigned int access;
};

char *text_site_name(char *buf, unsigned long addr, bool exact);
void text_actor_init(struct text_actor *actor, gfp_t gfp);
void text_actor_exit(struct text_actor *actor);
struct text_record *text_record_new(enum text_journal_kind kind, const struct text_facts *facts,
				    const struct text_actor *actor, gfp_t gfp);
void text_record_free(struct text_record *record);
void text_record_show(struct seq_file *m, const struct text_record *record,
		      const struct text_viewer *viewer);
int text_viewer_init(struct text_viewer *viewer);
void text_viewer_exit(struct text_viewer *viewer);

/* log.c */
void text_log(enum text_journal_kind kind, const struct text_facts *facts,
	      const struct text_actor *actor, gfp_t gfp);
const struct text_record *text_log_get(u64 *serial);
extern spinlock_t text_log_lock;

/* The mechanisms. */
void text_hook_set_prog(struct text_hook *hook, struct bpf_prog *prog);
void text_hook_set_tracer(struct text_hook *hook, struct ftrace_ops *ops, void *handler);

#ifdef CONFIG_TEXT_COST
/* cost/session.c. These do nothing unless hooks are being measured. */
void text_cost_join(struct text_hook *hook);
void text_cost_leave(struct text_hook *hook, bool replaced);
#else
static inline void text_cost_join(struct text_hook *hook) { }
static inline void text_cost_leave(struct text_hook *hook, bool replaced) { }
#endif

#endif /* _KERNEL_EVENTS_TEXT_HOOKS_INTERNAL_H */
