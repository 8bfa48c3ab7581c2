// SPDX-License-Identifier: GPL-2.0
#include <linux/btf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "generators.h"

static const struct bpf_insn return_zero[] = {
	{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
	{ .code = BPF_JMP | BPF_EXIT },
};

static int must(int result, const char *what)
{
	if (result < 0)
		fail_errno(what);
	return result;
}

int classic_socket_filter(void)
{
	struct sock_filter insns[] = { BPF_STMT(BPF_RET | BPF_K, 64) };
	struct sock_fprog prog = { ARRAY_SIZE(insns), insns };
	int sock = must(socket(AF_INET, SOCK_DGRAM, 0), "socket");

	must(setsockopt(sock, SOL_SOCKET, SO_ATTACH_FILTER, &prog, sizeof(prog)), "filter");
	return sock;
}

void add_seccomp_filter(int variant)
{
	struct sock_filter insns[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x5ec00000 + variant, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_LOG),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog prog = { ARRAY_SIZE(insns), insns };

	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "no_new_privs");
	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &prog), "seccomp");
}

static int load_program(union bpf_attr *attr, enum bpf_prog_type type)
{
	attr->prog_type = type;
	return try_load_bpf(*attr, "nothing", return_zero, ARRAY_SIZE(return_zero));
}

void use_dispatcher(void)
{
	union bpf_attr attr;
	int prog;

	memset(&attr, 0, sizeof(attr));
	prog = must(load_program(&attr, BPF_PROG_TYPE_XDP), "loading XDP");
	/* A single run would not bother. */
	bpf_run_filter(prog, 2);
	close(prog);
}

static const struct btf_header *btf;

static const char *btf_string(uint32_t offset)
{
	return (const char *)btf + btf->hdr_len + btf->str_off + offset;
}

static size_t btf_type_size(const struct btf_type *type)
{
	size_t count = BTF_INFO_VLEN(type->info);

	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return sizeof(*type) + 4;
	case BTF_KIND_ARRAY:
		return sizeof(*type) + 12;
	case BTF_KIND_ENUM:
	case BTF_KIND_FUNC_PROTO:
		return sizeof(*type) + 8 * count;
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_DATASEC:
	case BTF_KIND_ENUM64:
		return sizeof(*type) + 12 * count;
	default:
		return sizeof(*type);
	}
}

static const struct btf_type *btf_find(const char *name, unsigned int kind, uint32_t *id)
{
	const char *pos, *end;

	if (!btf)
		btf = (void *)read_file("/sys/kernel/btf/vmlinux", NULL);

	pos = (const char *)btf + btf->hdr_len + btf->type_off;
	for (end = pos + btf->type_len, *id = 1; pos < end; ++*id) {
		const struct btf_type *type = (const void *)pos;

		if (BTF_INFO_KIND(type->info) == kind && !strcmp(btf_string(type->name_off), name))
			return type;
		pos += btf_type_size(type);
	}
	errno = ENOENT;
	fail_errno(name);
}

static size_t btf_member(const struct btf_type *type, const char *name, uint32_t *index)
{
	const struct btf_member *members = (const void *)(type + 1);

	for (*index = 0; *index < BTF_INFO_VLEN(type->info); ++*index) {
		if (!strcmp(btf_string(members[*index].name_off), name))
			return BTF_MEMBER_BIT_OFFSET(members[*index].offset) / 8;
	}
	errno = ENOENT;
	fail_errno(name);
}

static void change_element(enum bpf_cmd cmd, int map, void *value)
{
	union bpf_attr attr;
	uint32_t key = 0;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = (uintptr_t)&key;
	attr.value = (uintptr_t)value;
	must(sys_bpf(cmd, &attr), "struct_ops");
}

int struct_ops_map(void)
{
	static const char * const required[] = { "ssthresh", "cong_avoid", "undo_cwnd" };
	uint32_t ops_id, value_id, index;
	const struct btf_type *ops = btf_find("tcp_congestion_ops", BTF_KIND_STRUCT, &ops_id);
	const struct btf_type *wrapper = btf_find("bpf_struct_ops_tcp_congestion_ops",
						  BTF_KIND_STRUCT, &value_id);
	char *value = calloc(1, wrapper->size), *data = value + btf_member(wrapper, "data", &index);
	int progs[ARRAY_SIZE(required)], map;
	union bpf_attr attr;

	strcpy(data + btf_member(ops, "name", &index), "selftest");
	for (size_t i = 0; i < ARRAY_SIZE(required); i++) {
		uint64_t *slot = (void *)(data + btf_member(ops, required[i], &index));

		memset(&attr, 0, sizeof(attr));
		attr.attach_btf_id = ops_id;
		attr.expected_attach_type = index;
		progs[i] = must(load_program(&attr, BPF_PROG_TYPE_STRUCT_OPS), required[i]);
		*slot = progs[i];
	}

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_STRUCT_OPS;
	attr.key_size = sizeof(uint32_t);
	attr.value_size = wrapper->size;
	attr.max_entries = 1;
	attr.btf_vmlinux_value_type_id = value_id;
	/* The kernel wants some BTF with it, and does not mind which. */
	attr.btf_fd = bpf_function_btf("unused");
	map = must(sys_bpf(BPF_MAP_CREATE, &attr), "struct_ops map");
	close(attr.btf_fd);
	change_element(BPF_MAP_UPDATE_ELEM, map, value);

	for (size_t i = 0; i < ARRAY_SIZE(required); i++)
		close(progs[i]);
	free(value);
	return map;
}

void drop_struct_ops_map(int map)
{
	change_element(BPF_MAP_DELETE_ELEM, map, NULL);
	close(map);
}

static int link_program(union bpf_attr *link, int prog, enum bpf_attach_type type)
{
	int fd;

	if (prog < 0)
		return -1;

	link->link_create.prog_fd = prog;
	link->link_create.attach_type = type;
	fd = sys_bpf(BPF_LINK_CREATE, link);
	close(prog);
	return fd;
}

int try_bpf_trampoline(const char *function, enum bpf_attach_type type)
{
	union bpf_attr attr, link;

	memset(&attr, 0, sizeof(attr));
	memset(&link, 0, sizeof(link));
	attr.expected_attach_type = type;
	btf_find(function, BTF_KIND_FUNC, &attr.attach_btf_id);
	return link_program(&link, load_program(&attr, BPF_PROG_TYPE_TRACING), type);
}

int try_kprobe_multi(const char *function, bool on_return)
{
	union bpf_attr attr, link;

	memset(&attr, 0, sizeof(attr));
	memset(&link, 0, sizeof(link));
	attr.expected_attach_type = BPF_TRACE_KPROBE_MULTI;
	link.link_create.kprobe_multi.syms = (uintptr_t)&function;
	link.link_create.kprobe_multi.cnt = 1;
	link.link_create.kprobe_multi.flags = on_return ? BPF_F_KPROBE_MULTI_RETURN : 0;
	return link_program(&link, load_program(&attr, BPF_PROG_TYPE_KPROBE),
			    BPF_TRACE_KPROBE_MULTI);
}

void add_kprobe(const char *event, const char *function, int offset)
{
	char enable[128];

	for (int end = offset + 16; offset < end; offset++) {
		if (!try_append(TRACEFS "kprobe_events", "p:%s %s+%d\n", event, function, offset))
			break;
	}
	snprintf(enable, sizeof(enable), TRACEFS "events/kprobes/%s/enable", event);
	write_file(enable, "1");
}
