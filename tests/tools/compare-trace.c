// SPDX-License-Identifier: GPL-2.0
/*
 * usage: perf script --ns -F cpu,time,flags,ip,sym,insn | compare-trace PMU SYMBOLS
 *
 * Compares what perf decoded with the instructions that qemu-trace says ran, by
 * CPU, address and bytes. Writes the symbols that it saw to SYMBOLS, and prints:
 *
 *   ran, decoded       how many instructions
 *   missing, invented  how many more, and fewer, ran than were decoded, summed over
 *                      each distinct instruction
 *   in_order           1 if the decoded ones ran, in that order
 *   backwards          how often time went back
 *   unconfirmed        instructions that are marked so
 *   unnamed, errors    instructions without a symbol, and decoder errors
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NR_SLOTS	(1 << 21)
/* No flag, and no part of the time, is as long. */
#define MIN_ADDRESS_DIGITS	10
#define MAX_CPUS	4

static struct slot {
	uint64_t key;
	long ran, decoded;
} slots[NR_SLOTS];

static FILE *truth[MAX_CPUS];

static uint64_t hash(uint64_t sum, const char *s, size_t len)
{
	while (len--)
		sum = (sum ^ (uint8_t)*s++) * 0x100000001b3;
	return sum;
}

/* @bytes is " 0f 1f 00", up to the end of the line. */
static struct slot *slot_of(unsigned int cpu, uint64_t address, const char *bytes)
{
	static size_t used;
	size_t len = strcspn(bytes, "\n"), i;
	uint64_t key;

	while (len && bytes[len - 1] == ' ')
		len--;
	key = hash(0xcbf29ce484222325 + (cpu << 8), (char *)&address, sizeof(address));
	key = hash(key, bytes, len);

	for (i = key % NR_SLOTS; slots[i].key && slots[i].key != key;)
		i = (i + 1) % NR_SLOTS;
	if (!slots[i].key && ++used > NR_SLOTS / 2)
		errx(1, "too many distinct instructions");
	slots[i].key = key;
	return &slots[i];
}

static struct slot *next_that_ran(unsigned int cpu)
{
	struct slot *slot;
	char line[128];

	if (!truth[cpu] || !fgets(line, sizeof(line), truth[cpu]))
		return NULL;
	slot = slot_of(cpu, strtoull(line, NULL, 16), strchr(line, ' '));
	slot->ran++;
	return slot;
}

static char *find_address(char *line)
{
	while (*line && strspn(line, "0123456789abcdef") < MIN_ADDRESS_DIGITS)
		line++;
	return *line ? line : NULL;
}

/* The flags stand in front of the address, and "u" or "u)" ends them. */
static int is_marked(const char *line, const char *address)
{
	while (--address > line && strchr(" )", *address))
		;
	return *address == 'u';
}

int main(int argc, char **argv)
{
	long ran = 0, decoded = 0, missing = 0, invented = 0, unnamed = 0, errors = 0;
	long backwards = 0, unconfirmed = 0;
	double last_time = 0;
	FILE *symbols;
	int in_order = 1;
	char line[1024];

	if (argc != 3)
		errx(2, "usage: perf script ... | compare-trace PMU SYMBOLS");
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		snprintf(line, sizeof(line), "%s.%d.ran", argv[1], cpu);
		truth[cpu] = fopen(line, "r");
		if (!truth[0])
			err(1, "%s", line);
	}
	symbols = fopen(argv[2], "w");
	if (!symbols)
		err(1, "%s", argv[2]);

	while (fgets(line, sizeof(line), stdin)) {
		char *address = find_address(line), *bytes = strstr(line, " insn:"), *name, *pos;
		unsigned long cpu = strtoul(line + 1, &pos, 10);
		double time = strtod(pos + 1, NULL);
		struct slot *slot, *true_slot;

		if (strstr(line, "instruction trace error")) {
			errors++;
			continue;
		}
		if (!address || cpu >= MAX_CPUS)
			errx(1, "not an instruction: %s", line);

		backwards += time < last_time;
		last_time = time;
		unconfirmed += is_marked(line, address);
		slot = slot_of(cpu, strtoull(address, &name, 16),
			       bytes ? bytes + strlen(" insn:") : "");
		name++;
		unnamed += !strncmp(name, "[unknown]", strlen("[unknown]"));
		if (!slot->decoded++)
			fprintf(symbols, "%.*s\n", (int)strcspn(name, "\n "), name);

		do {
			true_slot = next_that_ran(cpu);
		} while (true_slot && true_slot != slot);
		in_order &= !!true_slot;
	}
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		while (next_that_ran(cpu))
			;
	}

	for (struct slot *slot = slots; slot < slots + NR_SLOTS; slot++) {
		ran += slot->ran;
		decoded += slot->decoded;
		if (slot->ran > slot->decoded)
			missing += slot->ran - slot->decoded;
		else
			invented += slot->decoded - slot->ran;
	}
	printf("ran=%ld decoded=%ld missing=%ld invented=%ld in_order=%d unnamed=%ld errors=%ld",
	       ran, decoded, missing, invented, in_order, unnamed, errors);
	printf(" backwards=%ld unconfirmed=%ld\n", backwards, unconfirmed);
	return fclose(symbols) ? 1 : 0;
}
