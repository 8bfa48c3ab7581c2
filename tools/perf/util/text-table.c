// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "text-table.h"

/* Capacities are powers of two, so the count alone tells when to grow. */
static bool is_full(size_t nr)
{
	return !(nr & (nr - 1));
}

void *__text_append(void **array, size_t *nr, size_t size)
{
	if (is_full(*nr)) {
		void *grown = NULL;

		if (*nr < SIZE_MAX / 2 / size)
			grown = realloc(*array, (*nr ? 2 * *nr : 1) * size);
		if (!grown)
			return NULL;
		*array = grown;
	}
	return memset(*array + (*nr)++ * size, 0, size);
}

u64 text_table__hash(const char *s)
{
	u64 hash = 0xcbf29ce484222325ULL;

	while (*s)
		hash = (hash ^ (u8)*s++) * 0x100000001b3ULL;
	return hash;
}

static struct text_slot *probe(const struct text_table *table, u64 key)
{
	size_t i = key * 0x9e3779b97f4a7c15ULL >> 32;

	for (;; i++) {
		struct text_slot *slot = &table->slots[i & (table->size - 1)];

		if (!slot->value || slot->key == key)
			return slot;
	}
}

void *text_table__find(const struct text_table *table, u64 key)
{
	return table->size ? probe(table, key)->value : NULL;
}

static bool grow(struct text_table *table)
{
	struct text_table grown = { .nr = table->nr, .size = 2 * table->size ?: 64 };
	struct text_slot *slot;

	grown.slots = calloc(grown.size, sizeof(*slot));
	if (!grown.slots)
		return false;

	text_table__for_each(table, slot) {
		if (slot->value)
			*probe(&grown, slot->key) = *slot;
	}
	free(table->slots);
	*table = grown;
	return true;
}

void *text_table__findnew(struct text_table *table, u64 key, size_t size)
{
	struct text_slot *slot;

	if (2 * table->nr >= table->size && !grow(table))
		return NULL;

	slot = probe(table, key);
	if (!slot->value) {
		slot->key = key;
		slot->value = calloc(1, size);
		table->nr += !!slot->value;
	}
	return slot->value;
}

void text_table__exit(struct text_table *table)
{
	struct text_slot *slot;

	text_table__for_each(table, slot)
		free(slot->value);
	free(table->slots);
	memset(table, 0, sizeof(*table));
}

struct text_ids *text_table__add_id(struct text_table *table, u64 granule, u32 id)
{
	struct text_ids *ids = text_table__findnew(table, granule, sizeof(*ids) + sizeof(id));

	if (ids && ids->nr && is_full(ids->nr)) {
		ids = realloc(ids, sizeof(*ids) + 2 * sizeof(id) * ids->nr);
		if (ids)
			probe(table, granule)->value = ids;
	}
	if (ids)
		ids->id[ids->nr++] = id;
	return ids;
}
