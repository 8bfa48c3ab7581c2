/* SPDX-License-Identifier: GPL-2.0 */
/* Containers for what is known about kernel text. All start out as zeroes. */
#ifndef __PERF_KTEXT_TABLE_H
#define __PERF_KTEXT_TABLE_H

#include <linux/types.h>

#include "hashmap.h"

/* Add a zeroed element to an array and return it, or NULL. Elements may move. */
#define text_append(array, nr) \
	((typeof(array))__text_append((void **)&(array), &(nr), sizeof(*(array))))
void *__text_append(void **array, size_t *nr, size_t size);

/* A hashmap that owns its values. Its keys are either all numbers, or all names with a number. */
struct text_table {
	struct hashmap map;
	bool has_ids;
};

struct text_key {
	u64 number;
	const char *name;	/* must outlast the table */
};

#define text_table__for_each(table, entry) \
	for (size_t __bucket = 0; __bucket < (table)->map.cap; __bucket++) \
		for (entry = (table)->map.buckets[__bucket]; entry; entry = entry->next)
#define text_table__number(entry) (((const struct text_key *)(entry)->key)->number)
#define text_table__value(entry) ((void *)(entry)->value)

void *text_table__find_name(const struct text_table *table, const char *name, u64 number);
/* A new value is @size zeroes. */
void *text_table__findnew_name(struct text_table *table, const char *name, u64 number, size_t size);
#define text_table__find(table, number) text_table__find_name(table, NULL, number)
#define text_table__findnew(table, number, size) text_table__findnew_name(table, NULL, number, size)
void text_table__remove(struct text_table *table, u64 number);
void text_table__exit(struct text_table *table);

/* A value that lists indexes into some array, in order of addition. */
struct text_ids {
	u64 touched;	/* for the user */
	size_t nr;
	u32 *id;
};

struct text_ids *text_table__add_id(struct text_table *table, u64 number, u32 id);

#endif /* __PERF_KTEXT_TABLE_H */
