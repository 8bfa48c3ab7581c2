// SPDX-License-Identifier: GPL-2.0
/*
 * usage: qemu-trace [OPTION...] QEMU.LOG KALLSYMS PERF.DATA...
 *
 * Adds to each recording the trace that its hardware would have made of the
 * kernel, between a task naming itself "trace-begin" and "trace-end". Also writes
 * each CPU's trace to PMU.CPU.trace and the instructions in it to PMU.CPU.ran, and
 * prints counts.
 *
 *   --limit=N           stop after N instructions
 *   --lag=NS            have the CPUs see each poke so long after its record
 *   --shift=BYTES       trace the kernel that far from where it ran
 *   --sparse-time       give the time only when synchronising, or after a long sleep
 *   --overflows         lose a part now and then
 *   --snapshots         keep only what a small buffer held at some moments
 *   --compress-returns  leave out the address of a return to the last call
 *   --speculation       CoreSight: with atoms that are cancelled and mispredicted
 *   --ete               CoreSight: ETE and TRBE; the recording must be for that
 *   --shared-sink       CoreSight: one buffer for all CPUs
 *   --no-context-id     CoreSight: do not tell which task runs
 *   --user              CoreSight: trace user space too
 *   --guest             CoreSight: run at EL2, and now and then enter a made-up guest
 */
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "qemu-trace.h"

/* In steps of a CPU. */
#define OVERFLOW_PERIOD		20011
#define OVERFLOW_LENGTH		500
/* In bytes. Whole frames, but not whole periods of synchronisation. */
#define SNAPSHOT_SIZE		20000
#define MAX_FRAGMENTS		4096

struct options options = { .limit = UINT64_MAX };

static struct output {
	struct recording recording;
	const struct encoder *encoder;
	FILE *trace[MAX_CPUS], *ran[MAX_CPUS];
} outputs[MAX_RECORDINGS];

static struct cpu {
	struct step last;
	uint64_t steps;
} cpus[MAX_CPUS];

static struct {
	const char *name;
	uint64_t addr;
} kprobe_handlers[] = {
	{ .name = "kprobe_int3_handler" },
	{ .name = "kprobe_breakpoint_handler" },
	{ .name = "kprobe_breakpoint_ss_handler" },
	/* The same two in Linux 6.12 */
	{ .name = "kprobe_brk_handler" },
	{ .name = "kprobe_ss_brk_handler" },
};

static size_t nr_outputs;
static uint64_t insns, breakpoints, kprobe_breakpoints;

#define for_each_output(o) for (struct output *o = outputs; o < outputs + nr_outputs; o++)

static FILE *open_file(const char *path, const char *mode)
{
	FILE *file = fopen(path, mode);

	if (!file)
		err(1, "%s", path);
	return file;
}

static FILE *create_file(const struct output *o, unsigned int cpu, const char *suffix)
{
	char path[64];

	snprintf(path, sizeof(path), "%s.%u.%s", o->encoder->name, cpu, suffix);
	return open_file(path, "w+");
}

static uint64_t ticks(const struct output *output, unsigned int cpu)
{
	return recording_ticks(&output->recording, clock_read(cpu) + options.lag);
}

static void print_insn(FILE *file, const struct step *step)
{
	static const char digits[] = "0123456789abcdef";
	char line[64], *pos = line;

	for (int shift = 60; shift >= 0; shift -= 4)
		*pos++ = digits[step->pc >> shift & 15];
	for (int i = 0; i < step->insn->len; i++) {
		*pos++ = ' ';
		*pos++ = digits[step->insn->bytes[i] >> 4];
		*pos++ = digits[step->insn->bytes[i] & 15];
	}
	*pos++ = '\n';
	fwrite(line, pos - line, 1, file);
}

static void begin_trace(struct output *o, const struct step *step)
{
	unsigned int buffer = options.shared_sink ? 0 : step->cpu;

	o->trace[buffer] = o->trace[buffer] ?: create_file(o, buffer, "trace");
	o->ran[step->cpu] = create_file(o, step->cpu, "ran");
	o->encoder->begin(o->trace[buffer], step, ticks(o, step->cpu));
}

static void encode(struct output *o, const struct step *step)
{
	uint64_t steps = cpus[step->cpu].steps, left = OVERFLOW_PERIOD - steps % OVERFLOW_PERIOD;
	bool ran = in_kernel(step->pc);

	if (!steps) {
		begin_trace(o, step);
		return;
	}

	if (!options.overflows || left > OVERFLOW_LENGTH)
		ran = o->encoder->step(step, ticks(o, step->cpu));
	else if (left == 1)
		o->encoder->overflowed(step, ticks(o, step->cpu));
	if (ran && step->insn)
		print_insn(o->ran[step->cpu], step);
}

static bool visit(const struct step *step)
{
	const struct timed_record *record = NULL;
	struct step traced = *step;
	static bool tracing;

	traced.pc += in_kernel(step->pc) ? options.shift : 0;
	traced.next += in_kernel(step->next) ? options.shift : 0;
	if (tracing)
		record = clock_step(step);
	else if (!clock_starts(step))
		return true;
	tracing = true;

	for_each_output(o) {
		encode(o, &traced);
		if (record && record->type == PERF_RECORD_SWITCH_CPU_WIDE && o->encoder->switched)
			o->encoder->switched(step->cpu, record->tid);
	}
	cpus[step->cpu].last = traced;
	cpus[step->cpu].steps++;

	insns += step->insn && in_kernel(step->pc);
	breakpoints += !step->insn && step->exception == EXCEPTION_BREAKPOINT;
	for (size_t i = 0; i < ARRAY_SIZE(kprobe_handlers); i++)
		kprobe_breakpoints += step->insn && step->pc == kprobe_handlers[i].addr;
	return insns < options.limit && !clock_stops(step);
}

