/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Kernel text over time, as the rest of perf sees it. "Text" is machine code, and
 * a "poke" is a write to it. perf record has its own header, record.h.
 *
 * The folders are layers. Each may include only those above it in this list:
 *
 *   model/    symbols, bytes and gaps over time
 *   arch/     what differs between architectures, behind struct text_arch
 *   format/   records and notes, into the model
 *   image/    vmlinux, modules and kcore: bytes, patch sites and source lines
 *   disasm/   bytes to text
 *   record/   the running kernel: its journal, scans and snapshots
 *   session/  the loader, and the adapters for maps, annotate and trace decoders
 *   cmd/      perf text
 */
#ifndef __PERF_KTEXT_H
#define __PERF_KTEXT_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>
#include <linux/types.h>

struct annotation_options;
struct dso;
struct extra_kernel_map;
struct ktext;
struct machine;
struct map;
struct map_symbol;
struct perf_sample;
struct perf_session;
struct strlist;
struct text_trace;
union perf_event;

/* Holds a KSYM_NAME_LEN name of which every byte needs escaping. */
#define TEXT_ESCAPED_SIZE 2304

/* Anyone may choose a name. Controls and whatever is not UTF-8 become \xNN. Returns @buf. */
#define text_escape(name, buf, size) __text_escape(name, buf, size, false)
char *__text_escape(const char *name, char *buf, size_t size, bool keep_controls);

/*
 * Do the lengths and strings in a TEXT_POKE or KSYMBOL stay within the record,
 * and clear of a sample_id with the fields in @sample_type? Only its header may
 * have been swapped yet.
 */
bool perf_event__check_lengths(const union perf_event *event, u64 sample_type, bool needs_swap);

/*
 * machine->text is NULL until the first record that a stock kernel or perf would
 * not have written. The other calls that take a machine need it.
 *
 * ktext__process_event() takes a KSYMBOL, TEXT_POKE or LOST record. It returns 0,
 * a negative errno, or 1 for a KSYMBOL that belongs in the kernel maps.
 */
int ktext__process_event(struct machine *machine, union perf_event *event,
			 struct perf_sample *sample);
void ktext__delete(struct ktext *kt);

/*
 * Follows the names in the running kernel, or returns NULL if that does not allow it.
 * The result can be a machine's text. The four calls after this one accept NULL.
 */
struct ktext *ktext__follow(bool all_symbols);
/* Call ktext__poll() when this descriptor is readable, or often. */
int ktext__poll_fd(struct ktext *kt);
void ktext__poll(struct ktext *kt);
/* Resolves addresses as of @time, in perf's default clock. */
void ktext__seek(struct ktext *kt, u64 time);
/* Copies what the function tracer prints with sym-addr, with each line's names as of its time. */
int ktext__print_trace(struct ktext *kt, const char *buf, size_t size, FILE *fp);
/* That is function_graph's instead, with funcgraph-addr and funcgraph-abstime. */
void ktext__expect_graph(struct ktext *kt, bool show_times);

bool ktext__has_symbols(struct machine *machine);
/* The map for @addr at the time of the event at hand. @map is that of the kernel maps, or NULL. */
struct map *ktext__find_map(struct machine *machine, u64 addr, struct map *map);
/* The same, but only for text that comes and goes. */
struct map *ktext__find_dynamic_map(struct machine *machine, u64 addr);
/* For a dso with a text_sym. Returns NULL, or a path that the caller frees. */
char *ktext__source_file(struct dso *dso, u64 addr, unsigned int *line);
/* A module's later builds are named "[module@build]". Does @names have its plain name? */
bool ktext__module_is_listed(struct dso *dso, struct strlist *names);
ssize_t ktext__read_dso(struct machine *machine, struct dso *dso, u64 offset, u8 *buf, size_t size);
/* Sets sample->insn. Returns false if the sample is not in kernel text. */
bool ktext__fetch_insn(struct machine *machine, struct perf_sample *sample);

