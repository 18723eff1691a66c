/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The files that net_mlx5 writes at an error CQE. They carry no pid, and another process may have a
 * port of the same number. So a file counts only if no other process is known to have made it, and
 * it shows the ring's address and the number of this port's queue. A Tx file also needs the port's
 * oerrors to rise; an Rx error moves no counter reliably.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source.h"

#define MAX_PENDING 256
#define MAX_FILE_BYTES (64 << 20) /* the largest rings make about 30 MiB */
#define LOOK_NS (100 * NS_PER_MS)
#define START_NS (250 * NS_PER_MS) /* between looks at a port that has yet to start */
#define PATIENCE_NS (3 * NS_PER_SEC) /* for a file to be finished, and for its counter to move */
#define QUEUE_BYTES 1024 /* of net_mlx5's queue structures, in which both values lie */
#define DEFAULT_FILE_LIMIT 128 /* max_dump_files_num */
#define LOG_DIRECTORY "/var/log"
#define NOT_KNOWN UINT64_MAX

/* What the port has done so far. */
struct progress {
	uint64_t tx_errors; /* the port's oerrors, extended across resets */
	uint64_t epoch; /* the port's, plus 1; or 0 while it is not running */
};

struct pending {
	char path[128];
	bool tx;
	bool whole;
	bool matches; /* it has shown this port's queue */
	uint16_t queue;
	off_t size;
	uint64_t seen_ns;
	struct progress before; /* from before the file was made */
	struct fault_error error;
};

struct net_mlx5 {
	struct source source;
	struct host_watch *watch; /* changed with the event steps locked */
	const char *directory;
	int ignored_index;
	struct pending pending[MAX_PENDING];
	unsigned int pending_count;

	struct progress now;
	struct progress drained; /* when no file was last waiting in the kernel's queue */
	struct monitor_port_stats port;
	bool has_baseline;
	uint64_t explained; /* tx_errors, as far as files or records account for them */
	uint64_t tx_files;
	bool empty_file; /* one came since the last that was read */
};

static void
ignore(struct net_mlx5 *state, const char *path, const char *why)
{
	counters_add(state->source.monitor, state->ignored_index, 1);
	post_notice(state->source.monitor, LOG_INFO, "ignored the dump file %s: %s", path, why);
}

static void
add_file(void *arg, const char *name, bool foreign)
{
	struct net_mlx5 *state = arg;
	struct pending file = {.seen_ns = now_ns(), .before = state->drained};
	unsigned long queue;
	char prefix[32], *end;
	const char *rest;

	snprintf(prefix, sizeof(prefix), "dpdk_mlx5_port_%u_", state->source.device->port.id);
	if (strncmp(name, prefix, strlen(prefix)) != 0)
		return;
	rest = name + strlen(prefix);
	file.tx = strncmp(rest, "txq_", 4) == 0;
	if (!file.tx && strncmp(rest, "rxq_", 4) != 0)
		return;
	queue = strtoul(rest + 4, &end, 10);
	if (*end != '_' || queue > UINT16_MAX ||
	    (size_t)snprintf(file.path, sizeof(file.path), "%s/%s", state->directory, name) >=
		    sizeof(file.path))
		return;
	file.queue = (uint16_t)queue;
	if (foreign)
		ignore(state, file.path, "another process made it");
	else if (state->pending_count == MAX_PENDING)
		ignore(state, file.path, "too many files came at once");
	else
		state->pending[state->pending_count++] = file;
}

static void
find_files(struct net_mlx5 *state)
{
	/* The rest wait in the kernel. */
	while (state->pending_count < MAX_PENDING / 2) {
		int ret = state->watch != NULL ? host_watch_read(state->watch, add_file, state) : 0;

		if (ret == -EOVERFLOW)
			post_gap(state->source.monitor, RECORD_GAP_ERROR_FIFO);
		if (ret == 0) {
			state->drained = state->now;
			return;
		}
	}
}

static void
set_watch(struct net_mlx5 *state, struct host_watch *watch)
{
	struct host_watch *before = state->watch;

	source_lock_events(state->source.monitor);
	state->watch = watch;
	source_unlock_events(state->source.monitor);
	host_watch_close(before);
}

