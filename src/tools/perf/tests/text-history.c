// SPDX-License-Identifier: GPL-2.0
/* Random histories of kernel text, against a model that keeps every state as a plain array. */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>

#include "debug.h"
#include "ktext/ktext.h"
#include "ktext/model/replay.h"
#include "ktext/model/symbols.h"
#include "tests.h"

#define SEEDS		300
#define STEPS		120
/* Not aligned to anything, and across several granules and chunks. */
#define BASE		0xffffffff810003d1ULL
#define FIXED		1100
#define SLOT		100
#define SLOTS		10
#define SIZE		(FIXED + SLOTS * SLOT)
/* Snapshots race with so many steps at either end. */
#define RACE		10
#define ABSENT		(-1)

/* Step N happens at time_of(N), and leads to state N. */
static struct model {
	short state[STEPS + 1][SIZE];
	struct step {
		u32 at, len;
	} steps[STEPS + 1];
} model;

static unsigned int seed;

static u32 below(u32 n)
{
	return rand_r(&seed) % n;
}

static u64 time_of(int step)
{
	return 100 + 10 * step;
}

static void make_step(int n)
{
	short *now = memcpy(model.state[n], model.state[n - 1], sizeof(model.state[n]));
	struct step *step = &model.steps[n];
	u32 slot = FIXED + below(SLOTS) * SLOT, i;
	bool arrives = now[slot] == ABSENT, whole = below(3) == 0;

	*step = (struct step){ below(FIXED - 8), 1 + below(8) };
	if (whole)
		*step = (struct step){ slot, SLOT };
	else if (!arrives && below(2))
		step->at = slot + below(SLOT - 8);
	else if (below(2))
		step->at %= 16;

	for (i = step->at; i < step->at + step->len; i++)
		now[i] = whole && !arrives ? ABSENT : (u8)(now[i] + 1 + below(255));
}

static void make_model(unsigned int from_seed)
{
	int i;

	seed = from_seed;
	for (i = 0; i < SIZE; i++)
		model.state[0][i] = i < FIXED + 3 * SLOT ? (int)below(256) : ABSENT;
	for (i = 1; i <= STEPS; i++)
		make_step(i);
}

static int add_step(struct text_history *h, int n, bool without_bytes)
{
	const struct step *step = &model.steps[n];
	const short *old = &model.state[n - 1][step->at], *new = &model.state[n][step->at];
	struct text_poke poke = {
		.time = time_of(n), .addr = BASE + step->at,
		.old_len = *old == ABSENT ? 0 : step->len,
		.new_len = *new == ABSENT ? 0 : step->len,
	};
	u8 bytes[2 * SLOT];
	int err = 0;
	u32 i;

	for (i = 0; i < poke.old_len; i++)
		bytes[i] = old[i];
	for (i = 0; i < poke.new_len; i++)
		bytes[poke.old_len + i] = new[i];

	if (!poke.old_len)
		err = text_history__add_range(h, TEXT_OP_ALLOC, poke.time, poke.addr, SLOT);
	if (!err && !without_bytes)
		err = text_history__add_poke(h, poke, bytes);
	if (!err && !poke.new_len)
		err = text_history__add_range(h, TEXT_OP_FREE, poke.time, poke.addr, SLOT);
	return err;
}

/* Each byte is read at a moment of its own. */
static int add_snapshot(struct text_snapshot *snapshot, int from, int to)
{
	u32 i;

	*snapshot = (struct text_snapshot){ .from = time_of(from) + 1, .to = time_of(to) + 2,
					    .whole = true };
	for (i = 0; i < SIZE; i++) {
		short value = model.state[from + below(to - from + 1)][i];
		u8 *byte = value == ABSENT ? NULL :
			text_snapshot__add(snapshot, BASE + i, 1, false);

		if (byte)
			*byte = value;
		else if (value != ABSENT)
			return -1;
	}
	return 0;
}

