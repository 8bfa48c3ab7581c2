// SPDX-License-Identifier: GPL-2.0
/* The times and places that perf text takes. It takes each in the form in which perf prints it. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "debug.h"
#include "ktext/cmd/cmd.h"
#include "ktext/format/records.h"
#include "levenshtein.h"
#include "time-utils.h"

#define MAX_SLIPS 3

static u64 time_at_percent(const struct kernel_text *text, double percent)
{
	if (percent >= 100)
		return text->end;
	return text->begin + (u64)((text->end - text->begin) * percent / 100);
}

/* "12.345678", with perf script's colon or not, or "10%". @last: the end of what it stands for. */
static bool parse_moment(const struct kernel_text *text, char *str, bool last, u64 *time)
{
	size_t len = strlen(str = strim(str));
	char *end, *dot;
	double percent;

	if (!isdigit(*str))
		return false;

	if (str[len - 1] == '%') {
		percent = strtod(str, &end);
		*time = time_at_percent(text, percent);
		return end == str + len - 1 && percent <= 100;
	}

	if (str[len - 1] == ':')
		str[--len] = '\0';
	if (strspn(str, "0123456789.") != len || strcspn(str, ".") > 10 ||
	    parse_nsec_time(str, time))
		return false;

	/* perf script cuts the nanoseconds off. */
	dot = strchr(str, '.');
	if (last && dot && strlen(dot + 1) == 6)
		*time += NSEC_PER_USEC - 1;
	return true;
}

/* "A,B" with either left out, or as in perf report "10%-20%" and "10%/2". */
static bool parse_range(const struct kernel_text *text, const char *arg, bool moments,
			struct text_filter *filter)
{
	char str[128], *second;
	struct perf_time_interval slice;

	if (snprintf(str, sizeof(str), "%s", arg) >= (int)sizeof(str))
		return false;

	if (strchr(str, '/')) {
		if (perf_time__percent_parse_str(&slice, 1, str, text->begin, text->end) != 1)
			return false;
		filter->from = slice.start;
		filter->to = slice.end;
		return true;
	}

	second = strpbrk(str, strchr(str, '%') ? ",-" : ",");
	if (second)
		*second++ = '\0';
	return (!*str || parse_moment(text, str, moments, &filter->from)) &&
	       (!second || !*second || parse_moment(text, second, true, &filter->to)) &&
	       filter->from <= filter->to;
}

/* The first time that is past the recording. */
static u64 end_of(const struct kernel_text *text)
{
	/* Pokes are still recorded while the last snapshot is taken. */
	u64 end = max(text->end, text->history.last.to);

	if (text->history.nr_pokes)
		end = max(end, text->history.pokes[text->history.nr_pokes - 1].time);
	return end + NSEC_PER_USEC;
}

static bool is_outside(const struct kernel_text *text, u64 time)
{
	return time && time != TEXT_NOW && (time < text->begin || time >= end_of(text));
}

static int check_times(struct text_cmd *cmd, const char *arg, bool moments)
{
	const struct kernel_text *text = &cmd->rec->text;
	const struct text_filter *filter = &cmd->filter;

	if (!is_outside(text, filter->from) && !is_outside(text, filter->to) && filter->to)
		return 0;
	if (moments || filter->to < text->begin || filter->from >= end_of(text)) {
		pr_err("The time '%s' is outside the recording, which runs from %s to %s\n",
		       text_print__name(arg), text_print__time(text->begin),
		       text_print__time(text->end));
		return -ERANGE;
	}
	pr_warning("Warning: part of '%s' is outside the recording, which runs from %s to %s.\n",
		   text_print__name(arg), text_print__time(text->begin),
		   text_print__time(text->end));
	return 0;
}

int text_args__parse_moment(struct text_cmd *cmd, const char *arg)
{
	char str[128];

	if (snprintf(str, sizeof(str), "%s", arg) < (int)sizeof(str) &&
	    parse_moment(&cmd->rec->text, str, true, &cmd->filter.to) && cmd->filter.to)
		return check_times(cmd, arg, true);

	pr_err("Invalid time '%s': expected seconds as in 12.345678, or 0%% to 100%%\n",
	       text_print__name(arg));
	return -EINVAL;
}

