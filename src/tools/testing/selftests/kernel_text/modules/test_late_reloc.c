// SPDX-License-Identifier: GPL-2.0
/*
 * A live patch for test_target, with a call into it that is relocated only when
 * test_target is loaded. livepatch_x86_64_test makes the relocation a late one.
 */
#include <linux/livepatch.h>
#include <linux/module.h>

#ifdef CONFIG_LIVEPATCH
#define LATE_SYMBOL "\".klp.sym.test_target.test_target_leaf,0\""

int late_jump(int value);

asm(
	".pushsection .klp.rela.test_target..text.late, \"\"; .byte 0; .popsection\n"
	".pushsection .text.late, \"ax\"\n"
	".weak " LATE_SYMBOL "\n"
	".type late_jump, @function\n"
	"late_jump: jmp " LATE_SYMBOL "\n"
	".size late_jump, . - late_jump\n"
	".popsection\n");

static int patched_outer(int value)
{
	return late_jump(value) + 1 + value;
}

static struct klp_func funcs[] = {
	{ .old_name = "test_target_outer", .new_func = patched_outer },
	{ }
};

static struct klp_object objects[] = { { .name = "test_target", .funcs = funcs }, { } };
static struct klp_patch patch = { .mod = THIS_MODULE, .objs = objects };

static int __init late_reloc_init(void)
{
	return klp_enable_patch(&patch);
}
module_init(late_reloc_init);

static void __exit late_reloc_exit(void)
{
}
module_exit(late_reloc_exit);

MODULE_INFO(livepatch, "Y");
#endif /* CONFIG_LIVEPATCH */

MODULE_LICENSE("GPL");
