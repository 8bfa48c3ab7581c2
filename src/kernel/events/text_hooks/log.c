// SPDX-License-Identifier: GPL-2.0
/* The part of the journal that is kept even if nobody reads it: /proc/text_log. */
#include <linux/filter.h>
#include <linux/module.h>
#include <linux/perf_text.h>
#include <linux/text_base.h>

#include "internal.h"

#define LOG_ENTRIES	4096

DEFINE_SPINLOCK(text_log_lock);

/* By serial number. An entry for which there was no memory is NULL. */
static struct text_record *ring[LOG_ENTRIES];
static u64 last_serial;

void text_log(enum text_journal_kind kind, const struct text_facts *facts,
	      const struct text_actor *actor, gfp_t gfp)
{
	struct text_record *record = text_record_new(kind, facts, actor, gfp);
	unsigned long flags;

	spin_lock_irqsave(&text_log_lock, flags);
	last_serial++;
	if (record)
		((struct text_hook_info *)record->entry.data)->serial = last_serial;
	/* Under the lock, so that readers get the serial numbers in order. */
	if (record && text_journal_active()) {
		struct text_journal_entry entry = record->entry;
		struct kvec data = { record->entry.data, entry.size - sizeof(entry) };

		text_readers_append(PERF_TEXT_HOOKS, &entry, &record->author, &data, 1);
	}
	swap(record, ring[last_serial % LOG_ENTRIES]);
	spin_unlock_irqrestore(&text_log_lock, flags);

	text_record_free(record);
}

/* Moves *@serial on to the first entry that is still there. Needs text_log_lock. */
const struct text_record *text_log_get(u64 *serial)
{
	if (last_serial >= LOG_ENTRIES)
		*serial = max(*serial, last_serial - LOG_ENTRIES + 1);

	for (; *serial <= last_serial; ++*serial) {
		if (ring[*serial % LOG_ENTRIES])
			return ring[*serial % LOG_ENTRIES];
	}
	return NULL;
}

static void log_load(const struct text_facts *facts, bool leaving, gfp_t gfp)
{
	struct text_actor actor;

	text_actor_init(&actor, gfp);
	text_log(leaving ? TEXT_JOURNAL_UNLOAD : TEXT_JOURNAL_LOAD, facts, &actor, gfp);
	text_actor_exit(&actor);
}

#ifdef CONFIG_MODULES
void text_log_module(struct module *mod, bool leaving)
{
	struct text_facts facts = {
		.info.type = TEXT_HOOK_MODULE, .place = mod->name,
		.addr = (unsigned long)module_text_base(mod),
	};

	log_load(&facts, leaving, GFP_KERNEL);
}
#endif

#ifdef CONFIG_BPF_SYSCALL
void text_log_bpf_prog(struct bpf_prog *prog, bool leaving)
{
	struct text_facts facts = {
		.info.type = TEXT_HOOK_BPF_PROG, .info.prog_id = prog->aux->id,
		.place = prog->aux->name,
	};

	/* Anybody may be allowed to load these, and could then flush the log. */
	if (prog->type == BPF_PROG_TYPE_SOCKET_FILTER || prog->type == BPF_PROG_TYPE_CGROUP_SKB)
		return;
	log_load(&facts, leaving, leaving ? GFP_ATOMIC | __GFP_NOWARN : GFP_KERNEL);
}
#endif