/* The application may change its directory, or its user. */
static void
follow_directory(struct net_mlx5 *state)
{
	const char *directory = eaccess(LOG_DIRECTORY, W_OK | X_OK) == 0 ? LOG_DIRECTORY : ".";
	struct host_watch *watch;
	struct util_error error;

	if (state->watch != NULL && host_watch_is_of(state->watch, directory))
		return;
	if (host_watch_open(&watch, directory, &error) < 0 && eaccess(directory, W_OK) == 0)
		source_status(&state->source, error.text);
	state->directory = directory;
	set_watch(state, watch);
}

static uint64_t
number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found != NULL ? strtoull(found + strlen(label), NULL, 0) : NOT_KNOWN;
}

static void
read_progress(struct net_mlx5 *state)
{
	struct monitor_port_stats port;

	state->now.epoch = source_read_port(&state->source, &port) ? port.epoch + UINT64_C(1) : 0;
	if (state->now.epoch == 0)
		return;
	/* A counter that fell was reset by the application. */
	if (state->has_baseline)
		state->now.tx_errors += port.tx_errors >= state->port.tx_errors
						? port.tx_errors - state->port.tx_errors
						: port.tx_errors;
	state->port = port;
	state->has_baseline = true;
}

/* The layout of the structures differs between releases, so the two values are searched for. */
static bool
shows_our_queue(struct net_mlx5 *state, const struct pending *file, const char *text)
{
	uintptr_t ring = number_after(text, " CQ: at [");
	/* A Tx queue keeps its own number, shifted. An Rx queue keeps that of its CQ. */
	uint32_t number = file->tx ? file->error.qpn << 8 : (uint32_t)number_after(text, " CQN = ");
	uint8_t queue[QUEUE_BYTES];

	return ring != 0 && ring != (uintptr_t)NOT_KNOWN &&
	       source_copy_queue(&state->source, file->tx, file->queue, queue, sizeof(queue)) &&
	       memmem(queue, sizeof(queue), &ring, sizeof(ring)) != NULL &&
	       memmem(queue, sizeof(queue), &number, sizeof(number)) != NULL;
}

static const char *
parse(struct net_mlx5 *state, struct pending *file, int fd)
{
	struct stat status;
	ssize_t length;
	char *text;
	int ret = -EINVAL;

	if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
		return "it is not a regular file of this user";
	if (status.st_size > MAX_FILE_BYTES)
		return "it is larger than 64 MiB";
	if (status.st_size == file->size)
		return NULL;
	text = malloc((size_t)status.st_size + 1);
	if (text == NULL)
		return strerror(ENOMEM);
	length = read(fd, text, (size_t)status.st_size);
	if (length >= 0) {
		text[length] = '\0';
		ret = fault_from_dump(&file->error, text, (size_t)length);
		file->matches = file->matches || shows_our_queue(state, file, text);
	}
	free(text);
	file->size = status.st_size;
	file->whole = ret == 0;
	return ret == -EINVAL ? "it is not in net_mlx5's format" : NULL;
}

