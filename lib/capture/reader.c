/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "capture_layout.h"

/* The file ended inside what was asked for. That is an item to capture_read()'s caller. */
#define ENDED_EARLY (-ENODATA)

struct capture_reader {
	FILE *file;
	uint64_t offset;
	uint64_t record_offset;
	uint32_t blocks_left; /* in the current record */
	char *strings; /* NULL until the first setup */
	struct capture_device device;
	struct fwtrace_setup setup;
	struct fwtrace_block block;
};

bool
capture_recognise(const void *start, size_t length)
{
	return length >= LAYOUT_MAGIC_SIZE && memcmp(start, LAYOUT_MAGIC, LAYOUT_MAGIC_SIZE) == 0;
}

static int
take(struct capture_reader *reader, void *data, size_t size, struct util_error *error)
{
	size_t got = fread(data, 1, size, reader->file);

	reader->offset += got;
	if (got == size)
		return 0;
	if (ferror(reader->file))
		return util_fail(error, EIO, "cannot read it: %s", strerror(errno));
	return ENDED_EARLY;
}

static int
damaged(const struct capture_reader *reader, const char *why, struct util_error *error)
{
	return util_fail(error, EBADMSG, "the capture is damaged at byte %" PRIu64 ": %s",
			 reader->record_offset, why);
}

static int
read_header(struct capture_reader *reader, struct util_error *error)
{
	struct layout_header header = {0};
	int ret = take(reader, &header, sizeof(header), error);
	uint32_t version = le32toh(header.version);

	if (ret < 0 && ret != ENDED_EARLY)
		return ret;
	if (reader->offset == 0)
		return util_fail(error, ENODATA, "the file is empty");
	if (memcmp(header.magic, LAYOUT_MAGIC, MIN(reader->offset, LAYOUT_MAGIC_SIZE)) != 0)
		return util_fail(error, EMEDIUMTYPE, "not a capture");
	if (ret == ENDED_EARLY)
		return util_fail(error, ENODATA, "the capture is truncated inside its header");
	if (version > LAYOUT_VERSION)
		return util_fail(error, ENOTSUP,
				 "capture format version %u is newer than version %u, which "
				 "nicdiag " NICDIAG_VERSION " reads",
				 version, LAYOUT_VERSION);
	return version == 0 ? damaged(reader, "its version is 0", error) : 0;
}

int
capture_reader_create(FILE *file, struct capture_reader **result, struct util_error *error)
{
	struct capture_reader *reader = calloc(1, sizeof(*reader));
	int ret;

	if (reader == NULL)
		return util_fail(error, ENOMEM, "no memory to read a capture");
	reader->file = file;
	ret = read_header(reader, error);
	if (ret < 0) {
		free(reader);
		return ret;
	}
	*result = reader;
	return 0;
}

void
capture_reader_destroy(struct capture_reader *reader)
{
	if (reader != NULL)
		free(reader->strings);
	free(reader);
}

static int
read_sections(struct capture_reader *reader, const struct layout_setup *layout, uint32_t length,
	      struct util_error *error)
{
	struct fwtrace_section *sections = reader->setup.sections;
	size_t total = 0;

	if (layout->section_count > FWTRACE_MAX_SECTIONS)
		return damaged(reader, "more string sections than a device has", error);
	for (unsigned int i = 0; i < layout->section_count; i++) {
		sections[i].base = le32toh(layout->sections[i].base);
		sections[i].size = le32toh(layout->sections[i].size);
		if (sections[i].size > FWTRACE_MAX_SECTION_SIZE)
			return damaged(reader, "a string section larger than a device has", error);
		total += sections[i].size;
	}
	if (total != length)
		return damaged(reader, "the strings do not fill their record", error);

	free(reader->strings);
	reader->strings = malloc(total + 1);
	if (reader->strings == NULL)
		return util_fail(error, ENOMEM, "no memory for %zu bytes of strings", total);
	total = 0;
	for (unsigned int i = 0; i < layout->section_count; i++) {
		sections[i].data = reader->strings + total;
		total += sections[i].size;
	}
	return take(reader, reader->strings, total, error);
}

