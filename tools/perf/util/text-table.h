/* SPDX-License-Identifier: GPL-2.0 */
/* Containers for what is known about kernel text. All start out as zeroes. */
#ifndef __PERF_TEXT_TABLE_H
#define __PERF_TEXT_TABLE_H

#include <linux/types.h>
#include <stddef.h>

/* Add a zeroed element to an array and return it, or NULL. Elements may move. */
#define text_append(array, nr) \
	((typeof(array))__text_append((void **)&(array), &(nr), sizeof(*(array))))
void *__text_append(void **array, size_t *nr, size_t size);

/* Keyed by a u64, which hashmap.h cannot do on a 32-bit host. Owns its values. */
struct text_table {
	struct text_slot {
		u64 key;
		void *value;
	} *slots;
	size_t nr, size;
};

#define text_table__for_each(table, slot)						\
	for (size_t __i = 0; __i < (table)->size && ((slot) = &(table)->slots[__i]); __i++)

/* A key for a string, where a collision would do no harm. */
u64 text_table__hash(const char *s);
void *text_table__find(const struct text_table *table, u64 key);
/* A new value is @size zeroes. */
void *text_table__findnew(struct text_table *table, u64 key, size_t size);
void text_table__exit(struct text_table *table);

/* The things that touch one aligned granule of addresses, in order of addition. */
struct text_ids {
	u64 touched;	/* for the user */
	u32 nr;
	u32 id[];
};

struct text_ids *text_table__add_id(struct text_table *table, u64 granule, u32 id);

#endif /* __PERF_TEXT_TABLE_H */
