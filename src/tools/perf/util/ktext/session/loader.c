// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <linux/err.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "debug.h"
#include "dso.h"
#include "evlist.h"
#include "evsel.h"
#include "ktext/format/note.h"
#include "ktext/format/records.h"
#include "ktext/image/module-file.h"
#include "ktext/record/scan.h"
#include "ktext/session/loader.h"
#include "map.h"
#include "session.h"
#include "symbol.h"
#include "text-base.h"
#include "thread.h"

#define MAX_TASKS (1 << 26)

static struct ktext *ktext_of(perf_tool_ptr tool)
{
	return container_of(tool, struct ktext, tool);
}

static u32 findnew_task(struct ktext *kt, const struct text_task *task)
{
	u32 *last = text_table__findnew(&kt->task_of_tid, task->tid, sizeof(*last));
	struct text_task *added;

	if (!last || task->tid == -1)
		return 0;
	if (*last && !memcmp(&kt->tasks[*last], task, sizeof(*task)))
		return *last;

	added = kt->nr_tasks < MAX_TASKS ? text_append(kt->tasks, kt->nr_tasks) : NULL;
	if (!added)
		return 0;
	*added = *task;
	*last = kt->nr_tasks - 1;
	return *last;
}

u32 ktext__task(struct ktext *kt, struct machine *machine, const struct perf_sample *sample)
{
	struct text_task task = { sample->pid, sample->tid, "" };
	struct thread *thread;

	/* A mass update is a long run of records from one task. */
	if (kt->last_task && kt->tasks[kt->last_task].tid == task.tid)
		return kt->last_task;

	thread = machine__find_thread(machine, sample->pid, sample->tid);
	if (thread && thread__comm_set(thread))
		scnprintf(task.comm, sizeof(task.comm), "%s", thread__comm_str(thread));
	thread__put(thread);

	kt->last_task = findnew_task(kt, &task);
	return kt->last_task;
}

static u32 author_of(struct ktext *kt, struct machine *machine, const struct perf_sample *sample)
{
	const struct text_task *task = &kt->text.cause.task;

	if (!kt->session || kt->text.names_only)
		return 0;
	if (!(kt->text.info.flags & TEXT_FROM_JOURNAL))
		return ktext__task(kt, machine, sample);

	if (memcmp(&kt->tasks[kt->last_author], task, sizeof(*task)))
		kt->last_author = findnew_task(kt, task);
	return kt->last_author;
}

static int process_task(perf_tool_ptr tool, union perf_event *event, struct perf_sample *sample,
			struct machine *machine)
{
	ktext_of(tool)->last_task = 0;
	return machine__process_event(machine, event, sample);
}

/* Stock perf wrote no notes, but with --kcore it copied kallsyms and kcore. */
static int make_up_for_notes(struct ktext *kt)
{
	struct map *kernel = machine__kernel_map(&kt->session->machines.host);
	char *kallsyms = perf_data__kallsyms_name(&kt->data);
	struct kernel_text *text = &kt->text;
	struct text_scan scan = {};
	int err = 0;
	size_t i;

	kernel_text__set_machine(text, kt->session->header.env.arch);
	if (kernel && dso__has_build_id(map__dso(kernel)))
		build_id__sprintf(dso__bid(map__dso(kernel)), text->info.build_id);

	if (kallsyms) {
		text->wants_kcore_dir = true;
		err = text_scan__read(&scan, kallsyms, "");
	}
	for (i = 0; i < scan.nr_syms && !err; i++)
		err = text_symbols__add(&text->symbols, &scan.syms[i]);
	if (err)
		pr_err("Cannot read %s: %s\n", kallsyms, strerror(-err));

	text_scan__exit(&scan);
	free(kallsyms);
	return err;
}

/* Notes come before all that has a time. */
static int prepare(struct ktext *kt, u64 time)
{
	if (!time || time == ~0ULL)
		return 0;
	if (!kt->text.ended || kt->text.info.flags & TEXT_PER_CPU)
		kt->text.end = max(kt->text.end, time);
	if (kt->prepared)
		return 0;

	kt->prepared = true;
	kt->text.begin = kt->text.begin ?: time;
	return kt->text.begun ? 0 : make_up_for_notes(kt);
}