static void
copy_name(char out[CAPTURE_NAME_SIZE], const char in[CAPTURE_NAME_SIZE])
{
	util_escape(out, CAPTURE_NAME_SIZE, in, strnlen(in, CAPTURE_NAME_SIZE));
}

static int
read_setup(struct capture_reader *reader, uint32_t length, struct util_error *error)
{
	struct layout_setup layout;
	int ret;

	if (length < sizeof(layout))
		return damaged(reader, "a setup record is too short", error);
	ret = take(reader, &layout, sizeof(layout), error);
	if (ret < 0)
		return ret;
	copy_name(reader->device.name, layout.name);
	copy_name(reader->device.fw_version, layout.fw_version);
	reader->device.frequency_khz = le32toh(layout.frequency_khz);
	reader->device.model = (le32toh(layout.flags) & LAYOUT_MODEL) != 0;
	reader->setup = (struct fwtrace_setup){
		.trc_ver = layout.trc_ver,
		.first_string_event = layout.first_string_event,
		.string_event_count = layout.string_event_count,
		.section_count = layout.section_count,
	};
	return read_sections(reader, &layout, length - sizeof(layout), error);
}

static int
read_block(struct capture_reader *reader, struct capture_item *item, struct util_error *error)
{
	*item = (struct capture_item){.kind = CAPTURE_BLOCK, .block = &reader->block};
	reader->blocks_left--;
	return take(reader, &reader->block, sizeof(reader->block), error);
}

static int
read_word(struct capture_reader *reader, uint32_t length, uint32_t *value, struct util_error *error)
{
	uint32_t word = 0;
	int ret;

	if (length != sizeof(word))
		return damaged(reader, "a record has the wrong length", error);
	ret = take(reader, &word, sizeof(word), error);
	*value = le32toh(word);
	return ret;
}

static int
read_end(struct capture_reader *reader, uint32_t length, struct capture_item *item,
	 struct util_error *error)
{
	uint32_t reason = LAYOUT_CLOSED;
	int ret = read_word(reader, length, &reason, error);

	item->kind = reason == LAYOUT_FULL ? CAPTURE_FULL : CAPTURE_CLOSED;
	if (ret == 0 && fgetc(reader->file) != EOF)
		return damaged(reader, "there is more after its end", error);
	return ret;
}

static int
read_record(struct capture_reader *reader, struct capture_item *item, struct util_error *error)
{
	struct layout_record record;
	uint32_t length;
	int ret;

	reader->record_offset = reader->offset;
	ret = take(reader, &record, sizeof(record), error);
	if (ret < 0)
		return ret;
	length = le32toh(record.length);
	switch (le32toh(record.type)) {
	case LAYOUT_SETUP:
		*item = (struct capture_item){CAPTURE_SETUP, &reader->device, &reader->setup};
		return read_setup(reader, length, error);
	case LAYOUT_BLOCKS:
		if (reader->strings == NULL)
			return damaged(reader, "blocks come before any strings", error);
		if (length == 0 || length % sizeof(reader->block) != 0)
			return damaged(reader, "a record does not hold whole blocks", error);
		reader->blocks_left = length / sizeof(reader->block);
		return read_block(reader, item, error);
	case LAYOUT_GAP:
		item->kind = CAPTURE_GAP;
		return read_word(reader, length, &item->gap_cause, error);
	case LAYOUT_END:
		return read_end(reader, length, item, error);
	default:
		return damaged(reader, "a record of no known type", error);
	}
}

int
capture_read(struct capture_reader *reader, struct capture_item *item, struct util_error *error)
{
	int ret = reader->blocks_left > 0 ? read_block(reader, item, error)
					  : read_record(reader, item, error);

	if (ret != ENDED_EARLY)
		return ret;
	item->kind = reader->offset == reader->record_offset ? CAPTURE_UNCLOSED : CAPTURE_TRUNCATED;
	return 0;
}