/* Returns why the file is of no use, or NULL. */
static const char *
read_file(struct net_mlx5 *state, struct pending *file)
{
	int fd = open(file->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	const char *problem;

	if (fd < 0)
		return file->error.present != 0 ? NULL : strerror(errno);
	problem = parse(state, file, fd);
	close(fd);
	return problem;
}

static const char *
why_not_ours(const struct net_mlx5 *state, const struct pending *file)
{
	if (file->error.present == 0)
		return "it stayed empty";
	if (!file->matches)
		return "it does not show this port's queue, so it is another process's";
	/* Across a start, a stop or a reset of the statistics, a rise cannot be told. */
	if (file->tx && state->now.epoch != 0 && state->now.epoch == file->before.epoch &&
	    state->now.tx_errors == file->before.tx_errors)
		return "the port's oerrors did not rise, so it is another process's";
	return NULL;
}

static void
report(struct net_mlx5 *state, struct fault_error *error)
{
	error->present |= FAULT_HAS_PORT_ID;
	error->port_id = state->source.device->port.id;
	monitor_report(state->source.monitor, error);
}

/* Returns whether the file is done with. */
static bool
settle(struct net_mlx5 *state, struct pending *file, uint64_t now)
{
	const char *problem = file->whole ? NULL : read_file(state, file);

	if (problem == NULL) {
		problem = why_not_ours(state, file);
		if (now <= file->seen_ns + PATIENCE_NS && (problem != NULL || !file->whole))
			return false;
	}
	state->empty_file = problem != NULL && file->tx && file->size == 0;
	if (problem != NULL) {
		ignore(state, file->path, problem);
		return true;
	}
	file->error.present |= FAULT_HAS_QUEUE_ID;
	file->error.queue_id = file->queue;
	report(state, &file->error);
	if (file->tx) {
		state->tx_files++;
		state->explained = state->now.tx_errors;
	}
	source_status(&state->source, NULL);
	return true;
}

/* Says so, and returns true, if net_mlx5 could create its file in neither of its two places. */
static bool
warn_if_unwritable(struct net_mlx5 *state)
{
	struct util_error problem;

	if (eaccess(".", W_OK | X_OK) == 0 || eaccess(LOG_DIRECTORY, W_OK | X_OK) == 0)
		return false;
	util_fail(&problem, 0,
		  "net_mlx5 can write its error dumps neither to the working directory nor "
		  "to " LOG_DIRECTORY " (%s), so Tx errors are counted without their cause, and Rx "
		  "errors are not seen; mount a writable volume on " LOG_DIRECTORY,
		  strerror(errno));
	source_status(&state->source, problem.text);
	return true;
}

/*
 * net_mlx5 writes its file before it adds to oerrors, so by now every file behind a rise has been
 * judged. It also adds the packets that it drops itself, which are no errors of a queue. So a rise
 * counts as one only where we know why a file would be missing.
 */
static void
explain_missing_file(struct net_mlx5 *state)
{
	struct fault_error error = {
		.source = FAULT_SOURCE_NET_MLX5,
		.side = FAULT_SIDE_REQUESTER,
		.queue_type = FAULT_QUEUE_SQ,
		.vendor = FAULT_VENDOR_MLX5,
	};

	state->explained = state->now.tx_errors;
	if (warn_if_unwritable(state)) {
		report(state, &error);
	} else if (state->empty_file) {
		source_status(&state->source, "net_mlx5's dump files stay empty, so Tx errors are "
					      "counted without their cause; the disk may be full");
		report(state, &error);
	} else {
		source_status(&state->source,
			      "the port's oerrors rises with no dump file, so the cause is not "
			      "known: net_mlx5 stops writing after max_dump_files_num files a "
			      "queue, and writes none for a packet that it drops itself");
		if (state->tx_files >= DEFAULT_FILE_LIMIT)
			report(state, &error);
	}
}

static uint64_t
look(struct source *source, uint64_t now)
{
	struct net_mlx5 *state = (struct net_mlx5 *)source;
	unsigned int kept = 0;
	bool tx_pending = false;

	read_progress(state);
	find_files(state);
	follow_directory(state);
	for (unsigned int i = 0; i < state->pending_count; i++) {
		if (settle(state, &state->pending[i], now))
			continue;
		tx_pending |= state->pending[i].tx;
		state->pending[kept++] = state->pending[i];
	}
	state->pending_count = kept;
	if (!tx_pending && state->drained.tx_errors > state->explained)
		explain_missing_file(state);
	if (kept > 0 || state->drained.tx_errors != state->now.tx_errors)
		return now + LOOK_NS;
	return now + (state->has_baseline ? source_interval_ns(source) : START_NS);
}

static bool
wake_for_new_files(struct source *source, uint64_t now UTIL_UNUSED)
{
	const struct host_watch *watch = ((struct net_mlx5 *)source)->watch;

	if (watch != NULL && host_watch_is_ready(watch))
		source_wake(source);
	return false;
}

static int
open_files(struct source *source, struct util_error *error UTIL_UNUSED)
{
	struct net_mlx5 *state = (struct net_mlx5 *)source;

	if (!source->device->has_port && source->device->config->attach[0] == '\0')
		return SOURCE_UNUSED;
	state->ignored_index = counters_declare(
		source->monitor,
		&(struct counter_info){
			.name = "net_mlx5_dumps_ignored",
			.meaning =
				"Dump files that were unreadable, or not shown to be this port's",
			.xstat = true});
	if (!source->device->has_port || !source->device->port.net_mlx5)
		return SOURCE_UNUSED;
	state->pending_count = 0;
	state->has_baseline = false;
	read_progress(state);
	state->drained = state->now;
	state->explained = state->now.tx_errors;
	follow_directory(state);
	warn_if_unwritable(state);
	return 0;
}

static void
close_files(struct source *source)
{
	set_watch((struct net_mlx5 *)source, NULL);
}

const struct source_ops net_mlx5_source = {
	.name = "net_mlx5",
	.size = sizeof(struct net_mlx5),
	.follows_port = true,
	.open = open_files,
	.command = look,
	.event = wake_for_new_files,
	.close = close_files,
};
