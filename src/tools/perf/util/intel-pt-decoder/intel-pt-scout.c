// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>

#include "../debug.h"
#include "../tsc.h"
#include "intel-pt-decoder.h"
#include "intel-pt-insn-decoder.h"
#include "intel-pt-log.h"
#include "intel-pt-scout.h"
#include "ktext/ktext.h"

/* Bytes of trace. What lies in the second half serves only to bear the first out. */
#define HORIZON		128
#define MAX_BLOCK_INSNS	4096
#define MAX_STEPS	2048
/* Limits on the search: with a lost record or the wrong kernel, no way fits. */
#define MAX_TURNS	8
#define MAX_VERSIONS	4
#define MAX_RUNS	256
/* The wrong kernel has so many mismatches within so many instructions and bytes. */
#define TRIAL_MISMATCHES 16
#define TRIAL_INSNS	16000
#define TRIAL_BYTES	65536

struct search {
	const struct intel_pt_decoder *decoder;
	struct text_trace *text;
	struct perf_tsc_conversion *tc;
	u64 time;
	u64 horizon;
	int runs_left;
};

/* Where a run began a block. */
struct step {
	u64 ip, insn_cnt;
	u64 progress;	/* in the trace */
	u64 timestamp;
};

struct track {
	unsigned int nr_steps;
	struct step steps[MAX_STEPS];
};

struct run {
	struct search *search;
	struct intel_pt_decoder *decoder;
	u64 time;
	/* Where it moves on to a later text. */
	unsigned int nr_turns;
	struct intel_pt_place turns[MAX_TURNS];

	/* Optional. It leaves its steps there; or with a detour, it stops where it meets them. */
	struct track *track;
	struct intel_pt_place detour;
	unsigned int next_step;
	bool met;

	u64 timestamp;
	bool left_kernel, met_poke;
	u64 reach;		/* in bytes; the horizon if nothing spoke against it */
	struct intel_pt_route route;
};

/* A trace stops before INT3 and UD2, with a FUP. So a way that runs one is wrong. */
static bool always_traps(const u8 *insn)
{
	return insn[0] == 0xcc || (insn[0] == 0x0f && insn[1] == 0x0b);
}

/* Up to a branch, which @ip is left at, or to @to_ip. */
static int walk_block(struct text_trace *text, struct intel_pt_insn *insn, uint64_t *insn_cnt,
		      uint64_t *ip, u64 to_ip, u64 max_insn_cnt, u64 *sum)
{
	u8 buf[INTEL_PT_INSN_BUF_SZ];
	ssize_t len;
	int i;

	for (; !to_ip || *ip != to_ip; *ip += insn->length) {
		len = text_trace__read(text, *ip, buf, sizeof(buf));
		if (len <= 0 || intel_pt_get_insn(buf, len, 1, insn) || always_traps(buf) ||
		    ++*insn_cnt > MAX_BLOCK_INSNS)
			return -EINVAL;
		for (i = 0; i < insn->length; i++)
			*sum = *sum * 257 + buf[i];
		if (insn->branch != INTEL_PT_BR_NO_BRANCH || *insn_cnt == max_insn_cnt)
			return 0;
	}
	insn->length = 0;
	insn->op = INTEL_PT_OP_OTHER;
	return 0;
}

/* Returns whether @run has come back to the track, as far on in the trace. */
static bool take_step(struct run *run, u64 ip, u64 insn_cnt)
{
	u64 progress = (intel_pt_decoder_pos(run->decoder) + 1) * 64 -
		       intel_pt_decoder_tnt_cnt(run->decoder);
	struct track *track = run->track;
	unsigned int i;

	if (!run->detour.time && track->nr_steps < MAX_STEPS)
		track->steps[track->nr_steps++] = (struct step){
			ip, insn_cnt, progress, run->timestamp
		};
	if (!run->detour.time || insn_cnt <= run->detour.insn_cnt)
		return false;

	for (i = run->next_step; i < track->nr_steps && track->steps[i].progress <= progress; i++) {
		run->met = track->steps[i].progress == progress && track->steps[i].ip == ip;
		if (run->met || track->steps[i].progress < progress)
			run->next_step = i;
		if (run->met)
			break;
	}
	return run->met;
}

