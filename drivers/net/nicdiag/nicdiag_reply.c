/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>

#include "nicdiag_reply.h"

/* The library silently drops what goes past 16 KiB. The rest is for the reply's top level. */
#define CHILDREN_BYTES (15 * 1024)
#define PIECE_BYTES (RTE_TEL_MAX_STRING_LEN - 1)
#define PUNCTUATION_BYTES (sizeof("\"\":\"\",") - 1)

static void
account(struct nicdiag_reply *reply, const char *name, size_t value_bytes)
{
	reply->bytes += strlen(name) + PUNCTUATION_BYTES + value_bytes;
	reply->entries++;
}

static void
add_number(struct util_fields *fields, const char *name, uint64_t value)
{
	struct nicdiag_reply *reply = UTIL_CONTAINER(fields, struct nicdiag_reply, fields);

	rte_tel_data_add_dict_uint(reply->dict, name, value);
	account(reply, name, (size_t)snprintf(NULL, 0, "%" PRIu64, value));
}

static void
add_text(struct util_fields *fields, const char *name, const char *value)
{
	struct nicdiag_reply *reply = UTIL_CONTAINER(fields, struct nicdiag_reply, fields);
	char key[RTE_TEL_MAX_STRING_LEN], piece[RTE_TEL_MAX_STRING_LEN];
	unsigned int number = 1;

	snprintf(key, sizeof(key), "%s", name);
	do {
		size_t length = strnlen(value, PIECE_BYTES);
		size_t escapes = 0;

		snprintf(piece, sizeof(piece), "%s", value);
		for (size_t i = 0; i < length; i++)
			escapes += piece[i] == '"' || piece[i] == '\\';
		rte_tel_data_add_dict_string(reply->dict, key, piece);
		account(reply, key, length + escapes);
		value += length;
		snprintf(key, sizeof(key), "%s_%u", name, ++number);
	} while (*value != '\0');
}

static void
add_integer(struct util_fields *fields, const char *name, int64_t value)
{
	struct nicdiag_reply *reply = UTIL_CONTAINER(fields, struct nicdiag_reply, fields);

	rte_tel_data_add_dict_int(reply->dict, name, (int)value);
	account(reply, name, (size_t)snprintf(NULL, 0, "%" PRId64, value));
}

static struct util_fields *
begin_dict(struct util_fields *fields __rte_unused)
{
	struct nicdiag_reply *child = malloc(sizeof(*child));
	struct util_error error;

	if (child != NULL && nicdiag_reply_new(child, &error) == 0)
		return &child->fields;
	free(child);
	return NULL;
}

static bool
end_dict(struct util_fields *fields, const char *name, struct util_fields *child)
{
	bool fits = nicdiag_reply_nest((struct nicdiag_reply *)fields, name,
				       (struct nicdiag_reply *)child);

	free(child);
	return fits;
}

void
nicdiag_reply_start(struct nicdiag_reply *reply, struct rte_tel_data *dict)
{
	*reply = (struct nicdiag_reply){
		.fields = {add_number, add_text, add_integer, begin_dict, end_dict}, .dict = dict};
	rte_tel_data_start_dict(dict);
}

int
nicdiag_reply_new(struct nicdiag_reply *reply, struct util_error *error)
{
	struct rte_tel_data *dict = rte_tel_data_alloc();

	if (dict == NULL) {
		util_fail(error, ENOMEM, "cannot allocate the reply");
		return -ENOMEM;
	}
	nicdiag_reply_start(reply, dict);
	return 0;
}

bool
nicdiag_reply_nest(struct nicdiag_reply *parent, const char *name, struct nicdiag_reply *child)
{
	if (parent->entries > 0 && (parent->bytes + child->bytes > CHILDREN_BYTES ||
				    parent->entries == RTE_TEL_MAX_DICT_ENTRIES)) {
		rte_tel_data_free(child->dict);
		return false;
	}
	rte_tel_data_add_dict_container(parent->dict, name, child->dict, 0);
	account(parent, name, child->bytes);
	return true;
}