/* Records of different CPUs may come out of order. */
static int record(struct text_history *h, bool first, bool last, int dropped)
{
	int n, err = 0;

	memset(h, 0, sizeof(*h));
	for (n = 1; n < STEPS && !err; n += 2) {
		int swap = below(4) == 0;

		err = add_step(h, n + swap, n + swap == dropped) ?:
		      add_step(h, n + !swap, n + !swap == dropped);
	}
	if (first)
		err = err ?: add_snapshot(&h->first, 0, RACE);
	if (last)
		err = err ?: add_snapshot(&h->last, STEPS - RACE, STEPS);
	return err;
}

/* What is claimed must be true. With @complete, nothing may be left open either. */
static int check_reads(struct text_history *h, bool complete)
{
	u8 bytes[SIZE], state[SIZE];
	u32 i, tries;

	for (tries = 0; tries < 40; tries++) {
		u32 n = below(STEPS + 1), at = below(SIZE), len = 1 + below(SIZE - at);

		TEST_ASSERT_VAL("read", !text_history__read(h, time_of(n) + below(2) * 9, BASE + at,
							    len, bytes, state));
		for (i = 0; i < len; i++) {
			short truth = model.state[n][at + i];

			if (state[i] == TEXT_BYTE_RECORDED)
				TEST_ASSERT_EQUAL("wrong byte", bytes[i], truth);
			else if (complete)
				TEST_ASSERT_EQUAL("byte not known", truth, ABSENT);
		}
	}
	return TEST_OK;
}

static int replay(struct text_replay *result, struct text_history *h)
{
	memset(result, 0, sizeof(*result));
	result->ranges_have_bytes = true;
	result->end_time = h->last.from ?: time_of(STEPS + 1);
	return text_replay__run(result, h);
}

static int try_seeds(int (*check)(struct text_history *h, unsigned int n))
{
	struct text_history history;
	unsigned int n;
	int ret = TEST_OK;

	for (n = 1; n <= SEEDS && ret == TEST_OK; n++) {
		make_model(n);
		ret = check(&history, n);
		text_history__exit(&history);
	}
	if (ret)
		pr_debug("seed %u\n", n - 1);
	return ret;
}

static int check_whole(struct text_history *h, unsigned int n)
{
	struct text_replay result;

	TEST_ASSERT_VAL("record", !record(h, n & 1, n & 2, 0));
	TEST_ASSERT_VAL("replay", !replay(&result, h));
	free(result.faults);
	TEST_ASSERT_VAL("a fault where there is none", !result.nr_faults);
	return check_reads(h, n & 3);
}

static int check_dropped(struct text_history *h, unsigned int n __maybe_unused)
{
	int dropped = RACE + 1 + below(STEPS - 2 * RACE);
	const struct step *step = &model.steps[dropped];
	struct text_replay result;
	bool right_place = true;
	size_t i;

	TEST_ASSERT_VAL("record", !record(h, true, true, dropped));
	TEST_ASSERT_VAL("replay", !replay(&result, h));
	for (i = 0; i < result.nr_faults; i++) {
		const struct text_fault *fault = &result.faults[i];

		right_place &= fault->addr >= BASE + step->at && fault->time >= time_of(dropped) &&
			       fault->addr + fault->len <= BASE + step->at + step->len;
	}
	free(result.faults);
	TEST_ASSERT_VAL("the dropped poke went unnoticed", result.nr_faults);
	TEST_ASSERT_VAL("a fault in the wrong place", right_place);
	return TEST_OK;
}

static int check_lost(struct text_history *h, unsigned int n)
{
	int dropped = 1 + below(STEPS);
	struct text_loss loss = { time_of(dropped) - 5, time_of(dropped) + 5, 1, 0, 0 };

	TEST_ASSERT_VAL("record", !record(h, n & 1, n & 2, dropped));
	TEST_ASSERT_VAL("loss", !text_history__add_loss(h, loss));
	return check_reads(h, false);
}