static int walk_insn(struct intel_pt_insn *insn, uint64_t *insn_cnt, uint64_t *ip, uint64_t to_ip,
		     uint64_t max_insn_cnt, void *data)
{
	struct run *run = data;
	struct intel_pt_place place = { .insn_cnt = intel_pt_decoder_insn_cnt(run->decoder) };
	struct intel_pt_route *route = &run->route;
	struct text_trace *text = run->search->text;
	u64 start = *ip, end, noted;
	unsigned int i;
	int err;

	*insn = (struct intel_pt_insn){};
	*insn_cnt = 0;
	run->left_kernel = start >> 32 != UINT32_MAX;
	if (run->left_kernel || (run->track && take_step(run, start, place.insn_cnt)))
		return -EINVAL;

	for (i = 0; i < run->nr_turns && run->turns[i].insn_cnt <= place.insn_cnt; i++)
		run->time = max(run->time, run->turns[i].time);
	if (run->detour.insn_cnt <= place.insn_cnt)
		run->time = max(run->time, run->detour.time);
	place.time = run->time;
	text_trace__seek(text, place.time);
	err = walk_block(text, insn, insn_cnt, ip, to_ip, max_insn_cnt, &place.sum);

	end = *ip + (err ? 1 : insn->length);
	place.next = text_trace__pokes_near(text, start, end - start).next;
	run->met_poke |= place.next;

	/* A place is noted also where the text is later than the decoder would take it to be. */
	noted = route->nr_places ? route->places[route->nr_places - 1].time : run->search->time;
	if (!place.next && place.time == noted)
		return err;

	if (route->nr_places < INTEL_PT_SCOUT_PLACES)
		route->places[route->nr_places++] = place;
	else
		route->known_until = min(route->known_until, place.insn_cnt);
	return err;
}

static bool is_mismatch(int err)
{
	return err == INTEL_PT_ERR_NOINSN || err == INTEL_PT_ERR_MISMAT ||
	       err == INTEL_PT_ERR_NELOOP;
}

static void go_ahead(struct run *run)
{
	struct intel_pt_params params = { .walk_insn = walk_insn, .data = run };
	struct search *search = run->search;
	u64 start = intel_pt_decoder_pos(search->decoder);
	const struct intel_pt_state *state;
	u64 time;

	search->runs_left--;
	run->time = search->time;
	run->timestamp = 0;
	run->reach = 0;
	run->route.nr_places = 0;
	run->route.known_until = UINT64_MAX;
	run->decoder = intel_pt_decoder_fork(search->decoder, &params);
	if (!run->decoder)
		return;

	do {
		state = intel_pt_decode(run->decoder);
		time = state->timestamp ? tsc_to_perf_time(state->timestamp, search->tc) : 0;
		/* A later text may fit by chance, but not before its time. */
		if (run->timestamp && time != run->timestamp && run->time > search->time &&
		    run->time > time + TEXT_TRACE_SLACK) {
			run->reach = 0;
			break;
		}
		run->timestamp = time;
		run->time = max(run->time, time);

		run->reach = min_t(u64, intel_pt_decoder_pos(run->decoder) - start,
				   search->horizon);
		if (state->err && (run->left_kernel || !is_mismatch(state->err)))
			run->reach = search->horizon;
		if (state->err || run->reach >= HORIZON / 2)
			run->route.known_until = min(run->route.known_until, state->tot_insn_cnt);
	} while (!state->err && run->reach < search->horizon);

	intel_pt_decoder_free(run->decoder);
}

/* What @run found at @insn_cnt, or zeroes. */
static struct intel_pt_place place_at(const struct run *run, u64 insn_cnt)
{
	unsigned int i;

	for (i = 0; i < run->route.nr_places; i++) {
		if (run->route.places[i].insn_cnt == insn_cnt)
			return run->route.places[i];
	}
	return (struct intel_pt_place){};
}

/* Adds the turn that gets furthest, and the latest of those. Returns false if none helps. */
static bool add_turn(struct run *best)
{
	const struct run base = *best;
	int i = base.route.nr_places, version;
	struct run trial = base;
	struct intel_pt_place *turn = &trial.turns[trial.nr_turns++];

	while (i-- && best->reach < base.search->horizon) {
		*turn = base.route.places[i];
		if (base.nr_turns && turn->insn_cnt < turn[-1].insn_cnt)
			break;

		for (version = 0; version < MAX_VERSIONS && turn->next; version++) {
			if (best->reach == base.search->horizon || base.search->runs_left <= 0)
				break;
			turn->time = turn->next;
			go_ahead(&trial);
			if (trial.reach > best->reach)
				*best = trial;
			turn->next = place_at(&trial, turn->insn_cnt).next;
		}
	}
	return best->nr_turns > base.nr_turns;
}

/* Of the first timestamp after the step @nr, or the end of time if the track has none. */
static u64 time_after(const struct track *track, unsigned int nr)
{
	u64 time = track->steps[nr].timestamp;

	for (; nr < track->nr_steps; nr++) {
		if (time && track->steps[nr].timestamp > time)
			return track->steps[nr].timestamp;
		time = track->steps[nr].timestamp;
	}
	return UINT64_MAX - TEXT_TRACE_SLACK;
}

