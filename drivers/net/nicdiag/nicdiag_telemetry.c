/* SPDX-License-Identifier: BSD-3-Clause */

/* Passes telemetry's commands to the monitor, and fits its replies into telemetry's limits. */

#include <inttypes.h>

#include "nicdiag.h"

/* The library silently drops what goes past 16 KiB. The rest is for a reply's last short values. */
#define NESTED_BYTES (15 * 1024)
#define PIECE_BYTES (RTE_TEL_MAX_STRING_LEN - 1)
#define PUNCTUATION_BYTES (sizeof("\"\":\"\",") - 1)
#define NUMBER_SIZE sizeof("-9223372036854775808")
#define ECHO_SIZE 255 /* above a name and a cursor, yet it fits beside a full page */

struct dictionary {
	struct util_fields fields;
	struct rte_tel_data *data;
	size_t bytes; /* as JSON, at most */
	size_t room;
	unsigned int entries;
};

static struct dictionary *
dictionary_of(struct util_fields *fields)
{
	return UTIL_CONTAINER(fields, struct dictionary, fields);
}

static void
account(struct dictionary *dictionary, const char *name, size_t value_bytes)
{
	dictionary->bytes += strlen(name) + PUNCTUATION_BYTES + value_bytes;
	dictionary->entries++;
}

static void
add_number(struct util_fields *fields, const char *name, uint64_t value)
{
	rte_tel_data_add_dict_uint(dictionary_of(fields)->data, name, value);
	account(dictionary_of(fields), name, (size_t)snprintf(NULL, 0, "%" PRIu64, value));
}

/* Text that is too long for one value goes on under KEY_2, KEY_3 and so on. */
static void
add_text(struct util_fields *fields, const char *name, const char *value)
{
	char key[RTE_TEL_MAX_STRING_LEN], piece[RTE_TEL_MAX_STRING_LEN];
	unsigned int number = 1;

	snprintf(key, sizeof(key), "%s", name);
	do {
		size_t length = strnlen(value, PIECE_BYTES);
		size_t escapes = 0;

		snprintf(piece, sizeof(piece), "%s", value);
		for (size_t i = 0; i < length; i++)
			escapes += piece[i] == '"' || piece[i] == '\\';
		rte_tel_data_add_dict_string(dictionary_of(fields)->data, key, piece);
		account(dictionary_of(fields), key, length + escapes);
		value += length;
		snprintf(key, sizeof(key), "%s_%u", name, ++number);
	} while (*value != '\0');
}

static void
add_integer(struct util_fields *fields, const char *name, int64_t value)
{
	char digits[NUMBER_SIZE];

	snprintf(digits, sizeof(digits), "%" PRId64, value);
	if (value >= 0) {
		add_number(fields, name, (uint64_t)value);
	} else if (value < INT_MIN) {
		/* DPDK 22.11 has no wider signed type, and a number must never be cut. */
		add_text(fields, name, digits);
	} else {
		rte_tel_data_add_dict_int(dictionary_of(fields)->data, name, (int)value);
		account(dictionary_of(fields), name, strlen(digits));
	}
}

static struct util_fields *
begin_nested(struct util_fields *fields)
{
	const struct dictionary *parent = dictionary_of(fields);
	size_t used = parent->bytes + RTE_TEL_MAX_STRING_LEN;
	struct dictionary *child = calloc(1, sizeof(*child));
	struct rte_tel_data *data = child != NULL ? rte_tel_data_alloc() : NULL;

	if (data == NULL) {
		free(child);
		return NULL;
	}
	rte_tel_data_start_dict(data);
	child->fields = *fields;
	child->data = data;
	child->room = parent->room > used ? parent->room - used : 0;
	return &child->fields;
}

static bool
end_nested(struct util_fields *fields, const char *name, struct util_fields *nested)
{
	struct dictionary *parent = dictionary_of(fields), *child = dictionary_of(nested);
	bool added = parent->bytes + child->bytes <= parent->room &&
		     parent->entries < RTE_TEL_MAX_DICT_ENTRIES &&
		     rte_tel_data_add_dict_container(parent->data, name, child->data, 0) != -EINVAL;

	if (added)
		account(parent, name, child->bytes);
	else
		rte_tel_data_free(child->data);
	free(child);
	return added;
}

/* It always succeeds, since for a failure the library sends null and no reason. */
static int
handle_command(const char *command, const char *params, struct rte_tel_data *data)
{
	struct dictionary reply = {
		.fields = {add_number, add_text, add_integer, begin_nested, end_nested},
		.data = data,
		.room = NESTED_BYTES,
	};
	struct util_error error;
	char echo[ECHO_SIZE];

	params = params != NULL ? params : "";
	util_escape(echo, sizeof(echo), params, strlen(params));
	rte_tel_data_start_dict(data);
	if (strcmp(command, "/nicdiag/save_trace") != 0)
		monitor_query(command, params, &reply.fields);
	else if (nicdiag_trace_save(&reply.fields, &error) < 0)
		add_text(&reply.fields, "error", error.text);
	/*
	 * Before 26.07 the library splits requests with strtok(), so one can arrive with another
	 * client's parameters, or none. This lets its client see that.
	 */
	add_text(&reply.fields, "params", echo);
	return 0;
}

static int
handle_list(const char *command __rte_unused, const char *params __rte_unused,
	    struct rte_tel_data *data)
{
	struct monitor *monitors[MONITOR_MAX_DEVICES];
	unsigned int count = monitor_hold_all(monitors);

	rte_tel_data_start_array(data, RTE_TEL_STRING_VAL);
	for (unsigned int i = 0; i < count; i++) {
		rte_tel_data_add_array_string(data, monitor_name(monitors[i]));
		monitor_drop(monitors[i]);
	}
	return 0;
}

void
nicdiag_telemetry_register(void)
{
	const struct monitor_command *command;

	rte_telemetry_register_cmd("/nicdiag/list", handle_list,
				   "The names of the nicdiag devices. Takes no parameters");
	rte_telemetry_register_cmd("/nicdiag/save_trace", handle_command,
				   "Saves the trace in EAL's trace directory. Takes no parameters");
	for (size_t i = 0; (command = monitor_command_at(i)) != NULL; i++)
		rte_telemetry_register_cmd(command->name, handle_command, command->help);
}
