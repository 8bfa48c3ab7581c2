// SPDX-License-Identifier: GPL-2.0
/*
 * perf text cost: the share of samples in tracing.
 *
 * A sample belongs to a mechanism if it, or a frame that led to it, is in that
 * mechanism's code. Some mechanisms enter through others, as a kprobe may through
 * ftrace, so the outermost frame of the most specific kind decides.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "callchain.h"
#include "debug.h"
#include "event.h"
#include "string2.h"
#include "text-print.h"

/* A landing pad, and on arm64 two instructions. */
#define MAX_SITE_END 12

enum cost {
	NONE = 1,
	/* Not tracing, but they tell where a stack is to be cut. */
	INTERRUPT,
	TRAP,
	PROGRAM,
	/* From the least specific to the most. */
	BUFFER,
	FTRACE,
	GRAPH,
	KPROBE,
	BPF,
	TRACEPOINT,
	PATCHING,
	NR_COSTS
};

static const char * const names[NR_COSTS] = {
	[BUFFER] = "trace buffer", [FTRACE] = "ftrace", [GRAPH] = "function graph",
	[KPROBE] = "kprobe", [BPF] = "bpf", [TRACEPOINT] = "tracepoint", [PATCHING] = "patching",
};

/* The first match counts. */
static const struct {
	enum cost cost;
	const char *globs;
} rules[] = {
	{ INTERRUPT, "asm_sysvec_* asm_common_interrupt asm_exc_nmi el1h_64_irq el1h_64_fiq" },
	{ TRAP, "el1h_64_sync el1h_64_sync_handler" },
	{ PATCHING, "ftrace_replace_code ftrace_modify_all_code ftrace_startup ftrace_shutdown" },
	{ PATCHING, "text_poke* __text_poke aarch64_insn_patch_text* aarch64_insn_write*" },
	{ PATCHING, "__jump_label_update __static_call_update kprobe_optimizer" },
	{ GRAPH, "ftrace_graph_func ftrace_graph_caller prepare_ftrace_return return_to_handler" },
	{ GRAPH, "function_graph_enter ftrace_return_to_handler ftrace_p*_return_trace" },
	{ GRAPH, "trace_graph_* __trace_graph_*" },
	{ KPROBE, "kprobe_*handler kprobe_dispatcher kprobe_*_func kprobe_busy_* get_kprobe" },
	{ KPROBE, "*kretprobe* *rethook* optimized_callback opt_pre_handler aggr_p*_handler" },
	{ KPROBE, "asm_exc_int3 exc_int3 do_int3 el1_dbg do_debug_exception brk_handler" },
	{ KPROBE, "call_break_hook setup_singlestep post_kprobe_handler kprobe_post_process" },
	{ KPROBE, "kprobe_emulate_* fprobe_handler fprobe_exit_handler process_fetch_insn" },
	{ BPF, "__bpf_prog_enter* __bpf_prog_exit* __bpf_tramp_e* trace_call_bpf bpf_trace_run*" },
	{ TRACEPOINT, "__traceiter_* trace_event_raw_event_* perf_trace_* __bpf_trace_*" },
	{ TRACEPOINT, "ftrace_syscall_e* perf_syscall_e*" },
	{ FTRACE, "ftrace_*call* ftrace_stub* ftrace_common* ftrace_epilogue __fentry__" },
	{ FTRACE, "*ftrace_ops_*_func ftrace_ops_test ftrace_pid_func call_direct_funcs" },
	{ FTRACE, "function_*trace_call function_profile_call stack_trace_call trace_function" },
	{ FTRACE, "perf_ftrace_function_call klp_ftrace_handler" },
	{ BUFFER, "ring_buffer_* rb_commit* rb_reserve_* __rb_reserve_* rb_move_tail rb_event_*" },
	{ BUFFER, "trace_buffer_* trace_event_buffer_* trace_clock* tracing_gen_ctx*" },
};

static enum cost classify(const struct text_sym *sym)
{
	char glob[64], name[128];
	const char *globs;
	size_t i, len;

