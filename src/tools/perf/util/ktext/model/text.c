// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ktext/ktext.h"
#include "ktext/model/text.h"

void kernel_text__set_machine(struct kernel_text *text, const char *machine)
{
	snprintf(text->info.machine, sizeof(text->info.machine), "%s", machine ?: "");
}

void kernel_text__exit(struct kernel_text *text)
{
	text_history__exit(&text->history);
	text_symbols__exit(&text->symbols);
	text_symbols__exit(&text->departed);
	text_builds__exit(&text->builds);
	text_hooks__exit(&text->hooks);
	text_table__exit(&text->cpus);
	free(text->kprobes);
}

struct text_sym *kernel_text__find_symbol(struct kernel_text *text, u64 time, u64 addr)
{
	return text_symbols__find(&text->symbols, time, addr) ?:
	       text_symbols__find(&text->departed, time, addr);
}

bool kernel_text__name(struct kernel_text *text, u64 time, u64 addr, char *buf, size_t size)
{
	const struct text_sym *sym = text_symbols__find(&text->symbols, time, addr);
	size_t len = strlen(text_escape(sym ? sym->name : "", buf, size));

	if (sym && addr != sym->start)
		snprintf(buf + len, size - len, "+%#" PRIx64, addr - sym->start);
	return sym;
}

const char *text_flags__explain(u32 flag)
{
	static const char * const explanations[] = {
		[TEXT_HAS_REGISTRY] =
			"the kernel has no /proc/dyn_text: it does not record modules, seccomp filters or the bytes of BPF code, nor any change at all on arm64",
		[TEXT_WITHHELD_ADDRESSES] =
			"the kernel withheld its addresses (kernel.kptr_restrict, or no CAP_SYSLOG): modules and generated code have no names and no bytes",
		[TEXT_WITHHELD_BYTES] =
			"the kernel withheld the bytes of modules and generated code (no CAP_SYS_RAWIO, or lockdown)",
		[TEXT_WITHHELD_BPF] =
			"the kernel withheld BPF and seccomp code (net.core.bpf_jit_harden, or bpf_jit_kallsyms=0)",
		[TEXT_PER_CPU] =
			"the kernel has no /proc/text_journal, so perf listened on each CPU: it misses what a CPU changes after it comes online, and a burst can overflow -m",
	};

	return explanations[flag];
}

u32 text_flags__shortcomings(u32 flags)
{
	/* The first withholding implies the others. */
	if (flags & TEXT_WITHHELD_ADDRESSES)
		flags &= ~(TEXT_WITHHELD_BYTES | TEXT_WITHHELD_BPF);
	return (flags ^ TEXT_HAS_REGISTRY) & (TEXT_HAS_REGISTRY | TEXT_WITHHELD | TEXT_PER_CPU);
}
