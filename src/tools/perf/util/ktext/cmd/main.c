// SPDX-License-Identifier: GPL-2.0
/* perf text: the kernel's code as it is now, or was at any moment of a recording. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <subcmd/pager.h>
#include <subcmd/parse-options.h>

#include "builtin.h"
#include "color.h"
#include "debug.h"
#include "header.h"
#include "ktext/cmd/cmd.h"
#include "ktext/format/records.h"
#include "ktext/session/running.h"
#include "perf.h"
#include "session.h"
#include "symbol.h"
#include "text-base.h"

enum {
	TAKES_WHAT	= 1 << 0,
	NEEDS_WHAT	= 1 << 1,
	TAKES_JSON	= 1 << 2,
	TAKES_AT	= 1 << 3,
	/* Its times are moments to look at, which must lie within the recording. */
	MOMENTS		= 1 << 4,
	TAKES_MODULES	= 1 << 5,
	/* Its place may have no code, and any recording will do. */
	OF_HOOKS	= 1 << 6,
};

static const struct subcommand {
	const char *name, *usage;
	int (*run)(struct text_cmd *cmd);
	ktext_sample_t sample;
	unsigned int flags;
	/* For the running kernel. */
	int (*ask)(struct text_cmd *cmd);
	int (*run_live)(struct text_cmd *cmd);
} subcommands[] = {
	{ "hooks", "perf text hooks [<options>] [<place>] [--cost [-- <command>]]", text_cmd__hooks,
	  NULL, TAKES_WHAT | TAKES_JSON | TAKES_AT | OF_HOOKS, text_hooks__ask, text_cmd__hooks },
	{ "check", "perf text check [<options>]", NULL, NULL, TAKES_JSON | TAKES_MODULES,
	  text_check__ask, text_cmd__check },
	{ "log", "perf text log [<options>] [<place>]", text_cmd__log, NULL,
	  TAKES_WHAT | TAKES_JSON, text_hooks__ask_log, text_cmd__live_log },
	{ "show", "perf text show [<options>] <place>", text_cmd__show, NULL,
	  TAKES_WHAT | NEEDS_WHAT | TAKES_AT | MOMENTS, text_show__ask, text_cmd__show },
	{ "diff", "perf text diff [<options>] [<place>]", text_cmd__diff, NULL,
	  TAKES_WHAT | TAKES_JSON | MOMENTS | TAKES_MODULES, NULL, NULL },
	{ "verify", "perf text verify [<options>]", text_cmd__verify, NULL, TAKES_JSON,
	  NULL, NULL },
	{ "cost", "perf text cost [<options>]", text_cmd__cost, text_cost__sample, TAKES_JSON,
	  NULL, NULL },
	{ "export", "perf text export [<options>]", text_cmd__export, text_export__sample, 0,
	  NULL, NULL },
};

/* The options that are not for the subcommand itself. */
struct request {
	const char *time, *at, *output;
	bool force, cost;
};

/* A name that nothing has must not pass for a function that nothing happened to. */
static int check_what(struct text_cmd *cmd, const struct subcommand *sub)
{
	const struct text_filter *filter = &cmd->filter;
	struct kernel_text *text = &cmd->rec->text;
	u8 byte, state;
	int err;

	cmd->kinds = text_filter__kinds(filter, text);
	/* perf text show has more to say about that. */
	if (cmd->kinds || sub->run == text_cmd__show)
		return 0;

	if (filter->glob)
		return text_args__no_such_name(cmd);

	/* There is code between a module's symbols, and the names may have been withheld. */
	cmd->kinds = ~0U;
	err = text_history__read(&text->history, TEXT_NOW, filter->addr, 1, &byte, &state);
	if (err == -ENOMEM || (!err && state != TEXT_BYTE_UNKNOWN))
		return err;
	pr_err("The recording has no kernel code at %#" PRIx64 "\n", filter->addr);
	return -ENOENT;
}

