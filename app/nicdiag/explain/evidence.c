/* SPDX-License-Identifier: BSD-3-Clause */

/* Keeps evidence in bounded memory. Each sort has its own room, so that no flood hides another. */

#include <stdio.h>
#include <stdlib.h>

#include "evidence.h"
#include "prm.h"
#include "symptoms.h"

#define MAX_SORTS 40000
#define MAX_OVERFLOW_SORTS 1024
#define KEPT_FIRST 16 /* of a sort; the rest of its room is for the latest */
#define KEPT_OF_A_SORT 64
#define KEPT_LISTINGS 256
#define SHORT_OF_ROOM (40U << 20) /* from here a sort keeps only its first and its latest */
#define OUT_OF_ROOM (80U << 20) /* and from here all hosts share a sort */
#define FOLD_NS (20 * (int64_t)NS_PER_SEC) /* repeats with a longer gap are kept apart */

/* One signal of one device. */
struct sort {
	uint64_t key;
	struct evidence **items; /* in the order of the input */
	unsigned int count;
};

void
evidence_init(struct evidence_store *store, struct hosts *hosts)
{
	*store = (struct evidence_store){hosts, TABLE_OF(struct sort, MAX_SORTS),
					 TABLE_OF(struct sort, MAX_OVERFLOW_SORTS)};
}

static size_t
size_of(const struct evidence *evidence)
{
	return sizeof(*evidence) + (evidence->form == EVIDENCE_LISTING
					    ? evidence->reading_count * sizeof(*evidence->readings)
					    : 0);
}

static void
free_sorts(struct table *sorts)
{
	for (size_t i = 0; i < sorts->count; i++) {
		struct sort *sort = sorts->entries[i];

		while (sort->count > 0)
			free(sort->items[--sort->count]);
		free(sort->items);
	}
	table_clear(sorts);
}

void
evidence_free(struct evidence_store *store)
{
	free_sorts(&store->sorts);
	free_sorts(&store->overflow);
}

static struct evidence **
list_sorts(const struct table *sorts, struct evidence **list)
{
	for (size_t i = 0; i < sorts->count; i++) {
		const struct sort *sort = sorts->entries[i];

		for (unsigned int j = 0; j < sort->count; j++)
			*list++ = sort->items[j];
	}
	return list;
}

void
evidence_list(const struct evidence_store *store, struct evidence **list)
{
	list_sorts(&store->overflow, list_sorts(&store->sorts, list));
}

static void
from_command(struct evidence *evidence, const struct finding *finding)
{
	const char *operation = finding_text(finding, T_operation) ?: "";
	/* net_mlx5 also reads registers that it can do without. */
	bool creates =
		*operation == '\0' || strncasecmp(operation, "create", strlen("create")) == 0;
	unsigned int opcode = strcasecmp(operation, "create TIS") == 0
				      ? PRM_OP_CREATE_TIS
				      : finding_get(finding, N_opcode);

	evidence->signal = finding_has(finding, N_timed_out) ? SIGNAL_FW_TIMEOUT : SIGNAL_SYMPTOM;
	if (evidence->signal == SIGNAL_SYMPTOM)
		evidence->detail = diagnosis_command_symptom(
			opcode, finding_get(finding, N_cmd_status),
			finding_get(finding, N_cmd_syndrome),
			creates ? (int)finding_get(finding, N_errnum) : 0);
}

