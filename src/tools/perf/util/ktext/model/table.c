// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <linux/compiler.h>

#include "ktext/model/table.h"

void *__text_append(void **array, size_t *nr, size_t size)
{
	/* Capacities are powers of two, so the count alone tells when to grow. */
	if (!(*nr & (*nr - 1))) {
		void *grown = NULL;

		if (*nr < SIZE_MAX / 2 / size)
			grown = realloc(*array, (*nr ? 2 * *nr : 1) * size);
		if (!grown)
			return NULL;
		*array = grown;
	}
	return memset(*array + (*nr)++ * size, 0, size);
}

/* A pointer in the hashmap of some kernels, and a long in that of others. */
#define hashmap_key typeof(((struct hashmap_entry *)NULL)->key)

static size_t hash_key(hashmap_key arg, void *ctx __maybe_unused)
{
	const struct text_key *key = (void *)arg;

	return key->number + (key->name ? str_hash(key->name) : 0);
}

static bool same_key(hashmap_key a, hashmap_key b, void *ctx __maybe_unused)
{
	const struct text_key *x = (void *)a, *y = (void *)b;

	return x->number == y->number && (x->name == y->name || !strcmp(x->name, y->name));
}

void *text_table__find_name(const struct text_table *table, const char *name, u64 number)
{
	struct text_key key = { number, name };
	void *value;

	return table->map.sz && hashmap__find(&table->map, &key, &value) ? value : NULL;
}

/* A key and its value are one allocation. */
void *text_table__findnew_name(struct text_table *table, const char *name, u64 number, size_t size)
{
	void *value = text_table__find_name(table, name, number);
	struct text_key *key = value ? NULL : calloc(1, sizeof(*key) + size);

	if (!key)
		return value;
	if (!table->map.hash_fn)
		hashmap__init(&table->map, hash_key, same_key, NULL);

	*key = (struct text_key){ number, name };
	if (!hashmap__add(&table->map, key, key + 1))
		return key + 1;
	free(key);
	return NULL;
}

void text_table__remove(struct text_table *table, u64 number)
{
	struct text_key key = { number, NULL };
	const void *old;

	if (table->map.sz && hashmap__delete(&table->map, &key, &old, NULL))
		free((void *)old);
}

void text_table__exit(struct text_table *table)
{
	struct hashmap_entry *entry;

	text_table__for_each(table, entry) {
		if (table->has_ids)
			free(((struct text_ids *)text_table__value(entry))->id);
		free((void *)entry->key);
	}
	hashmap__clear(&table->map);
}

struct text_ids *text_table__add_id(struct text_table *table, u64 number, u32 id)
{
	struct text_ids *ids = text_table__findnew(table, number, sizeof(*ids));
	u32 *added = ids ? text_append(ids->id, ids->nr) : NULL;

	table->has_ids = true;
	if (!added)
		return NULL;
	*added = id;
	return ids;
}