static int cpu_of(struct ktext *kt, const struct perf_sample *sample)
{
	struct perf_sample_id *sid;

	if (!kt->session || (sample->cpu != (u32)-1 && sample->time))
		return sample->cpu;
	sid = evlist__id2sid(kt->session->evlist, sample->id);
	return sid ? sid->cpu.cpu : -1;
}

/* Returns as kernel_text__add_ksymbol() does. */
static int take_record(struct ktext *kt, struct machine *machine, union perf_event *event,
		       struct perf_sample *sample)
{
	struct text_origin origin = { .cpu = -1 };
	struct evsel *evsel;

	if (sample->time && sample->time != ~0ULL)
		origin = (struct text_origin){ sample->time, cpu_of(kt, sample),
					       author_of(kt, machine, sample) };

	switch (event->header.type) {
	case PERF_RECORD_KSYMBOL:
		return kernel_text__add_ksymbol(&kt->text, event, origin);
	case PERF_RECORD_TEXT_POKE:
		return kernel_text__add_poke(&kt->text, event, origin);
	case PERF_RECORD_LOST:
		return kernel_text__add_lost(&kt->text, event->lost.lost, origin);
	default:
		evsel = evlist__id2evsel(kt->session->evlist, sample->id);
		return evsel ? kernel_text__add_lost_total(&kt->text, event->lost_samples.lost,
							   cpu_of(kt, sample),
							   evsel->core.attr.text_poke) : 0;
	}
}

static int process_text(perf_tool_ptr tool, union perf_event *event, struct perf_sample *sample,
			struct machine *machine)
{
	struct ktext *kt = ktext_of(tool);

	if (!machine || !machine__is_host(machine))
		return 0;
	return prepare(kt, sample->time) ?: min(take_record(kt, machine, event, sample), 0);
}

static int process_loss(perf_tool_ptr tool, union perf_event *event, struct perf_sample *sample,
			struct machine *machine __maybe_unused)
{
	return take_record(ktext_of(tool), &ktext_of(tool)->session->machines.host, event, sample);
}

static int process_sample(perf_tool_ptr tool, union perf_event *event __maybe_unused,
			  struct perf_sample *sample, struct evsel *evsel, struct machine *machine)
{
	struct ktext *kt = ktext_of(tool);
	struct perf_sample_id *sid = evlist__id2sid(kt->session->evlist, sample->id);
	struct text_origin origin = { .time = sample->time, .cpu = -1 };
	int err = prepare(kt, sample->time);

	/* Events that overwrite, or are not bound to a CPU, have buffers of their own. */
	if (sid && !evsel->core.attr.write_backward && sample->time != ~0ULL)
		origin.cpu = sid->cpu.cpu;
	return err ?: kernel_text__add_sample(&kt->text, origin) ?:
	       kt->sample ? kt->sample(kt, sample, evsel, machine, kt->arg) : 0;
}

static int process_feature(struct perf_session *session, union perf_event *event)
{
	if (event->feat.feat_id < HEADER_LAST_FEATURE)
		return perf_event__process_feature(session, event);
	return 0;
}

static int skip_bpf(perf_tool_ptr tool __maybe_unused, union perf_event *event __maybe_unused,
		    struct perf_sample *sample __maybe_unused,
		    struct machine *machine __maybe_unused)
{
	return 0;
}

static int check_listened(struct ktext *kt)
{
	struct evsel *evsel;

	evlist__for_each_entry(kt->session->evlist, evsel) {
		if (evsel->core.attr.text_poke || !kt->needs_pokes)
			return 0;
	}
	pr_err("%s was recorded without --text-poke, so it has no history of kernel text\n",
	       kt->data.path);
	return -ENODATA;
}

