// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel exports no way to get executable memory, on purpose. A subsystem
 * with a JIT has a part that is built in, and this is the sample's.
 */
#include <linux/cacheflush.h>
#include <linux/export.h>
#include <linux/set_memory.h>
#include <linux/string.h>
#include <linux/text_base.h>
#include <linux/vmalloc.h>

#include "exec_memory.h"

void *sample_exec_copy(const void *code, size_t size)
{
	void *copy = size <= PAGE_SIZE ? execmem_alloc(EXECMEM_MODULE_TEXT, PAGE_SIZE) : NULL;
	unsigned long addr = (unsigned long)copy;

	if (!copy)
		return NULL;

	set_vm_flush_reset_perms(copy);
	memcpy_and_pad(copy, PAGE_SIZE, code, size, 0);
	flush_icache_range(addr, addr + size);
	if (set_memory_ro(addr, 1) || set_memory_x(addr, 1)) {
		execmem_free(copy);
		return NULL;
	}
	return copy;
}
EXPORT_SYMBOL_NS_GPL(sample_exec_copy, SAMPLE_DYN_TEXT);

void sample_exec_free(void *copy)
{
	execmem_free(copy);
}
EXPORT_SYMBOL_NS_GPL(sample_exec_free, SAMPLE_DYN_TEXT);