static int replay(struct text_cmd *cmd)
{
	struct kernel_text *text = &cmd->rec->text;
	int err;

	cmd->replay.ranges_have_bytes = !text_flags__shortcomings(text->info.flags);
	cmd->replay.int3_guards = text_arch(text)->int3_guards;
	cmd->replay.end_time = text->end;

	err = text_replay__run(&cmd->replay, &text->history);
	if (err == -E2BIG)
		pr_err("Corrupt data: the pokes are spread over more than 1 GiB of text\n");
	return err;
}

static void warn_if_incomplete(struct text_cmd *cmd)
{
	const struct kernel_text *text = &cmd->rec->text;
	size_t gaps = text->history.nr_losses + cmd->replay.nr_faults;

	if (text->begun)
		text_flags__warn(text_flags__shortcomings(text->info.flags));
	if (gaps)
		pr_warning("Warning: the recording has %zu gap%s: see perf text verify.\n", gaps,
			   gaps == 1 ? "" : "s");
}

static bool is_recording(const char *path)
{
	struct stat st;
	u64 magic = 0;
	FILE *fp = !stat(path, &st) && S_ISREG(st.st_mode) ? fopen(path, "r") : NULL;
	bool is = fp && fread(&magic, sizeof(magic), 1, fp) && is_perf_magic(magic);

	if (fp)
		fclose(fp);
	return is;
}

/* Only for its owner, as perf.data is: the output has the kernel's addresses. */
static int redirect_output(const char *path)
{
	int fd;

	if (is_recording(path)) {
		pr_err("-o would overwrite the recording %s. To read it, use -i.\n",
		       text_print__name(path));
		return -EEXIST;
	}
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0) {
		pr_err("Cannot write to %s: %m\n", text_print__name(path));
		return -EIO;
	}
	close(fd);
	return 0;
}

static int load(struct text_cmd *cmd, const struct subcommand *sub, bool force)
{
	struct ktext *rec;
	const char *why;

	symbol_conf.try_vmlinux_path = !symbol_conf.vmlinux_name;
	rec = ktext__load(input_name, force, !(sub->flags & OF_HOOKS), sub->sample, cmd);
	if (IS_ERR(rec))
		return PTR_ERR(rec);
	cmd->rec = rec;

	if (rec->text.begun && !rec->text.ended && !rec->session->header.unfinished &&
	    sub->run != text_cmd__verify) {
		pr_err("The recording is truncated: its end is missing\n");
		return -EBADMSG;
	}
	if (symbol_conf.vmlinux_name && !text_source__vmlinux(&rec->source, &why)) {
		pr_err("Cannot use %s as vmlinux: %s\n", symbol_conf.vmlinux_name, why);
		return -EINVAL;
	}
	return 0;
}

static int read_recording(struct text_cmd *cmd, const struct subcommand *sub,
			  const struct request *request)
{
	const char *time = request->at ?: request->time;
	int err = load(cmd, sub, request->force);

	cmd->has_time = time;
	if (!err && time && (request->at || sub->run == text_cmd__show)) {
		err = text_args__parse_moment(cmd, time);
		if (sub->flags & OF_HOOKS)
			cmd->filter.from = cmd->filter.to;
	} else if (!err && time) {
		err = text_args__parse_range(cmd, time, sub->flags & MOMENTS);
	}
	return err || sub->flags & OF_HOOKS ? err : check_what(cmd, sub) ?: replay(cmd);
}

static int ask_kernel(struct text_cmd *cmd, const struct subcommand *sub,
		      const struct request *request)
{
	symbol_conf.try_vmlinux_path = !symbol_conf.vmlinux_name;
	cmd->rec = ktext__running();
	if (!cmd->rec)
		return -ENOMEM;
	return request->cost ? text_hooks__measure(cmd) : sub->ask(cmd);
}