bool
evidence_from_finding(struct evidence *evidence, const struct finding *finding)
{
	enum finding_kind kind = finding->printer->kind;

	*evidence = (struct evidence){
		.count = 1,
		.file = finding->file,
		.line = finding->line,
		.first = finding->moment,
		.last = finding->moment,
		.names = device_names_of(finding),
		.driver = finding->driver,
		.any_device = (finding->printer->flags & PRINTER_ANY_DEVICE) != 0,
		.signal = finding->signal,
		.detail = finding->detail,
		.value = finding->value,
	};
	COPY_TEXT(evidence->peer, finding_text(finding, T_peer) ?: "");
	COPY_TEXT(evidence->peer_address, finding_text(finding, T_peer_address) ?: "");
	if (finding_text(finding, T_interface) != NULL)
		COPY_TEXT(evidence->label, finding->texts[T_interface]);
	else if (finding_has(finding, N_port) &&
		 (evidence->names.ibdev[0] == '\0' || finding->numbers[N_port] > 1))
		snprintf(evidence->label, sizeof(evidence->label), "port %ju",
			 (uintmax_t)finding->numbers[N_port]);
	if (kind == FINDING_COMMAND)
		from_command(evidence, finding);
	if (evidence->signal == SIGNAL_SYMPTOM && evidence->detail == SYMPTOM_COUNT)
		return false;
	if (kind == FINDING_COUNTERS) {
		evidence->form = EVIDENCE_LISTING;
	} else if (evidence->signal != SIGNAL_NONE) {
		COPY_TEXT(evidence->text, finding->message);
	} else if (kind == FINDING_ERROR) {
		evidence->form = EVIDENCE_ERROR;
		finding_error(finding, &evidence->error);
		evidence->detail = evidence->error.cause;
	} else if (kind == FINDING_HEALTH) {
		evidence->form = EVIDENCE_HEALTH;
		finding_health(finding, &evidence->health);
		evidence->detail =
			evidence->health.verdict << 8 | fault_health_syndrome(&evidence->health);
	} else if (finding_has(finding, N_event_type)) {
		evidence->form = EVIDENCE_EQE;
		finding_eqe(finding, evidence->eqe);
		evidence->detail =
			finding->numbers[N_event_type] << 8 | finding_get(finding, N_module_error);
	} else {
		return false;
	}
	return true;
}

struct observation
evidence_observation(const struct evidence *evidence)
{
	bool is_state = evidence->signal == SIGNAL_LINK_UP ||
			evidence->signal == SIGNAL_MODULE_PRESENT ||
			evidence->signal == SIGNAL_POWER_SHORT;

	return (struct observation){
		.name = {evidence->signal},
		.kind = is_state ? OBSERVED_STATE : OBSERVED_EVENT,
		.origin = ORIGIN_TEXT,
		.detail = evidence->detail,
		.value = is_state ? evidence->value : 1,
		.position = evidence->order,
		.text = evidence->text[0] != '\0' ? evidence->text : NULL,
	};
}

static void
take_readings(struct evidence *evidence, const struct finding *listing)
{
	for (unsigned int i = 0; i < listing->counter_count; i++) {
		const struct finding_counter *counter = &listing->counters[i];
		bool too_large =
			!counter->is_reading && MAX(counter->value, counter->earlier) > INT64_MAX;

		if (counter->signal.signal == SIGNAL_NONE || too_large)
			continue;
		evidence->readings[evidence->reading_count++] = (struct evidence_reading){
			counter->signal, counter->kind, counter->has_earlier,
			(int64_t)counter->earlier, (int64_t)counter->value};
		evidence->key = XXH3_64bits_withSeed(&counter->signal, sizeof(counter->signal),
						     evidence->key);
		/* Rates, and a change of state, are no second reading of the same totals. */
		if (listing->per_second || counter->kind == OBSERVED_STATE)
			evidence->key = hash_number(evidence->key, counter->value);
	}
}

static bool
names_a_port(const struct evidence *evidence)
{
	return evidence->names.ibdev[0] != '\0' || evidence->names.netdev[0] != '\0' ||
	       evidence->names.pci[0] != '\0' || evidence->label[0] != '\0';
}

static bool
is_soon_after(const struct moment *a, const struct moment *b)
{
	return a->clock == b->clock && llabs(b->wall_ns - a->wall_ns) <= FOLD_NS &&
	       (a->clock != WALL_NONE ||
		(b->boot_ns >= a->boot_ns && b->boot_ns - a->boot_ns <= FOLD_NS));
}

