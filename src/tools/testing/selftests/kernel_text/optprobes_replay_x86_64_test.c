// SPDX-License-Identifier: GPL-2.0
/* The sites and slots of probes on calls and branches are recorded exactly. */
#include <string.h>

#include "lib/replay.h"

#define PARAMETERS	"/sys/module/test_optprobes/parameters/"
#define JMP_SIZE	5
/* Shorter code is the slot of a probe that traps. */
#define TEMPLATE_SIZE	64

static struct range targets;

static bool replays(const char *parameter, const char *value, struct records *records)
{
	struct listener *listener = listener_start();
	struct image before = {}, after = {};
	struct replay result;
	bool done, exact;

	image_add(&before, targets);
	done = !try_append(parameter, "%s", value);
	image_add(&after, targets);
	listener_stop(listener, records);

	exact = replay(&before, &after, records, &result);
	image_free(&before);
	image_free(&after);
	return done && exact && result.pokes;
}

static bool is_in_targets(uint64_t addr)
{
	return addr >= targets.start && addr < targets.end;
}

/* To its last instruction, which is a JMP or a RET with an INT3. */
static bool slot_is_whole(const struct record *slot)
{
	const uint8_t *end = slot->new_bytes + slot->new_len;

	return end[-JMP_SIZE] == 0xe9 || (end[-2] == 0xc3 && end[-1] == 0xcc);
}

static bool slot_leaves(const struct record *slot, const struct records *records)
{
	for_each_record(r, records) {
		if (r->type == PERF_RECORD_TEXT_POKE && r->addr == slot->addr && !r->new_len &&
		    r->old_len == slot->new_len &&
		    !memcmp(r->old_bytes, slot->new_bytes, r->old_len))
			return true;
	}
	return false;
}

/* Each slot that a site still led to when the probes were in place. */
static bool slots_come_and_go(const struct records *on, const struct records *off)
{
	size_t slots = 0;

	for_each_record(site, on) {
		const struct record *slot = NULL;
		int32_t offset;

		if (site->type != PERF_RECORD_TEXT_POKE || !is_in_targets(site->addr) ||
		    site->new_len != JMP_SIZE || site->new_bytes[0] == 0xcc)
			continue;

		memcpy(&offset, site->new_bytes + 1, sizeof(offset));
		for_each_record(r, on) {
			if (r < site && r->type == PERF_RECORD_TEXT_POKE &&
			    r->new_len > TEMPLATE_SIZE && r->addr == site->addr + JMP_SIZE + offset)
				slot = r;
		}
		if (!slot || !slot_is_whole(slot) || !slot_leaves(slot, off))
			return false;
		slots++;
	}
	ksft_print_msg("%zu slots\n", slots);
	return slots;
}

int main(void)
{
	struct records on, off;
	struct kallsyms all;

	start_tests(4);
	load_module("test_optprobes", "");
	kallsyms_read(&all);
	targets.start = kallsyms_find(&all, "optprobe_plain");
	targets.end = kallsyms_find(&all, "optprobe_marker");

	ksft_test_result(replays(PARAMETERS "state", "1", &on), "optimizing\n");
	ksft_test_result(replays(PARAMETERS "state", "0", &off), "unoptimizing\n");
	ksft_test_result(slots_come_and_go(&on, &off), "slots come before their jumps, and go\n");
	ksft_test_result(replays(PARAMETERS "run", "a_probe_enabled_again_at_once_keeps_its_jump",
				 &on), "disabling and enabling at once\n");

	unload_module("test_optprobes");
	return ksft_get_fail_cnt() ? KSFT_FAIL : KSFT_PASS;
}
