// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "build-id.h"
#include "debug.h"
#include "ktext/format/hooks.h"
#include "ktext/format/records.h"
#include "ktext/image/kcore.h"
#include "ktext/record/hooks.h"
#include "ktext/record/snapshot.h"
#include "ktext/record/stock-hooks.h"
#include "ktext/session/running.h"
#include "symbol.h"

/* @feature is what a kernel without @path lacks. */
static int explain(int err, const char *path, const char *feature)
{
	if (err == -EACCES || err == -EPERM)
		pr_err("Permission denied: %s is only for root, or a user with CAP_PERFMON\n",
		       path);
	else if (err == -ENOENT)
		pr_err("This kernel has no %s: it needs the ktext patches and %s\n", path, feature);
	else if (err == -EBUSY)
		pr_err("Another process is measuring hooks. Only one can at a time.\n");
	else if (err == -E2BIG)
		pr_err("More than 262,144 hooks came and went while they were measured\n");
	else if (err && err != -ENOMEM)
		pr_err("Cannot read %s: %s\n", path, strerror(-err));
	return err;
}

struct ktext *ktext__running(void)
{
	struct ktext *kt = ktext__new();
	struct utsname uts;

	if (!kt)
		return NULL;
	symbol__elf_init();
	if (!uname(&uts))
		kernel_text__set_machine(&kt->text, uts.machine);
	text_source__read_boot_id(kt->text.info.boot_id, sizeof(kt->text.info.boot_id));
	kt->text.begun = true;
	kt->source.is_running = true;
	return kt;
}

static int add_builds(struct kernel_text *text, const struct text_scan *scan)
{
	char hex[SBUILD_ID_SIZE];
	size_t i;

	sysfs__sprintf_build_id(NULL, text->info.build_id);
	for (i = 0; i < scan->nr_modules; i++) {
		if (text_scan__read_build_id(scan->modules[i], hex) &&
		    text_builds__load(&text->builds, scan->modules[i], hex, ""))
			return -ENOMEM;
	}
	return 0;
}

static int add_symbols(struct kernel_text *text, struct text_scan *scan)
{
	int err = add_builds(text, scan);
	size_t i;

	text->info.flags = scan->flags | TEXT_FROM_JOURNAL;
	for (i = 0; i < scan->nr_syms && !err; i++) {
		if (scan->syms[i].kind == TEXT_KIND_MODULE)
			scan->syms[i].build = text_builds__latest(&text->builds,
								  scan->syms[i].owner);
		err = text_symbols__add(&text->symbols, &scan->syms[i]);
	}
	text_symbols__sort(&text->symbols);
	return err;
}

static int read_symbols(struct ktext *kt, struct text_scan *scan)
{
	struct text_kcore *kcore = text_kcore__open("/proc/kcore");
	int err = kcore ? 0 : -errno;

	text_kcore__close(kcore);
	if (err) {
		pr_err("Cannot read the kernel's code from /proc/kcore: %s\n", strerror(-err));
		if (err == -EACCES || err == -EPERM)
			pr_err("That needs root with CAP_SYS_RAWIO, and a kernel without lockdown.\n");
		return err;
	}

	err = explain(text_scan__read(scan, "/proc/kallsyms", "/proc/dyn_text"), "/proc/kallsyms",
		      "CONFIG_KALLSYMS");
	if (!err && !scan->nr_syms) {
		pr_err("The kernel withholds its addresses: that needs CAP_SYSLOG, and kernel.kptr_restrict below 2\n");
		return -EACCES;
	}
	return err ?: add_symbols(&kt->text, scan);
}

int ktext__read_symbols(struct ktext *kt)
{
	struct text_scan scan = {};
	int err = read_symbols(kt, &scan);

	text_scan__exit(&scan);
	return err;
}

static int add_changes(struct ktext *kt)
{
	const struct text_journal_entry *entry;
	struct text_loss loss = { 0, TEXT_FOREVER, 0, -1, TEXT_LOSS_JOURNAL };
	union perf_event *event = malloc(1 << 16);
	int err = event ? text_journal__take(kt->journal, &kt->entries) : -ENOMEM;

	text_entries__for_each(&kt->entries, entry) {
		struct text_origin origin = { .time = entry->time, .cpu = -1 };

		if (err)
			break;
		if (entry->kind == TEXT_JOURNAL_LOSS)
			err = text_history__add_loss(&kt->text.history, loss);
		else if (!text_entry__to_record(entry, event))
			continue;
		else if (entry->kind == TEXT_JOURNAL_POKE)
			err = kernel_text__add_poke(&kt->text, event, origin);
		else
			err = min(kernel_text__add_ksymbol(&kt->text, event, origin), 0);
	}
	free(event);
	return err;
}

