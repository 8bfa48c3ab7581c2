// SPDX-License-Identifier: GPL-2.0-only
/*
 * Slots within a branch's reach of their probes. The image and the modules lie in
 * the address space that vmalloc hands out, so there is free space near each.
 */
#include <linux/bitmap.h>
#include <linux/dyn_text.h>
#include <linux/perf_event.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/text_journal.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "opt.h"

#define SLOTS_PER_PAGE	(PAGE_SIZE / OPTPROBE_SLOT_SIZE)

/* From near the probe, a slot also reaches what that branches to. */
#define NEAR		SZ_16M
#define IN_REACH	(SZ_128M - SZ_1M)

struct optprobe_page {
	struct list_head list;
	void *code;
	DECLARE_BITMAP(used, SLOTS_PER_PAGE);
};

static DEFINE_MUTEX(pages_mutex);
static LIST_HEAD(pages);
static LLIST_HEAD(retired_slots);

static struct optprobe_page *new_page(unsigned long site, unsigned long distance)
{
	struct optprobe_page *page = kzalloc(sizeof(*page), GFP_KERNEL);
	unsigned long start = site - min(distance, site - MODULES_VADDR);
	unsigned long end = site + min(distance, VMALLOC_END - site);

	if (!page)
		return NULL;

	page->code = __vmalloc_node_range(PAGE_SIZE, PAGE_SIZE, PAGE_ALIGN(start), end & PAGE_MASK,
					  GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN, PAGE_KERNEL_ROX,
					  VM_FLUSH_RESET_PERMS, NUMA_NO_NODE,
					  __builtin_return_address(0));
	if (!page->code) {
		kfree(page);
		return NULL;
	}

	list_add(&page->list, &pages);
	WARN_ON_ONCE(__dyn_text_register(DYN_TEXT_KPROBE, page->code, PAGE_SIZE,
					 KPROBE_OPTINSN_PAGE_SYM, "__builtin__kprobes",
					 &kprobe_optinsn_slots));
	return page;
}

static struct optprobe_page *find_page(unsigned long site)
{
	struct optprobe_page *page;

	list_for_each_entry(page, &pages, list) {
		if (abs((long)(site - (unsigned long)page->code)) <= IN_REACH &&
		    !bitmap_full(page->used, SLOTS_PER_PAGE))
			return page;
	}
	return new_page(site, NEAR) ?: new_page(site, IN_REACH);
}

struct optprobe_slot *optprobe_slot_new(unsigned long site)
{
	struct optprobe_slot *slot = kzalloc(sizeof(*slot), GFP_KERNEL);
	unsigned long index;

	if (!slot)
		return NULL;

	guard(mutex)(&pages_mutex);
	slot->page = find_page(site);
	if (!slot->page) {
		kfree(slot);
		return NULL;
	}

	index = find_first_zero_bit(slot->page->used, SLOTS_PER_PAGE);
	__set_bit(index, slot->page->used);
	slot->code = slot->page->code + index * OPTPROBE_SLOT_SIZE;
	return slot;
}

/* If that leaves its page empty, moves the page to @empty. */
static void free_slot(struct optprobe_slot *slot, struct list_head *empty)
{
	TEXT_JOURNAL_SCOPE(TEXT_BY_KPROBE, slot);
	struct optprobe_page *page = slot->page;

	text_journal_throttle();
	perf_event_text_poke(slot->code, slot->code, OPTPROBE_SLOT_SIZE, NULL, 0);

	mutex_lock(&pages_mutex);
	__clear_bit((slot->code - page->code) / OPTPROBE_SLOT_SIZE, page->used);
	if (bitmap_empty(page->used, SLOTS_PER_PAGE)) {
		list_move(&page->list, empty);
		dyn_text_unregister(page->code);
	}
	mutex_unlock(&pages_mutex);

	text_journal_forget(slot);
	kfree(slot);
}

static void free_retired_slots(struct work_struct *work)
{
	struct llist_node *retired = llist_del_all(&retired_slots);
	struct optprobe_slot *slot, *next_slot;
	struct optprobe_page *page, *next_page;
	LIST_HEAD(empty);

	/* For idle tasks, and for those that were preempted in a slot. */
	synchronize_rcu_tasks_rude();
	synchronize_rcu_tasks();

	llist_for_each_entry_safe(slot, next_slot, retired, retired)
		free_slot(slot, &empty);

	/* For optprobe_slot_site(). */
	synchronize_rcu();
	list_for_each_entry_safe(page, next_page, &empty, list) {
		vfree(page->code);
		kfree(page);
	}
}

static DECLARE_WORK(free_work, free_retired_slots);

/* No site branches to @slot any more. */
void optprobe_slot_retire(struct optprobe_slot *slot)
{
	text_journal_defer(slot);
	if (llist_add(&slot->retired, &retired_slots))
		queue_work(system_unbound_wq, &free_work);
}

unsigned long notrace optprobe_slot_site(unsigned long pc)
{
	u64 *literals = (void *)ALIGN_DOWN(pc, OPTPROBE_SLOT_SIZE) + OPTPROBE_LITERALS;
	unsigned long site;

	preempt_disable_notrace();
	site = is_kprobe_optinsn_slot(pc) ? READ_ONCE(literals[1]) : 0;
	preempt_enable_notrace();
	return site;
}
NOKPROBE_SYMBOL(optprobe_slot_site);
