/* SPDX-License-Identifier: BSD-3-Clause */

/* What is read, how often and in which way, and what happens after a refusal. */

#include <errno.h>
#include <stdlib.h>

#include "link_private.h"

/* After a failure, the longest waits for what has worked before, and for what never has. */
#define RETRY_FAILED_NS (60 * NS_PER_SEC)
#define RETRY_REFUSED_NS (3600 * NS_PER_SEC)

#define FOLLOWS_LINK .follows_link = true

static link_step_function deliver_state, kernel_slot_power;

/*
 * The periods keep a healthy port under 11 firmware commands a second in either way, and still show
 * every fault within 5 s. Each step by register is one command, and pause is one for each priority
 * that has it. `ethtool -S` is up to 39.
 */
static const struct link_step port_steps[] = {
	{"link", "its state", 1, {register_state, sysfs_state}},
	{"link", "whether it is set down", 2, {register_admin, sysfs_admin}, FOLLOWS_LINK},
	{"link", "why it is down", 2, {register_reason, ethtool_reason}, FOLLOWS_LINK},
	{NULL, NULL, 1, {deliver_state, deliver_state}},
	{"link", "its speed", 60, {register_speed, ethtool_speed}, FOLLOWS_LINK},
	{"link", "its FEC mode", 60, {register_fec, ethtool_fec}, FOLLOWS_LINK},
	/* This comes before the other counters, since it shows whether they have restarted. */
	{"port", "the link's drops", 2, {register_physical_counters}, PRM_PPCNT_PHY, FOLLOWS_LINK},
	{"port", "the wire's errors", 1, {register_basic_counters}, PRM_PPCNT_IEEE_802_3},
	{"port", "discards", 1, {register_discards}, PRM_PPCNT_RFC_2863},
	{"port", "bit errors", 2, {register_counters}, PRM_PPCNT_PHY_STATISTICS},
	{"port", "the buffer's fullness", 4, {register_counters}, PRM_PPCNT_EXTENDED},
	{"port", "the pause settings", 4, {register_pause_settings}},
	{"port", "pause times", 2, {register_pause}, PRM_PPCNT_PER_PRIORITY},
	{"port", "the vport's packets", 4, {register_vport}},
	{"port", "the counters", 4, {NULL, ethtool_counters}, FOLLOWS_LINK},
	{"port", "the counters", 4, {NULL, sysfs_ib_counters}, FOLLOWS_LINK},
	{"pcie_stalls", "the card's PCIe counters", 4, {register_pcie_counters}},
	{"slot_power", "the slot's power", 4, {register_slot, kernel_slot_power}},
	{"card_temperature", "the sensor", 4, {register_temperature, sysfs_temperature}},
};

/* The link says whether there is a module to ask. */
static const struct link_step module_steps[] = {
	{"module", "the link's state", 4, {register_state, sysfs_state}},
	{NULL, NULL, 4, {register_admin, sysfs_admin}, FOLLOWS_LINK},
	{NULL, NULL, 4, {register_reason, ethtool_reason}, FOLLOWS_LINK},
	{"module", "the module", 4, {register_module, ethtool_module}, FOLLOWS_LINK},
};

static const struct link_step slot_steps[] = {
	{"pcie_path", "the PCIe links", 4, {NULL, slot_links}},
	{"pcie_errors", "PCIe errors", 4, {NULL, slot_errors}},
	{NULL, NULL, 60, {NULL, slot_numa_node}},
};

_Static_assert(UTIL_DIM(port_steps) <= LINK_MAX_STEPS, "every step has a state");

/* The three steps before this one deliver nothing, so that a down link never lacks its reason. */
static int
deliver_state(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	      struct util_error *error UTIL_UNUSED)
{
	const struct link_state *link = &reader->link;
	const char *words = link->reason > 0 ? diagnosis_link_reason(link->reason) : "";

	if (!link->known)
		return LINK_NO_NEWS;
	if (words != NULL)
		link_fact(reader, "link_reason", "%s", words);
	else
		link_fact(reader, "link_reason", "firmware's opcode %d", link->reason);
	if (link->admin_up >= 0)
		link_put(reader, "link_admin_up", link->admin_up);
	if (link->reason >= 0)
		link_put(reader, "link_down_reason", link->reason);
	if (link_is_infiniband(reader)) {
		link_put(reader, "ib_state", link->ib_state);
		link_put(reader, "ib_phys_state", link->ib_phys_state);
	}
	link_put(reader, "link_up", link->up);
	return 0;
}

