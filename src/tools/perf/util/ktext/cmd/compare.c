// SPDX-License-Identifier: GPL-2.0
/* Compare the recorded text with vmlinux and with the files of the modules. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "debug.h"
#include "ktext/arch/check.h"
#include "ktext/cmd/cmd.h"
#include "ktext/cmd/findings.h"
#include "ktext/image/module.h"
#include "session.h"
#include "symbol.h"

struct comparison {
	struct text_check check;
	struct text_cmd *cmd;
	struct text_findings *findings;
	struct text_modules modules;
};

#define comparison_of(c) container_of(c, struct comparison, check)

static int found(struct text_check *c, const struct text_finding *finding)
{
	return text_findings__add(comparison_of(c)->findings, comparison_of(c)->cmd, finding);
}

static void missed(struct text_check *c, u64 addr, enum text_byte state)
{
	text_findings__miss_byte(comparison_of(c)->findings, comparison_of(c)->cmd, addr, state);
}

static bool makes_direct_calls(struct text_check *c, const char *name)
{
	const struct text_module *module = text_modules__find(&comparison_of(c)->modules, name);

	return module && text_module__imports(module, "register_ftrace_direct*");
}

/* The range may have several sections, with zeroes between them. */
static int check_kernel_range(struct text_check *c, const struct text_sites *sites, u64 start,
			      u64 end)
{
	size_t at, size;
	const u8 *bytes;
	u8 *built;
	int err;

	if (!text_file__read(c->kernel, start, 1) || end < start) {
		pr_err("%s has debug information but no code\n", symbol_conf.vmlinux_name);
		return -ENODATA;
	}
	built = calloc(1, end - start);
	if (!built)
		return -ENOMEM;
	for (at = 0; at < end - start; at += size ?: 1) {
		bytes = c->kernel->at(c->kernel, start + at, &size);
		if (bytes)
			memcpy(built + at, bytes, min_t(u64, size, end - start - at));
	}

	c->file = c->kernel;
	c->sites = sites;
	c->addr = start;
	c->len = end - start;
	c->built = built;
	err = text_check__run(c, NULL);
	free(built);
	return err;
}

static int check_kernel(struct text_check *c, const struct text_sites *sites)
{
	u64 start = text_check__symbol(c, "_stext"), end = text_check__symbol(c, "_etext");
	u64 tramp = text_check__symbol(c, "__entry_tramp_text_start");
	int err = check_kernel_range(c, sites, start, end);
	u8 byte;

	/* arm64 keeps its KPTI trampoline apart. That is recorded only if it is in use. */
	if (!err && tramp >= end && text_check__read(c, tramp, &byte, 1))
		err = check_kernel_range(c, sites, tramp,
					 text_check__symbol(c, "__entry_tramp_text_end"));
	return err;
}

static bool is_wanted(const struct text_filter *filter, const struct text_module *module)
{
	size_t i;

	for (i = 0; i < module->nr_syms; i++) {
		const struct text_sym *sym = module->syms[i];

		if (text_filter__matches(filter, sym, sym->start, sym->len))
			return true;
	}
	return filter->addr && filter->addr - module->addr < module->len;
}

static int list_module(struct text_findings *findings, const struct text_module *module)
{
	struct text_module_file *file = text_append(findings->modules, findings->nr_modules);

	if (!file)
		return -ENOMEM;
	file->name = module->name;
	file->by_build_id = module->by_build_id;
	file->path = module->path ? strdup(module->path) : NULL;
	return module->path && !file->path ? -ENOMEM : 0;
}

static int check_module(struct text_check *c, struct text_module *module,
			const struct text_sites *kernel_sites)
{
	const struct text_section *plts = text_module__section(module, ".text.ftrace_trampoline");
	struct text_cmd *cmd = comparison_of(c)->cmd;
	const char *name = text_print__name(module->name);
	struct text_sites sites = {};
	int err = 0;

	if (!module->path && module->misfit)
		return text_verdict__not_checked(cmd,
			"module %s: %s is not the file that was loaded (--module-path)", name,
			text_print__name(module->misfit));
	if (!module->path)
		return text_verdict__not_checked(cmd,
			"module %s: its file was not found (--module-path)", name);
	if (module->has_init_text)
		err = text_verdict__not_checked(cmd,
			"the init text of module %s, which had not finished loading", name);
	if (!err && memchr_inv(module->unresolved, 0, module->len))
		err = text_verdict__not_checked(cmd,
			"where module %s refers to addresses that neither the recording nor a file tells",
			name);

	c->file = &module->file;
	c->ftrace_plts = plts ? plts->addr : 0;
	c->sites = &sites;
	c->addr = module->addr;
	c->len = module->len;
	c->built = module->built;
	err = err ?: text_sites__read_module(&sites, module, kernel_sites, c->arch) ?:
	      text_check__run(c, module->unresolved);
	free(sites.sites);
	return err <= 0 ? err : text_verdict__not_checked(cmd,
		"module %s, which another may have replaced while records were lost",
		text_print__name(module->name));
}

