// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>

#include "debug.h"
#include "dso.h"
#include "ktext/arch/arch.h"
#include "ktext/ktext.h"
#include "ktext/session/loader.h"
#include "machine.h"
#include "map.h"
#include "session.h"
#include "text-base.h"

#define LINE_SIZE	64
#define NR_LINES	65536

/* A decoder sizes its own cache by that of the dso. */
#define NOMINAL_SIZE	(16 << 20)

/* A time in which something stands still. */
struct span {
	u64 from, until;
};

/* The history weighs every byte's records, which is too slow to do for each instruction. */
struct line {
	u64 addr;
	struct span valid, unpoked;
	size_t nr_records;
	u64 unknown;	/* a bit for each byte */
	u8 bytes[LINE_SIZE];
};

struct text_trace {
	struct machine *machine;
	struct text_source *source;
	struct map *map;
	u64 time;
	bool timeless;
	/* The epoch is what the other two have in common. */
	struct span epoch, unpoked, gapless;
	size_t nr_records;	/* that those come from: in a pipe, more will follow */
	struct line lines[NR_LINES];
};

struct text_trace *text_trace__new(struct machine *machine)
{
	struct kernel_text *text = &machine->text->text;
	struct text_trace *trace;
	struct dso *dso;

	if (!text_arch(text)->machine)
		return NULL;

	trace = zalloc(sizeof(*trace));
	dso = trace ? dso__new("[kernel.text]") : NULL;
	if (dso) {
		dso__set_is_64_bit(dso, 1);
		dso__data(dso)->file_size = NOMINAL_SIZE;
		dso__set_text_trace(dso, trace);
		dso__set_loaded(dso);
		trace->map = map__new2(0, dso);
		dso__put(dso);
	}
	if (!trace || !trace->map) {
		free(trace);
		return NULL;
	}

	map__set_end(trace->map, ~0ULL);
	trace->machine = machine;
	trace->source = ktext__source(machine);
	machine->text_trace = trace;
	return trace;
}

void text_trace__delete(struct text_trace *trace)
{
	if (trace)
		map__put(trace->map);
	free(trace);
}

struct map *text_trace__map(struct text_trace *trace)
{
	return trace->map;
}

static bool is_within(struct span span, u64 time)
{
	return time >= span.from && time < span.until;
}

static struct span overlap(struct span a, struct span b)
{
	return (struct span){ max(a.from, b.from), min(a.until, b.until) };
}

static void end_at(struct text_trace *trace, struct span *span, u64 time)
{
	if (time <= trace->time)
		span->from = max(span->from, time);
	else
		span->until = min(span->until, time);
}

static noinline void find_epoch(struct text_trace *trace, struct text_history *h)
{
	size_t low = 0, high = h->nr_pokes, i;

	trace->unpoked = (struct span){ 0, TEXT_FOREVER };
	trace->gapless = trace->unpoked;

	text_history__sort(h);
	while (low < high) {
		i = low + (high - low) / 2;
		end_at(trace, &trace->unpoked, h->pokes[i].time);
		if (h->pokes[i].time <= trace->time)
			low = i + 1;
		else
			high = i;
	}

	/* These change what is known about a byte. */
	for (i = 0; i < h->nr_losses; i++) {
		end_at(trace, &trace->gapless, h->losses[i].from + 1);
		end_at(trace, &trace->gapless, h->losses[i].to);
	}
	end_at(trace, &trace->gapless, h->first.to + 1);
	end_at(trace, &trace->gapless, h->last.from);
	trace->epoch = overlap(trace->unpoked, trace->gapless);
}

static noinline u64 assume_time(struct text_trace *trace)
{
	struct text_history *seen = &trace->machine->text->text.history;

	if (trace->source->text->history.nr_pokes)
		pr_warning_once("Warning: kernel text changed, and the trace has no time to go by. It is all\n"
				"decoded with the text of the moment when its task or the recording ended.\n");

	return seen->nr_pokes ? seen->pokes[seen->nr_pokes - 1].time : 0;
}

