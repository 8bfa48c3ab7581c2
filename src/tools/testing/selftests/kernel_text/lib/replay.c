// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "replay.h"

#define MAX_COMPLAINTS 5

static size_t page_index(const struct image *image, uint64_t addr)
{
	size_t low = 0, high = image->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (image->pages[middle]->addr < addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct image_page *get_page(struct image *image, uint64_t addr)
{
	size_t i = page_index(image, addr &= ~(IMAGE_PAGE - 1ULL));

	if (i < image->count && image->pages[i]->addr == addr)
		return image->pages[i];

	image->pages = grow_array(image->pages, image->count, sizeof(*image->pages));
	memmove(&image->pages[i + 1], &image->pages[i],
		(image->count++ - i) * sizeof(*image->pages));
	image->pages[i] = calloc(1, sizeof(struct image_page));
	if (!image->pages[i])
		fail_errno("calloc");
	image->pages[i]->addr = addr;
	return image->pages[i];
}

void image_add(struct image *image, struct range range)
{
	struct timespec now;

	while (range.start < range.end) {
		struct image_page *page = get_page(image, range.start);
		size_t offset = range.start - page->addr, len = IMAGE_PAGE - offset;

		if (len > range.end - range.start)
			len = range.end - range.start;
		if (!kcore_read(range.start, page->bytes + offset, len))
			fail_errno("/proc/kcore");
		memset(page->known + offset, true, len);
		range.start += len;
	}
	clock_gettime(CLOCK_MONOTONIC, &now);
	image->time = now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void image_add_kernel(struct image *image)
{
	static struct range text;
	struct kallsyms all;

	if (!text.start) {
		kallsyms_read(&all);
		text.start = kallsyms_find(&all, "_stext");
		text.end = kallsyms_find(&all, "_etext");
		kallsyms_free(&all);
	}
	image_add(image, text);
}

void image_save(const struct image *image, const char *path)
{
	FILE *file = fopen(path, "w");

	if (!file)
		fail_errno(path);
	fwrite(&image->time, sizeof(image->time), 1, file);
	for (size_t i = 0; i < image->count; i++)
		fwrite(image->pages[i], sizeof(struct image_page), 1, file);
	if (ferror(file) || fclose(file))
		fail_errno(path);
}

void image_load(struct image *image, const char *path)
{
	FILE *file = fopen(path, "r");
	struct image_page page;

	if (!file || fread(&image->time, sizeof(image->time), 1, file) != 1)
		fail_errno(path);
	while (fread(&page, sizeof(page), 1, file) == 1)
		*get_page(image, page.addr) = page;
	fclose(file);
}

void image_free(struct image *image)
{
	for (size_t i = 0; i < image->count; i++)
		free(image->pages[i]);
	free(image->pages);
	*image = (struct image){};
}

static void complain(size_t *counter, const char *what, uint64_t addr)
{
	if ((*counter)++ < MAX_COMPLAINTS)
		printf("# %s at %" PRIx64 "\n", what, addr);
}

/* Bytes that go and are not replaced stop being known. */
static void apply(struct image *image, uint64_t addr, const uint8_t *from, size_t from_len,
		  const uint8_t *to, size_t to_len, struct replay *result)
{
	struct image_page *page = NULL;

	for (size_t i = 0; i < from_len || i < to_len; i++, addr++) {
		size_t offset = addr % IMAGE_PAGE;

		if (!page || !offset)
			page = get_page(image, addr);
		if (i < from_len && page->known[offset] && page->bytes[offset] != from[i])
			complain(&result->wrong_old, "wrong old byte", addr);
		page->known[offset] = i < to_len;
		if (i < to_len)
			page->bytes[offset] = to[i];
	}
}

static void compare(struct image *image, const struct image *goal, size_t *different,
		    size_t *unknown, bool quiet)
{
	for (size_t i = 0; i < goal->count; i++) {
		const struct image_page *want = goal->pages[i], *got = get_page(image, want->addr);

		if (!memcmp(want, got, sizeof(*got)))
			continue;

		for (size_t j = 0; j < IMAGE_PAGE; j++) {
			if (!want->known[j] || (got->known[j] && got->bytes[j] == want->bytes[j]))
				continue;
			if (quiet)
				++*different;
			else if (got->known[j])
				complain(different, "wrong byte", want->addr + j);
			else
				complain(unknown, "unexplained byte", want->addr + j);
		}
	}
}

static struct image copy_of(const struct image *image)
{
	struct image copy = {};

	for (size_t i = 0; i < image->count; i++)
		*get_page(&copy, image->pages[i]->addr) = *image->pages[i];
	return copy;
}

static bool is_between(const struct record *r, const struct image *before,
		       const struct image *after)
{
	return r->type == PERF_RECORD_TEXT_POKE && r->time > before->time && r->time <= after->time;
}

bool replay(const struct image *before, const struct image *after,
	    const struct records *records, struct replay *result)
{
	struct image image = copy_of(before);

	*result = (struct replay){ .lost = records->lost };
	compare(&image, after, &result->changed, NULL, true);

	for_each_record(r, records) {
		if (!is_between(r, before, after))
			continue;
		apply(&image, r->addr, r->old_bytes, r->old_len, r->new_bytes, r->new_len, result);
		result->pokes++;
	}
	compare(&image, after, &result->wrong, &result->unexplained, false);
	image_free(&image);

	image = copy_of(after);
	for (size_t i = records->count; i--;) {
		const struct record *r = &records->list[i];

		if (is_between(r, before, after))
			apply(&image, r->addr, r->new_bytes, r->new_len, r->old_bytes, r->old_len,
			      result);
	}
	compare(&image, before, &result->wrong, &result->unexplained, false);
	image_free(&image);

	printf("# %zu pokes, %zu bytes changed; forwards and backwards: ", result->pokes,
	       result->changed);
	printf("%zu wrong, %zu wrong old, %zu unexplained, %" PRIu64 " lost\n", result->wrong,
	       result->wrong_old, result->unexplained, result->lost);
	return !result->wrong && !result->wrong_old && !result->unexplained && !result->lost;
}
