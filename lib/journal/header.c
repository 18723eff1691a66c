/* SPDX-License-Identifier: BSD-3-Clause */

/* What a journal holds besides records: its info, its writer's clock, and its facts. */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "journal_format.h"

/* Taking the lock changes nothing that a reader can see. */
static void
lock(const struct journal *journal)
{
	journal_prepare_thread();
	pthread_mutex_lock((pthread_mutex_t *)&journal->lock);
}

static void
unlock(const struct journal *journal)
{
	pthread_mutex_unlock((pthread_mutex_t *)&journal->lock);
}

/* The fence makes the first copy whole before the second is touched. */
static void
write_twice(void *copies, const void *sealed, size_t size)
{
	memcpy(copies, sealed, size);
	atomic_signal_fence(memory_order_seq_cst);
	memcpy((char *)copies + size, sealed, size);
}

static void
write_info(const struct journal *journal, struct journal_header *header)
{
	struct journal_sealed_info sealed = {journal->info};

	sealed.checksum = SEAL_OF(&sealed);
	write_twice(header->infos, &sealed, sizeof(sealed));
}

static void
write_clock(const struct journal *journal, struct journal_header *header)
{
	struct journal_sealed_clock sealed = {journal->clock};

	sealed.checksum = SEAL_OF(&sealed);
	write_twice(header->clocks, &sealed, sizeof(sealed));
}

void
journal_write_header(const struct journal *journal, char *to)
{
	struct journal_header *header = (struct journal_header *)to;

	memset(to, 0, JOURNAL_HEADER_SIZE);
	memcpy(header->identity.magic, JOURNAL_MAGIC, sizeof(header->identity.magic));
	header->identity.version = JOURNAL_VERSION;
	header->reports_done = journal->reports_done;
	for (unsigned int ring = 0; ring < JOURNAL_RINGS; ring++) {
		uint64_t count = journal->counts[ring];

		header->heads[ring] = (struct journal_head){count, ~count};
		header->lost_before[ring] = journal->lost_before[ring];
	}
	header->marks = journal->marks;
	write_info(journal, header);
	write_clock(journal, header);
	memcpy(to + FACTS_AT, journal->facts, sizeof(journal->facts));
}

void
journal_read_header(struct journal *journal)
{
	const struct journal_header *header = journal->header;
	const struct journal_fact *facts = (const void *)(journal->bytes + FACTS_AT);

	journal->status.header_damaged = true;
	for (int copy = 1; copy >= 0; copy--) {
		if (header->infos[copy].checksum == SEAL_OF(&header->infos[copy])) {
			journal->info = header->infos[copy].info;
			journal->status.header_damaged = false;
		}
		if (header->clocks[copy].checksum == SEAL_OF(&header->clocks[copy]))
			journal->clock = header->clocks[copy].clock;
	}
	journal->run = journal->info.run;
	journal->marks = header->marks;
	for (unsigned int i = 0; i < JOURNAL_MAX_FACTS && journal->status.version > 1; i++)
		if (facts[i].checksum == SEAL_OF(&facts[i]))
			journal->facts[i] = facts[i];
}

void
journal_set_clock(struct journal *journal, const struct journal_clock *clock)
{
	lock(journal);
	journal->clock = *clock;
	write_clock(journal, journal->header);
	unlock(journal);
}

void
journal_set_fw_ver(struct journal *journal, const char *fw_ver)
{
	lock(journal);
	snprintf(journal->info.fw_ver, sizeof(journal->info.fw_ver), "%s", fw_ver);
	write_info(journal, journal->header);
	unlock(journal);
}

void
journal_set_device(struct journal *journal, const struct journal_info *info)
{
	lock(journal);
	journal->info.model = info->model;
	memcpy(journal->info.device, info->device, sizeof(info->device));
	memcpy(journal->info.pci, info->pci, sizeof(info->pci));
	memcpy(journal->info.driver, info->driver, sizeof(info->driver));
	memcpy(journal->info.fw_ver, info->fw_ver, sizeof(info->fw_ver));
	write_info(journal, journal->header);
	unlock(journal);
}

