// SPDX-License-Identifier: GPL-2.0
#include <linux/btf.h>
#include <string.h>

#include "bpf.h"
#include "btf.h"

/* The bytes that follow a type's header. */
static size_t type_data_size(const struct btf_type *type)
{
	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return 4;
	case BTF_KIND_ARRAY:
		return 12;
	case BTF_KIND_ENUM:
	case BTF_KIND_FUNC_PROTO:
		return 8 * BTF_INFO_VLEN(type->info);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_DATASEC:
	case BTF_KIND_ENUM64:
		return 12 * BTF_INFO_VLEN(type->info);
	default:
		return 0;
	}
}

static struct btf_header *kernel_btf;

/* A module's types and strings are numbered on from the kernel's. */
static const char *string_at(const struct btf_header *btf, uint32_t offset)
{
	if (offset < kernel_btf->str_len)
		btf = kernel_btf;
	else
		offset -= kernel_btf->str_len;
	return (char *)btf + btf->hdr_len + btf->str_off + offset;
}

/* Counts types in *@id, up to the function @name. */
static bool find_function(const struct btf_header *btf, const char *name, uint32_t *id)
{
	const char *pos = (char *)btf + btf->hdr_len + btf->type_off, *end = pos + btf->type_len;

	while (pos < end) {
		const struct btf_type *type = (void *)pos;

		++*id;
		if (name && BTF_INFO_KIND(type->info) == BTF_KIND_FUNC &&
		    !strcmp(string_at(btf, type->name_off), name))
			return true;
		pos += sizeof(*type) + type_data_size(type);
	}
	return false;
}

uint32_t btf_function_id(const char *module, const char *name)
{
	char path[100], *btf;
	uint32_t id = 0;
	bool found;

	if (!kernel_btf)
		kernel_btf = (void *)read_file("/sys/kernel/btf/vmlinux", NULL);
	if (find_function(kernel_btf, *module ? NULL : name, &id))
		return id;

	snprintf(path, sizeof(path), "/sys/kernel/btf/%s", module);
	if (!*module || access(path, R_OK))
		return 0;

	btf = read_file(path, NULL);
	found = find_function((void *)btf, name, &id);
	free(btf);
	return found ? id : 0;
}

int btf_open_module(const char *module)
{
	union bpf_attr next, attr;

	memset(&next, 0, sizeof(next));
	for (; !sys_bpf(BPF_BTF_GET_NEXT_ID, &next); next.start_id = next.next_id) {
		char name[64] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		int fd;

		memset(&attr, 0, sizeof(attr));
		attr.btf_id = next.next_id;
		fd = sys_bpf(BPF_BTF_GET_FD_BY_ID, &attr);
		attr.info.bpf_fd = fd;
		attr.info.info = (uintptr_t)&info;
		attr.info.info_len = sizeof(info);
		if (!sys_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) && !strcmp(name, module))
			return fd;
		close(fd);
	}
	return -1;
}