/* A module whose arrival was lost has no symbols, and so was not looked for. */
static bool may_have_missed_module(struct text_check *c)
{
	const struct text_replay *replay = c->replay;
	const struct text_history *h = &c->text->history;
	size_t i;

	if (comparison_of(c)->cmd->kinds == 1 << TEXT_KIND_KERNEL)
		return false;
	if (!h->last.whole || c->time < h->last.from)
		return text_history__has_loss(h, 0, c->time);

	/* The last snapshot then has text that the replay lacks. */
	for (i = 0; i < replay->nr_faults; i++) {
		if (replay->faults[i].kind == TEXT_FAULT_NO_ARRIVAL &&
		    replay->faults[i].time >= replay->end_time)
			return true;
	}
	return false;
}

static int note_limits(struct text_check *c)
{
	const struct text_findings *findings = comparison_of(c)->findings;
	u64 unchecked = text_findings__count_of(findings, text_unchecked);
	struct text_cmd *cmd = comparison_of(c)->cmd;
	int err = 0;

	if (!(cmd->kinds & (1 << TEXT_KIND_KERNEL | 1 << TEXT_KIND_MODULE)))
		return text_verdict__not_checked(cmd,
			"that code, as only the kernel proper and modules are compared with a file");

	if (!(c->text->info.flags & TEXT_HAS_REGISTRY))
		err = text_verdict__note_kernel(cmd);
	if (!err && findings->unknown_bytes)
		err = text_verdict__not_checked(cmd,
			"%" PRIu64 " bytes that the recording lacks (perf record --kcore)",
			findings->unknown_bytes);
	if (!err && findings->doubtful_bytes)
		err = text_verdict__not_checked(cmd,
			"%" PRIu64 " bytes that lie in a gap at that time: see perf text verify",
			findings->doubtful_bytes);
	if (!err && may_have_missed_module(c))
		err = text_verdict__not_checked(cmd,
			"code whose arrival may have been lost: see perf text verify");
	if (!err && unchecked)
		err = text_verdict__not_checked(cmd,
			"%" PRIu64
			" site%s where the recording cannot tell right from wrong (-v lists them)",
			unchecked, unchecked == 1 ? "" : "s");
	return err;
}

int text_compare__run(struct text_cmd *cmd, struct text_findings *findings)
{
	struct text_vmlinux *image = text_source__vmlinux(&cmd->rec->source, NULL);
	struct text_vmlinux *vmlinux = image ?: text_vmlinux__from_symbols(&cmd->rec->text);
	struct perf_session *session = cmd->rec->session;
	struct kernel_text *text = &cmd->rec->text;
	struct comparison all = {
		.check = {
			.text = text, .arch = text_arch(text), .replay = &cmd->replay,
			.kernel = &vmlinux->file, .time = cmd->filter.to,
			.found = found, .missed = missed, .makes_direct_calls = makes_direct_calls,
		},
		.cmd = cmd, .findings = findings,
		.modules = { .text = text, .vmlinux = vmlinux, .time = cmd->filter.to },
	};
	struct text_check *c = &all.check;
	struct text_sites sites = {};
	struct utsname uts = {};
	size_t i;
	int err = vmlinux ? 0 : -ENOMEM;

	if (!c->arch->machine) {
		pr_err("Only arm64 and x86_64 kernel text can be compared with vmlinux\n");
		err = -EOPNOTSUPP;
	}

	uname(&uts);
	err = err ?: text_vmlinux__index_globals(vmlinux) ?:
	      text_modules__load(&all.modules,
				 session ? session->header.env.os_release : uts.release,
				 cmd->module_path) ?:
	      text_sites__read_kernel(&sites, c->kernel, c->arch) ?: text_check__init(c) ?:
	      image ? check_kernel(c, &sites) : 0;

	for (i = 0; i < all.modules.nr && !err; i++) {
		struct text_module *module = &all.modules.modules[i];

		if (is_wanted(&cmd->filter, module))
			err = list_module(findings, module) ?: check_module(c, module, &sites);
	}
	err = err ?: text->history.err ?: note_limits(c);

	free(sites.sites);
	text_check__exit(c);
	text_modules__exit(&all.modules);
	if (!image)
		text_vmlinux__close(vmlinux);
	return err;
}
