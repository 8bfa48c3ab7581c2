// SPDX-License-Identifier: GPL-2.0
/* Follow the running kernel's names, for perf top, perf trace and perf ftrace. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <linux/kernel.h>
#include <linux/time64.h>

#include "debug.h"
#include "event.h"
#include "ktext/format/records.h"
#include "ktext/record/scan.h"
#include "ktext/session/loader.h"

/* " <ffffffff81000000>", which the tracing option sym-addr puts after a name. */
#define ADDRESS_LEN 19

/* @time is 0 at the start. Later, what is listed ends whatever it overlaps. */
static int add_listed(struct ktext *kt, bool all_symbols, u64 time)
{
	struct text_scan scan;
	int err = text_scan__read(&scan, all_symbols ? "/proc/kallsyms" : NULL, "/proc/dyn_text");
	size_t i;

	for (i = 0; i < scan.nr_syms && !err; i++) {
		scan.syms[i].from = time;
		if (!time || text_sym__is_dynamic(&scan.syms[i]))
			err = text_symbols__add(&kt->text.symbols, &scan.syms[i]);
	}
	text_scan__exit(&scan);
	return err;
}

struct ktext *ktext__follow(bool all_symbols)
{
	struct ktext *kt = NULL;
	struct utsname uts;

	if (!(text_scan__read_flags("/proc/dyn_text") & TEXT_WITHHELD_ADDRESSES))
		kt = ktext__new();
	if (!kt)
		return NULL;

	kt->live = true;
	kt->text.begun = true;
	kt->text.names_only = true;
	if (!uname(&uts))
		kernel_text__set_machine(&kt->text, uts.machine);
	text_source__read_boot_id(kt->text.info.boot_id, sizeof(kt->text.info.boot_id));

	/* Listen first, so that nothing slips in between. */
	kt->journal = text_journal__open();
	if (kt->journal && !text_journal__start(kt->journal, 0, TEXT_JOURNAL_PERF_CLOCK) &&
	    !add_listed(kt, all_symbols, 0))
		return kt;

	ktext__delete(kt);
	return NULL;
}

int ktext__poll_fd(struct ktext *kt)
{
	return kt ? text_journal__poll_fd(kt->journal) : -1;
}

static int apply(struct ktext *kt, const struct text_journal_entry *entry)
{
	struct text_origin origin = { .time = entry->time, .cpu = -1 };
	union {
		union perf_event event;
		u8 room[2 * PATH_MAX];
	} record;

	if (entry->kind == TEXT_JOURNAL_LOSS)
		return add_listed(kt, true, entry->time);
	if (!text_entry__to_record(entry, &record.event))
		return 0;
	return min(kernel_text__add_ksymbol(&kt->text, &record.event, origin), 0);
}

static void catch_up(struct ktext *kt)
{
	const struct text_journal_entry *entry;
	int err;

	kt->caught_up = text_journal__now(kt->journal);
	err = text_journal__take(kt->journal, &kt->entries);
	text_entries__for_each(&kt->entries, entry)
		err = err ?: apply(kt, entry);
	kt->entries.size = 0;
	if (err)
		pr_debug("Cannot follow the kernel's text: %s\n", strerror(-err));
}

void ktext__poll(struct ktext *kt)
{
	if (!kt || !kt->live)
		return;
	mutex_lock(&kt->lock);
	catch_up(kt);
	mutex_unlock(&kt->lock);
}

void ktext__seek(struct ktext *kt, u64 time)
{
	if (!kt || !kt->live)
		return;
	mutex_lock(&kt->lock);
	kt->time = time && time != ~0ULL ? time : TEXT_NOW;
	if (kt->time > kt->caught_up)
		catch_up(kt);
	mutex_unlock(&kt->lock);
}

/* An entry's first line has its time, as in "  cat-12  [001] ....  34.567890: vfs_read". */
static void seek_to_line(struct ktext *kt, const char *line)
{
	const char *end, *start;
	u64 sec, usec;

	for (end = strstr(line, ": "); end; end = strstr(end + 1, ": ")) {
		for (start = end; start > line && strchr("0123456789.", start[-1]); start--)
			;
		if (end - start > 7 && end[-7] == '.' &&
		    sscanf(start, "%" SCNu64 ".%" SCNu64, &sec, &usec) == 2) {
			ktext__seek(kt, sec * NSEC_PER_SEC + usec * NSEC_PER_USEC);
			return;
		}
	}
}

/* It starts as in "   34.567890 |  ". Returns what is to be shown of it. */
static const char *seek_to_graph_line(struct ktext *kt, const char *line)
{
	u64 sec, usec;
	int len = 0;

	if (sscanf(line, "%" SCNu64 ".%" SCNu64 " |%n", &sec, &usec, &len) != 2 || !len)
		return line;
	ktext__seek(kt, sec * NSEC_PER_SEC + usec * NSEC_PER_USEC);
	return kt->shows_times ? line : line + len + strnlen(line + len, 2);
}

void ktext__expect_graph(struct ktext *kt, bool show_times)
{
	kt->is_graph = true;
	kt->shows_times = show_times;
}

/* Of the kernel's name that ends at @end. function_graph's is "name [module]". */
static const char *start_of_name(const char *line, const char *end)
{
	const char *name = end;

	while (name > line && !strchr(" -", name[-1]))
		name--;
	return *name == '[' && name > line ? start_of_name(line, name - 1) : name;
}

static void print_line(struct ktext *kt, const char *line, FILE *fp)
{
	char escaped[TEXT_ESCAPED_SIZE], *end;
	const struct text_sym *sym;
	const char *at, *name;
	u64 addr;

	if (kt->is_graph)
		line = seek_to_graph_line(kt, line);
	else
		seek_to_line(kt, line);

	for (at = line; (at = strstr(at, " <")); ) {
		addr = strtoull(at + 2, &end, 16);
		if (*end != '>' || end + 1 - at != ADDRESS_LEN || at[2] == '-') {
			at++;
			continue;
		}

		sym = kernel_text__find_symbol(&kt->text, kt->time, addr);
		name = sym ? start_of_name(line, at) : at;
		fprintf(fp, "%.*s%s", (int)(name - line), line,
			sym ? text_escape(sym->name, escaped, sizeof(escaped)) : "");
		if (sym && kt->is_graph && sym->kind == TEXT_KIND_MODULE)
			fprintf(fp, " [%s]", text_escape(sym->owner, escaped, sizeof(escaped)));
		line = end + 1;
		at = line;
	}
	fputs(line, fp);
}

int ktext__print_trace(struct ktext *kt, const char *buf, size_t size, FILE *fp)
{
	if (!kt)
		return fwrite(buf, size, 1, fp) == 1 ? 0 : -EIO;

	for (; size; size--, buf++) {
		kt->line[kt->line_len++] = *buf;
		if (*buf != '\n' && kt->line_len < sizeof(kt->line) - 1)
			continue;
		kt->line[kt->line_len] = '\0';
		kt->line_len = 0;
		print_line(kt, kt->line, fp);
	}
	return ferror(fp) ? -EIO : 0;
}