	if (sym->kind == TEXT_KIND_FTRACE)
		return FTRACE;
	if (sym->kind == TEXT_KIND_KPROBE)
		return KPROBE;
	if (sym->kind == TEXT_KIND_BPF)
		return strstarts(sym->name, "bpf_trampoline_") ? BPF :
		       strstarts(sym->name, "bpf_prog_") ? PROGRAM : NONE;

	/* Without the compiler's .isra.0 and the like. */
	scnprintf(name, sizeof(name), "%.*s", (int)strcspn(sym->name, "."), sym->name);
	for (i = 0; i < ARRAY_SIZE(rules); i++) {
		for (globs = rules[i].globs; *globs; globs += len + !!globs[len]) {
			len = strcspn(globs, " ");
			scnprintf(glob, sizeof(glob), "%.*s", (int)len, globs);
			if (strglobmatch(name, glob))
				return rules[i].cost;
		}
	}
	return NONE;
}

static enum cost cost_of(struct text_cmd *cmd, const struct text_sym *sym)
{
	u8 *cost = sym ? text_table__findnew(&cmd->cost_of_sym, (uintptr_t)sym, sizeof(*cost)) :
		NULL;

	if (!cost)
		return sym ? classify(sym) : NONE;
	if (!*cost)
		*cost = classify(sym);
	return *cost;
}

static void walk_stack(struct text_cmd *cmd, const struct ip_callchain *chain,
		       struct text_sample *out)
{
	bool wants_traced = false;
	u64 i;

	for (i = 0; i < chain->nr && chain->ips[i] != PERF_CONTEXT_USER; i++) {
		const struct text_sym *sym;
		enum cost cost;

		if (chain->ips[i] >= PERF_CONTEXT_MAX)
			continue;
		sym = text_symbols__find(&cmd->rec.text.symbols, TEXT_NOW, chain->ips[i]);
		cost = cost_of(cmd, sym);

		/* An interrupt costs the same whatever it interrupts. */
		if (cost == INTERRUPT)
			break;

		if (cost >= BUFFER) {
			if (cost > FTRACE || cost > out->cost)
				out->cost = cost;
			out->traced = NULL;
			wants_traced = cost != PATCHING && cost != BUFFER;
		} else if (wants_traced && cost != TRAP) {
			/* A sample in a prologue may lack a frame. ftrace's sites come first. */
			if (sym &&
			    (out->cost != FTRACE || chain->ips[i] - sym->start <= MAX_SITE_END))
				out->traced = sym;
			wants_traced = false;
		}
	}
	if (out->cost == PATCHING)
		out->traced = NULL;
}

int text_cost__sample(struct text_recording *rec, struct perf_sample *sample,
		      struct evsel *evsel __maybe_unused, struct machine *machine __maybe_unused)
{
	struct text_cmd *cmd = container_of(rec, struct text_cmd, rec);
	struct text_sample *out = text_append(cmd->samples, cmd->nr_samples);
	enum cost cost;

	if (!out)
		return -ENOMEM;
	out->time = sample->time;
	if (sample->cpumode != PERF_RECORD_MISC_KERNEL)
		return 0;

	cost = cost_of(cmd, text_symbols__find(&rec->text.symbols, TEXT_NOW, sample->ip));
	out->cost = cost >= BUFFER ? cost : 0;
	if (sample->callchain) {
		cmd->has_callchains = true;
		walk_stack(cmd, sample->callchain, out);
	} else if (cost == PROGRAM) {
		out->cost = BPF;
	}
	return 0;
}

struct row {
	enum cost cost;
	const struct text_sym *traced;
	u64 samples;
};

static int cmp_places(const void *a, const void *b)
{
	const struct row *x = a, *y = b;

	if (x->cost != y->cost || !x->traced || !y->traced)
		return (int)x->cost - (int)y->cost ?: !x->traced - !y->traced;
	return strcmp(x->traced->name, y->traced->name) ?:
	       strcmp(x->traced->owner, y->traced->owner);
}

