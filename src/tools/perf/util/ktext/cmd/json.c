// SPDX-License-Identifier: GPL-2.0
/* perf text's JSON. A list may have millions of rows, so each is printed once it is whole. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <json-c/json.h>
#include <linux/kernel.h>

#include "ktext/cmd/cmd.h"

static struct {
	struct json_object *open[4];	/* the first has the members that are yet to be printed */
	int depth;
	size_t members, rows;		/* that have been printed */
	bool in_rows, in_lines, is_row, failed;
} json;

static void print(const char *before, struct json_object *value)
{
	const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_SPACED |
							  JSON_C_TO_STRING_NOSLASHESCAPE);

	json.failed |= !text;
	printf("%s%s", before, text ?: "null");
}

static void print_members(void)
{
	struct json_object_iter member;

	if (json.in_rows)
		printf("\n]");
	if (json.open[0]) {
		json_object_object_foreachC(json.open[0], member) {
			printf("%s\"%s\"", json.members++ ? ", " : "{", member.key);
			print(": ", member.val);
		}
	}
	json_object_put(json.open[0]);
	json.open[0] = NULL;
}

static struct json_object *add_or_null(const char *key, struct json_object *value)
{
	struct json_object *parent;

	json.open[0] = json.open[0] ?: json_object_new_object();
	parent = json.open[json.depth];
	json.failed |= !parent || (key ? json_object_object_add(parent, key, value) :
					 json_object_array_add(parent, value));
	return value;
}

static struct json_object *add(const char *key, struct json_object *value)
{
	json.failed |= !value;
	return add_or_null(key, value);
}

void text_json__string(const char *key, const char *value)
{
	char *buf = value ? malloc(4 * strlen(value) + 8) : NULL;

	/* JSON can hold control characters, but not bytes that are no UTF-8. */
	if (buf)
		add(key,
		    json_object_new_string(__text_escape(value, buf, 4 * strlen(value) + 8, true)));
	else
		add_or_null(key, NULL);
	json.failed |= value && !buf;
	free(buf);
}

void text_json__int(const char *key, s64 value)
{
	add(key, json_object_new_int64(value));
}

void text_json__bool(const char *key, bool value)
{
	add(key, json_object_new_boolean(value));
}

/* By its digits: a time in nanoseconds has more than a double holds. */
void text_json__decimal(const char *key, const char *fmt, ...)
{
	char digits[64];
	va_list args;

	va_start(args, fmt);
	vsnprintf(digits, sizeof(digits), fmt, args);
	va_end(args);
	add(key, json_object_new_double_s(0, digits));
}

void text_json__address(const char *key, u64 addr)
{
	text_json__string(key, text_print__place(NULL, addr));
}

void text_json__time(const char *key, u64 time)
{
	if (time >= TEXT_NOW)
		add_or_null(key, NULL);
	else
		text_json__decimal(key, "%s", text_print__time(time));
}

void text_json__task(const struct text_task *task)
{
	text_json__int("pid", task->pid);
	text_json__int("tid", task->tid);
	text_json__string("comm", *task->comm ? task->comm : NULL);
}

void text_json__place(const struct text_sym *sym, u64 addr)
{
	text_json__address("address", addr);
	text_json__string("symbol", sym ? sym->name : NULL);
	if (sym)
		text_json__int("offset", addr - sym->start);
	if (sym && *sym->owner)
		text_json__string("owner", sym->owner);
}

void text_json__open(const char *key)
{
	struct json_object *object = json_object_new_object();

	if (!json.depth)
		json.is_row = !key;
	json.open[json.depth + 1] = key || json.depth ? add(key, object) : object;
	json.depth++;
}

void text_json__open_array(const char *key)
{
	if (!json.depth)
		json.is_row = false;
	json.open[json.depth + 1] = add(key, json_object_new_array());
	json.depth++;
}

void text_json__close(void)
{
	if (!--json.depth && json.is_row) {
		print(json.in_lines ? "" : json.rows++ ? ",\n  " : "\n  ", json.open[1]);
		if (json.in_lines)
			putchar('\n');
		json_object_put(json.open[1]);
	}
}

void text_json__rows(const char *key)
{
	print_members();
	printf("%s\"%s\": [", json.members++ ? ", " : "{", key);
	json.in_rows = true;
	json.rows = 0;
}

void text_json__lines(void)
{
	json.in_lines = true;
}

int text_json__end(void)
{
	print_members();
	if (json.members)
		printf("}\n");
	return json.failed ? -ENOMEM : 0;
}