static int
kernel_slot_power(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
		  struct util_error *error)
{
	if (reader->devx != NULL || reader->device.vendor != FAULT_VENDOR_MLX5)
		return LINK_UNUSED;
	util_fail(error, 0, "with no DevX context, only the kernel's log tells of too little");
	return LINK_PARTIAL;
}

void
link_set_state(struct link_reader *reader, bool up, uint64_t drops)
{
	struct link_state *link = &reader->link;

	if (!link->known || up != link->up) {
		link->admin_up = up ? 1 : -1;
		link->reason = up ? 0 : -1;
		reader->changed = true;
	}
	reader->changed |= drops != link->drops;
	link->known = true;
	link->up = up;
	link->drops = drops;
}

void
link_hurry_step(struct link_reader *reader, link_step_function *by_register)
{
	for (unsigned int i = 0; i < reader->step_count; i++)
		if (reader->steps[i].ways[LINK_BY_REGISTER] == by_register)
			reader->states[i].due = 0;
}

/* An interval over a second is slow enough already, and is not multiplied. */
static uint64_t
period_of(const struct link_reader *reader, const struct link_step *step)
{
	return MAX(reader->interval_ns, step->period * MIN(reader->interval_ns, NS_PER_SEC));
}

/* The kernel logs each command that firmware refuses it, so a refusal is seldom tried again. */
static void
back_off(struct link_attempts *attempts, uint64_t interval_ns, uint64_t now)
{
	if (attempts->has_worked)
		attempts->wait_ns =
			MIN(MAX(2 * attempts->wait_ns, 2 * interval_ns), RETRY_FAILED_NS);
	else
		attempts->wait_ns =
			MIN(MAX(4 * attempts->wait_ns, 15 * NS_PER_SEC), RETRY_REFUSED_NS);
	attempts->retry_at = now + attempts->wait_ns;
}

static bool
has_way(const struct link_reader *reader, enum link_way way)
{
	if (way == LINK_BY_REGISTER)
		return reader->devx != NULL;
	return reader->device.rdma[0] != '\0' || reader->device.pci[0] != '\0';
}

/* Tries each way in turn. A way that is waiting to be tried again counts as failed. */
static int
try_ways(struct link_reader *reader, const struct link_step *step, struct link_step_state *state,
	 uint64_t now)
{
	int result = LINK_UNUSED;

	for (unsigned int way = 0; way < LINK_WAYS; way++) {
		struct link_attempts *attempts = &state->ways[way];
		struct util_error error;
		int ret;

		if (step->ways[way] == NULL || !has_way(reader, way))
			continue;
		if (now < attempts->retry_at) {
			result = -EAGAIN;
			continue;
		}
		reader->batch.count = 0;
		ret = step->ways[way](reader, step, &error);
		if (ret < 0) {
			state->problem = error;
			back_off(attempts, reader->interval_ns, now);
			result = ret;
		} else if (ret == LINK_PARTIAL) {
			state->problem = error;
			return ret;
		} else if (ret != LINK_UNUSED) {
			*attempts = (struct link_attempts){.has_worked = true};
			state->problem.text[0] = '\0';
			return ret;
		}
	}
	return result;
}

static void
run_step(struct link_reader *reader, unsigned int index, uint64_t now)
{
	const struct link_step *step = &reader->steps[index];
	struct link_step_state *state = &reader->states[index];
	uint64_t period = period_of(reader, step);
	int ret = try_ways(reader, step, state, now);

	/* Steps stay in phase, so that the thread wakes once an interval. */
	state->due = now - now % reader->interval_ns + period;
	state->ran = now;
	if (ret < 0 && index == 0)
		reader->link.known = false;
	if (ret == LINK_UNUSED) {
		state->problem.text[0] = '\0';
		reader->batch.count = 0;
	}
	if (ret < 0 || ret == LINK_NO_NEWS || (reader->batch.count == 0 && !state->delivered))
		return;
	reader->batch.step = index;
	reader->batch.period_ns = period;
	reader->batch.restarted = reader->restarted;
	state->delivered = reader->batch.count != 0;
	reader->sink->batch(reader->sink, &reader->batch);
}