/* What perf annotate shows of a kernel function, going by the times of its samples. */
struct text_listing {
	struct text_line {
		s64 offset;	/* -1 for a remark */
		char *text;	/* as objdump would print it */
	} *lines;
	size_t nr_lines, nr_insns;
};

void text_annotate__add_sample(struct map_symbol *ms, u64 time);
/*
 * Leaves @listing empty if the recording has no history of kernel text, and with
 * remarks alone if that does not have this function's bytes.
 */
int text_listing__init(struct text_listing *listing, struct map_symbol *ms,
		       const struct annotation_options *options);
void text_listing__exit(struct text_listing *listing);

/*
 * Kernel text for the decoders of hardware traces, as of the trace's own time.
 *
 *	trace = text_trace__get(machine);
 *	epoch = text_trace__seek(trace, time);
 *	text_trace__read(trace, addr, buf, size);
 *
 * A change takes effect at the time of its record. The text stands still within
 * an epoch, so a decoder may keep what it has worked out until that changes.
 */

/* For a trace that has no time: as of the last record that has been processed. */
#define TEXT_TRACE_NO_TIME	(~0ULL)

struct text_trace *text_trace__new(struct machine *machine);
void text_trace__delete(struct text_trace *trace);
/* NULL if the recording has no history of text. A macro, as decoders call it for each read. */
#define text_trace__get(machine) \
	((machine)->text_trace ?: (machine)->text ? text_trace__new(machine) : NULL)
/* Returns the epoch, which is never 0. */
u64 text_trace__seek(struct text_trace *trace, u64 time);
/* Stops short at a byte that is not known, and returns -1 if that is the first. */
ssize_t text_trace__read(struct text_trace *trace, u64 addr, u8 *buf, size_t size);

/*
 * A trace gives the time only now and then, and a CPU may run an old instruction for
 * a while. So near a poke of an instruction, only the trace can tell which one ran.
 */
#define TEXT_TRACE_WINDOW	100000000ULL	/* what is near, in ns: ten ticks or more */
#define TEXT_TRACE_SLACK	100000ULL	/* from a poke's record to its effect, at most */

struct text_pokes {
	u64 last, next;		/* their times, or 0 for one that is not near */
};

struct text_pokes text_trace__pokes_near(struct text_trace *trace, u64 addr, u64 len);
/* Is the next poke near, wherever it is? */
bool text_trace__has_poke_coming(const struct text_trace *trace);
/* For a decoder that finds the code as a whole to be wrong. It warns only once. */
void text_trace__warn_of_misfit(void);

/* An identity map, whose dso is read by text_trace__read(). */
struct map *text_trace__map(struct text_trace *trace);

/* Deliver a sample with the symbols of @time, though later records have been processed. */
int text_trace__deliver(struct perf_session *session, union perf_event *event,
			struct perf_sample *sample, u64 time);

/* Kernel text that runs at a second address. See image/alias.c. */

/* The aliases in a kallsyms file. Start from all zeroes. */
struct kernel_aliases {
	struct extra_kernel_map *maps;
	size_t nr;
	/* Symbols that a later line may turn out to be an alias of. */
	struct extra_kernel_map *targets;
	size_t nr_targets;
};

/* A kallsyms__parse() callback, which may also be called from within another. */
int kernel_aliases__process_kallsym(void *aliases, const char *name, char type, u64 addr);
void kernel_aliases__drop_markers(const struct kernel_aliases *aliases, struct dso *kernel);
void kernel_aliases__exit(struct kernel_aliases *aliases);

bool is_kernel_alias_name(const char *name);

bool machine__has_kernel_aliases(struct machine *machine);
int machine__add_kernel_aliases(struct machine *machine, const struct kernel_aliases *aliases,
				u64 delta);
void machine__resolve_kernel_aliases(struct machine *machine);
struct map *machine__find_unrecorded_alias(struct machine *machine, u64 addr);

#endif /* __PERF_KTEXT_H */
