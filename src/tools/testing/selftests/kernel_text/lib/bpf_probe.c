// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>

#include "bpf_probe.h"
#include "btf.h"

#define INSN_COPY(dst, src)	INSN(BPF_ALU64 | BPF_MOV | BPF_X, dst, src, 0, 0)
#define INSN_ADD(dst, value)	INSN(BPF_ALU64 | BPF_ADD | BPF_K, dst, 0, 0, value)
#define INSN_CALL(helper)	INSN(BPF_JMP | BPF_CALL, 0, 0, 0, helper)

static int load(union bpf_attr attr, int map)
{
	const struct bpf_insn empty[] = { INSN_MOV(BPF_REG_0, 0), INSN_EXIT };
	const struct bpf_insn insns[] = {
		INSN_COPY(BPF_REG_6, BPF_REG_1),
		INSN(BPF_LD | BPF_DW | BPF_IMM, BPF_REG_7, BPF_PSEUDO_MAP_VALUE, 0, map),
		INSN(0, 0, 0, 0, 0),
		INSN_MOV(BPF_REG_2, 1),
		INSN(BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_7, BPF_REG_2, 0, BPF_ADD),

		INSN_COPY(BPF_REG_2, BPF_REG_7),
		INSN_ADD(BPF_REG_2, offsetof(struct probe_report, stack)),
		INSN_MOV(BPF_REG_3, PROBE_STACK_DEPTH * sizeof(uint64_t)),
		INSN_MOV(BPF_REG_4, 0),
		INSN_CALL(BPF_FUNC_get_stack),

		INSN_COPY(BPF_REG_1, BPF_REG_6),
		INSN_COPY(BPF_REG_2, BPF_REG_7),
		INSN_ADD(BPF_REG_2, offsetof(struct probe_report, result)),
		attr.expected_attach_type == BPF_TRACE_FEXIT ? INSN_CALL(BPF_FUNC_get_func_ret) :
							       INSN_MOV(BPF_REG_0, 0),
		INSN_MOV(BPF_REG_0, 0),
		INSN_EXIT,
	};

	return map < 0 ? try_load_bpf(attr, "empty", empty, ARRAY_SIZE(empty)) :
			 try_load_bpf(attr, "report", insns, ARRAY_SIZE(insns));
}

/* The link keeps the program. */
static int link_program(int prog, union bpf_attr *link)
{
	int fd;

	if (prog < 0)
		return -errno;

	link->link_create.prog_fd = prog;
	fd = sys_bpf(BPF_LINK_CREATE, link);
	if (fd < 0)
		fd = -errno;
	close(prog);
	return fd;
}

int bpf_probe_trampoline(enum bpf_attach_type type, const char *module, const char *name, int map)
{
	union bpf_attr prog, link;
	int fd;

	memset(&prog, 0, sizeof(prog));
	prog.prog_type = type == BPF_LSM_MAC ? BPF_PROG_TYPE_LSM : BPF_PROG_TYPE_TRACING;
	prog.expected_attach_type = type;
	prog.attach_btf_id = btf_function_id(module, name);
	if (!prog.attach_btf_id)
		return -ESRCH;
	if (*module)
		prog.attach_btf_obj_fd = btf_open_module(module);

	memset(&link, 0, sizeof(link));
	link.link_create.attach_type = type;
	fd = link_program(load(prog, map), &link);
	if (*module)
		close(prog.attach_btf_obj_fd);
	return fd;
}

int bpf_probe_kprobe(const char *name, bool on_return, int map)
{
	char *type = read_file("/sys/bus/event_source/devices/kprobe/type", NULL);
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = atoi(type), .config = on_return,
		.kprobe_func = (uintptr_t)name,
	};
	int event = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0), fd;
	union bpf_attr prog, link;

	fd = -errno;
	free(type);
	if (event < 0)
		return fd;

	memset(&prog, 0, sizeof(prog));
	prog.prog_type = BPF_PROG_TYPE_KPROBE;
	memset(&link, 0, sizeof(link));
	link.link_create.attach_type = BPF_PERF_EVENT;
	link.link_create.target_fd = event;
	fd = link_program(load(prog, map), &link);
	close(event);
	return fd;
}

int bpf_probe_multi(const char **names, const uint64_t *addrs, size_t count, bool on_return,
		    int map)
{
	union bpf_attr prog, link;

	memset(&prog, 0, sizeof(prog));
	prog.prog_type = BPF_PROG_TYPE_KPROBE;
	prog.expected_attach_type = BPF_TRACE_KPROBE_MULTI;

	memset(&link, 0, sizeof(link));
	link.link_create.attach_type = BPF_TRACE_KPROBE_MULTI;
	link.link_create.kprobe_multi.flags = on_return ? BPF_F_KPROBE_MULTI_RETURN : 0;
	link.link_create.kprobe_multi.cnt = count;
	link.link_create.kprobe_multi.syms = (uintptr_t)names;
	link.link_create.kprobe_multi.addrs = (uintptr_t)addrs;
	return link_program(load(prog, map), &link);
}

struct probe_report bpf_probe_report(int map)
{
	struct probe_report report, none = {};
	union bpf_attr attr;
	uint32_t key = 0;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = (uintptr_t)&key;
	attr.value = (uintptr_t)&report;
	if (sys_bpf(BPF_MAP_LOOKUP_ELEM, &attr))
		fail_errno("reading a probe's report");

	attr.value = (uintptr_t)&none;
	if (sys_bpf(BPF_MAP_UPDATE_ELEM, &attr))
		fail_errno("clearing a probe's report");
	return report;
}