/* The reason for a link being down is gone once it is up, but a costly step can wait a little. */
static void
follow_link(struct link_reader *reader)
{
	reader->changed = false;
	reader->module_state = MODULE_UNKNOWN;
	for (unsigned int i = 0; i < reader->step_count; i++) {
		const struct link_step *step = &reader->steps[i];
		struct link_step_state *state = &reader->states[i];

		if (step->follows_link)
			state->due = MIN(state->due,
					 step->period < 4 ? 0 : state->ran + reader->interval_ns);
	}
}

/* Things that fail for one cause are named together, and that cause once. */
static void
report_unseen(struct link_reader *reader, unsigned int *index)
{
	const char *subject = reader->steps[*index].subject, *cause = NULL;
	struct util_error text = {"cannot read"};

	for (; *index < reader->step_count; (*index)++) {
		const struct link_step *step = &reader->steps[*index];
		const char *why = reader->states[*index].problem.text;

		if (step->subject != NULL && subject != NULL && strcmp(step->subject, subject) != 0)
			break;
		/* `ethtool -S` makes up for the steps that have no way but the register. */
		if (step->subject == NULL || why[0] == '\0' ||
		    (step->ways[LINK_BY_KERNEL] == NULL && ethtool_has_counters(reader)))
			continue;
		if (cause != NULL && strcmp(cause, why) != 0)
			util_fail(&text, 0, "%s (%s); nor %s", text.text, cause, step->what);
		else
			util_fail(&text, 0, "%s%s %s", text.text, cause != NULL ? "," : "",
				  step->what);
		cause = why;
	}
	if (cause != NULL)
		util_fail(&text, 0, "%s (%s)", text.text, cause);
	reader->sink->unseen(reader->sink, subject, cause != NULL ? text.text : NULL);
}

uint64_t
link_reader_poll(struct link_reader *reader, struct devx *devx, uint64_t now)
{
	uint64_t next = UINT64_MAX;

	reader->devx = devx;
	reader->now = now;
	reader->counters_by_register &= devx != NULL;
	for (unsigned int i = 0; i < reader->step_count; i++) {
		if (now >= reader->states[i].due)
			run_step(reader, i, now);
		if (reader->changed)
			follow_link(reader);
	}
	for (unsigned int i = 0; i < reader->step_count; i++)
		next = MIN(next, reader->states[i].due);
	for (unsigned int i = 0; i < reader->step_count;)
		report_unseen(reader, &i);
	reader->devx = NULL;
	reader->first_poll = reader->restarted = false;
	return next;
}

void
link_reader_hurry(struct link_reader *reader)
{
	follow_link(reader);
	reader->link.ib_due = 0;
	link_hurry_step(reader, register_state);
	link_hurry_step(reader, deliver_state);
}

void
link_reader_start(struct link_reader *reader, const struct host_device *device, bool was_reset)
{
	memset(&reader->device, 0, sizeof(*reader) - offsetof(struct link_reader, device));
	reader->device = *device;
	reader->first_poll = true;
	reader->restarted = was_reset;
	reader->listing.length = 0;
	slot_find_path(reader);
}

struct link_reader *
link_reader_create(enum link_topic topic, uint64_t interval_ns, struct link_sink *sink)
{
	static const struct {
		const struct link_step *steps;
		unsigned int count;
	} topics[] = {
		[LINK_TOPIC_PORT] = {port_steps, UTIL_DIM(port_steps)},
		[LINK_TOPIC_MODULE] = {module_steps, UTIL_DIM(module_steps)},
		[LINK_TOPIC_SLOT] = {slot_steps, UTIL_DIM(slot_steps)},
	};
	struct link_reader *reader = calloc(1, sizeof(*reader));

	if (reader == NULL)
		return NULL;
	reader->steps = topics[topic].steps;
	reader->step_count = topics[topic].count;
	reader->interval_ns = interval_ns;
	reader->sink = sink;
	return reader;
}

void
link_reader_destroy(struct link_reader *reader)
{
	if (reader != NULL)
		ethtool_listing_free(&reader->listing);
	free(reader);
}
