/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Any journal gives printable records and a printable page.
 *
 * Random bytes would never pass a checksum, so the input is a recipe. Its first byte, if odd, skips
 * the file, which is much faster. Each step then is a length in words and a record, or
 * a zero, an offset of four bytes and the eight bytes to spoil the file with there.
 */

#include <fcntl.h>

#include "journal_format.h"
#include "printable.h"
#include "report/report.h"

struct recipe {
	const uint8_t *data;
	size_t size;
};

static void
take(struct recipe *recipe, void *to, size_t size)
{
	fill(to, size, recipe->data, recipe->size);
	recipe->data += MIN(size, recipe->size);
	recipe->size -= MIN(size, recipe->size);
}

/* Returns false for a step that spoils. */
static bool
take_record(struct recipe *recipe, struct record *record)
{
	uint8_t words;

	take(recipe, &words, sizeof(words));
	memset(record, 0, sizeof(*record));
	take(recipe, record, MIN(words * sizeof(journal_word), sizeof(*record)));
	return words != 0;
}

static json_t *
directly(struct recipe *recipe)
{
	json_t *records = json_array();
	struct record record;

	while (recipe->size > 0 && take_record(recipe, &record))
		json_array_append_new(records, entry_from_record(&record));
	return json_pack("{so}", "records", records);
}

static void
follow(struct recipe *recipe, struct journal *writer)
{
	struct record record;
	uint32_t offset;

	while (recipe->size > 0) {
		if (take_record(recipe, &record)) {
			journal_append(writer, &record);
			continue;
		}
		take(recipe, &offset, sizeof(offset));
		take(recipe, writer->bytes + offset % (writer->size - sizeof(journal_word)),
		     sizeof(journal_word));
		journal_set_fw_ver(writer, "sealed again");
	}
}

static json_t *
through_a_file(struct recipe *recipe)
{
	struct flock unlock = {.l_type = F_UNLCK};
	struct util_error error;
	json_t *evidence = NULL;
	struct journal *writer;

	if (journal_create("", &(struct journal_info){0}, &writer, &error) < 0)
		abort();
	follow(recipe, writer);
	/* With no lock it reads as a crash, so the error FIFO is read too. */
	fcntl(writer->fd, F_OFD_SETLK, &unlock);
	if (evidence_from_journal(journal_path(writer), &evidence, &error) < 0)
		require_printable(error.text);
	journal_close(writer);
	return evidence;
}

static void
check_page(json_t *evidence)
{
	json_t *all = json_pack("[O]", evidence);
	size_t length;
	char *page;
	FILE *out = open_memstream(&page, &length);

	report_prepare(evidence, 1);
	report_write_page(out, all);
	json_decref(all);
	fclose(out);
	if (strstr(page, "<script") != NULL)
		abort();
	for (char *line = strtok(page, "\n"); line != NULL; line = strtok(NULL, "\n"))
		require_printable(line);
	free(page);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct recipe recipe = {data, size};
	char text[ENTRY_TEXT_SIZE];
	json_t *evidence;
	json_t *entry;
	size_t index;
	uint8_t way;

	take(&recipe, &way, sizeof(way));
	evidence = way % 2 != 0 ? directly(&recipe) : through_a_file(&recipe);
	if (evidence == NULL)
		return 0;
	json_array_foreach(records_of(evidence), index, entry)
		require_printable(entry_text(entry, text));
	check_page(evidence);
	json_decref(evidence);
	return 0;
}