u64 text_trace__seek(struct text_trace *trace, u64 time)
{
	struct text_history *h = &trace->source->text->history;

	trace->timeless = time == TEXT_TRACE_NO_TIME;
	trace->time = trace->timeless ? assume_time(trace) : time;
	if (!is_within(trace->epoch, trace->time) ||
	    trace->nr_records != h->nr_pokes + h->nr_losses) {
		trace->nr_records = h->nr_pokes + h->nr_losses;
		find_epoch(trace, h);
	}
	return trace->epoch.from + 1;
}

/*
 * One lost record casts doubt on all text, which would leave nothing to decode.
 * Take a byte that is the same on both sides of the gap.
 */
static void bridge_losses(struct text_trace *trace, struct line *line, u8 *state)
{
	u8 bytes[LINE_SIZE], bridged[LINE_SIZE];
	int i;

	if (text_history__read_across_losses(&trace->source->text->history, trace->time,
					     line->addr, LINE_SIZE, bytes, bridged))
		return;

	for (i = 0; i < LINE_SIZE; i++) {
		if (state[i] != TEXT_BYTE_DOUBTFUL || bridged[i] != TEXT_BYTE_RECORDED)
			continue;
		pr_warning_once("Warning: the recording has a gap: see perf text verify. The trace is decoded\n"
				"as if code that is the same before and after had not changed in between.\n");
		line->bytes[i] = bytes[i];
		state[i] = TEXT_BYTE_RECORDED;
	}
}

static bool is_in_recording(const struct text_trace *trace, struct map *map)
{
	const char *recording = trace->machine->data_path, *file = dso__long_name(map__dso(map));

	return __map__is_bpf_prog(map) || __map__is_bpf_image(map) || __map__is_ool(map) ||
	       (recording && strstarts(file, recording) &&
		!strcmp(file + strlen(recording), "/kcore_dir/kcore"));
}

static void warn_of_file(struct dso *dso)
{
	if (dso__rel(dso))
		pr_warning_once("Warning: some bytes are only those of a module's file, without its relocations and patches: use perf record --kcore.\n");
	else if (!dso__is_kcore(dso))
		ktext__warn_of(TEXT_BYTE_VMLINUX);
	else if (!strcmp(dso__long_name(dso), "/proc/kcore"))
		ktext__warn_of(TEXT_BYTE_TODAY);
	else
		pr_warning_once("Warning: some bytes are only those of %s, which was copied at another time: use perf record --kcore.\n",
				dso__long_name(dso));
}

/*
 * The kernel maps may have what the history has not: a module's file, or a copy
 * of kcore from the build ID cache, which has seen more patches than vmlinux.
 * Returns how many of the @len bytes at @at it has dealt with.
 */
static size_t read_maps(struct text_trace *trace, struct line *line, size_t at, size_t len,
			enum text_byte state)
{
	u64 addr = line->addr + at;
	struct text_sym *sym = text_symbols__find(&trace->source->text->symbols, trace->time, addr);
	struct maps *maps = machine__kernel_maps(trace->machine);
	struct map *map = maps__lookup(maps, addr);
	ssize_t n;

	if (sym)
		len = min_t(u64, len, sym->start + sym->len - addr);
	if (!map || (sym && (sym->from || sym->kind == TEXT_KIND_DATA)))
		return sym ? len : 1;

	/* This may replace it. */
	map__load(map);
	map = maps__lookup(maps, addr);
	if (!map || (state == TEXT_BYTE_VMLINUX && !dso__is_kcore(map__dso(map))))
		return len;

	len = min_t(u64, len, map__end(map) - addr);
	n = dso__data_read_offset(map__dso(map), trace->machine, map__map_ip(map, addr),
				  line->bytes + at, len);
	if (n <= 0)
		return len;

	line->unknown &= ~(~0ULL >> (LINE_SIZE - n) << at);
	if (!is_in_recording(trace, map))
		warn_of_file(map__dso(map));
	return len;
}

