/* SPDX-License-Identifier: BSD-3-Clause */

/* The ways into the poll step. None waits: what finds no room is counted. */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core.h"

bool
post_has_room(struct monitor *monitor, enum post_fifo which)
{
	struct inputs *inputs = &monitor->inputs;
	struct fifo *fifos[] = {&inputs->errors, &inputs->records, &inputs->messages};

	return fifo_used(fifos[which]) <= fifos[which]->capacity / 2;
}

bool
post_wait(struct monitor *monitor)
{
	struct inputs *inputs = &monitor->inputs;
	uint64_t messages_end = inputs->messages.head, records_end = inputs->records.head;

	while (inputs->messages.tail < messages_end || inputs->records.tail < records_end) {
		if (monitor->close.finishing)
			return false;
		usleep(FAST_TICK_NS / NS_PER_US);
	}
	return true;
}

void
monitor_post(struct monitor *monitor, const struct record *record)
{
	bool floods = record->kind == RECORD_EVENT || record->kind == RECORD_COUNTER ||
		      record->kind == RECORD_READING || record->kind == RECORD_RECOVERY;
	struct record *item =
		fifo_claim(&monitor->inputs.records, fifo_limit(&monitor->inputs.records, floods));

	if (item == NULL) {
		count_drop(&monitor->inputs.record_drops);
		return;
	}
	memcpy(item, record, record_size(record));
	if (item->time_ns == 0)
		record_stamp(item);
	fifo_publish(item);
}

void
monitor_set_fact(struct monitor *monitor, const char *name, const char *value)
{
	if (monitor_journal(monitor) != NULL)
		journal_set_fact(monitor->journal, name, value ?: "");
}

void
post_notice(struct monitor *monitor, int level, const char *format, ...)
{
	struct record record = {.kind = RECORD_NOTICE, .notice.level = (uint8_t)level};
	char text[RECORD_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	util_escape(record.notice.text, sizeof(record.notice.text), text, strlen(text));
	monitor_post(monitor, &record);
}

void
post_gap(struct monitor *monitor, enum record_gap_cause cause)
{
	monitor_post(monitor, &(struct record){.kind = RECORD_GAP, .gap.cause = cause});
}

void
post_eqe(struct monitor *monitor, const uint8_t *eqe)
{
	struct record record = {.kind = RECORD_EVENT, .flags = RECORD_APPROXIMATE};
	unsigned int type = prm_get(eqe, PRM_EQE_TYPE), subtype = prm_get(eqe, PRM_EQE_SUBTYPE);

	if (fault_from_eqe(&record.error, eqe)) {
		/* The command thread adds the count of violations, and arms the DCT again. */
		if (record.error.cause != FAULT_CAUSE_KEY_VIOLATION ||
		    !watch_post_violation(monitor, &record.error))
			monitor_report(monitor, &record.error);
		return;
	}
	if ((type == PRM_EVENT_GENERAL && subtype == PRM_GENERAL_LIVE_PATCH) ||
	    (type == PRM_EVENT_TRACER && subtype == PRM_TRACER_STRINGS))
		source_request(monitor, SOURCE_FIRMWARE_CHANGED);
	if (type == PRM_EVENT_PORT_CHANGE)
		source_request(monitor, SOURCE_PORT_CHANGED);
	if (type == PRM_EVENT_PORT_MODULE || type == PRM_EVENT_TEMPERATURE ||
	    type == PRM_EVENT_GENERAL)
		source_request(monitor, SOURCE_MODULE_CHANGED);
	if (type == PRM_EVENT_TRACER) {
		/* We poll the buffer, and the messages themselves say that they came. */
		if (subtype == PRM_TRACER_AVAILABLE)
			return;
		source_request(monitor, SOURCE_TRACER_CHANGED);
	}
	memcpy(record.eqe, eqe, sizeof(record.eqe));
	monitor_post(monitor, &record);
}

/* Linux prints each event of an unknown string as 16 hex digits. */
static bool
is_raw_event(const char *text)
{
	const size_t digits = 2 * sizeof(uint64_t);

	text += strncmp(text, "0x", 2) == 0 ? 2 : 0;
	return strlen(text) == digits && strspn(text, "0123456789abcdef") == digits;
}

bool
post_message(struct monitor *monitor, const struct host_message *message, uint8_t flags)
{
	struct record *record =
		fifo_claim(&monitor->inputs.messages, monitor->inputs.messages.capacity);
	size_t length = strnlen(message->text, message->length);
	char whole[2 * RECORD_TEXT_SIZE];

	if (record == NULL)
		return false;
	if (length > 0 && message->text[length - 1] == '\n')
		length--;
	*record = (struct record){
		.kind = RECORD_FW,
		.flags = RECORD_HAS_TICKS,
		.ticks = message->ticks,
		.time_ns = message->time_ns,
		.fw = {.event_id = message->event_id, .flags = flags},
	};
	record->fw.length =
		util_escape(record->fw.msg, sizeof(record->fw.msg), message->text, length);
	if (util_escape(whole, sizeof(whole), message->text, length) > record->fw.length)
		record->fw.flags |= RECORD_FW_TRUNCATED;
	if (message->lost)
		record->fw.flags |= RECORD_FW_LOST;
	if (is_raw_event(record->fw.msg))
		record->fw.flags |= RECORD_FW_UNKNOWN_STRING;
	fifo_publish(record);
	return true;
}

bool
post_message_gap(struct monitor *monitor, uint64_t dropped)
{
	struct fifo *fifo = &monitor->inputs.messages;
	struct record *record = fifo_claim(fifo, fifo->capacity);

	if (record == NULL)
		return false;
	*record = (struct record){
		.kind = RECORD_GAP,
		.gap = {.cause = RECORD_GAP_KERNEL_TRACE, .dropped = dropped},
	};
	fifo_publish(record);
	return true;
}
