/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

#define MESSAGE_SIZE 2048

__attribute__((format(printf, 1, 0))) static void
complain(const char *format, va_list args)
{
	char message[MESSAGE_SIZE];
	char printable[MESSAGE_SIZE];

	vsnprintf(message, sizeof(message), format, args);
	util_escape(printable, sizeof(printable), message, strlen(message));
	fflush(stdout);
	fprintf(stderr, "dpdk-nicdiag: %s\n", printable);
}

void
cli_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain(format, args);
	va_end(args);
}

int
cli_fail(enum cli_status status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain(format, args);
	va_end(args);
	return status;
}

const char *
cli_style(enum cli_style style)
{
	static const char *const sequences[] = {
		[CLI_PLAIN] = "\033[0m",    [CLI_BOLD] = "\033[1m",   [CLI_GOOD] = "\033[32m",
		[CLI_WARNING] = "\033[33m", [CLI_BAD] = "\033[1;31m",
	};
	static int colour = -1;

	if (colour < 0)
		colour = isatty(STDOUT_FILENO) && getenv("NO_COLOR") == NULL;
	return colour ? sequences[style] : "";
}

int
cli_positive(const char *option, const char *text, uint64_t max, uint64_t *value)
{
	if (util_parse_number(text, max, value) == 0 && *value > 0)
		return CLI_OK;
	return cli_fail(CLI_BAD_USE, "%s: '%s' is not a number from 1 to %" PRIu64, option, text,
			max);
}

void
cli_json_set(json_t *object, const char *key, uint64_t value)
{
	json_object_set_new(object, key,
			    value <= INT64_MAX ? json_integer((json_int_t)value)
					       : json_sprintf("%" PRIu64, value));
}

static void
add_number(struct util_fields *fields, const char *name, uint64_t value)
{
	cli_json_set(UTIL_CONTAINER(fields, struct cli_json, fields)->object, name, value);
}

static void
add_text(struct util_fields *fields, const char *name, const char *value)
{
	json_object_set_new(UTIL_CONTAINER(fields, struct cli_json, fields)->object, name,
			    json_string(value));
}

static void
add_integer(struct util_fields *fields, const char *name, int64_t value)
{
	json_object_set_new(UTIL_CONTAINER(fields, struct cli_json, fields)->object, name,
			    json_integer(value));
}

static struct util_fields *
begin_object(struct util_fields *fields UTIL_UNUSED)
{
	struct cli_json *child = malloc(sizeof(*child));

	if (child == NULL)
		return NULL;
	*child = cli_json_new();
	return &child->fields;
}

static bool
end_object(struct util_fields *fields, const char *name, struct util_fields *child)
{
	struct cli_json *json = UTIL_CONTAINER(child, struct cli_json, fields);

	json_object_set_new(UTIL_CONTAINER(fields, struct cli_json, fields)->object, name,
			    json->object);
	free(json);
	return true;
}

struct cli_json
cli_json_new(void)
{
	return (struct cli_json){{add_number, add_text, add_integer, begin_object, end_object},
				 json_object()};
}

void
cli_json_print(json_t *value)
{
	json_dumpf(value, stdout, JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(value);
}
