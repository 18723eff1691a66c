/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An entry is a record as a JSON object, the same whether it came from a journal or from
 * a process. Every text in it is printable, but any key may be missing or of the wrong type.
 */

#ifndef ENTRY_H
#define ENTRY_H

#include <limits.h>

#include "cli.h"
#include "record.h"

#define TIME_TEXT_SIZE 48
#define LABEL_SIZE 256

json_t *entry_from_record(const struct record *record);

/* For any object: "" and 0 stand for what is missing. */
const char *get_text(const json_t *object, const char *key);
uint64_t get_number(const json_t *object, const char *key);
bool has_key(const json_t *object, const char *key);
bool text_is(const json_t *object, const char *key, const char *value);
/* Sets a text, made printable. */
void set_text(json_t *object, const char *key, const char *text);
/* The file that a path names, though it was made printable. */
const char *real_path(const char *printable, char path[PATH_MAX]);
/* A new array of an object's values, for a list that is keyed "0", "1" and so on. */
json_t *values_of(json_t *object);

/* An entry's time on the clock that never steps. Order and ages come from this alone. */
static inline uint64_t
entry_monotonic_ns(const json_t *entry)
{
	return get_number(entry, "monotonic_ns");
}

/* 0 for a kind that this version does not know. */
enum record_kind entry_kind(const json_t *entry);
int entry_level(const json_t *entry);
bool entry_is_flush(const json_t *entry);

/* Times are local. The zone is the offset from UTC at that time. */
const char *format_time(uint64_t time_ns, char text[TIME_TEXT_SIZE]);
const char *format_zone(uint64_t time_ns, char text[TIME_TEXT_SIZE]);
/* Such as "12 s" or "3 h". */
const char *format_duration(uint64_t duration_ns, char text[TIME_TEXT_SIZE]);

#define ENTRY_TEXT_SIZE (RECORD_ESCAPED_SIZE + 128)

/* What the entry says, with no time or kind. */
const char *entry_text(const json_t *entry, char text[ENTRY_TEXT_SIZE]);
/* One line of the timeline. @device may be NULL. */
void entry_print(const json_t *entry, const char *device);

/* Names a device from its info, and says so if it is the model. The caller releases the string. */
json_t *device_title(const json_t *info);

static inline const char *
plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif /* ENTRY_H */