static int run(struct text_cmd *cmd, const struct subcommand *sub, const struct request *request)
{
	const char *output = request->output;
	int ret = cmd->live ? ask_kernel(cmd, sub, request) : read_recording(cmd, sub, request);

	if (!ret && output && strcmp(output, "-"))
		ret = redirect_output(output);
	if (ret)
		return ret;

	if (sub->run != text_cmd__export && !cmd->follow)
		setup_pager();
	if (sub->run != text_cmd__verify && !cmd->live && !(sub->flags & OF_HOOKS))
		warn_if_incomplete(cmd);

	ret = request->cost ? text_cmd__hook_costs(cmd) :
	      cmd->live ? sub->run_live(cmd) : sub->run(cmd);
	if (ret >= 0)
		ret = text_json__end() ?: ret;
	if (output && (fflush(stdout) || ferror(stdout))) {
		pr_err("Cannot write to %s: %m\n", text_print__name(output));
		return -EIO;
	}
	return ret;
}

static int parse_color(const struct option *opt __maybe_unused, const char *mode,
		       int unset __maybe_unused)
{
	perf_use_color_default = perf_config_colorbool("color.ui", mode, -1);
	return 0;
}

/* The one called @name, or else the one that is nearest to that, or NULL. */
static const struct subcommand *find_subcommand(const char *name)
{
	const struct subcommand *sub, *nearest = NULL;
	int least = INT_MAX;

	for (sub = subcommands; sub < subcommands + ARRAY_SIZE(subcommands); sub++) {
		if (text_args__distance(name, sub->name) < least) {
			least = text_args__distance(name, sub->name);
			nearest = sub;
		}
	}
	return nearest;
}

/* Exits unless @sub takes all that it was given. */
static void check_usage(const struct text_cmd *cmd, const struct subcommand *sub,
			const struct request *request, const char *extra,
			const char * const *usage, const struct option *options)
{
	const char *hint = !extra ? "" : is_recording(extra) ? ": name a recording with -i" :
			   request->cost ? ": put -- before a command" : "";

	if (cmd->json && !(sub->flags & TAKES_JSON) && sub->run != text_cmd__export)
		extra = "--json";
	else if (request->at && !(sub->flags & TAKES_AT))
		extra = "--at";
	else if (cmd->module_path && !(sub->flags & TAKES_MODULES))
		extra = "--module-path";
	else if (cmd->module_path && !symbol_conf.vmlinux_name && !cmd->live)
		extra = "--module-path without --vmlinux";
	else if (request->cost && !(sub->flags & OF_HOOKS))
		extra = "--cost";
	else if (cmd->workload && !request->cost)
		extra = "a command without --cost";
	else if (cmd->follow && sub->run != text_cmd__log)
		extra = "--follow";
	else if (cmd->live && !sub->ask)
		extra = "--live";
	else if (cmd->live && (input_name || request->time || request->at))
		extra = "-i, --time or --at when it asks the running kernel";

	if (extra)
		usage_with_options_msg(usage, options, "perf text %s does not take %s%s", sub->name,
				       text_print__name(extra), hint);
	if (!cmd->filter.typed && sub->flags & NEEDS_WHAT)
		usage_with_options_msg(usage, options, "perf text %s needs a symbol or an address",
				       sub->name);
}

/* Takes "-- COMMAND..." off the end. */
static const char **cut_workload(int *argc, const char **argv)
{
	int i;

	for (i = 0; i < *argc - 1; i++) {
		if (!strcmp(argv[i], "--")) {
			*argc = i;
			argv[i] = NULL;
			return argv + i + 1;
		}
	}
	return NULL;
}

