/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The files that net_mlx5 writes at an error CQE. They carry no pid, so one counts as this port's
 * only if it is made after probe, by our user, under this port's number and for a queue that the
 * port has. A Tx file also needs the port's oerrors to rise; an Rx error moves no counter reliably.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source.h"

#define MAX_PENDING 256
#define MAX_FILE_BYTES (64 << 20) /* the largest rings make about 30 MiB */
#define LOOK_NS (100 * NS_PER_MS)
#define PATIENCE_NS (3 * NS_PER_SEC) /* for a file to be finished, and for its counter to move */

enum {
	LOG_DIRECTORY,
	WORKING_DIRECTORY,
	DIRECTORIES
};

struct pending {
	char name[96];
	int directory;
	bool tx;
	bool whole;
	bool counted; /* oerrors has risen since it was made */
	uint16_t queue;
	off_t size;
	uint64_t seen_ns;
	struct fault_error error;
};

struct net_mlx5 {
	struct source source;
	int inotify;
	int directories[DIRECTORIES];
	int watches[DIRECTORIES];
	int ignored_index;
	struct pending pending[MAX_PENDING];
	unsigned int pending_count;

	struct monitor_port_stats port;
	uint64_t read_ns;
	uint64_t running_ns;
	uint64_t tx_credit; /* the rise of oerrors that no file has claimed */
	uint64_t accepted_ns;
	uint64_t unexplained_ns; /* of the first rise since the last file */
};

static void
ignore(struct net_mlx5 *state, const char *name, const char *why)
{
	if (state->ignored_index >= 0)
		counters_add(state->source.monitor, state->ignored_index, 1);
	post_notice(state->source.monitor, LOG_INFO, "ignored the dump file %s: %s", name, why);
}

static void
add_file(struct net_mlx5 *state, const struct inotify_event *event, uint64_t now)
{
	struct pending file = {.seen_ns = now};
	unsigned long queue;
	char prefix[32], *end;
	const char *rest;

	snprintf(prefix, sizeof(prefix), "dpdk_mlx5_port_%u_", state->source.device->port.id);
	if (event->len == 0 || strncmp(event->name, prefix, strlen(prefix)) != 0)
		return;
	rest = event->name + strlen(prefix);
	file.tx = strncmp(rest, "txq_", 4) == 0;
	if (!file.tx && strncmp(rest, "rxq_", 4) != 0)
		return;
	queue = strtoul(rest + 4, &end, 10);
	if (*end != '_' || queue > UINT16_MAX || strlen(event->name) >= sizeof(file.name))
		return;
	file.queue = (uint16_t)queue;
	file.directory =
		state->directories[event->wd == state->watches[LOG_DIRECTORY] ? LOG_DIRECTORY
									      : WORKING_DIRECTORY];
	snprintf(file.name, sizeof(file.name), "%s", event->name);
	if (state->pending_count == MAX_PENDING)
		ignore(state, file.name, "too many files came at once");
	else
		state->pending[state->pending_count++] = file;
}

static void
find_files(struct net_mlx5 *state, uint64_t now)
{
	alignas(struct inotify_event) char events[4096];
	ssize_t length;

	/* The rest wait in the kernel. */
	while (state->pending_count < MAX_PENDING / 2 &&
	       (length = read(state->inotify, events, sizeof(events))) > 0) {
		for (const char *at = events; at < events + length;) {
			const struct inotify_event *event = (const void *)at;

			if ((event->mask & IN_Q_OVERFLOW) != 0)
				post_gap(state->source.monitor, RECORD_GAP_ERROR_FIFO);
			add_file(state, event, now);
			at += sizeof(*event) + event->len;
		}
	}
}

/* A counter that fell was reset by the application. */
static uint64_t
rise(uint64_t before, uint64_t after)
{
	return after >= before ? after - before : after;
}

static void
read_port(struct net_mlx5 *state, uint64_t now)
{
	struct monitor_port_stats before = state->port;
	uint64_t tx_rise;

	state->read_ns = now;
	if (!source_read_port(&state->source, &state->port))
		return;
	state->running_ns = now;
	tx_rise = rise(before.tx_errors, state->port.tx_errors);
	if (tx_rise == 0 && rise(before.rx_errors, state->port.rx_errors) == 0)
		return;
	state->tx_credit += tx_rise;
	if (state->unexplained_ns == 0 && now - state->accepted_ns > PATIENCE_NS)
		state->unexplained_ns = now;
}

/*
 * net_mlx5 writes the file first, then adds the WQEs that it lost to oerrors. So every file behind
 * a rise exists by now, and what is left of the rise must not vouch for a later one.
 */
static void
share_credit(struct net_mlx5 *state, uint64_t now)
{
	find_files(state, now);
	for (unsigned int i = 0; i < state->pending_count && state->tx_credit > 0; i++) {
		struct pending *file = &state->pending[i];

		state->tx_credit -= file->tx && !file->counted;
		file->counted = true;
	}
	if (state->pending_count < MAX_PENDING / 2)
		state->tx_credit = 0;
}