/* Tries whether a later text fits at @place too, which is the step @nr of @run. */
static void find_doubt(const struct run *run, struct intel_pt_place *place, unsigned int nr)
{
	const struct track *track = run->track;
	u64 latest = time_after(track, nr) + TEXT_TRACE_SLACK;
	struct intel_pt_place other = *place;
	struct run rival;
	int version;

	for (version = 0; version < MAX_VERSIONS && other.next && other.next < latest; version++) {
		rival = *run;
		rival.detour.insn_cnt = place->insn_cnt;
		rival.detour.time = other.next;
		rival.next_step = nr + 1;
		go_ahead(&rival);

		other = place_at(&rival, place->insn_cnt);
		if (other.sum == place->sum || (!rival.met && rival.reach < run->reach))
			continue;
		place->doubt_until = track->steps[rival.met ? rival.next_step :
							      track->nr_steps - 1].insn_cnt;
		return;
	}
}

static void find_doubts(struct run *run)
{
	struct intel_pt_route *route = &run->route;
	const struct track *track = run->track;
	unsigned int i, nr = 0;

	for (i = 0; i < route->nr_places && route->places[i].insn_cnt < route->known_until; i++) {
		while (nr + 1 < track->nr_steps &&
		       track->steps[nr].insn_cnt < route->places[i].insn_cnt)
			nr++;
		find_doubt(run, &route->places[i], nr);
	}
}

static void find_route(struct intel_pt_route *route, struct search *search)
{
	bool logging = intel_pt_enable_logging;
	struct run run = { .search = search, .route.doubt_until = route->doubt_until };
	struct track track;
	unsigned int i;

	intel_pt_enable_logging = false;
	track.nr_steps = 0;
	run.track = &track;
	go_ahead(&run);
	*route = run.route;

	/* A wrong way may get a little further by chance, so another must go well past. */
	if (run.reach < HORIZON)
		search->horizon = run.reach + HORIZON;
	run.track = NULL;
	while (run.reach < search->horizon && run.nr_turns < MAX_TURNS && add_turn(&run))
		;

	run.track = &track;
	if (run.nr_turns) {
		track.nr_steps = 0;
		go_ahead(&run);
	}
	if (run.reach == search->horizon)
		find_doubts(&run);
	intel_pt_enable_logging = logging;

	if (run.reach < search->horizon)
		return;

	*route = run.route;
	for (i = 0; i < run.nr_turns && run.turns[i].insn_cnt < route->known_until; i++)
		pr_debug("Trace ran the new instruction near a poke, after %" PRIu64 " others\n",
			 run.turns[i].insn_cnt);
}

u64 intel_pt_scout(struct intel_pt_route *route, const struct intel_pt_decoder *decoder,
		   struct text_trace *text, struct perf_tsc_conversion *tc, u64 time)
{
	struct search search = { decoder, text, tc, time, HORIZON, MAX_RUNS };
	u64 insn_cnt = intel_pt_decoder_insn_cnt(decoder);
	unsigned int i;

	if (insn_cnt >= route->known_until)
		find_route(route, &search);

	for (i = 0; i < route->nr_places && route->places[i].insn_cnt <= insn_cnt; i++) {
		time = max(time, route->places[i].time);
		route->doubt_until = max(route->doubt_until, route->places[i].doubt_until);
	}
	return time;
}

bool intel_pt_text_fits(const struct intel_pt_decoder *decoder, struct text_trace *text,
			struct perf_tsc_conversion *tc, u64 time)
{
	u64 last_insn = intel_pt_decoder_insn_cnt(decoder) + TRIAL_INSNS;
	u64 last_byte = intel_pt_decoder_pos(decoder) + TRIAL_BYTES;
	struct search search = { .text = text, .time = time };
	struct run run = { .search = &search, .time = time };
	struct intel_pt_params params = { .walk_insn = walk_insn, .data = &run };
	bool logging = intel_pt_enable_logging;
	const struct intel_pt_state *state;
	int mismatches = 0;

	run.decoder = intel_pt_decoder_fork(decoder, &params);
	if (!run.decoder)
		return true;

	intel_pt_enable_logging = false;
	do {
		state = intel_pt_decode(run.decoder);
		/* A poke that is coming may explain it, and so may code that is missing. */
		mismatches += state->err == INTEL_PT_ERR_MISMAT && !run.met_poke;
		run.met_poke &= !state->err;
		if (state->timestamp && time != TEXT_TRACE_NO_TIME)
			run.time = max(run.time, tsc_to_perf_time(state->timestamp, tc));
	} while (mismatches < TRIAL_MISMATCHES && state->err != INTEL_PT_ERR_NODATA &&
		 state->tot_insn_cnt < last_insn && intel_pt_decoder_pos(run.decoder) < last_byte);
	intel_pt_enable_logging = logging;

	intel_pt_decoder_free(run.decoder);
	return mismatches < TRIAL_MISMATCHES;
}