static int process_events(struct ktext *kt)
{
	struct perf_session *session = kt->session;
	int err;

	if (!kt->data.is_pipe) {
		err = check_listened(kt);
		if (err)
			return err;
	}
	if (symbol__init(&session->header.env) < 0 || zstd_init(&session->zstd_data, 0) < 0)
		return -EINVAL;

	errno = 0;
	err = perf_session__process_events(session);
	/* The session turns most errors into -EINVAL or -1. */
	if (err && errno == ENOMEM && !session->header.damaged)
		err = -ENOMEM;
	zstd_fini(&session->zstd_data);
	if (err) {
		if (err != -ENOMEM && !session->header.damaged)
			pr_err("Cannot read %s to its end: it is corrupt or incomplete\n",
			       kt->data.path);
		return err;
	}
	return check_listened(kt);
}

/* Before the journal, only the header told the files of modules, and only of those at the start. */
static int take_builds_from_header(struct ktext *kt)
{
	struct kernel_text *text = &kt->text;
	char name[128], id[SBUILD_ID_SIZE];
	struct dso *dso;
	size_t i;

	for (i = 0; i < text->symbols.nr_dynamic && !(text->info.flags & TEXT_FROM_JOURNAL); i++) {
		struct text_sym *sym = text->symbols.dynamic[i];

		if (sym->kind != TEXT_KIND_MODULE || sym->from)
			continue;
		scnprintf(name, sizeof(name), "[%s]", sym->owner);
		dso = text_builds__latest(&text->builds, sym->owner) ? NULL :
		      dsos__lookup(&kt->session->machines.host.dsos, name, true);
		if (dso) {
			*id = '\0';
			if (dso__has_build_id(dso))
				build_id__sprintf(dso__bid(dso), id);
			if (text_builds__load(&text->builds, sym->owner, id, dso__long_name(dso)))
				return -ENOMEM;
		}
		sym->build = text_builds__latest(&text->builds, sym->owner);
	}
	return 0;
}

static void init_tool(struct perf_tool *tool)
{
	perf_tool__init(tool, true);
	tool->sample = process_sample;
	tool->mmap = perf_event__process_mmap;
	tool->mmap2 = perf_event__process_mmap2;
	tool->comm = process_task;
	tool->fork = process_task;
	tool->ksymbol = process_text;
	tool->text_poke = process_text;
	tool->bpf = skip_bpf;
	tool->lost = process_loss;
	tool->lost_samples = process_loss;
	tool->attr = perf_event__process_attr;
	tool->build_id = perf_event__process_build_id;
	tool->id_index = perf_event__process_id_index;
	tool->feature = process_feature;
	tool->ordering_requires_timestamps = true;
	tool->no_warn = true;
}

static int run_session(struct ktext *kt, const char *path, bool force)
{
	struct perf_session *session;
	int err;

	init_tool(&kt->tool);
	kt->data = (struct perf_data){ .path = path, .mode = PERF_DATA_MODE_READ, .force = force };
	if (!text_append(kt->tasks, kt->nr_tasks))
		return -ENOMEM;
	kt->tasks[0] = (struct text_task){ -1, -1, "" };

	session = perf_session__new(&kt->data, &kt->tool);
	if (IS_ERR(session))
		return PTR_ERR(session);
	kt->session = session;
	kt->source.data_path = session->machines.host.data_path;

	err = process_events(kt);
	return err ?: prepare(kt, 1) ?: take_builds_from_header(kt) ?:
	       kernel_text__finish(&kt->text) ?: text_source__load_kcore_dir(&kt->source);
}

struct ktext *ktext__new(void)
{
	struct ktext *kt = zalloc(sizeof(*kt));

	if (kt) {
		mutex_init(&kt->lock);
		kt->time = TEXT_NOW;
		kt->source.text = &kt->text;
	}
	return kt;
}