static void open_output(struct output *o, const char *path)
{
	const struct encoder *const encoders[] = { &pt_encoder, &etm_encoder, &spe_encoder };

	recording_open(&o->recording, path, clock_add_record);
	for (size_t i = 0; i < ARRAY_SIZE(encoders); i++) {
		if (encoders[i]->trace_type == o->recording.trace_type)
			o->encoder = encoders[i];
	}
	for (struct output *other = outputs; other < o; other++) {
		if (other->encoder == o->encoder)
			errx(1, "%s and %s are of one kind", other->recording.path, path);
	}
	if (!o->encoder)
		errx(1, "%s is for none of Intel PT, CoreSight and SPE", path);

	if (options.overflows && !o->encoder->overflowed)
		errx(1, "%s does not overflow", o->encoder->name);
	if (o->encoder->describe)
		o->encoder->describe(o->recording.trace_info);
}

static struct fragment read_trace(FILE *file, unsigned int cpu)
{
	size_t size = ftell(file);
	void *data = malloc(size);

	rewind(file);
	if (!data || fread(data, size, 1, file) != 1 || fclose(file))
		err(1, "the trace of CPU %u", cpu);
	return (struct fragment){ data, 0, size, cpu };
}

/*
 * Each starts and ends wherever the buffer had got to. Intel PT has no way to leave
 * out what the last one had, so every other one overlaps that. Returns how many.
 */
static size_t take_snapshots(const struct output *o, struct fragment whole, struct fragment *out)
{
	uint64_t start = SNAPSHOT_SIZE / 10;
	size_t nr = 0;

	while (start + SNAPSHOT_SIZE <= whole.size && nr < MAX_FRAGMENTS / MAX_CPUS) {
		size_t size = SNAPSHOT_SIZE;

		if (o->encoder->whole_packets)
			size = o->encoder->whole_packets(whole.data + start, size);
		out[nr++] = (struct fragment){ whole.data + start, start, size, whole.cpu };
		start += o->encoder == &pt_encoder && nr % 2 ? SNAPSHOT_SIZE / 2 :
							       SNAPSHOT_SIZE + SNAPSHOT_SIZE / 10;
	}
	return nr;
}

static void close_output(struct output *o)
{
	static struct fragment fragments[MAX_FRAGMENTS];
	size_t nr = 0;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (!o->ran[cpu])
			continue;
		o->encoder->end(&cpus[cpu].last, ticks(o, cpu));
		if (fclose(o->ran[cpu]))
			err(1, "%s", o->encoder->name);
	}
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (o->trace[cpu] && options.snapshots)
			nr += take_snapshots(o, read_trace(o->trace[cpu], cpu), fragments + nr);
		else if (o->trace[cpu])
			fragments[nr++] = read_trace(o->trace[cpu], cpu);
	}
	recording_add_trace(&o->recording, fragments, nr);
}

static void read_kallsyms(FILE *file)
{
	char name[512];
	uint64_t addr;

	while (fscanf(file, "%" SCNx64 " %*c %511s%*[^\n]", &addr, name) == 2) {
		clock_add_symbol(name, addr);
		for (size_t i = 0; i < ARRAY_SIZE(kprobe_handlers); i++) {
			if (!strcmp(name, kprobe_handlers[i].name))
				kprobe_handlers[i].addr = addr;
		}
	}
	clock_check_symbols();
}

static void read_options(int argc, char **argv)
{
	const struct option known[] = {
		{ "limit", required_argument, NULL, 'l' },
		{ "lag", required_argument, NULL, 'g' },
		{ "shift", required_argument, NULL, 's' },
		{ "sparse-time", no_argument, &options.sparse_time, 1 },
		{ "overflows", no_argument, &options.overflows, 1 },
		{ "snapshots", no_argument, &options.snapshots, 1 },
		{ "compress-returns", no_argument, &options.compress_returns, 1 },
		{ "speculation", no_argument, &options.speculation, 1 },
		{ "ete", no_argument, &options.ete, 1 },
		{ "shared-sink", no_argument, &options.shared_sink, 1 },
		{ "no-context-id", no_argument, &options.no_context_id, 1 },
		{ "user", no_argument, &options.user, 1 },
		{ "guest", no_argument, &options.guest, 1 },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, "", known, NULL)) != -1 && option != '?') {
		if (option == 'l')
			options.limit = strtoull(optarg, NULL, 0);
		else if (option == 'g')
			options.lag = strtoull(optarg, NULL, 0);
		else if (option == 's')
			options.shift = strtoull(optarg, NULL, 0);
	}
	if (option != -1 || argc - optind < 3 || argc - optind > 2 + MAX_RECORDINGS)
		errx(2, "usage: qemu-trace [OPTION...] QEMU.LOG KALLSYMS PERF.DATA...");
}

int main(int argc, char **argv)
{
	read_options(argc, argv);
	read_kallsyms(open_file(argv[optind + 1], "r"));
	for (int i = optind + 2; i < argc; i++)
		open_output(&outputs[nr_outputs++], argv[i]);

	if (!read_qemu_log(open_file(argv[optind], "r"), visit))
		errx(1, "%s ends before the trace does", argv[optind]);

	for_each_output(o)
		close_output(o);
	printf("instructions=%" PRIu64 " kprobe_traps=%" PRIu64 " transient_traps=%" PRIu64 "\n",
	       insns, kprobe_breakpoints, breakpoints - kprobe_breakpoints);
	return 0;
}