int text_args__parse_range(struct text_cmd *cmd, const char *arg, bool moments)
{
	if (parse_range(&cmd->rec->text, arg, moments, &cmd->filter))
		return check_times(cmd, arg, moments);

	pr_err("Invalid time '%s': expected START,END in that order, each in seconds as in 12.345678, or 0%% to 100%%\n",
	       text_print__name(arg));
	return -EINVAL;
}

/* Takes "[owner]" off the end, if that is a word of its own: "vfs_[rw]" is a glob. */
static void split_owner(struct text_filter *filter, char *place)
{
	char *open = strrchr(place, '['), *last = place + strlen(place) - 1;

	if (!open || *last != ']' || (open != place && open[-1] != ' '))
		return;
	*open = *last = '\0';
	filter->owner = strcmp(open + 1, "kernel.kallsyms") ? open + 1 : "";
}

/* Takes "+0x10" or "-0x8" off the end. The kernel's own stacks add the size, as in "+0x10/0x80". */
static void split_offset(struct text_filter *filter, char *place)
{
	char *end, *sign = strrchr(place, '+') ?: strstr(place, "-0x");

	if (!sign || sign == place || !isdigit(sign[1]))
		return;
	filter->offset = strtoll(sign, &end, 0);
	filter->has_offset = !*end || *end == '/';
	if (filter->has_offset)
		*sign = '\0';
}

int text_args__parse_place(struct text_filter *filter, char *place)
{
	const char *digits;
	size_t len;

	split_owner(filter, place = strim(place));
	len = strlen(place = strim(place));
	if (len > 1 && (place[len - 1] == ':' || (*place == '<' && place[len - 1] == '>'))) {
		place[len - 1] = '\0';
		place += *place == '<';
	}

	/* A name may be all hex digits, but not as many as a kernel address has. */
	digits = strstarts(place, "0x") ? place + 2 : place;
	len = strspn(digits, "0123456789abcdefABCDEF");
	if (digits == place && (digits[len] || len < 12)) {
		split_offset(filter, place);
		filter->glob = !*place && filter->owner ? "*" : place;
		return 0;
	}

	filter->addr = strtoull(digits, NULL, 16);
	if (digits[len] || len > 16 || !filter->addr) {
		pr_err("Invalid address '%s'\n", text_print__name(filter->typed));
		return -EINVAL;
	}
	return 0;
}

int text_args__distance(const char *typed, const char *name)
{
	int len = strnlen(typed, TEXT_ESCAPED_SIZE), most = min(MAX_SLIPS, 1 + len / 4), slips;

	if (!*name || abs(len - (int)strlen(name)) > most)
		return INT_MAX;
	slips = levenshtein(typed, name, 1, 1, 1, 1);
	return slips <= most ? slips : INT_MAX;
}

int text_args__no_such_name(struct text_cmd *cmd)
{
	const struct text_filter *filter = &cmd->filter;
	const struct kernel_text *text = &cmd->rec->text;
	bool by_owner = filter->owner && !strcmp(filter->glob, "*");
	const struct text_sym *sym, *nearest = NULL;
	int distance, least = INT_MAX;
	size_t i;

	for (i = 0; (sym = text_symbols__at(&text->symbols, i)); i++) {
		distance = by_owner ? text_args__distance(filter->owner, sym->owner) :
				      text_args__distance(filter->glob, sym->name);
		if (distance < least && sym->kind != TEXT_KIND_DATA) {
			least = distance;
			nearest = sym;
		}
	}

	pr_err("The %s code named %s\n", cmd->live ? "kernel has no" : "recording has no kernel",
	       text_print__name(filter->typed));
	if (nearest && by_owner)
		pr_err("Did you mean [%s]?\n", text_print__name(nearest->owner));
	else if (nearest && !least && filter->has_offset)
		pr_err("%s has %#x bytes.\n", text_print__place(nearest, nearest->start),
		       nearest->len);
	else if (nearest)
		pr_err("Did you mean %s?\n", text_print__place(nearest, nearest->start));
	if (text->begun && !cmd->live)
		text_flags__warn(text_flags__shortcomings(text->info.flags));
	return -ENOENT;
}
