/* SPDX-License-Identifier: BSD-3-Clause */

/* The device arguments. */

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "monitor.h"

#define KIB 1024u
#define MIB (KIB * KIB)
#define SECONDS_PER_DAY 86400
#define MS_PER_HOUR 3600000

enum syntax {
	TEXT,
	WORD,
	NUMBER,
	NUMBER_OR_OFF,
	SIZE,
};

struct argument {
	const char *key;
	size_t offset;
	size_t size;
	enum syntax syntax;
	const char *allowed;
	uint32_t min;
	uint32_t max;
	const char *words[4]; /* in the order of their values */
};

#define KEY(key) \
#key, offsetof(struct monitor_config, key), sizeof(((struct monitor_config *)0)->key)

static const struct argument arguments[] = {
	{KEY(dev), TEXT, "an RDMA device, a PCI address, a netdev or model"},
	{KEY(rdma_port), NUMBER, "a port number from 1 to 255", 1, UINT8_MAX},
	{KEY(attach), TEXT, "the name or PCI address of a DPDK port, or all"},
	{KEY(port), WORD, "diag or data", .words = {"diag", "data"}},
	{KEY(trace), WORD, "auto, kernel, own or off", .words = {"auto", "kernel", "own", "off"}},
	{KEY(trace_size), SIZE, "a power of two from 4K to 256M", 4 * KIB, 256 * MIB},
	{KEY(trace_mask), NUMBER, "a 32-bit number, decimal or with 0x", 0, UINT32_MAX},
	{KEY(trace_level), WORD, "debug, info, warning or error",
	 .words = {"debug", "info", "warning", "error"}},
	{KEY(trace_rate), NUMBER, "messages a second up to 1000000000, or 0 for no limit", 0,
	 NS_PER_SEC},
	{KEY(capture), TEXT, "the path of a file"},
	{KEY(auto_dump), NUMBER, "seconds up to 86400, or 0 for off", 0, SECONDS_PER_DAY},
	{KEY(interval_ms), NUMBER, "milliseconds from 10 to 3600000", 10, MS_PER_HOUR},
	{KEY(qp_scan), NUMBER_OR_OFF, "milliseconds from 100 to 3600000, or 0 for off", 100,
	 MS_PER_HOUR},
	{KEY(journal), TEXT, "the path of a file"},
	{KEY(scenario), TEXT, "the path of a file"},
	{KEY(wait), NUMBER, "1 to wait for the port of attach=, or 0", 0, 1},
	{KEY(state_dir), TEXT, "the path of a directory"},
	{KEY(thresholds), TEXT, "the path of a file"},
};

static const struct argument *
find_argument(const char *key)
{
	for (size_t i = 0; i < UTIL_DIM(arguments); i++) {
		if (strcmp(key, arguments[i].key) == 0)
			return &arguments[i];
	}
	return NULL;
}

static uint32_t
given_bit(const struct argument *argument)
{
	return 1u << (argument - arguments);
}

bool
monitor_config_given(const struct monitor_config *config, const char *key)
{
	return (config->given & given_bit(find_argument(key))) != 0;
}

static bool
names_model(const struct monitor_config *config)
{
	return strcmp(config->dev, "model") == 0;
}

static bool
parse_size(const char *text, uint64_t *size)
{
	char digits[32];
	size_t length = strlen(text);
	int suffix = toupper((unsigned char)text[length - 1]);
	uint64_t unit = suffix == 'K' ? KIB : suffix == 'M' ? MIB : 1;

	if (length >= sizeof(digits))
		return false;
	snprintf(digits, length + (unit == 1), "%s", text);
	if (util_parse_number(digits, UINT32_MAX, size) < 0)
		return false;
	*size *= unit;
	return powerof2(*size);
}

static bool
parse_number(const struct argument *argument, const char *text, uint64_t *number)
{
	if (argument->syntax == WORD) {
		for (*number = 0; *number < UTIL_DIM(argument->words); ++*number) {
			const char *word = argument->words[*number];

			if (word != NULL && strcasecmp(text, word) == 0)
				return true;
		}
		return false;
	}
	if (argument->syntax == SIZE ? !parse_size(text, number)
				     : util_parse_number(text, UINT32_MAX, number) < 0)
		return false;
	return (*number >= argument->min && *number <= argument->max) ||
	       (*number == 0 && argument->syntax == NUMBER_OR_OFF);
}

static int
refuse_key(const char *key, struct util_error *error)
{
	char keys[sizeof(error->text)];
	size_t used = 0;

	for (size_t i = 0; i < UTIL_DIM(arguments); i++)
		used += (size_t)snprintf(keys + used, sizeof(keys) - used, "%s%s", i ? ", " : "",
					 arguments[i].key);
	return util_fail(error, EINVAL, "unknown argument '%.40s'; the arguments are %s", key,
			 keys);
}

void
monitor_config_init(struct monitor_config *config)
{
	*config = (struct monitor_config){.trace_size = 256 * KIB, .interval_ms = 1000};
}

int
monitor_config_set(struct monitor_config *config, const char *key, const char *value,
		   struct util_error *error)
{
	const struct argument *argument = find_argument(key);
	uint64_t number;
	void *member;
	size_t used;

	if (argument == NULL)
		return refuse_key(key, error);
	if ((config->given & given_bit(argument)) != 0)
		return util_fail(error, EINVAL, "%s= is given twice", key);
	if (value == NULL || value[0] == '\0')
		return util_fail(error, EINVAL, "%s= needs a value: %s", key, argument->allowed);

	member = (char *)config + argument->offset;
	if (argument->syntax == TEXT) {
		if ((size_t)snprintf(member, argument->size, "%s", value) >= argument->size)
			return util_fail(error, EINVAL, "%s= is longer than %zu characters", key,
					 argument->size - 1);
	} else {
		if (!parse_number(argument, value, &number))
			return util_fail(error, EINVAL, "%s=%.40s is not valid; give %s", key,
					 value, argument->allowed);
		*(uint32_t *)member = (uint32_t)number;
	}
	config->given |= given_bit(argument);
	used = strlen(config->arguments);
	snprintf(config->arguments + used, sizeof(config->arguments) - used, "%s%s=%s",
		 used > 0 ? "," : "", key, value);
	return 0;
}

int
monitor_config_check(const struct monitor_config *config, struct util_error *error)
{
	if (monitor_config_given(config, "attach") && monitor_config_given(config, "port"))
		return util_fail(error, EINVAL, "port= cannot go with attach=, which adds no port");
	if (config->wait && !monitor_config_given(config, "attach"))
		return util_fail(error, EINVAL, "wait= needs attach=");
	if (monitor_config_given(config, "scenario") && !names_model(config))
		return util_fail(error, EINVAL, "scenario= needs dev=model");
	if (names_model(config) && config->rdma_port > 1)
		return util_fail(error, EINVAL, "rdma_port=%u is not valid; the model has port 1",
				 config->rdma_port);
	if (monitor_config_given(config, "capture") &&
	    (config->trace == MONITOR_TRACE_KERNEL || config->trace == MONITOR_TRACE_OFF))
		return util_fail(
			error, EINVAL,
			"capture= needs trace=own or auto: only our own buffer has blocks");
	return 0;
}
