// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/text_journal.h>
#include <linux/time64.h>
#include <perf/event.h>

#include "debug.h"
#include "ktext/format/hooks.h"
#include "ktext/format/note.h"
#include "ktext/format/records.h"

/* A record gets its time a little before its room, and an interrupt may come between. */
#define RESERVE_NSEC NSEC_PER_MSEC

struct cpu_state {
	u64 last_time;		/* up to then its buffer had room */
	u64 lost;		/* records of any event, as far as PERF_RECORD_LOST has told */
	u64 lost_total;		/* the same, as counted at the end */
	u64 lost_text;		/* those of the listening event among them */
	bool counted;		/* @lost_text is from a note, and so is right even if it is 0 */
};

static int explain(int err, const char *what, u64 addr)
{
	if (err == -E2BIG)
		pr_err("%s at %#" PRIx64 " is past the limits: %u MiB a symbol, 4 GiB of changes\n",
		       what, addr, TEXT_SYM_MAX_LEN >> 20);
	else if (err == -EINVAL)
		pr_err("Corrupt data: %s at %#" PRIx64 " wraps around the address space\n",
		       what, addr);
	else if (err < 0)
		pr_err("Not enough memory for the history of kernel text\n");
	return err;
}

static int bad_note(const char *why)
{
	pr_err("Corrupt data: a note about kernel text %s\n", why);
	return -EBADMSG;
}

static int add_symbols(struct kernel_text *text, const u8 *data, size_t size)
{
	const char *pos = (const char *)data, *end = pos + size;
	int err = 0;

	while (pos < end && !err) {
		struct text_note_symbol entry;
		struct text_sym sym = {};

		if ((size_t)(end - pos) < sizeof(entry) + 2 || end[-1])
			return bad_note("ends within a symbol");
		memcpy(&entry, pos, sizeof(entry));
		sym.name = pos + sizeof(entry);
		sym.owner = sym.name + strlen(sym.name) + 1;
		if (sym.owner == end)
			return bad_note("ends within a symbol");
		pos = sym.owner + strlen(sym.owner) + 1;

		sym.start = entry.start;
		sym.len = entry.len;
		sym.kind = min_t(u32, entry.kind, TEXT_KIND_JIT);
		if (sym.kind == TEXT_KIND_MODULE)
			sym.build = text_builds__latest(&text->builds, sym.owner);
		err = explain(text_symbols__add(&text->symbols, &sym), "a symbol", sym.start);
	}
	return err;
}

static int add_kprobes(struct kernel_text *text, const u8 *data, size_t size)
{
	struct text_note_kprobe note;
	struct text_kprobe *kprobe;

	text->has_kprobes = true;
	for (; size >= sizeof(note); data += sizeof(note), size -= sizeof(note)) {
		kprobe = text_append(text->kprobes, text->nr_kprobes);
		if (!kprobe)
			return explain(-ENOMEM, "a kprobe", 0);
		memcpy(&note, data, sizeof(note));
		*kprobe = (struct text_kprobe){ note.addr, note.flags & TEXT_KPROBE_RETURN };
	}
	return 0;
}

static int add_module(struct kernel_text *text, const char *name, size_t size)
{
	const char *end = name + size, *id, *path;

	id = size && !end[-1] ? name + strlen(name) + 1 : end;
	path = id < end ? id + strlen(id) + 1 : end;
	if (path == end || id[strspn(id, "0123456789abcdef")])
		return bad_note("has a malformed module");
	return explain(text_builds__load(&text->builds, name, id, path), "a module", 0);
}

static void add_cause(struct kernel_text *text, const struct text_note_cause *note)
{
	text->cause.mechanism = note->mechanism <= TEXT_BY_JIT ? note->mechanism : TEXT_BY_UNKNOWN;
	text->cause.task = (struct text_task){ note->pid, note->tid, "" };
	memcpy(text->cause.task.comm, note->tid ? note->comm : "[kernel]",
	       note->tid ? sizeof(note->comm) - 1 : sizeof("[kernel]"));
}

static int add_begin(struct kernel_text *text, const struct text_note_begin *begin)
{
	typeof(text->info) *info = &text->info;

	if (begin->version != TEXT_NOTE_VERSION) {
		pr_err("The notes about kernel text have version %u, and this perf reads %u\n",
		       begin->version, TEXT_NOTE_VERSION);
		return -EPROTONOSUPPORT;
	}
	/* The last byte of each string stays zero. */
	info->flags = begin->flags;
	memcpy(info->machine, begin->machine, sizeof(info->machine) - 1);
	memcpy(info->boot_id, begin->boot_id, sizeof(info->boot_id) - 1);
	memcpy(info->build_id, begin->build_id, sizeof(info->build_id) - 1);
	info->build_id[strspn(info->build_id, "0123456789abcdef")] = '\0';
	text->names_only |= !!(begin->flags & TEXT_NAMES_ONLY);
	text->begin = begin->time;
	text->begun = true;
	return 0;
}