int ktext__read_text(struct ktext *kt)
{
	struct text_snapshot *first = &kt->text.history.first;
	struct text_scan scan = {};
	int err;

	/* Listen first, as perf record does. */
	kt->journal = text_journal__open();
	err = !kt->journal ? -errno :
	      text_journal__start(kt->journal, TEXT_JOURNAL_POKES, TEXT_JOURNAL_PERF_CLOCK) ?:
	      text_journal__read_ahead(kt->journal);
	if (explain(err, "/proc/text_journal", "CONFIG_PERF_EVENTS"))
		return err;

	kt->text.begin = text_journal__now(kt->journal);
	first->from = kt->text.begin;
	err = read_symbols(kt, &scan) ?:
	      explain(text_snapshot__read_unfiled(first, &scan, NULL), "/proc/kcore",
		      "CONFIG_PROC_KCORE");
	text_scan__exit(&scan);
	usleep(TEXT_SETTLE_USEC);
	first->to = text_journal__now(kt->journal);
	first->whole = true;

	kt->text.ended = true;
	kt->text.end = first->to;
	return err ?: add_changes(kt) ?: kernel_text__finish(&kt->text);
}

static int read_stock_hooks(struct ktext *kt)
{
	int err = geteuid() ? -EACCES : text_hooks__read_stock(&kt->text.hooks, &kt->unmounted);

	if (err == -EACCES)
		pr_err("Permission denied: on this kernel only root can see the hooks\n");
	return err;
}

static int read_sites(struct text_hooks *hooks)
{
	struct text_entries file = {};
	int err = text_entries__read_file(&file, "/proc/text_hook_sites") ?:
		  text_hooks__add_sites(hooks, (char *)file.data);

	free(file.data);
	return err;
}

int ktext__read_hooks(struct ktext *kt, bool with_sites)
{
	struct text_hooks *hooks = &kt->text.hooks;
	const struct text_journal_entry *entry;
	struct text_entries entries = {};
	int err = text_entries__read_file(&entries, "/proc/text_hooks");

	if (err == -ENOENT)
		return read_stock_hooks(kt);

	hooks->known = true;
	hooks->boottime = text_hooks__boottime();
	text_entries__for_each(&entries, entry)
		err = err ?: text_hooks__add_entry(hooks, entry);

	free(entries.data);
	return explain(err ?: with_sites ? read_sites(hooks) : 0, "/proc/text_hooks", "");
}

static int explain_cost(int err)
{
	return explain(err, "/proc/text_cost", "CONFIG_TEXT_COST");
}

int ktext__start_measuring(struct ktext *kt)
{
	kt->cost_fd = open("/proc/text_cost", O_RDONLY | O_CLOEXEC);
	return explain_cost(kt->cost_fd < 0 ? -errno : 0);
}

/* A COST entry follows that of its hook. */
static int add_cost(struct text_hooks *hooks, const struct text_journal_entry *entry)
{
	if (entry->kind != TEXT_JOURNAL_COST)
		return text_hooks__add_entry(hooks, entry);
	memcpy(&hooks->all[hooks->nr - 1].cost, entry->data, sizeof(struct text_hook_cost));
	/* The same hook may come again. */
	hooks->all[hooks->nr - 1].until = TEXT_NOW;
	return 0;
}

int ktext__stop_measuring(struct ktext *kt, bool with_sites, u64 *elapsed)
{
	struct text_hooks *hooks = &kt->text.hooks;
	const struct text_journal_entry *entry;
	struct text_entries entries = {};
	int err = ioctl(kt->cost_fd, TEXT_COST_IOC_STOP, elapsed) ? -errno :
		  text_entries__read(&entries, kt->cost_fd);

	close(kt->cost_fd);
	hooks->known = true;
	hooks->boottime = text_hooks__boottime();
	text_entries__for_each(&entries, entry)
		err = err ?: add_cost(hooks, entry);

	free(entries.data);
	return explain_cost(err ?: with_sites ? read_sites(hooks) : 0);
}

/* The log and the journal overlap. */
static int add_events(struct ktext *kt, struct text_hooks *events)
{
	const struct text_journal_entry *entry;
	struct text_hook event;
	int err = 0;

	text_entries__for_each(&kt->entries, entry) {
		if (err || entry->kind < TEXT_JOURNAL_ATTACH || !text_hook__parse(&event, entry) ||
		    event.info.serial <= kt->last_serial)
			continue;
		kt->last_serial = event.info.serial;
		err = text_hooks__append(events, &event);
	}
	kt->entries.size = 0;
	return err;
}

int ktext__read_log(struct ktext *kt, bool follow, struct text_hooks *events)
{
	int err = 0;

	if (follow) {
		kt->journal = text_journal__open();
		err = !kt->journal ? -errno :
		      text_journal__start(kt->journal, TEXT_JOURNAL_HOOKS, TEXT_JOURNAL_PERF_CLOCK);
	}
	err = err ?: text_entries__read_file(&kt->entries, "/proc/text_log");
	events->boottime = text_hooks__boottime();
	return explain(err ?: add_events(kt, events), "/proc/text_log", "CONFIG_TEXT_HOOKS");
}

int ktext__follow_log(struct ktext *kt, struct text_hooks *events)
{
	events->boottime = text_hooks__boottime();
	return explain(text_journal__take(kt->journal, &kt->entries) ?: add_events(kt, events),
		       "/proc/text_journal", "");
}

int ktext__check_seal(char **lines)
{
	struct text_entries file = {};
	int err = text_entries__read_file(&file, "/proc/text_seal");

	*lines = (char *)file.data;
	return explain(err, "/proc/text_seal", "CONFIG_STRICT_KERNEL_RWX");
}
