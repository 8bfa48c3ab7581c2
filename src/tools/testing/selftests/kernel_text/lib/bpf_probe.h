/* SPDX-License-Identifier: GPL-2.0 */
/* Attach a BPF program to kernel functions, in each way that there is. */
#ifndef KERNEL_TEXT_BPF_PROBE_H
#define KERNEL_TEXT_BPF_PROBE_H

#include "bpf.h"

#define PROBE_STACK_DEPTH 16

/* What a probe's program has seen. Only fexit has a result. */
struct probe_report {
	uint64_t hits, result, stack[PROBE_STACK_DEPTH];
};

/*
 * @map is a bpf_array() of one report, or -1 for a program that does nothing.
 * These return a descriptor whose closing detaches the program, or -errno.
 */
int bpf_probe_trampoline(enum bpf_attach_type type, const char *module, const char *name, int map);
int bpf_probe_kprobe(const char *name, bool on_return, int map);
/* Give either @names or @addrs. */
int bpf_probe_multi(const char **names, const uint64_t *addrs, size_t count, bool on_return,
		    int map);

/* Returns the report and clears it. */
struct probe_report bpf_probe_report(int map);

#endif
