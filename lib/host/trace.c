/* SPDX-License-Identifier: BSD-3-Clause */

/* Reads the per-CPU rings of our tracing instance, and merges them by time. */

#include <errno.h>
#include <fcntl.h>
#include <kbuffer.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "host_instance.h"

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
	struct instance instance;
	struct tep_handle *tep;
	struct tep_event *event;
	struct tep_format_field *fields[FIELD_COUNT];
	size_t page_size;
	unsigned int count;
	struct ring *rings;
	struct pollfd *files;
};

/* libtraceevent's parser and libtracefs's mount point are globals. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static int
read_format(struct host_trace *trace, struct util_error *error)
{
	int size = 0;
	char *format = tracefs_event_file_read(trace->instance.tracefs, TRACE_SYSTEM, TRACE_EVENT,
					       "format", &size);

	trace->tep = tep_alloc();
	if (format != NULL && trace->tep != NULL) {
		tep_set_file_bigendian(trace->tep,
				       tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
		tep_parse_format(trace->tep, &trace->event, format, size, TRACE_SYSTEM);
	}
	free(format);
	if (trace->event == NULL)
		return util_fail(error, EBADMSG, "cannot read the format of " TRACE_EVENT);
	for (unsigned int i = 0; i < FIELD_COUNT; i++) {
		trace->fields[i] = tep_find_field(trace->event, field_names[i]);
		if (trace->fields[i] == NULL)
			return util_fail(error, EOPNOTSUPP, TRACE_EVENT " has no field %s here",
					 field_names[i]);
	}
	return 0;
}

static int
open_ring(struct host_trace *trace, unsigned int cpu, struct util_error *error)
{
	struct ring *ring = &trace->rings[trace->count];
	char name[HOST_NAME_SIZE];
	int fd;

	snprintf(name, sizeof(name), "per_cpu/cpu%u/trace_pipe_raw", cpu);
	fd = tracefs_instance_file_open(trace->instance.tracefs, name,
					O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return util_fail(error, errno, "cannot open %s of our tracing instance: %s", name,
				 strerror(errno));
	trace->files[trace->count++] = (struct pollfd){.fd = fd, .events = POLLIN};
	ring->parser = kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST);
	ring->page = malloc(trace->page_size);
	if (ring->parser == NULL || ring->page == NULL)
		return util_fail(error, ENOMEM, "no memory to read the kernel's trace");
	return 0;
}

static int
start(struct host_trace *trace, const char *card, struct util_error *error)
{
	unsigned int cpus = get_nprocs_conf();
	int ret;

	trace->page_size = getpagesize();
	trace->rings = calloc(cpus, sizeof(*trace->rings));
	trace->files = calloc(cpus, sizeof(*trace->files));
	if (trace->rings == NULL || trace->files == NULL)
		return util_fail(error, ENOMEM, "no memory to read the kernel's trace");
	ret = instance_create(&trace->instance, card, cpus, error);
	for (unsigned int cpu = 0; cpu < cpus && ret == 0; cpu++)
		ret = open_ring(trace, cpu, error);
	return ret < 0 ? ret : read_format(trace, error);
}

int
host_trace_open(struct host_trace **trace, const struct host_device *device,
		struct util_error *error)
{
	int ret;

	*trace = NULL;
	if (device->vendor != FAULT_VENDOR_MLX5)
		return util_fail(error, EOPNOTSUPP, "only mlx5 devices have a firmware tracer");
	*trace = calloc(1, sizeof(**trace));
	if (*trace == NULL)
		return util_fail(error, ENOMEM, "no memory to read the kernel's trace");
	pthread_mutex_lock(&library_lock);
	ret = start(*trace, device->card, error);
	pthread_mutex_unlock(&library_lock);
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
	for (unsigned int i = 0; i < trace->count; i++) {
		close(trace->files[i].fd);
		if (trace->rings[i].parser != NULL)
			kbuffer_free(trace->rings[i].parser);
		free(trace->rings[i].page);
	}
	instance_remove(&trace->instance);
	tep_free(trace->tep);
	free(trace->rings);
	free(trace->files);
	free(trace);
}

/* Takes the next page of a ring, if it has one. */
static int
load_page(struct host_trace *trace, unsigned int index)
{
	struct ring *ring = &trace->rings[index];
	ssize_t length = read(trace->files[index].fd, ring->page, trace->page_size);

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
load_ready_pages(struct host_trace *trace)
{
	int ret = 0;

	if (poll(trace->files, trace->count, 0) < 0)
		return -errno;
	for (unsigned int i = 0; i < trace->count && ret == 0; i++)
		if (trace->rings[i].event == NULL && (trace->files[i].revents & POLLIN) != 0)
			ret = load_page(trace, i);
	return ret;
}

static struct ring *
oldest_ring(const struct host_trace *trace)
{
	struct ring *oldest = NULL;

	for (struct ring *ring = trace->rings; ring < trace->rings + trace->count; ring++)
		if (ring->event != NULL && (oldest == NULL || ring->time < oldest->time))
			oldest = ring;
	return oldest;
}

static uint64_t
number_field(const struct host_trace *trace, const struct tep_record *record, enum field field)
{
	unsigned long long value = 0;

	tep_read_number_field(trace->fields[field], record->data, &value);
	return value;
}

static const char *
text_field(const struct host_trace *trace, struct tep_record *record, enum field field,
	   size_t *length)
{
	int size = 0;
	const char *text =
		tep_get_field_raw(NULL, trace->event, field_names[field], record, &size, 0);

	*length = text != NULL ? strnlen(text, size) : 0;
	return text;
}

static void
deliver(const struct host_trace *trace, const struct ring *ring, uint64_t wall_offset,
	struct host_sink *sink)
{
	struct tep_record record = {.data = ring->event, .size = kbuffer_event_size(ring->parser)};
	struct host_message message = {.time_ns = ring->time + wall_offset};
	size_t length;

	/* Someone may have enabled another event in our instance, or written to its marker. */
	if (tep_data_type(trace->tep, &record) != trace->event->id)
		return;
	message.ticks = number_field(trace, &record, FIELD_TICKS);
	message.lost = number_field(trace, &record, FIELD_LOST) != 0;
	message.event_id = number_field(trace, &record, FIELD_EVENT_ID);
	message.pci = text_field(trace, &record, FIELD_DEVICE, &length);
	message.text = text_field(trace, &record, FIELD_TEXT, &message.length);
	sink->message(sink, &message);
}

int
host_trace_read(struct host_trace *trace, unsigned int limit, struct host_sink *sink)
{
	/* An event stamped later may have an elder on a CPU whose ring we found empty. */
	uint64_t horizon = util_clock_ns(CLOCK_MONOTONIC);
	uint64_t wall_offset = util_clock_ns(CLOCK_REALTIME) - horizon;
	int ret = load_ready_pages(trace);
	unsigned int count = 0;

	while (ret == 0 && count < limit) {
		struct ring *ring = oldest_ring(trace);

		if (ring == NULL || ring->time > horizon)
			break;
		if (ring->missed != 0)
			sink->gap(sink, MAX(ring->missed, 0));
		ring->missed = 0;
		deliver(trace, ring, wall_offset, sink);
		count++;
		ring->event = kbuffer_next_event(ring->parser, &ring->time);
		if (ring->event == NULL)
			ret = load_page(trace, ring - trace->rings);
	}
	return ret < 0 && ret != -EINTR ? ret : (int)count;
}