static int cmp_samples(const void *a, const void *b)
{
	const struct row *x = a, *y = b;

	return (x->samples < y->samples) - (x->samples > y->samples) ?: cmp_places(a, b);
}

/* Add up the rows for one place, and put the costliest first. */
static size_t sum_up(struct row *rows, size_t nr)
{
	size_t i, kept = 0;

	qsort(rows, nr, sizeof(*rows), cmp_places);
	for (i = 0; i < nr; i++) {
		if (kept && !cmp_places(&rows[kept - 1], &rows[i]))
			rows[kept - 1].samples += rows[i].samples;
		else if (rows[i].samples)
			rows[kept++] = rows[i];
	}
	qsort(rows, kept, sizeof(*rows), cmp_samples);
	return kept;
}

static void print_rows(struct text_cmd *cmd, const char *key, struct row *rows, size_t nr,
		       u64 total)
{
	size_t i;

	nr = sum_up(rows, nr);
	if (cmd->json)
		printf(", \"%s\": [", key);
	else if (nr)
		printf("\n%8s %9s  %s\n", "Share", "Samples",
		       rows->traced ? "Mechanism       Traced function" : "Mechanism");

	for (i = 0; i < nr; i++) {
		const struct text_sym *sym = rows[i].traced;
		double share = 100.0 * rows[i].samples / total;

		if (!cmd->json) {
			printf("%7.2f%% %9" PRIu64 "  %-*s%s\n", share, rows[i].samples,
			       sym ? 16 : 0,
			       names[rows[i].cost], sym ? text_print__place(sym, sym->start) : "");
			continue;
		}
		text_json__open(i, "mechanism", names[rows[i].cost]);
		if (sym)
			text_json__string("function", sym->name);
		printf(", \"samples\": %" PRIu64 ", \"percent\": %.2f}", rows[i].samples, share);
	}
	if (cmd->json)
		printf("\n]");
}

int text_cmd__cost(struct text_cmd *cmd)
{
	struct row *traced = calloc(cmd->nr_samples + 1, sizeof(*traced));
	struct row mechanisms[NR_COSTS] = {};
	u64 total = 0, tracing = 0;
	size_t i, nr_traced = 0;

	if (!traced)
		return -ENOMEM;

	for (i = 0; i < cmd->nr_samples; i++) {
		const struct text_sample *sample = &cmd->samples[i];

		if (cmd->has_time &&
		    (sample->time < cmd->filter.from || sample->time > cmd->filter.to))
			continue;
		total++;
		if (!sample->cost)
			continue;
		tracing++;
		mechanisms[sample->cost].cost = sample->cost;
		mechanisms[sample->cost].samples++;
		if (sample->traced)
			traced[nr_traced++] = (struct row){ sample->cost, sample->traced, 1 };
	}

	if (!total || !cmd->rec.text.symbols.nr_fixed) {
		pr_err("The recording has no %s\n", total ? "kernel symbols" :
		       cmd->has_time ? "samples in that time" : "samples");
		free(traced);
		return -ENODATA;
	}

	if (cmd->json)
		printf("{\"samples\": %" PRIu64 ", \"tracing_samples\": %" PRIu64
		       ", \"percent\": %.2f, \"call_graphs\": %s", total, tracing,
		       100.0 * tracing / total, cmd->has_callchains ? "true" : "false");
	else
		printf("%.2f%% of %" PRIu64 " samples were in tracing.\n", 100.0 * tracing / total,
		       total);

	print_rows(cmd, "mechanisms", mechanisms, NR_COSTS, total);
	print_rows(cmd, "functions", traced, nr_traced, total);
	if (cmd->json)
		printf("}\n");
	else if (!cmd->has_callchains)
		printf("\nWithout call graphs (perf record -g), what tracers call is left out,\n"
		       "any BPF program counts as tracing, and no traced function is known.\n");

	free(traced);
	return 0;
}
