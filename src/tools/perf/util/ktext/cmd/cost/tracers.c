// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <linux/kernel.h>
#include <linux/rbtree.h>
#include <linux/string.h>

#include "bpf-event.h"
#include "bpf-utils.h"
#include "env.h"
#include "ktext/cmd/cost/tracers.h"
#include "string2.h"

#define RULE(tracer, role, globs) { { TEXT_TRACER_##tracer, TEXT_ROLE_##role }, globs }

/* The first match counts. The globs must not match the code that sets a tracer up. */
static const struct {
	struct text_part part;
	const char *globs;
} rules[] = {
	RULE(NONE, INTERRUPT, "asm_sysvec_* asm_common_interrupt asm_exc_nmi"),
	RULE(NONE, INTERRUPT, "el1h_64_irq el1h_64_fiq"),

	RULE(PATCHING, HANDLER, "ftrace_replace_code ftrace_modify_all_code"),
	RULE(PATCHING, HANDLER, "ftrace_startup ftrace_shutdown kprobe_optimizer"),
	RULE(PATCHING, HANDLER, "__jump_label_update __static_call_update arch_*arm_kprobe"),
	/* Not text_poke_copy(), nor what lies under it: those write any BPF program. */
	RULE(PATCHING, HANDLER, "text_poke text_poke_recorded text_poke_bp* text_poke_sync"),
	RULE(PATCHING, HANDLER, "text_poke_queue text_poke_finish text_poke_loc_init"),
	RULE(PATCHING, HANDLER, "aarch64_insn_patch_text* aarch64_insn_write*"),

	RULE(FTRACE, DISPATCH, "ftrace_caller ftrace_caller_* ftrace_call ftrace_regs_call*"),
	RULE(FTRACE, DISPATCH, "ftrace_stub ftrace_stub_direct_tramp ftrace_common* __fentry__"),
	RULE(FTRACE, DISPATCH, "ftrace_epilogue *ftrace_ops_list_func ftrace_ops_assist_func"),
	RULE(FTRACE, DISPATCH, "ftrace_pid_func call_direct_funcs call_members* ftrace_ops_walk"),
	RULE(FTRACE, HANDLER, "function_*trace_call function_profile_call stack_trace_call"),
	RULE(FTRACE, HANDLER, "trace_function perf_ftrace_function_call klp_ftrace_handler"),

	RULE(GRAPH, RETURN, "return_to_handler ftrace_return_to_handler ftrace_pop_return_trace"),
	RULE(GRAPH, RETURN, "trace_graph_return __trace_graph_return"),
	RULE(GRAPH, HANDLER, "ftrace_graph_func ftrace_graph_caller prepare_ftrace_return"),
	RULE(GRAPH, HANDLER, "function_graph_enter trace_graph_entry __trace_graph_entry"),

	RULE(KPROBE, RETURN, "arch_rethook_trampoline* rethook_trampoline_handler*"),
	RULE(KPROBE, RETURN, "*kretprobe_trampoline* kretprobe_re*_handler"),
	RULE(KPROBE, RETURN, "fprobe_exit_handler* kretprobe_dispatcher kretprobe_*_func"),
	RULE(KPROBE, RETURN, "kprobe_multi_link_exit_handler"),
	RULE(KPROBE, PROBE, "asm_exc_int3 optprobe_trampoline"),
	RULE(KPROBE, HANDLER, "kprobe_ftrace_handler kprobe_int3_handler optimized_callback"),
	RULE(KPROBE, HANDLER, "fprobe_handler* fprobe_kprobe_handler kprobe_multi_link_handler"),
	RULE(KPROBE, HANDLER, "kprobe_multi_link_prog_run opt_pre_handler* aggr_p*_handler"),
	RULE(KPROBE, HANDLER, "pre_handler_kretprobe rethook_try_get rethook_hook"),
	RULE(KPROBE, HANDLER, "kprobe_dispatcher kprobe_trace_func kprobe_perf_func"),
	RULE(KPROBE, HANDLER, "kprobe_emulate_* kprobe_post_process process_fetch_insn"),

	RULE(BPF, TRAMPOLINE_HELPER, "__bpf_prog_enter* __bpf_prog_exit* __bpf_tramp_enter"),
	RULE(BPF, TRAMPOLINE_HELPER, "__bpf_tramp_exit"),
	RULE(BPF, HANDLER, "trace_call_bpf"),

	RULE(NONE, NONE, "perf_trace_init perf_trace_destroy perf_trace_add perf_trace_del"),
	RULE(NONE, NONE, "perf_trace_event_* perf_trace_buf_* perf_trace_run_bpf_submit"),
	RULE(TRACEPOINT, PROBE, "__traceiter_* trace_event_raw_event_* perf_trace_*"),
	RULE(TRACEPOINT, PROBE, "__bpf_trace_* bpf_trace_run* ftrace_syscall_enter"),
	RULE(TRACEPOINT, PROBE, "ftrace_syscall_exit perf_syscall_enter perf_syscall_exit"),
	RULE(TRACEPOINT, PROBE, "probe_sched_* probe_wakeup*"),

	RULE(BUFFER, HANDLER, "ring_buffer_* rb_commit* rb_reserve_* __rb_reserve_* rb_move_tail"),
	RULE(BUFFER, HANDLER, "rb_event_* trace_buffer_* trace_event_buffer_* trace_clock*"),
	RULE(BUFFER, HANDLER, "tracing_gen_ctx*"),
};

