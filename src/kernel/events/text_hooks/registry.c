// SPDX-License-Identifier: GPL-2.0
/* The hooks that are attached now. A hook must never go unlisted, so no allocation may fail. */
#include <linux/ftrace.h>
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/kallsyms.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>

#include "internal.h"

#define GFP_HOOK	(GFP_KERNEL | __GFP_NOFAIL)

DEFINE_MUTEX(text_hooks_mutex);

static struct rb_root hooks_by_id;
static DEFINE_HASHTABLE(hooks_by_key, 11);
static DEFINE_HASHTABLE(groups, 11);
static u64 last_id;

static u32 hash_key(const struct text_hook_key *key)
{
	return jhash_3words((long)key->a, (long)key->b, (long)key->c, 0);
}

struct text_hook *text_hook_find(const struct text_hook_key *key)
{
	struct text_hook *hook;

	lockdep_assert_held(&text_hooks_mutex);

	hash_for_each_possible(hooks_by_key, hook, by_key, hash_key(key)) {
		if (!memcmp(&hook->key, key, sizeof(*key)))
			return hook;
	}
	return NULL;
}

static struct text_hook *hook_of(const struct rb_node *node)
{
	return rb_entry(node, struct text_hook, by_id);
}

/* The first with that ID or a higher one. */
struct text_hook *text_hook_next(u64 id)
{
	struct rb_node *node = hooks_by_id.rb_node;
	struct text_hook *next = NULL;

	while (node) {
		if (hook_of(node)->facts.info.id >= id)
			next = hook_of(node);
		node = next == hook_of(node) ? node->rb_left : node->rb_right;
	}
	return next;
}

struct text_hook *text_hook_newest_of(struct task_struct *task)
{
	struct rb_node *node;

	for (node = rb_last(&hooks_by_id); node; node = rb_prev(node)) {
		if (hook_of(node)->owner.author.tid == task_pid(task))
			return hook_of(node);
	}
	return NULL;
}

static bool has_lower_id(struct rb_node *a, const struct rb_node *b)
{
	return hook_of(a)->facts.info.id < hook_of(b)->facts.info.id;
}

/* A claim may leave @type 0, and then has that of its carrier. */
struct text_hook *text_hook_new(enum text_hook_way way, const struct text_hook_key *key,
				enum text_hook_type type)
{
	struct text_hook *hook = kzalloc(sizeof(*hook), GFP_HOOK);

	hook->way = way;
	hook->key = *key;
	hook->users = 1;
	hook->facts.info.id = ++last_id;
	hook->facts.info.type = type;
	text_actor_init(&hook->owner, GFP_HOOK);
	return hook;
}

static __printf(2, 0) void set_string(const char **string, const char *fmt, va_list args)
{
	kfree(*string);
	*string = kvasprintf(GFP_HOOK, fmt, args);
}

void text_hook_set_handler(struct text_hook *hook, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	set_string(&hook->facts.handler, fmt, args);
	va_end(args);
}

void text_hook_set_place(struct text_hook *hook, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	set_string(&hook->facts.place, fmt, args);
	va_end(args);
	hook->has_own_place = true;
	hook->facts.sites = 1;
}

void text_hook_visit_sites(struct text_hook *hook, text_site_fn fn, void *arg)
{
	struct text_hook *carrier;

	/* A user of function_graph has a filter of its own, even as a claim. */
	if (hook->way == TEXT_WAY_FTRACE || hook->facts.info.type == TEXT_HOOK_GRAPH) {
		ftrace_ops_visit_sites((struct ftrace_ops *)hook->key.a, fn, arg);
	} else if (hook->way == TEXT_WAY_CLAIM) {
		list_for_each_entry(carrier, &hook->group->carriers, in_group)
			text_hook_visit_sites(carrier, fn, arg);
	} else if (hook->way == TEXT_WAY_TRACEPOINT) {
		static_key_visit_sites(&((struct tracepoint *)hook->key.a)->key, fn, arg);
	} else {
		fn(hook->facts.addr, arg);
	}
}

/* A tracer of all functions would see this once for each. */
static notrace void count_site(unsigned long addr, void *arg)
{
	struct text_facts *facts = arg;

	if (!facts->sites++ || addr < facts->addr)
		facts->addr = addr;
}

/* A filter changes also when modules come and go. */
void text_hook_update_place(struct text_hook *hook)
{
	bool exact = hook->facts.info.type == TEXT_HOOK_KPROBE;
	struct text_facts now = {};
	char *name;

	if (hook->has_own_place)
		return;

	text_hook_visit_sites(hook, count_site, &now);
	hook->facts.sites = now.sites;
	if (hook->facts.place && hook->facts.addr == now.addr)
		return;

	name = kmalloc(TEXT_SITE_NAME_LEN, GFP_HOOK);
	kfree(hook->facts.place);
	hook->facts.place = kstrdup(now.sites ? text_site_name(name, now.addr, exact) : "",
				    GFP_HOOK);
	hook->facts.addr = now.addr;
	kfree(name);
}

