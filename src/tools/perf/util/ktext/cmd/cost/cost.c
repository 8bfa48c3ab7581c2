// SPDX-License-Identifier: GPL-2.0
/* perf text cost: the share of tracing in what was sampled. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "debug.h"
#include "event.h"
#include "evsel.h"
#include "ktext/cmd/cmd.h"
#include "ktext/cmd/cost/blame.h"
#include "session.h"

int text_cost__sample(struct ktext *rec, struct perf_sample *sample, struct evsel *evsel,
		      struct machine *machine __maybe_unused, void *arg)
{
	struct text_cmd *cmd = arg;

	return text_stacks__add(&cmd->stacks, &rec->text.symbols, sample, evsel);
}

/* On a hybrid CPU, the upper half of a hardware event's config names the PMU. */
static bool count_the_same(const struct evsel *a, const struct evsel *b)
{
	const struct perf_event_attr *x = &a->core.attr, *y = &b->core.attr;
	u64 mask = x->type == PERF_TYPE_HARDWARE ? PERF_HW_EVENT_MASK : ~0ULL;

	return x->type == y->type && !((x->config ^ y->config) & mask);
}

static bool measures_time(struct evsel *evsel)
{
	const struct perf_event_attr *attr = &evsel->core.attr;

	return evsel__is_clock(evsel) ||
	       (attr->type == PERF_TYPE_HARDWARE &&
		(attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES);
}

/* The periods of different events do not add up. Take the first, or the first to measure time. */
static struct evsel *choose_event(const struct text_stacks *stacks)
{
	struct evsel *best = NULL;
	size_t i;

	for (i = 0; i < stacks->nr_samples; i++) {
		struct evsel *evsel = stacks->samples[i].evsel;

		if (!best || (measures_time(evsel) - measures_time(best) ?:
			      best->core.idx - evsel->core.idx) > 0)
			best = evsel;
	}
	return best;
}

/* Drops the samples that do not count, and adds the others to their stacks. */
static struct text_weight weigh_stacks(struct text_cmd *cmd, const struct evsel *evsel,
				       bool *has_other_events)
{
	struct text_stacks *stacks = &cmd->stacks;
	struct text_weight total = {};
	size_t i, kept = 0;

	for (i = 0; i < stacks->nr_samples; i++) {
		const struct text_stack_sample *sample = &stacks->samples[i];
		struct text_weight weight = { sample->period, 1 };

		if (!count_the_same(sample->evsel, evsel)) {
			*has_other_events = true;
			continue;
		}
		if (cmd->has_time &&
		    (sample->time < cmd->filter.from || sample->time > cmd->filter.to))
			continue;

		text_weight__add(&stacks->stacks[sample->stack]->weight, weight, 1);
		text_weight__add(&total, weight, 1);
		stacks->samples[kept++] = *sample;
	}
	stacks->nr_samples = kept;
	return total;
}

static int cmp_places(const void *a, const void *b)
{
	const struct text_share *x = a, *y = b;

	if (x->tracer != y->tracer || !x->function || !y->function)
		return (int)x->tracer - (int)y->tracer ?: !x->function - !y->function;
	return strcmp(x->function->name, y->function->name) ?:
	       strcmp(x->function->owner, y->function->owner);
}

static int cmp_periods(const void *a, const void *b)
{
	const struct text_share *x = a, *y = b;

	return (x->weight.period < y->weight.period) - (x->weight.period > y->weight.period) ?:
	       cmp_places(a, b);
}

/* Add up the rows for one name, as of a module that was loaded twice. The costliest is first. */
static size_t sum_up(struct text_share *rows, size_t nr)
{
	size_t i, kept = 0;

	qsort(rows, nr, sizeof(*rows), cmp_places);
	for (i = 0; i < nr; i++) {
		if (kept && !cmp_places(&rows[kept - 1], &rows[i]))
			text_weight__add(&rows[kept - 1].weight, rows[i].weight, 1);
		else
			rows[kept++] = rows[i];
	}
	qsort(rows, kept, sizeof(*rows), cmp_periods);
	return kept;
}

static void print_rows(struct text_cmd *cmd, const char *key, struct text_share *rows, size_t nr,
		       struct text_weight total)
{
	size_t i;

	nr = sum_up(rows, nr);
	if (cmd->json)
		text_json__rows(key);
	else if (nr)
		printf("\n%8s %9s  %s\n", "Share", "Samples",
		       rows->function ? "Mechanism       Traced function" : "Mechanism");

	for (i = 0; i < nr; i++) {
		const char *tracer = text_tracer__name(rows[i].tracer);
		double percent = 100 * rows[i].weight.period / total.period;
		const struct text_sym *sym = rows[i].function;

		if (!cmd->json) {
			printf("%7.2f%% %9.0f  %-*s%s\n", percent, rows[i].weight.samples,
			       sym ? 16 : 0, tracer, sym ? text_print__place(sym, sym->start) : "");
			continue;
		}
		text_json__open(NULL);
		text_json__string("mechanism", tracer);
		if (sym)
			text_json__string("function", sym->name);
		text_json__decimal("samples", "%.0f", rows[i].weight.samples);
		text_json__decimal("percent", "%.2f", percent);
		text_json__close();
	}
}

static int print_tables(struct text_cmd *cmd, const struct text_blame *blame,
			struct text_weight total)
{
	struct text_share *rows = calloc(blame->nr_shares + 1, sizeof(*rows));
	size_t i, nr = 0;

	if (!rows)
		return -ENOMEM;

	for (i = 0; i < blame->nr_shares; i++) {
		rows[i] = blame->shares[i];
		rows[i].function = NULL;
	}
	print_rows(cmd, "mechanisms", rows, blame->nr_shares, total);

	for (i = 0; i < blame->nr_shares; i++) {
		if (blame->shares[i].function)
			rows[nr++] = blame->shares[i];
	}
	print_rows(cmd, "functions", rows, nr, total);
	free(rows);
	return 0;
}

static int print_cost(struct text_cmd *cmd, const struct text_blame *blame, struct evsel *evsel,
		      struct text_weight total)
{
	struct text_weight tracing = {};
	double percent;
	size_t i;

	for (i = 0; i < blame->nr_shares; i++)
		text_weight__add(&tracing, blame->shares[i].weight, 1);
	percent = 100 * tracing.period / total.period;

	if (cmd->json) {
		text_json__decimal("samples", "%.0f", total.samples);
		text_json__decimal("tracing_samples", "%.0f", tracing.samples);
		text_json__decimal("percent", "%.2f", percent);
		text_json__bool("call_graphs", cmd->stacks.has_callchains);
		text_json__string("event", evsel__name(evsel));
	} else {
		printf("%.2f%% of %.0f samples were in tracing.\n", percent, total.samples);
	}

	if (print_tables(cmd, blame, total))
		return -ENOMEM;

	if (!cmd->json && !cmd->stacks.has_callchains)
		printf("\nWithout call graphs (perf record -g), what tracers call is left out,\n"
		       "and only the functions with a breakpoint are named.\n");
	return 0;
}

/* A kprobe that steps its instruction has a slot to do that in. */
static bool may_have_unknown_kprobes(const struct kernel_text *text)
{
	size_t i;

	if (text->has_kprobes || text->history.first.whole)
		return false;

	for (i = 0; i < text->symbols.nr_dynamic && !text->symbols.dynamic[i]->from; i++) {
		if (!strcmp(text->symbols.dynamic[i]->name, "kprobe_insn_page"))
			return true;
	}
	return false;
}

int text_cmd__cost(struct text_cmd *cmd)
{
	struct evsel *evsel = choose_event(&cmd->stacks);
	struct kernel_text *text = &cmd->rec->text;
	bool has_other_events = false;
	struct text_blame blame = {};
	struct text_weight total;
	int err;

	total = weigh_stacks(cmd, evsel, &has_other_events);
	if (!total.samples || !text->symbols.nr_fixed) {
		pr_err("The recording has no %s\n", total.samples ? "kernel symbols" :
		       cmd->has_time ? "samples in that time" : "samples");
		return -ENODATA;
	}

	if (has_other_events)
		pr_warning("Warning: only the samples of %s are counted.\n",
			   text_print__name(evsel__name(evsel)));
	if (may_have_unknown_kprobes(text))
		pr_warning("Warning: kprobes from before the recording may be missed: record with debugfs mounted, or with --kcore.\n");

	err = text_blame__add_stacks(&blame, &cmd->stacks, text, &cmd->rec->session->header.env) ?:
	      text_traps__blame(&blame, &cmd->stacks, &cmd->rec->source) ?:
	      print_cost(cmd, &blame, evsel, total);
	text_blame__exit(&blame);
	return err;
}
