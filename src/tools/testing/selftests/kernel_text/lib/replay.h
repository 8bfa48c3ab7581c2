/* SPDX-License-Identifier: GPL-2.0 */
/* The oracle for text pokes: text before + records = text after, and backwards. */
#ifndef KERNEL_TEXT_REPLAY_H
#define KERNEL_TEXT_REPLAY_H

#include "kernel.h"
#include "records.h"

#define IMAGE_PAGE 4096

struct image_page {
	uint64_t addr;
	uint8_t bytes[IMAGE_PAGE];
	bool known[IMAGE_PAGE];
};

/* Some bytes of the kernel at one time. Start from all zeroes. */
struct image {
	uint64_t time;
	struct image_page **pages;	/* by address */
	size_t count;
};

/* Both read kcore, and set the image's time. */
void image_add(struct image *image, struct range range);
void image_add_kernel(struct image *image);

void image_save(const struct image *image, const char *path);
void image_load(struct image *image, const char *path);
void image_free(struct image *image);

struct replay {
	size_t pokes;
	size_t changed;		/* bytes that differ between the images */
	size_t wrong;		/* bytes that the replay got wrong, either way */
	size_t wrong_old;	/* bytes that were not what a record says it replaced */
	size_t unexplained;	/* bytes of one image that the replay never came to know */
	uint64_t lost;
};

/* Prints the figures, and returns whether the replay was exact. */
bool replay(const struct image *before, const struct image *after,
	    const struct records *records, struct replay *result);

#endif