static int test__whole(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return try_seeds(check_whole);
}

static int test__dropped(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return try_seeds(check_dropped);
}

static int test__lost(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return try_seeds(check_lost);
}

static void erase_owner(short *owners, short owner)
{
	u32 i;

	for (i = 0; i < SIZE; i++)
		owners[i] = owners[i] == owner ? 0 : owners[i];
}

/* The model holds the step that added each byte's symbol, which is also its name. */
static int change_symbols(struct text_symbols *symbols, int n)
{
	short *now = memcpy(model.state[n], model.state[n - 1], sizeof(model.state[n]));
	struct step *step = &model.steps[n];
	short victim = below(3) ? 0 : now[below(SIZE)];
	char name[16];
	struct text_sym sym = { .kind = TEXT_KIND_JIT, .name = name, .owner = "" };
	u32 i;

	step->at = below(SIZE - 200);
	step->len = 1 + below(200);
	snprintf(name, sizeof(name), "%d", victim ?: n);
	sym.start = BASE + model.steps[victim ?: n].at;
	sym.len = model.steps[victim ?: n].len;

	if (victim) {
		erase_owner(now, victim);
		sym.until = time_of(n);
		return text_symbols__end(symbols, &sym) == 1 ? 0 : -1;
	}

	for (i = step->at; i < step->at + step->len; i++) {
		if (now[i])
			erase_owner(now, now[i]);
		now[i] = 0;
	}
	for (i = step->at; i < step->at + step->len; i++)
		now[i] = n;
	sym.from = time_of(n);
	return text_symbols__add(symbols, &sym);
}

static int check_symbols(struct text_symbols *symbols)
{
	int n, tries;

	memset(model.state[0], 0, sizeof(model.state[0]));
	for (n = 1; n <= STEPS; n++)
		TEST_ASSERT_VAL("change", !change_symbols(symbols, n));

	for (tries = 0; tries < 2000; tries++) {
		u32 step = below(STEPS + 1), at = below(SIZE);
		struct text_sym *sym = text_symbols__find(symbols, time_of(step), BASE + at);

		n = sym ? atoi(sym->name) : 0;
		TEST_ASSERT_EQUAL("wrong symbol", n, model.state[step][at]);
	}
	return TEST_OK;
}

static int test__symbols(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	int n, ret = TEST_OK;

	for (n = 1; n <= SEEDS && ret == TEST_OK; n++) {
		struct text_symbols symbols = {};

		seed = n;
		ret = check_symbols(&symbols);
		text_symbols__exit(&symbols);
	}
	return ret;
}

static int test__escape(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const char * const cases[][2] = {
		{ "vfs_read.part.0", "vfs_read.part.0" },
		{ "caf\xc3\xa9", "caf\xc3\xa9" },
		{ "\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f" },
		{ "\xc2\x9b", "\\xc2\\x9b" },			/* CSI */
		{ "\xc0\xaf", "\\xc0\\xaf" },			/* too long a form */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },		/* a surrogate */
		{ "\xe2\x80", "\\xe2\\x80" },			/* cut short */
	};
	char buf[64];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(cases); i++)
		TEST_ASSERT_VAL("escape", !strcmp(text_escape(cases[i][0], buf, sizeof(buf)),
						  cases[i][1]));
	TEST_ASSERT_VAL("cut", !strcmp(text_escape("\1\2\3", buf, 10), "\\x01\\x02"));
	return TEST_OK;
}

static struct test_case tests__text_history[] = {
	TEST_CASE("Bytes at any time, with snapshots that race", whole),
	TEST_CASE("A dropped poke is found where it was", dropped),
	TEST_CASE("No byte is guessed across a loss", lost),
	TEST_CASE("Symbols at any time, with addresses reused", symbols),
	TEST_CASE("Names stay text", escape),
	{ .name = NULL, }
};

struct test_suite suite__text_history = {
	.desc = "Kernel text history",
	.test_cases = tests__text_history,
};