void ktext__delete(struct ktext *kt)
{
	struct text_sym *sym;
	size_t i;

	if (!kt)
		return;

	for (i = 0; (sym = text_symbols__at(&kt->text.symbols, i)); i++)
		map__put(sym->map);
	for (i = 0; (sym = text_symbols__at(&kt->text.departed, i)); i++)
		map__put(sym->map);
	ktext__delete(kt->whole);
	text_journal__close(kt->journal);
	free(kt->entries.data);
	perf_session__delete(kt->session);
	text_table__exit(&kt->runs);
	text_table__exit(&kt->task_of_tid);
	text_source__exit(&kt->source);
	kernel_text__exit(&kt->text);
	mutex_destroy(&kt->lock);
	free(kt->tasks);
	free(kt);
}

struct ktext *ktext__load(const char *path, bool force, bool needs_pokes, ktext_sample_t sample,
			  void *arg)
{
	struct ktext *kt = ktext__new();
	int err;

	if (!kt)
		return ERR_PTR(-ENOMEM);

	kt->needs_pokes = needs_pokes;
	kt->sample = sample;
	kt->arg = arg;
	err = run_session(kt, path, force);
	if (!err)
		return kt;
	ktext__delete(kt);
	return ERR_PTR(err);
}

/* A later poke tells what a byte was before it, and whether a record went missing. */
struct text_source *ktext__source(struct machine *machine)
{
	struct ktext *whole, *kt = machine->text;
	int was_verbose = verbose;

	if (!kt->tried_whole && machine->data_path && !dump_trace) {
		/* The session in progress says what is wrong, when it gets there. */
		verbose = -1;
		whole = ktext__load(machine->data_path, true, false, NULL, NULL);
		kt->whole = IS_ERR(whole) ? NULL : whole;
		verbose = was_verbose;
	}
	kt->tried_whole = true;
	return &(kt->whole ?: kt)->source;
}

static struct ktext *engage(struct machine *machine)
{
	struct ktext *kt = machine->text ?: ktext__new();

	if (kt && !machine->text) {
		kt->source.data_path = machine->data_path;
		/* ktext__source() reads ahead to it, for those who want it. */
		kt->text.skips_last = machine->data_path;
		kernel_text__set_machine(&kt->text, machine->env ? machine->env->arch : NULL);
		machine->text = kt;
	}
	return kt;
}

static void heed_notes(struct machine *machine)
{
	struct ktext *kt = machine->text;
	struct map *kernel = machine__kernel_map(machine);
	u32 withheld = text_flags__shortcomings(kt->text.info.flags) & TEXT_WITHHELD;
	struct build_id bid;

	text_flags__warn(withheld & ~kt->warned);
	kt->warned |= withheld;

	/* Pipes and compressed files have none, and would take any vmlinux for theirs. */
	if (kernel && !dso__has_build_id(map__dso(kernel)) &&
	    text_build_id__parse(kt->text.info.build_id, &bid))
		dso__set_build_id(map__dso(kernel), &bid);
}

int ktext__process_event(struct machine *machine, union perf_event *event,
			 struct perf_sample *sample)
{
	bool is_symbol = event->header.type == PERF_RECORD_KSYMBOL;
	u16 type = is_symbol ? event->ksymbol.ksym_type : 0;
	bool is_new = type == TEXT_NOTE_KSYM_TYPE || type == PERF_RECORD_KSYMBOL_TYPE_MODULE ||
		      type == PERF_RECORD_KSYMBOL_TYPE_JIT;
	struct ktext *kt;
	int ret;

	if (!machine || !machine__is_host(machine) || (!is_new && !machine->text))
		return is_symbol;
	/* The journal has told already. */
	if (machine->text && machine->text->live)
		return 0;
	kt = engage(machine);
	if (!kt)
		return -ENOMEM;

	mutex_lock(&kt->lock);
	ret = take_record(kt, machine, event, sample);
	mutex_unlock(&kt->lock);
	if (!ret && type == TEXT_NOTE_KSYM_TYPE)
		heed_notes(machine);

	/* Without notes, what came before the first new record went to the kernel maps. */
	return ret == 1 ? !is_new && !kt->text.begun : ret;
}
