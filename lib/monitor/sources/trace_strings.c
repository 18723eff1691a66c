/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <xxhash.h>

#include "trace_strings.h"

#define PIECE_BYTES 256u /* what one command reads */
#define MAX_STRINGS_BYTES (16u << 20)

struct piece {
	unsigned int section;
	uint32_t offset;
	uint32_t size;
};

static struct piece
find_piece(const struct devx_tracer_caps *caps, size_t index)
{
	struct piece piece = {0};

	while (index >= howmany(caps->sections[piece.section].size, PIECE_BYTES))
		index -= howmany(caps->sections[piece.section++].size, PIECE_BYTES);
	piece.offset = (uint32_t)index * PIECE_BYTES;
	piece.size = MIN(PIECE_BYTES, caps->sections[piece.section].size - piece.offset);
	return piece;
}

static int
read_piece(struct monitor *monitor, const struct piece *piece, char *data, struct util_error *error)
{
	return devx_tracer_read_strings(device_of(monitor)->devx, piece->section, piece->offset,
					data, piece->size, error);
}

/* All of the strings take thousands of commands, which close must not wait for. */
static int
check_not_closed(const struct monitor *monitor, struct util_error *error)
{
	return monitor_is_closed(monitor)
		       ? util_fail(error, ECANCELED, "the device is being closed")
		       : 0;
}

static int
allocate(struct strings *strings, struct util_error *error)
{
	const struct devx_tracer_caps *caps = &strings->print.caps;
	size_t bytes = 0;

	for (unsigned int i = 0; i < caps->num_sections; i++) {
		bytes += caps->sections[i].size;
		strings->print.pieces += howmany(caps->sections[i].size, PIECE_BYTES);
	}
	if (bytes > MAX_STRINGS_BYTES)
		return util_fail(error, EFBIG,
				 "the firmware has %zu bytes of strings; the limit is %u", bytes,
				 MAX_STRINGS_BYTES);
	strings->data = malloc(bytes + 1);
	strings->print.hashes = calloc(strings->print.pieces + 1, sizeof(uint64_t));
	if (strings->data == NULL || strings->print.hashes == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the firmware's strings");

	strings->setup = (struct fwtrace_setup){caps->version, caps->first_string_event,
						caps->num_string_events, caps->num_sections};
	bytes = 0;
	for (unsigned int i = 0; i < caps->num_sections; i++) {
		strings->setup.sections[i] = (struct fwtrace_section){
			caps->sections[i].base, caps->sections[i].size, strings->data + bytes};
		bytes += caps->sections[i].size;
	}
	return 0;
}

int
strings_read(struct monitor *monitor, struct strings *strings, struct util_error *error)
{
	struct strings_print *print = &strings->print;
	size_t used = 0;
	int ret;

	memset(strings, 0, sizeof(*strings));
	/* The marks of a change are read first, so that one in mid-read shows at the next check. */
	device_read_version(monitor);
	memcpy(print->fw_version, device_of(monitor)->host.fw_version, sizeof(print->fw_version));
	ret = devx_tracer_query(device_of(monitor)->devx, &print->caps, error);
	print->caps.owner = false;
	if (ret == 0)
		ret = allocate(strings, error);
	for (size_t i = 0; i < print->pieces && ret == 0; i++) {
		struct piece piece = find_piece(&print->caps, i);

		ret = check_not_closed(monitor, error);
		if (ret == 0)
			ret = read_piece(monitor, &piece, strings->data + used, error);
		if (ret == 0)
			print->hashes[i] = XXH3_64bits(strings->data + used, piece.size);
		used += piece.size;
	}
	if (ret < 0)
		strings_free(strings);
	return ret;
}

void
strings_free(struct strings *strings)
{
	free(strings->data);
	free(strings->print.hashes);
	strings->data = NULL;
	strings->print.hashes = NULL;
}

bool
strings_include(const struct fwtrace_setup *setup, const struct strings_print *print)
{
	for (size_t i = 0; i < print->pieces; i++) {
		struct piece piece = find_piece(&print->caps, i);
		const struct fwtrace_section *section = &setup->sections[piece.section];

		if (piece.section >= setup->section_count ||
		    section->base != print->caps.sections[piece.section].base ||
		    section->size < piece.offset + piece.size ||
		    XXH3_64bits(section->data + piece.offset, piece.size) != print->hashes[i])
			return false;
	}
	return true;
}

static int
piece_changed(struct monitor *monitor, const struct strings_print *print, size_t index,
	      struct util_error *error)
{
	struct piece piece = find_piece(&print->caps, index);
	char data[PIECE_BYTES];
	int ret = read_piece(monitor, &piece, data, error);

	return ret < 0 ? ret : XXH3_64bits(data, piece.size) != print->hashes[index];
}

int
strings_changed(struct monitor *monitor, struct strings_print *print,
		const struct devx_tracer_caps *caps, bool whole, struct util_error *error)
{
	struct devx_tracer_caps layout;
	int ret = 0;

	memcpy(&layout, caps, sizeof(layout));
	layout.owner = false;
	device_read_version(monitor);
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c) */
	if (memcmp(&layout, &print->caps, sizeof(layout)) != 0 ||
	    strcmp(print->fw_version, device_of(monitor)->host.fw_version) != 0)
		return 1;
	for (size_t i = 0; i < (whole ? print->pieces : MIN(print->pieces, 1)) && ret == 0; i++) {
		ret = whole ? check_not_closed(monitor, error) : 0;
		if (ret == 0)
			ret = piece_changed(monitor, print, i, error);
	}
	/* In time, this finds a change that leaves the layout and the first piece as they were. */
	if (ret == 0 && !whole && print->pieces > 1)
		ret = piece_changed(monitor, print, 1 + print->next_sample++ % (print->pieces - 1),
				    error);
	return ret;
}