const char *text_tracer__name(enum text_tracer tracer)
{
	static const char * const names[TEXT_NR_TRACERS] = {
		[TEXT_TRACER_BUFFER]		= "trace buffer",
		[TEXT_TRACER_FTRACE]		= "ftrace",
		[TEXT_TRACER_GRAPH]		= "function graph",
		[TEXT_TRACER_KPROBE]		= "kprobe",
		[TEXT_TRACER_BPF]		= "bpf",
		[TEXT_TRACER_TRACEPOINT]	= "tracepoint",
		[TEXT_TRACER_PATCHING]		= "patching",
	};

	return names[tracer];
}

static bool matches_any(const char *name, const char *globs)
{
	char glob[64];
	size_t len;

	for (; *globs; globs += len + !!globs[len]) {
		len = strcspn(globs, " ");
		scnprintf(glob, sizeof(glob), "%.*s", (int)len, globs);
		if (strglobmatch(name, glob))
			return true;
	}
	return false;
}

struct text_part text_tracer__part_of(const struct text_sym *sym)
{
	char name[128];
	size_t i;

	if (sym->kind == TEXT_KIND_FTRACE)
		return (struct text_part){ TEXT_TRACER_FTRACE, TEXT_ROLE_DISPATCH };
	if (sym->kind == TEXT_KIND_KPROBE)
		return (struct text_part){ TEXT_TRACER_KPROBE, TEXT_ROLE_PROBE };
	if (sym->kind == TEXT_KIND_BPF && strstarts(sym->name, "bpf_trampoline_"))
		return (struct text_part){ TEXT_TRACER_BPF, TEXT_ROLE_TRAMPOLINE };
	if (sym->kind == TEXT_KIND_BPF && strstarts(sym->name, "bpf_prog_"))
		return (struct text_part){ TEXT_TRACER_NONE, TEXT_ROLE_PROGRAM };

	/* Without the compiler's .isra.0 and the like. */
	scnprintf(name, sizeof(name), "%.*s", (int)strcspn(sym->name, "."), sym->name);
	for (i = 0; i < ARRAY_SIZE(rules); i++) {
		if (matches_any(name, rules[i].globs))
			return rules[i].part;
	}
	return (struct text_part){ TEXT_TRACER_NONE, TEXT_ROLE_NONE };
}

#ifdef HAVE_LIBBPF_SUPPORT
static bool is_in_data(const struct perf_bpil *linear, u64 array, u64 size)
{
	u64 offset = array - (uintptr_t)linear->data;

	return offset <= linear->data_len && size <= linear->data_len - offset;
}

/* Addresses are reused, and programs of different types may have the same tag. */
static bool has_function(const struct perf_bpil *linear, const struct text_sym *sym)
{
	const struct bpf_prog_info *info = &linear->info;
	u64 i, nr = min(info->nr_jited_ksyms, info->nr_prog_tags);
	char prefix[32];

	if (!is_in_data(linear, info->jited_ksyms, nr * sizeof(u64)) ||
	    !is_in_data(linear, info->prog_tags, nr * BPF_TAG_SIZE))
		return false;

	for (i = 0; i < nr; i++) {
		const u8 *tag = (u8 *)(uintptr_t)info->prog_tags + i * BPF_TAG_SIZE;
		u64 addr;

		memcpy(&addr, (u8 *)(uintptr_t)info->jited_ksyms + i * sizeof(addr), sizeof(addr));
		scnprintf(prefix, sizeof(prefix), "bpf_prog_%02x%02x%02x%02x%02x%02x%02x%02x",
			  tag[0], tag[1], tag[2], tag[3], tag[4], tag[5], tag[6], tag[7]);
		if (addr == sym->start && strstarts(sym->name, prefix))
			return true;
	}
	return false;
}

bool text_tracer__is_tracing_program(struct perf_env *env, const struct text_sym *sym)
{
	struct rb_node *next;

	for (next = rb_first(&env->bpf_progs.infos); next; next = rb_next(next)) {
		struct perf_bpil *linear = rb_entry(next, struct bpf_prog_info_node,
						    rb_node)->info_linear;

		switch (linear->info.type) {
		case BPF_PROG_TYPE_KPROBE:
		case BPF_PROG_TYPE_TRACEPOINT:
		case BPF_PROG_TYPE_PERF_EVENT:
		case BPF_PROG_TYPE_RAW_TRACEPOINT:
		case BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE:
		case BPF_PROG_TYPE_TRACING:
			if (has_function(linear, sym))
				return true;
			break;
		default:
			break;
		}
	}
	return false;
}
#else
bool text_tracer__is_tracing_program(struct perf_env *env __maybe_unused,
				     const struct text_sym *sym __maybe_unused)
{
	return false;
}
#endif
