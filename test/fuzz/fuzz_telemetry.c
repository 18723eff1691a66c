/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The input is what follows NAME in a telemetry command: a number, or a cursor with which a journal
 * is then read. The third kind, a scenario's line, has a target of its own.
 */

#include <stdio.h>
#include <unistd.h>

#include "journal.h"
#include "printable.h"

#define RECORDS 40

static const struct journal *
filled_journal(void)
{
	static struct journal *journal;
	char directory[] = "/tmp/nicdiag-fuzz-XXXXXX", path[sizeof(directory) + 2];
	struct util_error error;

	if (journal != NULL)
		return journal;
	if (mkdtemp(directory) == NULL)
		abort();
	snprintf(path, sizeof(path), "%s/j", directory);
	if (journal_create(path, &(struct journal_info){0}, &journal, &error) < 0)
		abort();
	unlink(path);
	rmdir(directory);
	for (int i = 0; i < RECORDS; i++)
		journal_append(journal, &(struct record){.kind = 1 + i % (RECORD_KIND_END - 1)});
	return journal;
}

static void
read_from(struct journal_cursor cursor)
{
	struct journal_loss loss = {0};
	struct record record;
	uint64_t last = 0;

	while (journal_next(filled_journal(), &cursor, JOURNAL_ALL_LANES, &record, &loss)) {
		if (record.seq <= last || record.seq > RECORDS)
			abort();
		last = record.seq;
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	char printed[JOURNAL_CURSOR_SIZE], reprinted[JOURNAL_CURSOR_SIZE];
	struct journal_cursor cursor, again;
	uint64_t number;

	if (util_parse_number(text, RECORDS, &number) == 0 && number > RECORDS)
		abort();
	if (journal_cursor_parse(text, &cursor) == 0) {
		journal_cursor_format(&cursor, printed);
		if (journal_cursor_parse(printed, &again) < 0)
			abort();
		journal_cursor_format(&again, reprinted);
		if (strcmp(printed, reprinted) != 0)
			abort();
		read_from(cursor);
		/* Only a cursor of this run is taken at its word. */
		journal_end(filled_journal(), &again);
		cursor.run = again.run;
		read_from(cursor);
	}
	free(text);
	return 0;
}