static noinline void fill_line(struct text_trace *trace, struct line *line)
{
	u8 state[LINE_SIZE];
	size_t i, n;

	text_history__pokes_around(&trace->source->text->history, trace->time, line->addr,
				   LINE_SIZE, &line->unpoked.from, &line->unpoked.until);
	line->valid = overlap(line->unpoked, trace->gapless);
	line->nr_records = trace->nr_records;
	line->unknown = ~0ULL;
	if (text_source__read(trace->source, trace->time, line->addr, LINE_SIZE, line->bytes,
			      state))
		return;

	if (memchr(state, TEXT_BYTE_DOUBTFUL, LINE_SIZE))
		bridge_losses(trace, line, state);
	if (memchr(state, TEXT_BYTE_DOUBTFUL, LINE_SIZE))
		pr_warning_once("Warning: the kernel's code does not fit the records of its changes: see perf text verify.\n"
				"The trace is not decoded where that leaves the code in doubt.\n");

	for (i = 0; i < LINE_SIZE; i += n) {
		for (n = 1; i + n < LINE_SIZE && state[i + n] == state[i]; n++)
			;
		if (state[i] == TEXT_BYTE_UNKNOWN || state[i] == TEXT_BYTE_VMLINUX)
			n = read_maps(trace, line, i, n, state[i]);
	}

	for (i = 0; i < LINE_SIZE; i++) {
		if (state[i] <= TEXT_BYTE_DOUBTFUL || !(line->unknown >> i & 1))
			continue;
		ktext__warn_of(state[i]);
		line->unknown &= ~(1ULL << i);
	}
}

static inline struct line *line_at(struct text_trace *trace, u64 addr)
{
	struct line *line = &trace->lines[addr / LINE_SIZE % NR_LINES];

	addr -= addr % LINE_SIZE;
	if (line->addr != addr || !is_within(line->valid, trace->time) ||
	    line->nr_records != trace->nr_records) {
		line->addr = addr;
		fill_line(trace, line);
	}
	return line;
}

ssize_t text_trace__read(struct text_trace *trace, u64 addr, u8 *buf, size_t size)
{
	size_t done = 0;

	while (done < size) {
		struct line *line = line_at(trace, addr);
		size_t offset = addr % LINE_SIZE, n = min(size - done, LINE_SIZE - offset);

		if (line->unknown >> offset)
			n = min_t(size_t, n, __builtin_ctzll(line->unknown >> offset));
		if (!n)
			break;

		/* For a size that is small but not fixed, GCC would pick a slow REP MOVS. */
		if (n == LINE_SIZE)
			memcpy(buf + done, line->bytes, LINE_SIZE);
		else
			memmove(buf + done, line->bytes + offset, n);
		done += n;
		addr += n;
	}
	return done ?: (size_t)-1;
}

static struct text_pokes near_ends(const struct text_trace *trace, struct span unpoked)
{
	return (struct text_pokes){
		.last = trace->time - unpoked.from < TEXT_TRACE_WINDOW ? unpoked.from : 0,
		.next = unpoked.until - trace->time < TEXT_TRACE_WINDOW ? unpoked.until : 0,
	};
}

static bool ends_near(const struct text_trace *trace, struct span unpoked)
{
	struct text_pokes pokes = near_ends(trace, unpoked);

	return pokes.last || pokes.next;
}

bool text_trace__has_poke_coming(const struct text_trace *trace)
{
	return !trace->timeless && near_ends(trace, trace->unpoked).next;
}

struct text_pokes text_trace__pokes_near(struct text_trace *trace, u64 addr, u64 len)
{
	struct span unpoked;
	u64 done;

	if (trace->timeless || !ends_near(trace, trace->unpoked))
		return (struct text_pokes){};

	for (done = 0; done < len; done += LINE_SIZE - (addr + done) % LINE_SIZE) {
		if (ends_near(trace, line_at(trace, addr + done)->unpoked)) {
			text_history__pokes_around(&trace->source->text->history, trace->time, addr,
						   len, &unpoked.from, &unpoked.until);
			return near_ends(trace, unpoked);
		}
	}
	return (struct text_pokes){};
}

void text_trace__warn_of_misfit(void)
{
	pr_warning_once("Warning: the kernel's code does not fit this trace. It is of another build, or at another\n"
			"address. Use perf record --kcore, or the right --vmlinux. What is shown may fit only by\n"
			"chance, and has the flag u.\n");
}

int text_trace__deliver(struct perf_session *session, union perf_event *event,
			struct perf_sample *sample, u64 time)
{
	struct ktext *kt = session->machines.host.text;
	int err;

	if (!kt || time == TEXT_TRACE_NO_TIME)
		return perf_session__deliver_synth_event(session, event, sample);

	kt->time = time;
	err = perf_session__deliver_synth_event(session, event, sample);
	kt->time = TEXT_NOW;
	return err;
}