static const char *
parse(struct pending *file, int fd)
{
	struct stat status;
	ssize_t length;
	char *text;
	int ret;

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
	ret = length < 0 ? -EINVAL : fault_from_dump(&file->error, text, (size_t)length);
	free(text);
	file->size = status.st_size;
	file->whole = ret == 0;
	return ret == -EINVAL ? "it is not in net_mlx5's format" : NULL;
}

/* Returns why the file is of no use, or NULL. */
static const char *
read_file(struct pending *file)
{
	int fd =
		openat(file->directory, file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	const char *problem;

	if (fd < 0)
		return file->error.present != 0 ? NULL : strerror(errno);
	problem = parse(file, fd);
	close(fd);
	return problem;
}

static const char *
why_not_ours(const struct net_mlx5 *state, const struct pending *file)
{
	if (state->running_ns + PATIENCE_NS < file->seen_ns)
		return "the port was not running";
	if (file->queue >= (file->tx ? state->port.tx_queues : state->port.rx_queues))
		return "the port has no such queue";
	/* A port that has just been stopped cannot be asked. */
	if (file->tx && !file->counted && state->running_ns >= file->seen_ns)
		return "the port's oerrors did not rise, so another process may have written it";
	return NULL;
}

static void
accept_file(struct net_mlx5 *state, struct pending *file, uint64_t now)
{
	file->error.present |= FAULT_HAS_PORT_ID | FAULT_HAS_QUEUE_ID;
	file->error.port_id = state->source.device->port.id;
	file->error.queue_id = file->queue;
	monitor_report(state->source.monitor, &file->error);
	state->accepted_ns = now;
	state->unexplained_ns = 0;
	source_status(&state->source, NULL);
}

/* Returns whether the file is done with. */
static bool
settle(struct net_mlx5 *state, struct pending *file, uint64_t now)
{
	bool overdue = now - file->seen_ns > PATIENCE_NS;
	const char *problem = file->whole ? NULL : read_file(file);

	if (problem == NULL) {
		problem = file->error.present == 0 ? "it stayed empty" : why_not_ours(state, file);
		if (!overdue && (problem != NULL || !file->whole))
			return false;
	}
	if (problem != NULL)
		ignore(state, file->name, problem);
	else
		accept_file(state, file, now);
	return true;
}

static uint64_t
look(struct source *source, uint64_t now)
{
	struct net_mlx5 *state = (struct net_mlx5 *)source;
	unsigned int kept = 0;

	find_files(state, now);
	if (state->pending_count > 0 || now - state->read_ns >= source_interval_ns(source))
		read_port(state, now);
	if (state->tx_credit > 0)
		share_credit(state, now);
	for (unsigned int i = 0; i < state->pending_count; i++) {
		if (!settle(state, &state->pending[i], now))
			state->pending[kept++] = state->pending[i];
	}
	state->pending_count = kept;
	if (state->unexplained_ns != 0 && kept == 0 && now - state->unexplained_ns > PATIENCE_NS)
		source_status(source, "the port's error counters rise with no dump file, so those "
				      "errors are not decoded: net_mlx5 stops writing after "
				      "max_dump_files_num files a queue, and writes none for a "
				      "packet that it drops itself");
	return now + LOOK_NS;
}

static void
close_files(struct source *source)
{
	struct net_mlx5 *state = (struct net_mlx5 *)source;

	close(state->inotify);
	for (int i = 0; i < DIRECTORIES; i++) {
		if (state->directories[i] >= 0)
			close(state->directories[i]);
	}
	state->pending_count = 0;
}

static int
open_files(struct source *source, struct util_error *error)
{
	static const char *const paths[DIRECTORIES] = {"/var/log", "."};
	struct net_mlx5 *state = (struct net_mlx5 *)source;
	struct monitor *monitor = source->monitor;

	if (!source->device->has_port || !source->device->port.net_mlx5)
		return SOURCE_UNUSED;
	state->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (state->inotify < 0)
		return util_fail(error, errno, "cannot watch for dump files: %s", strerror(errno));
	for (int i = 0; i < DIRECTORIES; i++) {
		state->directories[i] = open(paths[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
		state->watches[i] = inotify_add_watch(state->inotify, paths[i], IN_CREATE);
	}
	if (state->watches[LOG_DIRECTORY] < 0 && state->watches[WORKING_DIRECTORY] < 0) {
		util_fail(error, errno, "cannot watch /var/log or the working directory: %s",
			  strerror(errno));
		close_files(source);
		return -EACCES;
	}
	state->ignored_index = counters_declare(
		monitor,
		&(struct counter_info){
			.name = "net_mlx5_dumps_ignored",
			.meaning =
				"Dump files that were unreadable, or not taken to be this port's",
			.xstat = true});
	source_read_port(source, &state->port);
	return 0;
}

const struct source_ops net_mlx5_source = {
	.name = "net_mlx5",
	.size = sizeof(struct net_mlx5),
	.follows_port = true,
	.open = open_files,
	.command = look,
	.close = close_files,
};
