/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Test cases in a module. Reading its parameter "run" lists them, and writing a
 * name runs one. Unlike KUnit, this asks nothing of the kernel's configuration.
 */
#ifndef KERNEL_TEXT_CASES_H
#define KERNEL_TEXT_CASES_H

#include <linux/module.h>
#include <linux/string.h>
#include <linux/sysfs.h>

struct test_case {
	const char *name;
	void (*run)(void);
};

#define TEST_CASE(function)	{ #function, function }

static const struct test_case *current_case;
static int case_result;

static inline bool expect(bool holds, const char *condition, int line)
{
	if (!holds) {
		pr_info(KBUILD_MODNAME ": %s: line %d: expected %s\n", current_case->name, line,
			condition);
		case_result = -EINVAL;
	}
	return holds;
}

#define EXPECT(condition)	expect(condition, #condition, __LINE__)

static inline void skip_case(const char *reason)
{
	pr_info(KBUILD_MODNAME ": %s: %s\n", current_case->name, reason);
	case_result = -EOPNOTSUPP;
}

static int run_case(const char *name, const struct kernel_param *param)
{
	for (current_case = param->arg; current_case->name; current_case++) {
		if (sysfs_streq(name, current_case->name)) {
			case_result = 0;
			current_case->run();
			return case_result;
		}
	}
	return -ENOENT;
}

static int list_cases(char *buf, const struct kernel_param *param)
{
	const struct test_case *test;
	int len = 0;

	for (test = param->arg; test->name; test++)
		len += sysfs_emit_at(buf, len, "%s\n", test->name);
	return len;
}

static const struct kernel_param_ops case_ops = { .set = run_case, .get = list_cases };

/* @cases ends with an empty entry. */
#define MODULE_TEST_CASES(cases)	module_param_cb(run, &case_ops, cases, 0600)

#endif /* KERNEL_TEXT_CASES_H */
