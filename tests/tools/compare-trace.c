// SPDX-License-Identifier: GPL-2.0
/*
 * usage: perf script -F ip,sym,insn ... | compare-trace RAN SYMBOLS
 *
 * Compares what perf decoded with the instructions that qemu-trace says ran, by
 * address and bytes. Writes the symbols that it saw to SYMBOLS, and prints:
 *
 *   ran, decoded       how many instructions
 *   missing, invented  how many more, and fewer, ran than were decoded, summed over
 *                      each distinct instruction
 *   in_order           1 if the decoded ones ran, in that order
 *   unnamed, errors    instructions without a symbol, and decoder errors
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NR_SLOTS	(1 << 21)
#define ADDRESS_DIGITS	16

static struct slot {
	uint64_t key;
	long ran, decoded;
} slots[NR_SLOTS];

static uint64_t hash(uint64_t sum, const char *s, size_t len)
{
	while (len--)
		sum = (sum ^ *s++) * 0x100000001b3;
	return sum;
}

/* @bytes is " 0f 1f 00", up to the end of the line. */
static struct slot *slot_of(const char *address, const char *bytes)
{
	static size_t used;
	size_t len = strcspn(bytes, "\n"), i;
	uint64_t key;

	while (len && bytes[len - 1] == ' ')
		len--;
	key = hash(hash(0xcbf29ce484222325, address, ADDRESS_DIGITS), bytes, len);

	for (i = key % NR_SLOTS; slots[i].key && slots[i].key != key;)
		i = (i + 1) % NR_SLOTS;
	if (!slots[i].key && ++used > NR_SLOTS / 2)
		errx(1, "too many distinct instructions");
	slots[i].key = key;
	return &slots[i];
}

static struct slot *next_that_ran(FILE *file)
{
	struct slot *slot;
	char line[128];

	if (!fgets(line, sizeof(line), file))
		return NULL;
	slot = slot_of(line, line + ADDRESS_DIGITS);
	slot->ran++;
	return slot;
}

int main(int argc, char **argv)
{
	long ran = 0, decoded = 0, missing = 0, invented = 0, unnamed = 0, errors = 0;
	FILE *truth, *symbols;
	int in_order = 1;
	char line[1024];

	if (argc != 3)
		errx(2, "usage: perf script -F ip,sym,insn ... | compare-trace RAN SYMBOLS");
	truth = fopen(argv[1], "r");
	if (!truth)
		err(1, "%s", argv[1]);
	symbols = fopen(argv[2], "w");
	if (!symbols)
		err(1, "%s", argv[2]);

	while (fgets(line, sizeof(line), stdin)) {
		char *address = line + strspn(line, " "), *bytes = strstr(line, " insn:");
		char *name = address + strcspn(address, " ");
		struct slot *slot, *true_slot;

		if (strstr(line, "instruction trace error")) {
			errors++;
			continue;
		}

		slot = slot_of(address, bytes ? bytes + strlen(" insn:") : "");
		name += strspn(name, " ");
		unnamed += !strncmp(name, "[unknown]", strlen("[unknown]"));
		if (!slot->decoded++)
			fprintf(symbols, "%.*s\n", (int)strcspn(name, "\n "), name);

		do {
			true_slot = next_that_ran(truth);
		} while (true_slot && true_slot != slot);
		in_order &= !!true_slot;
	}
	while (next_that_ran(truth))
		;

	for (struct slot *slot = slots; slot < slots + NR_SLOTS; slot++) {
		ran += slot->ran;
		decoded += slot->decoded;
		if (slot->ran > slot->decoded)
			missing += slot->ran - slot->decoded;
		else
			invented += slot->decoded - slot->ran;
	}
	printf("ran=%ld decoded=%ld missing=%ld invented=%ld in_order=%d unnamed=%ld errors=%ld\n",
	       ran, decoded, missing, invented, in_order, unnamed, errors);
	return fclose(symbols) ? 1 : 0;
}
