/* SPDX-License-Identifier: GPL-2.0 */
/* Small BPF programs, without libbpf or a compiler for them. */
#ifndef KERNEL_TEXT_BPF_H
#define KERNEL_TEXT_BPF_H

#include <linux/bpf.h>

#include "kernel.h"

#define INSN(op, dst, src, offset, immediate) \
	((struct bpf_insn){ op, dst, src, offset, immediate })
#define INSN_MOV(dst, value)	INSN(BPF_ALU64 | BPF_MOV | BPF_K, dst, 0, 0, value)
#define INSN_EXIT		INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

int sys_bpf(enum bpf_cmd cmd, union bpf_attr *attr);

/* @attr gives what is special, the type at least. Returns a descriptor or -1. */
int try_load_bpf(union bpf_attr attr, const char *name, const struct bpf_insn *insns,
		 size_t count);

/* These return a descriptor, and end the test if they fail. */
int bpf_array(uint32_t value_size, uint32_t entries);
/* Describes "static int NAME(void)". */
int bpf_function_btf(const char *name);
/* A socket filter that loops @loops times, with the BTF that fentry needs. */
int bpf_filter(const char *name, int loops);
/* A program that only takes up room, about half a page. */
int bpf_filler(void);
/* Attach a program that does nothing to the entry of such a filter. */
int bpf_trace_filter(int filter);

/* Returns what the program did. */
uint32_t bpf_run_filter(int filter, unsigned int times);
struct range bpf_text(int prog);

#endif
