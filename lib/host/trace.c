/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reads the per-CPU rings of our tracing instance, and merges them by time. An instance costs
 * memory and a descriptor for each CPU, so all the devices of a process share one.
 */

#include <errno.h>
#include <fcntl.h>
#include <kbuffer.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "host_instance.h"

#define FILTER_SIZE 4000 /* the kernel takes a page, which has room for over 100 cards */

enum field {
	FIELD_DEVICE,
	FIELD_TICKS,
	FIELD_LOST,
	FIELD_EVENT_ID,
	FIELD_TEXT,
	FIELD_COUNT,
};

static const char *const field_names[FIELD_COUNT] = {
	[FIELD_DEVICE] = "dev_name", [FIELD_TICKS] = "trace_timestamp",
	[FIELD_LOST] = "lost",	     [FIELD_EVENT_ID] = "event_id",
	[FIELD_TEXT] = "msg",
};

struct ring {
	struct kbuffer *parser;
	void *page;
	void *event; /* the next in the page, or NULL */
	unsigned long long time;
	int missed; /* events lost before that one; -1 for some */
};

struct host_trace {
	LIST_ENTRY(host_trace) link;
	struct host_sink *sink;
	char card[HOST_PCI_SIZE];
};

struct reader {
	struct instance instance;
	struct tep_handle *tep;
	struct tep_event *event;
	struct tep_format_field *fields[FIELD_COUNT];
	size_t page_size;
	unsigned int count;
	struct ring *rings;
	struct pollfd *files;
};

/* This guards the next two, and the globals of libtraceevent and libtracefs. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, host_trace) traces;
static struct reader shared;

static int
read_format(struct reader *reader, struct util_error *error)
{
	int size = 0;
	char *format = tracefs_event_file_read(reader->instance.tracefs, TRACE_SYSTEM, TRACE_EVENT,
					       "format", &size);

	reader->tep = tep_alloc();
	if (format != NULL && reader->tep != NULL) {
		tep_set_file_bigendian(reader->tep,
				       tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
		tep_parse_format(reader->tep, &reader->event, format, size, TRACE_SYSTEM);
	}
	free(format);
	if (reader->event == NULL)
		return util_fail(error, EBADMSG, "cannot read the format of " TRACE_EVENT);
	for (unsigned int i = 0; i < FIELD_COUNT; i++) {
		reader->fields[i] = tep_find_field(reader->event, field_names[i]);
		if (reader->fields[i] == NULL)
			return util_fail(error, EOPNOTSUPP, TRACE_EVENT " has no field %s here",
					 field_names[i]);
	}
	return 0;
}

static int
open_ring(struct reader *reader, unsigned int cpu, struct util_error *error)
{
	struct ring *ring = &reader->rings[reader->count];
	char name[HOST_NAME_SIZE];
	int fd;

	snprintf(name, sizeof(name), "per_cpu/cpu%u/trace_pipe_raw", cpu);
	fd = tracefs_instance_file_open(reader->instance.tracefs, name,
					O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return util_fail(error, errno, "cannot open %s of our tracing instance: %s", name,
				 strerror(errno));
	reader->files[reader->count++] = (struct pollfd){.fd = util_fd_own(fd), .events = POLLIN};
	ring->parser = kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST);
	ring->page = malloc(reader->page_size);
	if (ring->parser == NULL || ring->page == NULL)
		return util_fail(error, ENOMEM, "no memory to read the kernel's trace");
	return 0;
}

static int
start(struct reader *reader, struct util_error *error)
{
	unsigned int cpus = get_nprocs_conf();
	int ret;

	reader->page_size = getpagesize();
	reader->rings = calloc(cpus, sizeof(*reader->rings));
	reader->files = calloc(cpus, sizeof(*reader->files));
	if (reader->rings == NULL || reader->files == NULL)
		return util_fail(error, ENOMEM, "no memory to read the kernel's trace");
	ret = instance_create(&reader->instance, error);
	for (unsigned int cpu = 0; cpu < cpus && ret == 0; cpu++)
		ret = open_ring(reader, cpu, error);
	return ret < 0 ? ret : read_format(reader, error);
}

static void
stop(struct reader *reader)
{
	for (unsigned int i = 0; i < reader->count; i++) {
		util_fd_close(reader->files[i].fd);
		if (reader->rings[i].parser != NULL)
			kbuffer_free(reader->rings[i].parser);
		free(reader->rings[i].page);
	}
	instance_remove(&reader->instance);
	tep_free(reader->tep);
	free(reader->rings);
	free(reader->files);
	*reader = (struct reader){0};
}

/* Another card's flood must not overflow our rings. */
static int
follow_cards(struct util_error *error)
{
	char filter[FILTER_SIZE] = "";
	const struct host_trace *trace;

	LIST_FOREACH(trace, &traces, link) {
		size_t used = strlen(filter);
		char term[HOST_NAME_SIZE];

		/* The kernel takes a pattern that begins with a digit as plain text. */
		snprintf(term, sizeof(term), "dev_name ~ \"[%c]%s.*\"", trace->card[0],
			 trace->card + 1);
		if (strstr(filter, term) == NULL)
			snprintf(filter + used, sizeof(filter) - used, "%s%s", used > 0 ? "||" : "",
				 term);
	}
	return instance_follow(&shared.instance, filter, error);
}

int
host_trace_open(struct host_trace **trace, const struct host_device *device, struct host_sink *sink,
		struct util_error *error)
{
	int ret = 0;