static struct text_snapshot *snapshot_for(struct kernel_text *text, u64 flags)
{
	return flags & TEXT_SNAPSHOT_LAST ? &text->history.last : &text->history.first;
}

static void add_snapshot(struct kernel_text *text, const struct text_note_snapshot *note)
{
	struct text_snapshot *snapshot = snapshot_for(text, note->flags);

	snapshot->from = note->from;
	snapshot->to = note->to;
	if (note->flags & TEXT_SNAPSHOT_KCORE_DIR)
		text->wants_kcore_dir = true;
	else
		snapshot->whole = note->flags & TEXT_SNAPSHOT_WHOLE;
}

static int add_bytes(struct kernel_text *text, const struct text_note_bytes *note, const u8 *bytes,
		     size_t len)
{
	u8 *data;

	if (note->addr + len <= note->addr)
		return bad_note("has no bytes, or an address that wraps");
	if (text->names_only || (text->skips_last && (note->flags & TEXT_SNAPSHOT_LAST)))
		return 0;

	data = text_snapshot__add(snapshot_for(text, note->flags), note->addr, len,
				  note->flags & TEXT_SNAPSHOT_SLOTS);
	if (!data)
		return explain(-ENOMEM, "a snapshot", note->addr);
	memcpy(data, bytes, len);
	return 0;
}

static int add_loss(struct kernel_text *text, enum text_loss_cause cause, int cpu, u64 from, u64 to,
		    u64 records)
{
	struct text_loss loss = { from, max(from, to), records, cpu, cause };

	return explain(text_history__add_loss(&text->history, loss), "a loss", 0);
}

static struct cpu_state *cpu_state(struct kernel_text *text, int cpu)
{
	return text_table__findnew(&text->cpus, cpu, sizeof(struct cpu_state));
}

static int add_dropped(struct kernel_text *text, const struct text_note_dropped *note)
{
	struct cpu_state *cpu = cpu_state(text, note->cpu);

	if (!cpu)
		return -ENOMEM;
	cpu->lost_text = note->records;
	cpu->counted = true;
	return 0;
}

static int explain_hook(int err)
{
	return err == -EBADMSG ? bad_note("has a malformed hook") : explain(err, "a hook", 0);
}

static int add_hook(struct kernel_text *text, const struct text_journal_entry *entry, size_t size)
{
	return explain_hook(entry->size > size ? -EBADMSG :
			    text_hooks__add_entry(&text->hooks, entry));
}

static int add_hook_sites(struct kernel_text *text, const struct text_note_hook_sites *note,
			  const char *lines, size_t size)
{
	if (!note->skipped)
		text_hooks__forget_sites(&text->hooks, note->id);
	return explain_hook(!size || lines[size - 1] ? -EBADMSG :
			    text_hooks__add_sites(&text->hooks, lines));
}