static bool
fold(struct sort *sort, const struct evidence *new)
{
	bool listing = new->form == EVIDENCE_LISTING;

	/* Two listings that name no port may be of two ports. */
	if (listing && !names_a_port(new))
		return false;
	/* Two boots have much the same times. */
	if (new->signal == SIGNAL_STARTED)
		return false;
	for (unsigned int i = sort->count; i-- > 0;) {
		struct evidence *old = sort->items[i];

		if (old->key == new->key && (listing || is_soon_after(&old->last, &new->first))) {
			/* A listing that is quoted again is no later reading. */
			bool moved = false;

			for (unsigned int j = 0; listing && j < new->reading_count; j++)
				moved |= old->readings[j].value != new->readings[j].value;
			for (unsigned int j = 0; moved && j < new->reading_count; j++) {
				struct evidence_reading *reading = &old->readings[j];

				reading->earlier =
					reading->has_earlier ? reading->earlier : reading->value;
				reading->has_earlier = true;
				reading->value = new->readings[j].value;
			}
			old->last = new->first;
			old->count++;
			return true;
		}
		/* The order of a state's changes is the evidence. */
		if (new->form == EVIDENCE_SIGNAL &&
		    evidence_observation(new).kind == OBSERVED_STATE)
			break;
	}
	return false;
}

static void
keep(struct evidence_store *store, struct sort *sort, const struct evidence *evidence)
{
	unsigned int room = store->bytes > SHORT_OF_ROOM	 ? 2
			    : evidence->form == EVIDENCE_LISTING ? KEPT_LISTINGS
								 : KEPT_OF_A_SORT;
	struct evidence **items = reallocarray(sort->items, sort->count + 1, sizeof(void *));
	struct evidence *copy = malloc(size_of(evidence));

	sort->items = items ?: sort->items;
	if (items == NULL || copy == NULL) {
		free(copy);
		store->left_out++;
		return;
	}
	if (sort->count >= room) {
		unsigned int oldest = MIN(KEPT_FIRST, sort->count / 2);

		store->left_out += items[oldest]->count;
		store->bytes -= size_of(items[oldest]);
		store->count--;
		free(items[oldest]);
		memmove(items + oldest, items + oldest + 1,
			(--sort->count - oldest) * sizeof(void *));
	}
	*copy = *evidence;
	if (copy->form == EVIDENCE_LISTING)
		copy->readings =
			memcpy(copy + 1, evidence->readings, size_of(copy) - sizeof(*copy));
	items[sort->count++] = copy;
	store->bytes += size_of(copy);
	store->count++;
}

void
evidence_add(struct evidence_store *store, const struct finding *finding)
{
	static struct evidence_reading readings[FINDING_MAX_COUNTERS];
	struct evidence evidence;
	struct sort *sort;
	uint64_t signal, key;

	hosts_learn(store->hosts, finding);
	if (!evidence_from_finding(&evidence, finding))
		return;
	evidence.order = ++store->orders;
	evidence.host = hosts_of_finding(store->hosts, finding);
	evidence.host->has_log = true;
	signal = (uint64_t)evidence.form << 48 | (uint64_t)evidence.signal << 32 | evidence.detail;
	key = XXH3_64bits_withSeed(&evidence.names, sizeof(evidence.names),
				   evidence.host->key + signal);
	key = hash_text(key, evidence.label);
	evidence.key =
		hash_text(hash_text(key + evidence.value, evidence.peer), evidence.peer_address);
	if (evidence.form == EVIDENCE_HEALTH)
		evidence.key = XXH3_64bits_withSeed(&evidence.health, sizeof(evidence.health), key);
	if (evidence.form == EVIDENCE_LISTING) {
		evidence.readings = readings;
		take_readings(&evidence, finding);
	}
	sort = store->bytes < OUT_OF_ROOM ? table_get(&store->sorts, key)
					  : table_find(&store->sorts, key);
	sort = sort ?: table_get(&store->overflow, signal);
	if (sort == NULL)
		store->left_out++;
	else if (!fold(sort, &evidence))
		keep(store, sort, &evidence);
}
