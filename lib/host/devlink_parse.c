/* SPDX-License-Identifier: BSD-3-Clause */

/* devlink's replies about health. The names in a dump are those of Linux's mlx5/core/health.c. */

#include <linux/devlink.h>
#include <linux/genetlink.h>
#include <string.h>

#include "host_netlink.h"
#include "prm.h"

#define REPORTER_STATE_HEALTHY 0
#define STALL_MISSES 3 /* polls with an unchanged counter, after which the kernel reports */

static const struct {
	const char *name;
	unsigned int field;
} buffer_fields[] = {
	{"assert_exit_ptr", PRM_HEALTH_EXIT_POINTER},
	{"assert_callra", PRM_HEALTH_CALLER},
	{"time", PRM_HEALTH_TIME},
	{"raw_fw_ver", PRM_HEALTH_FW_VERSION},
	{"hw_id", PRM_HEALTH_HW_ID},
	{"rfr", PRM_HEALTH_RFR},
	{"crr", PRM_HEALTH_CRR},
	{"severity", PRM_HEALTH_SEVERITY},
	{"irisc_index", PRM_HEALTH_PROCESSOR},
	{"synd", PRM_HEALTH_SYNDROME},
	{"ext_synd", PRM_HEALTH_EXT_SYNDROME},
};

static uint64_t
number_in(const struct nlattr *nest, uint16_t type)
{
	uint64_t value = 0;

	netlink_number(netlink_find_nested(nest, type), &value);
	return value;
}

int
devlink_parse_reporter(const struct nlmsghdr *message, void *host_reporter)
{
	const struct nlattr *nest =
		netlink_find(message, GENL_HDRLEN, DEVLINK_ATTR_HEALTH_REPORTER);
	struct host_reporter *reporter = host_reporter;

	netlink_text(netlink_find_nested(nest, DEVLINK_ATTR_HEALTH_REPORTER_NAME), reporter->name,
		     sizeof(reporter->name));
	reporter->in_error =
		number_in(nest, DEVLINK_ATTR_HEALTH_REPORTER_STATE) != REPORTER_STATE_HEALTHY;
	reporter->errors = number_in(nest, DEVLINK_ATTR_HEALTH_REPORTER_ERR_COUNT);
	reporter->recoveries = number_in(nest, DEVLINK_ATTR_HEALTH_REPORTER_RECOVER_COUNT);
	reporter->can_dump =
		netlink_find_nested(nest, DEVLINK_ATTR_HEALTH_REPORTER_AUTO_DUMP) != NULL;
	reporter->has_dump =
		netlink_find_nested(nest, DEVLINK_ATTR_HEALTH_REPORTER_DUMP_TS) != NULL;
	reporter->dump_time_ns = number_in(nest, DEVLINK_ATTR_HEALTH_REPORTER_DUMP_TS_NS);
	return MNL_CB_OK;
}

static bool
is_named(const struct fmsg_parser *parser, const char *name)
{
	return strcmp(parser->name, name) == 0;
}

static void
take_name(struct fmsg_parser *parser, const struct nlattr *attribute)
{
	struct fault_health *health = parser->health;

	netlink_text(attribute, parser->name, sizeof(parser->name));
	parser->index = 0;
	if (is_named(parser, "dump fw traces"))
		parser->in_buffer = false;
	if (!is_named(parser, "health buffer"))
		return;
	parser->in_buffer = true;
	memset(health->buffer, 0, sizeof(health->buffer));
	health->present |=
		FAULT_HEALTH_HAS_SYNDROME | FAULT_HEALTH_HAS_BUFFER | FAULT_HEALTH_NO_FW_VERSION;
}

static void
take_buffer_field(struct fmsg_parser *parser, uint32_t value)
{
	struct fault_health *health = parser->health;

	if (is_named(parser, "assert_var") && parser->index < PRM_HEALTH_ASSERT_WORDS)
		prm_set(health->buffer,
			PRM_FIELD(PRM_HEALTH_ASSERT_AT + parser->index * sizeof(value), 31, 0),
			value);
	for (size_t i = 0; i < UTIL_DIM(buffer_fields); i++)
		if (is_named(parser, buffer_fields[i].name))
			prm_set(health->buffer, buffer_fields[i].field, value);
	/* Where the firmware gives none, the kernel says "error", and we cannot tell. */
	if (is_named(parser, "severity"))
		prm_set(health->buffer, PRM_HEALTH_SEVERITY_VALID, 1);
	if (is_named(parser, "raw_fw_ver"))
		health->present &= ~FAULT_HEALTH_NO_FW_VERSION;
}

static void
take_syndrome(struct fault_health *health, uint8_t syndrome)
{
	/* A buffer that came with another syndrome is about another fault. */
	if (prm_get(health->buffer, PRM_HEALTH_SYNDROME) != syndrome) {
		health->present &= ~(FAULT_HEALTH_HAS_BUFFER | FAULT_HEALTH_NO_FW_VERSION);
		memset(health->buffer, 0, sizeof(health->buffer));
	}
	prm_set(health->buffer, PRM_HEALTH_SYNDROME, syndrome);
	health->present |= FAULT_HEALTH_HAS_SYNDROME;
}

static void
take_number(struct fmsg_parser *parser, uint64_t value)
{
	if (parser->in_buffer) {
		take_buffer_field(parser, value);
	} else if (is_named(parser, "Syndrome") || is_named(parser, "syndrome")) {
		take_syndrome(parser->health, value);
	} else if (is_named(parser, "fw_miss_counter")) {
		parser->health->present |= FAULT_HEALTH_HAS_STALL;
		parser->health->stalled = value >= STALL_MISSES;
	} else if (is_named(parser, "timestamp")) {
		parser->message.ticks = value;
	} else if (is_named(parser, "lost")) {
		parser->message.lost = value != 0;
	} else if (is_named(parser, "event_id")) {
		parser->message.event_id = value;
	}
}

static void
take_value(struct fmsg_parser *parser, const struct nlattr *attribute)
{
	uint64_t value;

	/* The text is the last part of a message. */
	if (is_named(parser, "msg") && parser->sink != NULL) {
		parser->message.text = mnl_attr_get_payload(attribute);
		parser->message.length =
			strnlen(parser->message.text, mnl_attr_get_payload_len(attribute));
		parser->sink->message(parser->sink, &parser->message);
	} else if (netlink_number(attribute, &value)) {
		take_number(parser, value);
	}
	parser->index++;
}

int
devlink_parse_fmsg(const struct nlmsghdr *message, void *fmsg_parser)
{
	const struct nlattr *nest = netlink_find(message, GENL_HDRLEN, DEVLINK_ATTR_FMSG);
	const struct nlattr *attribute;

	if (nest == NULL)
		return MNL_CB_OK;
	mnl_attr_for_each_nested(attribute, nest) {
		if (mnl_attr_get_type(attribute) == DEVLINK_ATTR_FMSG_OBJ_NAME)
			take_name(fmsg_parser, attribute);
		else if (mnl_attr_get_type(attribute) == DEVLINK_ATTR_FMSG_OBJ_VALUE_DATA)
			take_value(fmsg_parser, attribute);
	}
	return MNL_CB_OK;
}
