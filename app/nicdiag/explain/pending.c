/* SPDX-License-Identifier: BSD-3-Clause */

/* The latest findings, held back in order so that interleaved lines can still complete them. */

#include <stdlib.h>

#include "scanner.h"

#define MAX_ECHO_LINES 40
#define MAX_SECONDS_APART 60 /* between two parts of one finding */

static struct finding *
at(struct pending *pending, uint64_t index)
{
	return &pending->ring[index % MAX_PENDING];
}

static uint64_t
status_of(const struct finding *finding)
{
	struct fault_error error;

	if (!finding_has(finding, N_syndrome))
		return finding_get(finding, N_wc_status);
	fault_from_syndrome(&error, finding->vendor, finding->numbers[N_syndrome]);
	return error.wc_status;
}

static bool
is_echo(const struct finding *driver, const struct finding *later)
{
	return later->printer->flags & PRINTER_ECHOES && later->printer != driver->printer &&
	       !later->absorbed && status_of(later) == status_of(driver) && status_of(later) != 0 &&
	       finding_agrees(driver, later) && finding_same_origin(driver, later) &&
	       (driver->process == 0 || later->process == 0 || driver->process == later->process);
}

/* A driver prints an error, and then the application prints the same one. */
static void
absorb_echo(struct pending *pending, struct finding *driver)
{
	const struct printer *absorbed = NULL;

	for (uint64_t i = pending->tail; i < pending->head; i++) {
		struct finding *later = at(pending, i);

		/* Any number of other hosts' lines may come before the stream's next. */
		if (later->line > driver->last_line + MAX_ECHO_LINES) {
			while (i < pending->head &&
			       pending->streams[i % MAX_PENDING] != driver->stream)
				i++;
			if (driver->stream == 0 || driver->process == 0 || i == pending->head)
				return;
			later = at(pending, i);
			i = pending->head;
		}
		if (is_echo(driver, later) && later->printer != absorbed) {
			absorbed = later->printer;
			finding_merge(driver, later);
			later->absorbed = true;
			/* Only a driver's echo can be followed by the application's. */
			if (!(later->printer->flags & PRINTER_DRIVER))
				return;
		}
	}
}

static void
settle_vendor(const struct pending *pending, struct finding *finding)
{
	const char *ibdev = finding_text(finding, T_ibdev);

	if (finding->vendor == FAULT_VENDOR_UNKNOWN && ibdev != NULL)
		finding->vendor = origin_vendor(ibdev);
	if (finding->vendor == FAULT_VENDOR_UNKNOWN && pending->saw_other_vendor &&
	    !pending->saw_mellanox)
		finding->vendor = FAULT_VENDOR_OTHER;
	if (finding_has(finding, N_vendor_syndrome)) {
		finding_unset(finding, N_vendor_syndrome_if_decimal);
		finding_unset(finding, N_vendor_syndrome_if_hex);
	}
}

/* What NCCL's "Last error:" has in common with the error that it repeats. */
static uint64_t
error_key(const struct finding *finding, bool with_host)
{
	const struct host *host = finding->host->same_as ?: finding->host;
	uint64_t key = hash_text(finding_get(finding, N_wc_status) << 32 | finding->detail << 16 |
					 finding_get(finding, N_async_event) << 8 | finding->signal,
				 finding_text(finding, T_peer) ?: "");

	return with_host ? hash_number(key, host->key) : key;
}

static bool
was_seen(struct pending *pending, const struct finding *repeat)
{
	const struct host *host = repeat->host->same_as ?: repeat->host;
	uint64_t own = error_key(repeat, true);
	bool seen = table_find(&pending->seen, own) != NULL ||
		    ((host->path != NULL || host->file != NULL) &&
		     table_find(&pending->seen, error_key(repeat, false)) != NULL);

	table_get(&pending->seen, own);
	return seen;
}

static void
release_oldest(struct pending *pending)
{
	struct finding *finding = at(pending, pending->tail++);

	if (!finding->absorbed && !(finding->repeated && was_seen(pending, finding)) &&
	    (finding->printer->kind != FINDING_COUNTERS || finding->counter_count > 0)) {
		if (finding->printer->flags & PRINTER_DRIVER)
			absorb_echo(pending, finding);
		settle_vendor(pending, finding);
		pending->sink->take(pending->sink, finding);
	}
	free(finding->counters);
}

struct finding *
pending_draft(struct pending *pending)
{
	return at(pending, pending->head);
}

struct finding *
pending_open(struct pending *pending)
{
	struct finding *finding = at(pending, pending->head);

	pending->streams[pending->head++ % MAX_PENDING] = finding->stream;
	if (finding->printer->flags & PRINTER_NAMES_PROCESS && !finding->repeated) {
		table_get(&pending->seen, error_key(finding, true));
		table_get(&pending->seen, error_key(finding, false));
	}
	if (pending->head - pending->tail == MAX_PENDING)
		release_oldest(pending);
	return finding;
}

static bool
is_long_before(const struct finding *finding, const struct finding *draft)
{
	bool far = draft->turn != finding->turn || draft->printer->kind == FINDING_COUNTERS;

	return finding->last_line + (far ? MAX_LABELLED_LINES_APART : MAX_LINES_APART) <
		       draft->line ||
	       (finding->moment.clock == draft->moment.clock &&
		finding->moment.wall_ns + MAX_SECONDS_APART * (int64_t)NS_PER_SEC <
			draft->moment.wall_ns);
}

struct finding *
pending_recent(struct pending *pending, const struct finding *draft, struct pending_search *search)
{
	if (search->found++ == 0)
		search->index = pending->head;
	while (search->index > pending->tail && search->found <= MAX_FINDINGS_APART) {
		uint64_t stream = pending->streams[--search->index % MAX_PENDING];

		if (stream == draft->stream || stream == 0 || draft->stream == 0)
			return is_long_before(at(pending, search->index), draft)
				       ? NULL
				       : at(pending, search->index);
	}
	return NULL;
}

struct finding *
pending_latest_like(struct pending *pending, const struct finding *draft)
{
	struct pending_search search = {0};
	struct finding *finding;

	while ((finding = pending_recent(pending, draft, &search)) != NULL)
		if (finding->printer == draft->printer && finding->section == draft->section &&
		    finding_same_origin(finding, draft))
			break;
	return finding;
}

struct finding *
pending_join(struct pending *pending)
{
	const struct finding *draft = pending_draft(pending);
	struct finding *finding = pending_latest_like(pending, draft);

	if (finding == NULL || finding->parts & draft->parts || !finding_agrees(finding, draft))
		return NULL;
	finding->parts |= draft->parts;
	if (finding->note == NULL)
		finding->note = draft->note;
	finding_merge(finding, draft);
	return finding;
}

void
pending_flush(struct pending *pending)
{
	while (pending->tail < pending->head)
		release_oldest(pending);
}
