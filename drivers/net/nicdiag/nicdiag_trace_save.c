/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Saves the trace of a running application. rte_trace_save() copies each buffer while its thread
 * goes on writing, and one broken event makes the whole trace unreadable. Nothing may hold up those
 * threads, so each saved file is checked afterwards, and cut before its first broken event.
 */

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_trace.h>

#include "nicdiag.h"

#define TIME_MASK (RTE_BIT64(NICDIAG_TRACE_ID_SHIFT) - 1)
#define SKEW_CYCLES RTE_BIT64(20) /* between the CPUs that a thread moves among */
#define SAVE_WAIT_SECONDS 5

struct layout {
	uint64_t began_cycles;
	char directory[PATH_MAX];
	uint16_t event_sizes[UINT16_MAX + 1]; /* by id; 0 if there is no such event */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t loaded_cycles;

RTE_INIT(note_load_time)
{
	loaded_cycles = rte_get_tsc_cycles();
}

/* EAL tells the directory and the events' sizes only in its dump. */
static bool
read_layout(struct layout *layout)
{
	char *text = NULL, *rest, *line;
	size_t length;
	FILE *dump = open_memstream(&text, &length);

	if (dump == NULL)
		return false;
	rte_trace_dump(dump);
	fclose(dump);
	for (rest = text; (line = strsep(&rest, "\n")) != NULL;) {
		const char *size = strstr(line, ", size is ");

		if (strncmp(line, "dir = ", strlen("dir = ")) == 0)
			snprintf(layout->directory, PATH_MAX, "%s", line + strlen("dir = "));
		else if (strncmp(line, "\tid ", strlen("\tid ")) == 0 && size != NULL)
			layout->event_sizes[(uint16_t)strtoul(line + strlen("\tid "), NULL, 10)] =
				(uint16_t)strtoul(size + strlen(", size is "), NULL, 10);
	}
	free(text);
	return layout->directory[0] != '\0';
}

static bool
is_our_stream(FILE *file)
{
	nicdiag_trace_buffer buffer = {0};

	rewind(file);
	return fread(&buffer.stream_header, NICDIAG_TRACE_FILE_HEADER, 1, file) == 1 &&
	       strncmp(buffer.stream_header.thread_name, "nicdiag-", strlen("nicdiag-")) == 0;
}

/* An event is sound if its id is known, it is whole, and it is no older than the one before. */
static off_t
sound_length(const struct layout *layout, FILE *file, off_t length)
{
	const uint64_t now = rte_get_tsc_cycles();
	/* A time has only 48 bits, so after about a day it no longer gives an event's age. */
	const bool ages_known = now - loaded_cycles < TIME_MASK;
	uint64_t header, oldest = now - loaded_cycles;
	off_t end = NICDIAG_TRACE_FILE_HEADER, at = end, end_before = end;

	while (fseeko(file, at, SEEK_SET) == 0 && fread(&header, sizeof(header), 1, file) == 1) {
		uint16_t size = layout->event_sizes[header >> NICDIAG_TRACE_ID_SHIFT];
		uint64_t age = (now - header) & TIME_MASK;

		if (header == 0 || size == 0 || at + size > length ||
		    (ages_known && age > oldest + SKEW_CYCLES))
			break;
		oldest = age;
		end_before = end;
		end = at + size;
		at = RTE_ALIGN_CEIL(end, (off_t)NICDIAG_TRACE_EVENT_HEADER);
	}
	/* EAL counts an event before it is filled in, so a recent last one may have stale fields.
	 */
	if (oldest < now - layout->began_cycles + rte_get_tsc_hz() / 10 && !is_our_stream(file))
		return end_before;
	return end;
}

static int
repair_files(const struct layout *layout)
{
	for (unsigned int channel = 0;; channel++) {
		char path[PATH_MAX];
		FILE *file;
		int ret = 0;

		snprintf(path, sizeof(path), "%s/channel0_%u", layout->directory, channel);
		file = fopen(path, "r+e");
		if (file == NULL)
			return errno == ENOENT && channel > 0 ? 0 : -errno;
		if (fseeko(file, 0, SEEK_END) != 0 ||
		    ftruncate(fileno(file), sound_length(layout, file, ftello(file))) != 0)
			ret = -errno;
		fclose(file);
		if (ret < 0)
			return ret;
	}
}

static int
save(struct layout *layout, struct util_fields *reply, struct util_error *error)
{
	struct monitor *monitors[MONITOR_MAX_DEVICES];
	unsigned int count = monitor_hold_all(monitors);
	char printable[PATH_MAX];
	int ret;

	for (unsigned int i = 0; i < count; i++)
		monitor_drop(monitors[i]);
	/* EAL frees the buffers only after it has removed every device. */
	if (count == 0)
		return util_fail(error, ENODEV, "there is no nicdiag device");
	if (!rte_trace_is_enabled())
		return util_fail(
			error, ENOTSUP,
			"tracing is off; start the application with --trace=pmd.net.nicdiag, "
			"or run dpdk-nicdiag show --ctf DIR");
	layout->began_cycles = rte_get_tsc_cycles();
	ret = rte_trace_save();
	if (ret == 0)
		ret = read_layout(layout) ? repair_files(layout) : -ENOMEM;
	if (ret < 0)
		return util_fail(error, -ret, "cannot save the trace; see --trace-dir: %s",
				 strerror(-ret));
	util_escape(printable, sizeof(printable), layout->directory, strlen(layout->directory));
	reply->text(reply, "directory", printable);
	return 0;
}

int
nicdiag_trace_save(struct util_fields *reply, struct util_error *error)
{
	struct layout *layout = calloc(1, sizeof(*layout));
	int ret;

	if (layout == NULL)
		return util_fail(error, ENOMEM, "cannot save the trace: %s", strerror(ENOMEM));
	pthread_mutex_lock(&lock);
	ret = save(layout, reply, error);
	pthread_mutex_unlock(&lock);
	free(layout);
	return ret;
}

void
nicdiag_trace_wait_for_save(void)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += SAVE_WAIT_SECONDS;
	if (pthread_mutex_timedlock(&lock, &deadline) == 0)
		pthread_mutex_unlock(&lock);
}
