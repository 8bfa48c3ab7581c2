// SPDX-License-Identifier: GPL-2.0
/*
 * A JIT as small as they come, to show the registry of dynamic text at work.
 *
 *	insmod tiny_jit.ko
 *	echo 100000000 >/sys/module/tiny_jit/parameters/count
 *
 * compiles a loop that counts down from that number, and
 *
 *	perf record --text-poke cat /sys/module/tiny_jit/parameters/count
 *
 * runs it. Profiles and /proc/kallsyms call it count_100000000 [tiny_jit].
 */
#include <linux/dyn_text.h>
#include <linux/module.h>
#include <linux/sysfs.h>
#include <linux/text_base.h>

#include "exec_memory.h"

#define MAX_CODE_SIZE	32
#define MAX_COUNT	1000000000

/* The lock on module parameters keeps running the code and replacing it apart. */
static void (*code)(void);
static unsigned int count;

#ifdef CONFIG_ARM64
static size_t emit(u8 *buf, u32 from)
{
	const __le32 insns[] = {
		cpu_to_le32(0xd503245f),			/* bti c */
		cpu_to_le32(0x52800000 | (from & 0xffff) << 5),	/* mov w0, #low */
		cpu_to_le32(0x72a00000 | (from >> 16) << 5),	/* movk w0, #high, lsl 16 */
		cpu_to_le32(0x71000400),			/* 1: subs w0, w0, #1 */
		cpu_to_le32(0x54ffffe1),			/* b.ne 1b */
		cpu_to_le32(0xd65f03c0),			/* ret */
	};

	memcpy(buf, insns, sizeof(insns));
	return sizeof(insns);
}
#else
static size_t emit(u8 *buf, u32 from)
{
	static const u8 insns[] = {
		0xf3, 0x0f, 0x1e, 0xfa,	/* endbr64 */
		0xb8, 0, 0, 0, 0,	/* mov $from, %eax */
		0xff, 0xc8,		/* 1: dec %eax */
		0x75, 0xfc,		/* jnz 1b */
		0xc3, 0xcc,		/* ret; int3 */
	};

	memcpy(buf, insns, sizeof(insns));
	put_unaligned_le32(from, buf + 5);
	return sizeof(insns);
}
#endif

/* Also run when the module is unloaded, or fails to load. */
static void discard(void *unused)
{
	if (!code)
		return;

	/* After it last ran, and while it can still be read. */
	dyn_text_unregister(code);
	sample_exec_free(code);
	code = NULL;
}

static int compile(const char *value, const struct kernel_param *param)
{
	u8 buf[MAX_CODE_SIZE];
	unsigned int from;
	char name[20];
	size_t size;
	void *copy;
	int err;

	err = kstrtouint(value, 0, &from);
	if (err)
		return err;
	if (!from || from > MAX_COUNT)
		return -ERANGE;

	size = emit(buf, from);
	copy = sample_exec_copy(buf, size);
	if (!copy)
		return -ENOMEM;

	/* Once it is finished, and before it first runs. */
	snprintf(name, sizeof(name), "count_%u", from);
	err = dyn_text_register(copy, size, name, KBUILD_MODNAME);
	if (err) {
		sample_exec_free(copy);
		return err;
	}

	discard(NULL);
	code = copy;
	count = from;
	return 0;
}

static __nocfi int run(char *buf, const struct kernel_param *param)
{
	if (code)
		code();
	return sysfs_emit(buf, "%u\n", count);
}

static const struct kernel_param_ops count_ops = { .set = compile, .get = run, .free = discard };
module_param_cb(count, &count_ops, NULL, 0600);
MODULE_PARM_DESC(count, "write: compile a loop of 1 to 1000000000 rounds; read: run it");

MODULE_DESCRIPTION("A sample JIT that registers its code");
MODULE_IMPORT_NS(SAMPLE_DYN_TEXT);
MODULE_LICENSE("GPL");
