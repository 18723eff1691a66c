/* SPDX-License-Identifier: BSD-3-Clause */

/* The latest findings, held back in order so that interleaved lines can still complete them. */

#include "scanner.h"

#define MAX_ECHO_LINES 40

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
	       finding_agrees(driver, later) && finding_same_origin(driver, later);
}

/* A driver prints an error, and then the application prints the same one. */
static void
absorb_echo(struct pending *pending, struct finding *driver)
{
	const struct printer *absorbed = NULL;

	for (uint64_t i = pending->tail; i < pending->head; i++) {
		struct finding *later = at(pending, i);

		if (later->line > driver->last_line + MAX_ECHO_LINES)
			return;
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

static void
release_oldest(struct pending *pending)
{
	struct finding *finding = at(pending, pending->tail++);

	if (finding->absorbed ||
	    (finding->printer->kind == FINDING_COUNTERS && finding->counter_count == 0))
		return;
	if (finding->printer->flags & PRINTER_DRIVER)
		absorb_echo(pending, finding);
	settle_vendor(pending, finding);
	pending->sink->take(pending->sink, finding);
}

struct finding *
pending_draft(struct pending *pending)
{
	return at(pending, pending->head);
}

struct finding *
pending_open(struct pending *pending)
{
	struct finding *finding = at(pending, pending->head++);

	if (pending->head - pending->tail == MAX_PENDING)
		release_oldest(pending);
	return finding;
}

struct finding *
pending_recent(struct pending *pending, unsigned int age, uint64_t line)
{
	struct finding *finding;

	if (age >= pending->head - pending->tail)
		return NULL;
	finding = at(pending, pending->head - 1 - age);
	return finding->last_line + MAX_LINES_APART >= line ? finding : NULL;
}

struct finding *
pending_latest_like(struct pending *pending, const struct finding *draft)
{
	struct finding *finding;

	for (unsigned int age = 0; (finding = pending_recent(pending, age, draft->line)) != NULL;
	     age++)
		if (finding->printer == draft->printer && finding_same_origin(finding, draft))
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