static int add_note(struct kernel_text *text, const union perf_event *event)
{
	u32 gap = event->ksymbol.len;
	/* Of this, only what follows the name is valid. */
	const struct text_note *note = (const void *)event + gap;
	union {
		struct text_note_begin begin;
		struct text_note_snapshot snapshot;
		struct text_note_loss loss;
		struct text_note_dropped dropped;
		struct text_note_end end;
		struct text_note_cause cause;
		struct text_note_hooks hooks;
		struct text_note_hook_sites sites;
		struct text_note_bytes bytes;
	} u = {};
	static const size_t sizes[] = {
		[TEXT_NOTE_BEGIN]	= sizeof(u.begin),
		[TEXT_NOTE_SNAPSHOT]	= sizeof(u.snapshot),
		[TEXT_NOTE_BYTES]	= sizeof(u.bytes),
		[TEXT_NOTE_LOSS]	= offsetof(struct text_note_loss, records),
		[TEXT_NOTE_END]		= sizeof(u.end),
		[TEXT_NOTE_DROPPED]	= sizeof(u.dropped),
		[TEXT_NOTE_CAUSE]	= sizeof(u.cause),
		[TEXT_NOTE_HOOKS]	= sizeof(u.hooks),
		[TEXT_NOTE_HOOK]	= sizeof(struct text_journal_entry),
		[TEXT_NOTE_HOOK_SITES]	= sizeof(u.sites),
	};
	size_t size;

	if (gap % sizeof(u64) || event->header.size < sizeof(*note) + (u64)gap ||
	    note->size > event->header.size - sizeof(*note) - gap)
		return bad_note("has a length that overruns its record");
	if (note->seq != TEXT_NOTE_TIMED && note->seq != text->next_note++)
		return bad_note("is missing or out of order");

	size = note->kind < ARRAY_SIZE(sizes) ? sizes[note->kind] : 0;
	if (note->size < size)
		return bad_note("is too short");
	memcpy(&u, note->data, min_t(size_t, note->size, sizeof(u)));

	switch (note->kind) {
	case TEXT_NOTE_BEGIN:
		return add_begin(text, &u.begin);
	case TEXT_NOTE_SYMBOLS:
		return add_symbols(text, note->data, note->size);
	case TEXT_NOTE_KPROBES:
		return add_kprobes(text, note->data, note->size);
	case TEXT_NOTE_SNAPSHOT:
		add_snapshot(text, &u.snapshot);
		return 0;
	case TEXT_NOTE_BYTES:
		return add_bytes(text, &u.bytes, note->data + size, note->size - size);
	case TEXT_NOTE_LOSS:
		return add_loss(text, u.loss.cause > TEXT_LOSS_JOURNAL ? TEXT_LOSS_OTHER :
				u.loss.cause, u.loss.cpu, u.loss.from, u.loss.to, u.loss.records);
	case TEXT_NOTE_MODULE:
		return add_module(text, (const char *)note->data, note->size);
	case TEXT_NOTE_CAUSE:
		add_cause(text, &u.cause);
		return 0;
	case TEXT_NOTE_HOOKS:
		text->hooks.known = true;
		text->hooks.boottime = u.hooks.boottime;
		text->hooks.time = u.hooks.time;
		return 0;
	case TEXT_NOTE_HOOK:
		return add_hook(text, (const void *)note->data, note->size);
	case TEXT_NOTE_HOOK_SITES:
		return add_hook_sites(text, &u.sites, (const char *)note->data + size,
				      note->size - size);
	case TEXT_NOTE_DROPPED:
		return add_dropped(text, &u.dropped);
	case TEXT_NOTE_END:
		text->info.flags |= u.end.flags & TEXT_WITHHELD;
		text->end = u.end.time ?: text->end;
		text->ended = true;
		return 0;
	default:
		return 0;
	}
}

static int note_time(struct kernel_text *text, struct text_origin origin)
{
	struct cpu_state *cpu;

	if (!text->ended || text->info.flags & TEXT_PER_CPU)
		text->end = max(text->end, origin.time);
	if (origin.cpu < 0)
		return 0;

	cpu = cpu_state(text, origin.cpu);
	if (!cpu)
		return -ENOMEM;
	cpu->last_time = max(cpu->last_time, origin.time);
	return 0;
}

void text_sym__classify(struct text_sym *sym, u16 ksym_type)
{
	if (ksym_type == PERF_RECORD_KSYMBOL_TYPE_BPF)
		sym->owner = "bpf";

	if (ksym_type == PERF_RECORD_KSYMBOL_TYPE_MODULE)
		sym->kind = TEXT_KIND_MODULE;
	else if (ksym_type == PERF_RECORD_KSYMBOL_TYPE_JIT && strcmp(sym->owner, "bpf"))
		sym->kind = TEXT_KIND_JIT;
	else
		sym->kind = text_kind__guess(sym->name, sym->owner);
}

static void parse_ksymbol(const struct perf_record_ksymbol *record, struct text_sym *sym)
{
	const char *end = (const char *)record + record->header.size;
	const char *name = (const char *)record + offsetof(struct perf_record_ksymbol, name);
	const char *second = name + strlen(name) + 1 + (record->flags >> TEXT_OWNER_GAP_SHIFT);
	u16 type = record->ksym_type;

	*sym = (struct text_sym){ .start = record->addr, .len = record->len, .name = name };
	sym->owner = "";
	if ((type == PERF_RECORD_KSYMBOL_TYPE_MODULE || type == PERF_RECORD_KSYMBOL_TYPE_JIT) &&
	    second < end && memchr(second, '\0', end - second))
		sym->owner = second;
	text_sym__classify(sym, type);
}

static int add_range(struct kernel_text *text, const struct text_sym *sym, u64 time, bool ends)
{
	enum text_op op = ends ? TEXT_OP_FREE : TEXT_OP_ALLOC;

	if (!time || text->names_only || (sym->kind == TEXT_KIND_KPROBE && !ends))
		return 0;
	if (sym->kind == TEXT_KIND_KPROBE)
		op = TEXT_OP_DISCARD;
	return text_history__add_range(&text->history, op, time, sym->start, sym->len);
}

/* A recording of names does not list the symbols of the modules that it starts with. */
static int add_departed(struct kernel_text *text, const struct text_sym *sym)
{
	if (!text->names_only || sym->kind != TEXT_KIND_MODULE || text->history.nr_losses ||
	    text_symbols__find_past(&text->symbols, TEXT_NOW, sym->start))
		return 0;
	return text_symbols__add(&text->departed, sym) ?: text_symbols__end(&text->departed, sym);
}

