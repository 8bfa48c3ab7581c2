/* SPDX-License-Identifier: GPL-2.0 */
/* The image that a recorded kernel was booted from. Addresses are those of the recording. */
#ifndef __PERF_KTEXT_VMLINUX_H
#define __PERF_KTEXT_VMLINUX_H

#include <limits.h>
#include <linux/compiler.h>

#include "ktext/arch/file.h"

struct text_vmlinux {
	struct text_file file;
	char path[PATH_MAX];

	/* private: */
	int fd;
	struct Elf *elf;
	struct text_table globals;	/* a GElf_Sym for each name */
	struct text_table answers;
};

#ifdef HAVE_LIBELF_SUPPORT
/* Returns NULL with *@why set unless @path is the kernel of @text. */
struct text_vmlinux *text_vmlinux__open(const char *path, struct kernel_text *text,
					const char **why);
/* Stands in for it where only modules are compared: it has the symbols of @text, and no bytes. */
struct text_vmlinux *text_vmlinux__from_symbols(struct kernel_text *text);
void text_vmlinux__close(struct text_vmlinux *vmlinux);

/* The bytes at @addr and how many follow, or NULL. With @code, only from a section of code. */
const u8 *text_vmlinux__at(struct text_vmlinux *vmlinux, u64 addr, bool code, size_t *len);
/* Finds a global symbol quickly, once text_vmlinux__index_globals() has returned 0. */
bool text_vmlinux__global(struct text_vmlinux *vmlinux, const char *name, u64 *addr);
int text_vmlinux__index_globals(struct text_vmlinux *vmlinux);
#else
static inline struct text_vmlinux *text_vmlinux__open(const char *path __maybe_unused,
						      struct kernel_text *text __maybe_unused,
						      const char **why)
{
	*why = "this perf was built without libelf";
	return NULL;
}

#define text_vmlinux__close(vmlinux)			((void)(vmlinux))
#define text_vmlinux__at(vmlinux, addr, code, len)	((void)(addr), *(len) = 0, (u8 *)(vmlinux))
#endif

#endif /* __PERF_KTEXT_VMLINUX_H */
