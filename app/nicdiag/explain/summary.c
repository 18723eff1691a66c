/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "output.h"

/* Findings are repeats if they differ only in which queue or request failed, or when. */
#define BIT(name) (UINT64_C(1) << N_##name)
#define KEY_NUMBERS \
	(BIT(side) | BIT(syndrome) | BIT(wc_status) | BIT(vendor_syndrome) | BIT(hw_syndrome) | \
	 BIT(async_event) | BIT(cq_syndrome) | BIT(vendor_syndrome_if_hex) | BIT(synd) | \
	 BIT(ext_synd) | BIT(stalled) | BIT(fatal_sensor) | BIT(in_error) | BIT(opcode) | \
	 BIT(op_mod) | BIT(cmd_status) | BIT(cmd_syndrome) | BIT(timed_out) | BIT(event_type) | \
	 BIT(event_subtype) | BIT(module) | BIT(module_error))
#define KEY_TEXTS \
	(1U << T_host | 1U << T_log_host | 1U << T_ibdev | 1U << T_pci | 1U << T_netdev | \
	 1U << T_peer | 1U << T_reporter | 1U << T_command)

static uint64_t
key_of(const struct finding *finding)
{
	uint64_t values[NUMBER_COUNT + 7] = {(uintptr_t)finding->printer,
					     finding->has_number & KEY_NUMBERS,
					     (uintptr_t)finding->function,
					     finding->signal,
					     finding->detail,
					     finding->value,
					     finding->host->key};
	size_t count = 7;
	uint64_t key;

	for (uint64_t left = values[1]; left != 0; left &= left - 1)
		values[count++] = finding->numbers[__builtin_ctzll(left)];
	key = XXH3_64bits(values, count * sizeof(values[0]));
	for (uint32_t left = finding->has_text & KEY_TEXTS; left != 0; left &= left - 1) {
		const char *text = finding->texts[__builtin_ctz(left)];

		key = XXH3_64bits_withSeed(text, strlen(text), key + __builtin_ctz(left));
	}
	return key;
}

bool
finding_queue(const struct finding *finding, uint32_t *number)
{
	/* A receive CQE on Ethernet has a flow tag in the place of the queue's number. */
	enum finding_number which = finding_has(finding, N_qn)		  ? N_qn
				    : finding_has(finding, N_cq_syndrome) ? N_cqn
									  : N_qpn;

	*number = finding_get(finding, which);
	return finding_has(finding, which);
}

static void
add_to_group(struct group *group, const struct finding *finding)
{
	uint32_t queue;

	if (group->count++ == 0)
		group->first = *finding;
	group->last_line = finding->line;
	if (!finding_queue(finding, &queue))
		return;
	for (unsigned int i = 0; i < group->queue_count; i++)
		if (group->queues[i] == queue)
			return;
	if (group->queue_count < MAX_QUEUES_SHOWN)
		group->queues[group->queue_count++] = queue;
	else
		group->more_queues = true;
}

static void
fold(struct summary *summary, const struct finding *finding)
{
	uint64_t key = key_of(finding);
	size_t slot = key % UTIL_DIM(summary->by_key);
	struct group *group;

	while ((group = summary->by_key[slot]) != NULL && group->key != key)
		slot = (slot + 1) % UTIL_DIM(summary->by_key);
	if (group == NULL &&
	    summary->groups_of_kind[finding->printer->kind] == MAX_GROUPS_OF_A_KIND) {
		summary->ungrouped++;
		return;
	}
	if (group == NULL) {
		group = summary->by_key[slot] = &summary->groups[summary->group_count++];
		group->key = key;
		summary->groups_of_kind[finding->printer->kind]++;
	}
	add_to_group(group, finding);
}

static bool
is_flush(const struct finding *finding)
{
	struct fault_error error;

	finding_error(finding, &error);
	return error.cause == FAULT_CAUSE_FLUSHED;
}

/* A later listing of the same counters shows which of them have risen since the first. */
static void
update_listing(struct finding *kept, const struct finding *later)
{
	kept->last_line = later->last_line;
	for (unsigned int i = 0; i < later->counter_count; i++) {
		struct finding_counter *counter = &kept->counters[i];

		if (!counter->has_earlier)
			counter->earlier = counter->value;
		counter->has_earlier = true;
		counter->value = later->counters[i].value;
	}
}

static bool
same_counters(const struct finding *a, const struct finding *b)
{
	if (a->counter_count != b->counter_count || a->has_text != b->has_text ||
	    a->host != b->host || a->per_second || !finding_same_origin(a, b) ||
	    !finding_agrees(a, b))
		return false;
	for (unsigned int i = 0; i < a->counter_count; i++)
		if (strcmp(a->counters[i].name, b->counters[i].name) != 0)
			return false;
	/* Two listings that name no device may be of two devices. */
	return (a->has_text & ~(1U << T_log_host)) != 0 || finding_has(a, N_port);
}

static void
keep_listing(struct summary *summary, const struct finding *listing)
{
	bool counters = finding_is_record(listing);
	struct kept_listing *kept = counters ? summary->listings : summary->states;
	unsigned int *count = counters ? &summary->listing_count : &summary->state_count;

	for (unsigned int i = 0; counters && i < *count; i++) {
		if (same_counters(&kept[i].finding, listing)) {
			update_listing(&kept[i].finding, listing);
			return;
		}
	}
	if (*count == MAX_LISTINGS) {
		summary->ungrouped++;
		return;
	}
	kept += (*count)++;
	kept->finding = *listing;
	kept->finding.counters = memcpy(kept->counters, listing->counters,
					listing->counter_count * sizeof(*listing->counters));
}

void
summary_add(struct summary *summary, const struct finding *finding)
{
	enum finding_kind kind = finding->printer->kind;

	if (kind == FINDING_COUNTERS)
		keep_listing(summary, finding);
	else if (kind == FINDING_ERROR && is_flush(finding))
		add_to_group(&summary->flushes, finding);
	else if (kind != FINDING_TRACE)
		fold(summary, finding);
	else if (summary->trace_count++ < MAX_TRACES_SHOWN)
		summary->traces[summary->trace_count - 1] = *finding;
}