int kernel_text__add_ksymbol(struct kernel_text *text, const union perf_event *event,
			     struct text_origin origin)
{
	bool ends = event->ksymbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	struct text_sym sym = {};
	int ret, err;

	if (event->ksymbol.ksym_type == TEXT_NOTE_KSYM_TYPE)
		return add_note(text, event);

	parse_ksymbol(&event->ksymbol, &sym);
	if (sym.kind == TEXT_KIND_MODULE)
		sym.build = text_builds__latest(&text->builds, sym.owner);
	if (ends) {
		sym.until = origin.time;
		sym.until_task = origin.task;
		ret = text_symbols__end(&text->symbols, &sym) ?: add_departed(text, &sym);
	} else {
		sym.from = origin.time;
		sym.from_task = origin.task;
		ret = text_symbols__add(&text->symbols, &sym);
	}

	err = ret < 0 ? ret : add_range(text, &sym, origin.time, ends) ?: note_time(text, origin);
	return explain(err, "a symbol", sym.start) ?: ends && !ret;
}

int kernel_text__add_poke(struct kernel_text *text, const union perf_event *event,
			  struct text_origin origin)
{
	const struct perf_record_text_poke_event *record = &event->text_poke;
	struct text_poke poke = {
		.time = origin.time, .addr = record->addr, .task = origin.task,
		.old_len = record->old_len, .new_len = record->new_len,
		.mechanism = text->cause.mechanism,
	};

	if (text->names_only)
		return 0;
	return explain(text_history__add_poke(&text->history, poke, record->bytes) ?:
		       note_time(text, origin), "a text poke", poke.addr);
}

int kernel_text__add_lost(struct kernel_text *text, u64 records, struct text_origin origin)
{
	struct cpu_state *cpu = cpu_state(text, origin.cpu);

	if (!cpu)
		return -ENOMEM;
	if (text->info.flags & TEXT_FROM_JOURNAL || text->names_only)
		return 0;
	cpu->lost += records;
	return add_loss(text, TEXT_LOSS_OVERFLOW, origin.cpu, cpu->last_time,
			origin.time ?: TEXT_FOREVER, records);
}

int kernel_text__add_sample(struct kernel_text *text, struct text_origin origin)
{
	struct cpu_state *cpu = cpu_state(text, origin.cpu);

	if (!cpu)
		return -ENOMEM;
	if (origin.cpu >= 0 && origin.time > RESERVE_NSEC)
		cpu->last_time = max_t(u64, cpu->last_time, origin.time - RESERVE_NSEC);
	return 0;
}

int kernel_text__add_lost_total(struct kernel_text *text, u64 records, int cpu, bool of_text)
{
	struct cpu_state *state = cpu_state(text, cpu);

	if (!state)
		return -ENOMEM;
	state->lost_total += records;
	if (of_text && !state->counted && !(text->info.flags & TEXT_FROM_JOURNAL))
		state->lost_text += records;
	return 0;
}

/* PERF_RECORD_LOST counts samples too, as they share the buffer. */
static void drop_lost_samples(struct kernel_text *text)
{
	struct text_history *h = &text->history;
	size_t i, kept = 0;

	for (i = 0; i < h->nr_losses; i++) {
		struct text_loss loss = h->losses[i];
		const struct cpu_state *cpu = text_table__find(&text->cpus, loss.cpu);

		if (loss.cause == TEXT_LOSS_OVERFLOW && cpu && (cpu->counted || cpu->lost_total)) {
			if (!cpu->lost_text)
				continue;
			loss.records = min(loss.records, cpu->lost_text);
		}
		h->losses[kept++] = loss;
	}
	h->nr_losses = kept;
}

int kernel_text__finish(struct kernel_text *text)
{
	struct hashmap_entry *entry;
	int err = 0;

	/* The kernel reports a loss with the next record that fits, if there is one. */
	text_table__for_each(&text->cpus, entry) {
		const struct cpu_state *cpu = text_table__value(entry);
		u64 total = max(cpu->lost_total, cpu->lost_text);

		if (cpu->lost_text && total > cpu->lost && !err)
			err = add_loss(text, TEXT_LOSS_OVERFLOW, text_table__number(entry),
				       cpu->last_time, TEXT_FOREVER, total - cpu->lost);
	}
	drop_lost_samples(text);

	if (text->begun && !text->ended && !err)
		err = add_loss(text, TEXT_LOSS_CUT_SHORT, -1, text->end, TEXT_FOREVER, 0);

	text->end = max(text->end, text->begin);
	text_history__sort(&text->history);
	text_symbols__sort(&text->symbols);
	return err;
}

void text_flags__warn(u32 shortcomings)
{
	for (; shortcomings; shortcomings &= shortcomings - 1)
		pr_warning("Warning: %s.\n", text_flags__explain(shortcomings & -shortcomings));
}