	*trace = NULL;
	if (device->vendor != FAULT_VENDOR_MLX5)
		return util_fail(error, EOPNOTSUPP, "only mlx5 devices have a firmware tracer");
	*trace = calloc(1, sizeof(**trace));
	if (*trace == NULL)
		return util_fail(error, ENOMEM, "no memory to read the kernel's trace");
	(*trace)->sink = sink;
	memcpy((*trace)->card, device->card, sizeof(device->card));
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&traces, *trace, link);
	if (shared.count == 0 && (ret = start(&shared, error)) < 0)
		stop(&shared);
	if (ret == 0)
		ret = follow_cards(error);
	pthread_mutex_unlock(&lock);
	if (ret < 0) {
		host_trace_close(*trace);
		*trace = NULL;
	}
	return ret;
}

void
host_trace_close(struct host_trace *trace)
{
	if (trace == NULL)
		return;
	pthread_mutex_lock(&lock);
	LIST_REMOVE(trace, link);
	if (LIST_EMPTY(&traces))
		stop(&shared);
	pthread_mutex_unlock(&lock);
	free(trace);
}

/* Takes the next page of a ring, if it has one. */
static int
load_page(struct reader *reader, unsigned int index)
{
	struct ring *ring = &reader->rings[index];
	ssize_t length = read(reader->files[index].fd, ring->page, reader->page_size);

	/* ENODEV: that CPU has never been online. */
	if (length == 0 || (length < 0 && (errno == EAGAIN || errno == EINTR || errno == ENODEV)))
		return 0;
	if (length < 0)
		return -errno;
	if (kbuffer_load_subbuffer(ring->parser, ring->page) < 0 ||
	    kbuffer_subbuffer_size(ring->parser) + kbuffer_start_of_data(ring->parser) > length)
		return -EBADMSG;
	ring->missed = kbuffer_missed_events(ring->parser);
	ring->event = kbuffer_read_event(ring->parser, &ring->time);
	return 0;
}

static int
load_ready_pages(struct reader *reader)
{
	int ret = 0;

	if (poll(reader->files, reader->count, 0) < 0)
		return -errno;
	for (unsigned int i = 0; i < reader->count && ret == 0; i++)
		if (reader->rings[i].event == NULL && (reader->files[i].revents & POLLIN) != 0)
			ret = load_page(reader, i);
	return ret;
}

static struct ring *
oldest_ring(const struct reader *reader)
{
	struct ring *oldest = NULL;

	for (struct ring *ring = reader->rings; ring < reader->rings + reader->count; ring++)
		if (ring->event != NULL && (oldest == NULL || ring->time < oldest->time))
			oldest = ring;
	return oldest;
}

static uint64_t
number_field(const struct reader *reader, const struct tep_record *record, enum field field)
{
	unsigned long long value = 0;

	tep_read_number_field(reader->fields[field], record->data, &value);
	return value;
}

static const char *
text_field(const struct reader *reader, struct tep_record *record, enum field field, size_t *length)
{
	int size = 0;
	const char *text =
		tep_get_field_raw(NULL, reader->event, field_names[field], record, &size, 0);

	*length = text != NULL ? strnlen(text, size) : 0;
	return text;
}

static void
deliver(const struct reader *reader, const struct ring *ring, uint64_t wall_offset)
{
	const struct host_trace *trace;
	struct tep_record record = {.data = ring->event, .size = kbuffer_event_size(ring->parser)};
	struct host_message message = {.time_ns = ring->time + wall_offset};
	size_t length;

	/* Someone may have enabled another event in our instance, or written to its marker. */
	if (tep_data_type(reader->tep, &record) != reader->event->id)
		return;
	message.ticks = number_field(reader, &record, FIELD_TICKS);
	message.lost = number_field(reader, &record, FIELD_LOST) != 0;
	message.event_id = number_field(reader, &record, FIELD_EVENT_ID);
	message.pci = text_field(reader, &record, FIELD_DEVICE, &length);
	message.text = text_field(reader, &record, FIELD_TEXT, &message.length);
	LIST_FOREACH(trace, &traces, link)
		if (length > strlen(trace->card) &&
		    memcmp(message.pci, trace->card, strlen(trace->card)) == 0)
			trace->sink->message(trace->sink, &message);
}

static int
read_rings(struct reader *reader, unsigned int limit)
{
	/* An event stamped later may have an elder on a CPU whose ring we found empty. */
	uint64_t horizon = util_clock_ns(CLOCK_MONOTONIC);
	uint64_t wall_offset = util_clock_ns(CLOCK_REALTIME) - horizon;
	int ret = load_ready_pages(reader);
	const struct host_trace *trace;
	unsigned int count = 0;

	while (ret == 0 && count < limit) {
		struct ring *ring = oldest_ring(reader);

		if (ring == NULL || ring->time > horizon)
			break;
		if (ring->missed != 0)
			LIST_FOREACH(trace, &traces, link)
				trace->sink->gap(trace->sink, MAX(ring->missed, 0));
		ring->missed = 0;
		deliver(reader, ring, wall_offset);
		count++;
		ring->event = kbuffer_next_event(ring->parser, &ring->time);
		if (ring->event == NULL)
			ret = load_page(reader, ring - reader->rings);
	}
	return ret < 0 && ret != -EINTR ? ret : (int)count;
}

int
host_trace_read(unsigned int limit)
{
	const struct host_trace *trace;
	bool has_room = true;
	int ret;

	if (pthread_mutex_trylock(&lock) != 0)
		return -EAGAIN;
	LIST_FOREACH(trace, &traces, link)
		has_room &= trace->sink->has_room(trace->sink);
	ret = has_room ? read_rings(&shared, limit) : -EAGAIN;
	pthread_mutex_unlock(&lock);
	return ret;
}
