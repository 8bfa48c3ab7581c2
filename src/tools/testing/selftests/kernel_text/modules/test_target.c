// SPDX-License-Identifier: GPL-2.0
/* Module text to trace and probe. Reading the parameter "call" runs it. */
#include <linux/module.h>
#include <linux/sysfs.h>

int test_target_leaf(int value);
int test_target_outer(int value);

noinline int test_target_leaf(int value)
{
	OPTIMIZER_HIDE_VAR(value);
	return value * 3;
}

noinline int test_target_outer(int value)
{
	return test_target_leaf(value) + 1;
}

static int call_target(char *buf, const struct kernel_param *param)
{
	return sysfs_emit(buf, "%d\n", test_target_outer(7));
}

static const struct kernel_param_ops call_ops = { .get = call_target };
module_param_cb(call, &call_ops, NULL, 0444);

static bool refuse;
module_param(refuse, bool, 0);

static int __init test_target_init(void)
{
	return test_target_outer(0) == 1 && !refuse ? 0 : -EINVAL;
}
module_init(test_target_init);

static void __exit test_target_exit(void)
{
}
module_exit(test_target_exit);

MODULE_LICENSE("GPL");
