// SPDX-License-Identifier: GPL-2.0
#include <linux/btf.h>
#include <string.h>
#include <sys/syscall.h>

#include "bpf.h"

#define FILTER_TYPE_ID 3

int sys_bpf(enum bpf_cmd cmd, union bpf_attr *attr)
{
	return syscall(SYS_bpf, cmd, attr, sizeof(*attr));
}

static int checked(int result, const char *what)
{
	if (result < 0)
		fail_errno(what);
	return result;
}

int try_load_bpf(union bpf_attr attr, const char *name, const struct bpf_insn *insns,
		 size_t count)
{
	attr.insns = (uintptr_t)insns;
	attr.insn_cnt = count;
	attr.license = (uintptr_t)"GPL";
	strncpy(attr.prog_name, name, sizeof(attr.prog_name) - 1);
	return sys_bpf(BPF_PROG_LOAD, &attr);
}

int bpf_array(uint32_t value_size, uint32_t entries)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_ARRAY;
	attr.key_size = sizeof(uint32_t);
	attr.value_size = value_size;
	attr.max_entries = entries;
	return checked(sys_bpf(BPF_MAP_CREATE, &attr), "BPF_MAP_CREATE");
}

int bpf_function_btf(const char *name)
{
	struct {
		struct btf_header header;
		struct btf_type integer;
		uint32_t integer_bits;
		struct btf_type prototype, function;
		char strings[32];
	} btf = {
		.header = {
			.magic = BTF_MAGIC, .version = BTF_VERSION, .hdr_len = sizeof(btf.header),
			.type_len = 40, .str_off = 40, .str_len = sizeof(btf.strings),
		},
		.integer = { .name_off = 1, .info = BTF_KIND_INT << 24, .size = 4 },
		.integer_bits = 32,
		.prototype = { .info = BTF_KIND_FUNC_PROTO << 24, .type = 1 },
		.function = { .name_off = 5, .info = BTF_KIND_FUNC << 24, .type = 2 },
		.strings = "\0int",
	};
	union bpf_attr attr;

	strncpy(btf.strings + 5, name, sizeof(btf.strings) - 6);
	memset(&attr, 0, sizeof(attr));
	attr.btf = (uintptr_t)&btf;
	attr.btf_size = sizeof(btf);
	return checked(sys_bpf(BPF_BTF_LOAD, &attr), "BPF_BTF_LOAD");
}

int bpf_filter(const char *name, int loops)
{
	const struct bpf_insn insns[] = {
		INSN_MOV(BPF_REG_0, loops + 1),
		INSN(BPF_ALU64 | BPF_SUB | BPF_K, BPF_REG_0, 0, 0, 1),
		INSN(BPF_JMP | BPF_JNE | BPF_K, BPF_REG_0, 0, -2, 0),
		INSN_EXIT,
	};
	struct bpf_func_info function = { .type_id = FILTER_TYPE_ID };
	union bpf_attr attr;
	int prog;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.prog_btf_fd = bpf_function_btf(name);
	attr.func_info = (uintptr_t)&function;
	attr.func_info_rec_size = sizeof(function);
	attr.func_info_cnt = 1;
	prog = checked(try_load_bpf(attr, name, insns, ARRAY_SIZE(insns)), "loading a filter");
	close(attr.prog_btf_fd);
	return prog;
}

int bpf_filler(void)
{
	struct bpf_insn insns[500];
	union bpf_attr attr;

	for (size_t i = 0; i < ARRAY_SIZE(insns) - 1; i++)
		insns[i] = (struct bpf_insn)INSN_MOV(BPF_REG_0, 0);
	insns[ARRAY_SIZE(insns) - 1] = (struct bpf_insn)INSN_EXIT;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	return checked(try_load_bpf(attr, "filler", insns, ARRAY_SIZE(insns)), "loading a filler");
}

int bpf_trace_filter(int filter)
{
	const struct bpf_insn insns[] = { INSN_MOV(BPF_REG_0, 0), INSN_EXIT };
	union bpf_attr attr;
	int prog, link;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_TRACING;
	attr.expected_attach_type = BPF_TRACE_FENTRY;
	attr.attach_prog_fd = filter;
	attr.attach_btf_id = FILTER_TYPE_ID;
	prog = checked(try_load_bpf(attr, "fentry", insns, ARRAY_SIZE(insns)), "loading fentry");

	memset(&attr, 0, sizeof(attr));
	attr.raw_tracepoint.prog_fd = prog;
	link = checked(sys_bpf(BPF_RAW_TRACEPOINT_OPEN, &attr), "attaching fentry");
	close(prog);
	return link;
}

uint32_t bpf_run_filter(int filter, unsigned int times)
{
	char packet[64] = {};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = filter;
	attr.test.data_in = (uintptr_t)packet;
	attr.test.data_size_in = sizeof(packet);
	attr.test.repeat = times;
	checked(sys_bpf(BPF_PROG_TEST_RUN, &attr), "BPF_PROG_TEST_RUN");
	return attr.test.retval;
}

struct range bpf_text(int prog)
{
	struct bpf_prog_info info = { .nr_jited_ksyms = 1 };
	union bpf_attr attr;
	uint64_t start = 0;

	info.jited_ksyms = (uintptr_t)&start;
	memset(&attr, 0, sizeof(attr));
	attr.info.bpf_fd = prog;
	attr.info.info = (uintptr_t)&info;
	attr.info.info_len = sizeof(info);
	checked(sys_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr), "BPF_OBJ_GET_INFO_BY_FD");
	return (struct range){ start, start + info.jited_prog_len };
}
