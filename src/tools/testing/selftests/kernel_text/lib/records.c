// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "records.h"

/* Nothing reads a buffer until the end, so it must hold all of a test. */
#define LARGE_BUFFER_SIZE	(16 << 20)
#define SMALL_BUFFER_SIZE	(128 << 10)

struct listener {
	size_t count;
	struct {
		int fd;
		struct perf_event_mmap_page *page;
	} rings[];
};

struct raw_text_poke {
	struct perf_event_header header;
	uint64_t addr;
	uint16_t old_len, new_len;
	uint8_t bytes[];
};

struct raw_ksymbol {
	struct perf_event_header header;
	uint64_t addr;
	uint32_t len;
	uint16_t ksym_type, flags;
	char name[];
};

/* The sample ID follows the padded payload. It starts with the PID, TID and time. */
static uint64_t time_after(const void *payload_end)
{
	return ((const uint64_t *)(((uintptr_t)payload_end + 7) & ~7UL))[1];
}

static void parse_one(const struct perf_event_header *header, struct records *records)
{
	struct record r = { .type = header->type, .sequence = records->count };
	const struct raw_text_poke *poke = (const void *)header;
	const struct raw_ksymbol *ksymbol = (const void *)header;
	const char *end;

	switch (header->type) {
	case PERF_RECORD_LOST:
		records->lost += ((const uint64_t *)(header + 1))[1];
		return;
	case PERF_RECORD_LOST_SAMPLES:
		records->lost += *(const uint64_t *)(header + 1);
		return;
	case PERF_RECORD_TEXT_POKE:
		r.addr = poke->addr;
		r.old_len = poke->old_len;
		r.new_len = poke->new_len;
		r.old_bytes = poke->bytes;
		r.new_bytes = poke->bytes + poke->old_len;
		r.time = time_after(r.new_bytes + r.new_len);
		break;
	case PERF_RECORD_KSYMBOL:
		r.addr = ksymbol->addr;
		r.len = ksymbol->len;
		r.ksym_type = ksymbol->ksym_type;
		r.unregister = ksymbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
		r.name = ksymbol->name;
		end = r.name + strlen(r.name) + 1;
		/* Later types have a second string, after a first copy of the sample_id. */
		if (r.ksym_type > PERF_RECORD_KSYMBOL_TYPE_OOL)
			r.owner = end + (ksymbol->flags >> 8);
		r.time = time_after(end);
		break;
	default:
		return;
	}
	records->list = grow_array(records->list, records->count, sizeof(r));
	records->list[records->count++] = r;
}

static int compare_time(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return a->sequence < b->sequence ? -1 : 1;
}

/* The records point into @data for good. */
static void parse(const char *data, size_t size, struct records *records)
{
	const struct perf_event_header *header;

	for (size_t pos = 0; pos < size; pos += header->size) {
		header = (const void *)(data + pos);
		parse_one(header, records);
	}
	qsort(records->list, records->count, sizeof(*records->list), compare_time);
}

static bool add_ring(struct listener *listener, struct perf_event_attr attr, int cpu, size_t size)
{
	void *page;
	int fd;

	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.read_format = PERF_FORMAT_LOST;
	attr.sample_id_all = 1;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;

	fd = syscall(SYS_perf_event_open, &attr, cpu < 0 ? 0 : -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return false;
	page = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		fail_errno("mmap of a perf buffer");

	listener->rings[listener->count].fd = fd;
	listener->rings[listener->count++].page = page;
	return true;
}

static struct listener *listener_new(int rings)
{
	struct listener *listener;

	listener = calloc(1, sizeof(*listener) + rings * sizeof(listener->rings[0]));
	if (!listener)
		fail_errno("calloc");
	return listener;
}

static struct listener *listen_on_all_cpus(size_t size)
{
	struct perf_event_attr attr = { .text_poke = 1, .ksymbol = 1 };
	int cpus = sysconf(_SC_NPROCESSORS_CONF);
	struct listener *listener = listener_new(cpus);

	for (int cpu = 0; cpu < cpus; cpu++) {
		if (!add_ring(listener, attr, cpu, size) && errno != ENODEV)
			fail_errno("perf_event_open");
	}
	return listener;
}

struct listener *listener_start(void)
{
	return listen_on_all_cpus(LARGE_BUFFER_SIZE);
}

struct listener *listener_start_small(void)
{
	return listen_on_all_cpus(SMALL_BUFFER_SIZE);
}

struct listener *listener_start_self(struct perf_event_attr attr)
{
	struct listener *listener = listener_new(1);

	if (add_ring(listener, attr, -1, SMALL_BUFFER_SIZE))
		return listener;
	free(listener);
	return NULL;
}

void listener_stop(struct listener *listener, struct records *records)
{
	*records = (struct records){};

	for (size_t i = 0; i < listener->count; i++)
		ioctl(listener->rings[i].fd, PERF_EVENT_IOC_DISABLE, 0);

	for (size_t i = 0; i < listener->count; i++) {
		struct perf_event_mmap_page *page = listener->rings[i].page;
		size_t size = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
		char *copy = malloc(size + 1);
		uint64_t count_and_lost[2];

		if (!copy || read(listener->rings[i].fd, count_and_lost, 16) != 16)
			fail_errno("reading a perf event");
		records->lost += count_and_lost[1];
		parse(memcpy(copy, (char *)page + page->data_offset, size), size, records);
		munmap(page, page->data_offset + page->data_size);
		close(listener->rings[i].fd);
	}
	free(listener);
}

/* See tools/perf/Documentation/perf.data-file-format.txt. */
void records_read(const char *perf_data, struct records *records)
{
	char *file = read_file(perf_data, NULL);
	const uint64_t *data_section = (const uint64_t *)file + 5;

	*records = (struct records){};
	parse(file + data_section[0], data_section[1], records);
}