int cmd_text(int argc, const char **argv)
{
	const char *names[ARRAY_SIZE(subcommands) + 1] = {}, *usage[] = { NULL, NULL };
	const struct subcommand *sub;
	struct text_cmd cmd = { .filter.to = TEXT_NOW };
	struct request request = {};
	bool stdio = true;
	struct option options[] = {
	OPT_STRING('i', "input", &input_name, "file", "input file name"),
	OPT_STRING('o', "output", &request.output, "file", "output file name"),
	OPT_STRING('k', "vmlinux", &symbol_conf.vmlinux_name, "file",
		   "vmlinux pathname; for diff and check, compare with it"),
	OPT_STRING(0, "module-path", &cmd.module_path, "path[:path...]",
		   "for diff and check, files of modules or directories to search"),
	OPT_STRING(0, "time", &request.time, "start,end",
		   "time span, in seconds or as percentages"),
	OPT_STRING(0, "at", &request.at, "time", "the moment, in seconds or as a percentage"),
	OPT_BOOLEAN(0, "live", &cmd.live, "for log and show, ask the running kernel"),
	OPT_BOOLEAN(0, "follow", &cmd.follow, "for log, go on as things happen; implies --live"),
	OPT_BOOLEAN(0, "cost", &request.cost, "for hooks, measure what each costs"),
	OPT_BOOLEAN(0, "json", &cmd.json, "print JSON"),
	OPT_STRING('M', "disassembler-style", &cmd.style, "style",
		   "as for objdump, e.g. -M intel"),
	OPT_BOOLEAN(0, "stdio", &stdio, "use the stdio interface, which is the only one"),
	OPT_CALLBACK_DEFAULT(0, "stdio-color", NULL, "mode", "'always', 'never' or 'auto'",
			     parse_color, "always"),
	OPT_INCR('v', "verbose", &verbose, "list every site of a mass update"),
	OPT_BOOLEAN('f', "force", &request.force, "don't complain, do it"),
	OPT_END()
	};
	char typed[2 * TEXT_ESCAPED_SIZE], place[sizeof(typed)];
	int ret = 0, words = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(subcommands); i++)
		names[i] = subcommands[i].name;

	argc = parse_options_subcommand(argc, argv, options, names, usage,
					PARSE_OPT_STOP_AT_NON_OPTION);
	if (!argc)
		usage_with_options_msg(usage, options, "perf text needs a subcommand");
	sub = find_subcommand(argv[0]);
	if (!sub || strcmp(sub->name, argv[0]))
		usage_with_options_msg(usage, options,
				       "'%s' is not a subcommand of perf text.%s%s%s",
				       text_print__name(argv[0]), sub ? " Did you mean " : "",
				       sub ? sub->name : "", sub ? "?" : "");

	free((char *)usage[0]);
	usage[0] = sub->usage;
	if (sub->flags & OF_HOOKS)
		cmd.workload = cut_workload(&argc, argv);
	argc = parse_options(argc, argv, options, usage, 0);
	cmd.live |= cmd.follow || request.cost || !sub->run ||
		    (sub->flags & OF_HOOKS && !input_name);

	/* A place that is pasted without quotes has its module as a second word. */
	if (argc && sub->flags & TAKES_WHAT) {
		words = argc > 1 && *argv[1] == '[' ? 2 : 1;
		scnprintf(typed, sizeof(typed), words == 2 ? "%s %s" : "%s", argv[0], argv[1]);
		cmd.filter.typed = typed;
	}
	check_usage(&cmd, sub, &request, argv[words], usage, options);

	/* Debug output takes a second -v. */
	cmd.every_site = verbose > 0;
	verbose -= cmd.every_site;

	if (words)
		ret = text_args__parse_place(&cmd.filter, strcpy(place, typed));
	ret = ret ?: run(&cmd, sub, &request);
	if (ret == -ENOMEM)
		pr_err("Not enough memory\n");

	text_verdict__exit(&cmd.verdict);
	ktext__delete(cmd.rec);
	text_stacks__exit(&cmd.stacks);
	free(cmd.replay.faults);
	free(cmd.samples);
	free(cmd.seal);
	return ret < 0 ? TEXT_STATUS_UNUSABLE : ret;
}