static void log_hook(enum text_journal_kind kind, struct text_hook *hook,
		     const struct text_actor *actor)
{
	if (!hook->unprivileged)
		text_log(kind, &hook->facts, actor, GFP_HOOK);
}

static void log_by_current(enum text_journal_kind kind, struct text_hook *hook)
{
	struct text_actor actor;

	text_actor_init(&actor, GFP_HOOK);
	log_hook(kind, hook, &actor);
	text_actor_exit(&actor);
}

static void describe(struct text_hook *hook)
{
	if (!hook->facts.info.type)
		hook->facts.info.type = list_first_entry(&hook->group->carriers, struct text_hook,
							 in_group)->facts.info.type;
	text_hook_update_place(hook);
}

static void set_listed(struct text_hook *hook, bool listed)
{
	if (hook->listed == listed)
		return;

	hook->listed = listed;
	if (listed) {
		describe(hook);
		log_hook(TEXT_JOURNAL_ATTACH, hook, &hook->owner);
		text_cost_join(hook);
	} else {
		text_cost_leave(hook, false);
		log_by_current(TEXT_JOURNAL_DETACH, hook);
	}
}

static void list_claims(struct text_hook_group *group)
{
	struct text_hook *claim;

	list_for_each_entry(claim, &group->claims, in_group)
		set_listed(claim, !list_empty(&group->carriers));
}

static struct text_hook_group *find_group(const struct text_hook_key *key, bool create)
{
	struct text_hook_group *group;

	hash_for_each_possible(groups, group, node, hash_key(key)) {
		if (!memcmp(&group->key, key, sizeof(*key)))
			return group;
	}
	if (!create)
		return NULL;

	group = kmalloc(sizeof(*group), GFP_HOOK);
	group->key = *key;
	group->id = ++last_id;
	INIT_LIST_HEAD(&group->claims);
	INIT_LIST_HEAD(&group->carriers);
	hash_add(groups, &group->node, hash_key(key));
	return group;
}

/* An attachment passes the @group that it would be claimed by, or NULL. */
void text_hook_add(struct text_hook *hook, const struct text_hook_key *group)
{
	hook->group = group ? find_group(group, hook->way == TEXT_WAY_CLAIM) : NULL;
	rb_add(&hook->by_id, &hooks_by_id, has_lower_id);
	hash_add(hooks_by_key, &hook->by_key, hash_key(&hook->key));

	if (text_hook_is_carrier(hook)) {
		list_add_tail(&hook->in_group, &hook->group->carriers);
		text_cost_join(hook);
		list_claims(hook->group);
	} else if (hook->group) {
		list_add_tail(&hook->in_group, &hook->group->claims);
		set_listed(hook, !list_empty(&hook->group->carriers));
	} else {
		set_listed(hook, true);
	}
}

static void free_hook(struct text_hook *hook)
{
	text_actor_exit(&hook->owner);
	kfree(hook->facts.place);
	kfree(hook->facts.handler);
	kfree(hook);
}

/* The claim @new takes over from @old, with its ID. */
void text_hook_replace(struct text_hook *old, struct text_hook *new)
{
	text_cost_leave(old, true);

	new->facts.info.id = old->facts.info.id;
	new->group = old->group;
	new->listed = old->listed;
	rb_replace_node(&old->by_id, &new->by_id, &hooks_by_id);
	list_replace(&old->in_group, &new->in_group);
	hash_del(&old->by_key);
	hash_add(hooks_by_key, &new->by_key, hash_key(&new->key));
	free_hook(old);

	text_hook_changed(new);
	if (new->listed)
		text_cost_join(new);
}

void text_hook_changed(struct text_hook *hook)
{
	struct text_hook *claim;

	if (text_hook_is_carrier(hook)) {
		list_for_each_entry(claim, &hook->group->claims, in_group)
			text_hook_changed(claim);
	} else if (hook->listed) {
		describe(hook);
		log_hook(TEXT_JOURNAL_CHANGE, hook, &hook->owner);
	}
}

/* Accepts NULL. */
void text_hook_put(struct text_hook *hook)
{
	struct text_hook_group *group;

	if (!hook || --hook->users)
		return;

	set_listed(hook, false);
	text_cost_leave(hook, false);
	rb_erase(&hook->by_id, &hooks_by_id);
	hash_del(&hook->by_key);

	group = hook->group;
	if (group)
		list_del(&hook->in_group);
	if (text_hook_is_carrier(hook))
		list_claims(group);
	if (group && list_empty(&group->claims) && list_empty(&group->carriers)) {
		hash_del(&group->node);
		kfree(group);
	}
	free_hook(hook);
}

void text_hook_release(const void *a, const void *b)
{
	guard(mutex)(&text_hooks_mutex);

	text_hook_put(text_hook_find(TEXT_HOOK_KEY(a, b)));
}