void
journal_set_marks(struct journal *journal, const struct journal_marks *marks)
{
	lock(journal);
	journal->header->marks = journal->marks = *marks;
	unlock(journal);
}

void
journal_get_marks(const struct journal *journal, struct journal_marks *marks)
{
	lock(journal);
	*marks = journal->marks;
	unlock(journal);
}

void
journal_write_marks(const char *path, const struct journal_marks *marks)
{
	struct util_error ignored;
	int fd = util_open_private(path, O_WRONLY, &ignored);

	if (fd < 0)
		return;
	/* If this fails, the next run only repeats some work. */
	(void)!pwrite(fd, marks, sizeof(*marks), offsetof(struct journal_header, marks));
	close(fd);
}

static int
find_fact(const struct journal *journal, const char *name)
{
	for (int i = 0; i < JOURNAL_MAX_FACTS; i++)
		if (strncmp(journal->facts[i].name, name, JOURNAL_FACT_NAME_SIZE - 1) == 0)
			return i;
	return -1;
}

int
journal_set_fact(struct journal *journal, const char *name, const char *value)
{
	struct journal_fact fact = {0};
	int index;

	if (value != NULL && value[0] != '\0') {
		snprintf(fact.name, sizeof(fact.name), "%s", name);
		snprintf(fact.value, sizeof(fact.value), "%s", value);
		fact.checksum = SEAL_OF(&fact);
	}
	lock(journal);
	index = find_fact(journal, name);
	if (index < 0)
		index = find_fact(journal, "");
	if (index >= 0 && journal->facts[index].checksum != fact.checksum) {
		journal->facts[index] = fact;
		if (journal->writer)
			memcpy(journal->bytes + FACTS_AT + index * sizeof(fact), &fact,
			       sizeof(fact));
	}
	unlock(journal);
	return index < 0 && fact.name[0] != '\0' ? -ENOSPC : 0;
}

/* An untrusted file's text need not be terminated. */
#define ESCAPE(to, from) util_escape(to, sizeof(from), from, strnlen(from, sizeof(from)))

bool
journal_get_fact(const struct journal *journal, const char *name, char value[JOURNAL_FACT_SIZE])
{
	int index;

	value[0] = '\0';
	lock(journal);
	index = find_fact(journal, name);
	if (index >= 0)
		ESCAPE(value, journal->facts[index].value);
	unlock(journal);
	return value[0] != '\0';
}

void
journal_fact_fields(const struct journal *journal, struct util_fields *fields)
{
	for (unsigned int i = 0; i < JOURNAL_MAX_FACTS; i++) {
		struct journal_fact fact;

		lock(journal);
		ESCAPE(fact.name, journal->facts[i].name);
		ESCAPE(fact.value, journal->facts[i].value);
		unlock(journal);
		if (fact.name[0] != '\0')
			fields->text(fields, fact.name, fact.value);
	}
}

void
journal_get_info(const struct journal *journal, struct journal_info *info)
{
	lock(journal);
	*info = journal->info;
	ESCAPE(info->name, journal->info.name);
	ESCAPE(info->device, journal->info.device);
	ESCAPE(info->pci, journal->info.pci);
	ESCAPE(info->driver, journal->info.driver);
	ESCAPE(info->fw_ver, journal->info.fw_ver);
	ESCAPE(info->nicdiag_version, journal->info.nicdiag_version);
	ESCAPE(info->dpdk_version, journal->info.dpdk_version);
	ESCAPE(info->kernel_version, journal->info.kernel_version);
	unlock(journal);
}

void
journal_get_status(const struct journal *journal, struct journal_status *status)
{
	lock(journal);
	*status = journal->status;
	status->alive_ns = journal->clock.time_ns;
	status->alive_monotonic_ns = journal->clock.monotonic_ns;
	unlock(journal);
}
