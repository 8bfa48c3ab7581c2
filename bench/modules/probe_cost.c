// SPDX-License-Identifier: GPL-2.0
/*
 * While loaded, keeps an x86 kprobe that increments a counter on the instruction
 * that "site" names. Reading "cost" gives the instructions that one pass takes,
 * and how many hits it made.
 */
#include <linux/kprobes.h>
#include <linux/module.h>

#include "measure.h"

#ifdef CONFIG_X86_64
#define CALLS	20000

static char *site = "";
module_param(site, charp, 0);
MODULE_PARM_DESC(site, "plain, call, jump, jcc or late_call");

static const char * const names[] = { "plain", "call", "jump", "jcc", "late_call" };
extern const u8 cost_offsets[];
void cost_sites(void);

/* With a bare RET, since stock 6.1 takes the return thunk for an indirect jump. */
asm(
".pushsection .text\n"
".type cost_sites, @function\n"
"cost_sites:\n"
"1:	mov $1, %eax\n"
"	nop\n"
"2:	call cost_leaf\n"
"3:	.byte 0xe9; .long 0\n"
"4:	.byte 0x0f, 0x84; .long 0\n"
"5:	mov %eax, %edx\n"
"	call cost_leaf\n"
	ANNOTATE_RETPOLINE_SAFE
"	ret\n"
/* A call of only a few bytes would be taken for a speculation trap. */
"	.fill 16, 1, 0xcc\n"
".size cost_sites, . - cost_sites\n"
".type cost_leaf, @function\n"
"cost_leaf:\n"
	ASM_RET
".size cost_leaf, . - cost_leaf\n"
".popsection\n"
".pushsection .rodata\n"
"cost_offsets: .byte 0, 2b - 1b, 3b - 1b, 4b - 1b, 5b - 1b\n"
".popsection\n"
);

static unsigned long hits;

static int count(struct kprobe *probe, struct pt_regs *regs)
{
	hits++;
	return 0;
}

static struct kprobe probe = { .pre_handler = count };

static int show_cost(char *buf, const struct kernel_param *param)
{
	u64 instructions;

	hits = 0;
	instructions = INSTRUCTIONS(CALLS, cost_sites());
	return sysfs_emit(buf, "%llu %lu\n", instructions, hits % CALLS ? ~0UL : hits / CALLS);
}

static const struct kernel_param_ops cost_ops = { .get = show_cost };
module_param_cb(cost, &cost_ops, NULL, 0444);

static int __init probe_cost_init(void)
{
	int index = match_string(names, ARRAY_SIZE(names), site);

	if (index < 0)
		return *site ? index : 0;

	probe.addr = (u8 *)cost_sites + cost_offsets[index];
	return register_kprobe(&probe);
}
module_init(probe_cost_init);

static void __exit probe_cost_exit(void)
{
	if (probe.addr)
		unregister_kprobe(&probe);
}
module_exit(probe_cost_exit);
#endif /* CONFIG_X86_64 */

MODULE_DESCRIPTION("Measures what a kprobe adds to an instruction");
MODULE_LICENSE("GPL");
