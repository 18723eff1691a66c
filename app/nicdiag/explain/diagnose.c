/* SPDX-License-Identifier: BSD-3-Clause */

/* Sorts the evidence by host, device and time, runs an engine on each device, and asks who is at
 * fault. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "evidence.h"
#include "symptoms.h"

#define MAX_ENTRIES 32768
#define MAX_OF_A_HOST 512 /* before they are folded */
#define MAX_PORT_NAMES 4096

/* On how many hosts a port of one name is up, and down. */
struct port_name {
	uint64_t key;
	uint32_t up, down;
};

struct run {
	struct diagnoses *diagnoses;
	struct hosts *hosts;
	struct table port_names;
	size_t hosts_with_evidence;
};

static int
compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* Boot time starts again at each boot, so only wall time may change the order of the input. */
static int
by_engine(const void *a, const void *b)
{
	const struct evidence *x = *(void *const *)a, *y = *(void *const *)b;

	if (x->host != y->host)
		return compare_numbers(x->host->number, y->host->number);
	if (x->device != y->device)
		return compare_numbers(x->device, y->device);
	if (x->clock != y->clock)
		return compare_numbers(x->clock, y->clock);
	if (x->clock == DIAGNOSIS_CLOCK_WALL && x->first_ns != y->first_ns)
		return compare_numbers(x->first_ns, y->first_ns);
	return compare_numbers(x->order, y->order);
}

static int
by_order(const void *a, const void *b)
{
	const struct evidence *x = *(void *const *)a, *y = *(void *const *)b;

	return compare_numbers(x->order, y->order);
}

static struct diagnosis_subject
subject_of(const struct host *host, const struct device_names *names)
{
	const struct device *device = host_device(host, names);
	struct diagnosis_subject subject = {0};

	names = device != NULL ? &device->names : names;
	COPY_TEXT(subject.host, host->name);
	COPY_TEXT(subject.device, names->ibdev);
	COPY_TEXT(subject.netdev, names->netdev);
	COPY_TEXT(subject.pci, names->pci);
	return subject;
}

/* The PCI core and the IOMMU speak of every device. Returns false if this one is known to be no
 * NIC. */
static bool
may_be_of_a_nic(struct evidence *evidence)
{
	bool knows_nics = false;

	for (const struct device *device = evidence->host->devices; device != NULL;
	     device = device->next) {
		knows_nics |= device->names.pci[0] != '\0';
		if (evidence->names.pci[0] != '\0' &&
		    strncmp(device->names.pci, evidence->names.pci, strlen("0000:00:00")) == 0)
			evidence->any_device = false;
	}
	/* Any bridge may be on the way to the NIC. */
	return !evidence->any_device || !knows_nics || evidence->names.pci[0] == '\0' ||
	       (evidence->driver == DRIVER_BRIDGE && evidence->signal != SIGNAL_AER_CORRECTABLE &&
		evidence->signal != SIGNAL_DEVICE_GONE);
}

static void
settle(const struct hosts *hosts, struct evidence *evidence)
{
	struct diagnosis_subject subject = subject_of(evidence->host, &evidence->names);
	int64_t wall_ns = hosts_wall_time(hosts, evidence->host, evidence->first);
	int64_t span_ns = evidence->first.clock != WALL_NONE
				  ? evidence->last.wall_ns - evidence->first.wall_ns
				  : evidence->last.boot_ns - evidence->first.boot_ns;
	bool nameless =
		!subject.device[0] && !subject.netdev[0] && !subject.pci[0] && !evidence->label[0];

	evidence->device = hash_text(XXH3_64bits(&subject, sizeof(subject)), evidence->label);
	if (nameless && evidence->form == EVIDENCE_LISTING)
		evidence->device = evidence->order;
	evidence->clock = wall_ns > 0			 ? DIAGNOSIS_CLOCK_WALL
			  : evidence->first.boot_ns != 0 ? DIAGNOSIS_CLOCK_BOOT
							 : DIAGNOSIS_CLOCK_NONE;
	evidence->first_ns = wall_ns > 0 ? wall_ns : evidence->first.boot_ns;
	evidence->last_ns = evidence->first_ns;
	if (evidence->last.clock == evidence->first.clock && span_ns > 0 && evidence->first_ns != 0)
		evidence->last_ns += span_ns;
}

static uint32_t
number_host(struct run *run, struct host *host)
{
	struct culprit_case *inquiry = &run->diagnoses->inquiry;
	int64_t last_ns = 0;

	if (host->number != 0)
		return host->number - 1;
	for (enum wall_clock clock = WALL_NO_YEAR; clock <= WALL_UTC; clock++) {
		struct moment moment = {host->last_wall_ns[clock], 0, clock};
		int64_t ns = moment.wall_ns != 0 ? hosts_wall_time(run->hosts, host, moment) : 0;

		last_ns = MAX(last_ns, ns);
	}
	inquiry->hosts[inquiry->host_count] =
		(struct culprit_host){host->name, host->has_log, last_ns};
	host->number = ++inquiry->host_count;
	return host->number - 1;
}

/* Gives the evidence its peer's name, and returns that host, or NULL if it names none. */
static struct host *
find_peer(struct run *run, struct evidence *evidence, struct device_names *names)
{
	const char *text = evidence->peer[0] != '\0' ? evidence->peer : evidence->peer_address;
	struct host *peer = hosts_by_address(run->hosts, evidence->peer_address, names);
	char name[FINDING_TEXT_SIZE];

	if (*text == '\0')
		return NULL;
	peer = peer ?: hosts_by_address(run->hosts, evidence->peer, NULL);
	if (peer == NULL) {
		text += strncasecmp(text, "::ffff:", strlen("::ffff:")) == 0 ? strlen("::ffff:")
									     : 0;
		snprintf(name, sizeof(name), "%s%s",
			 text[strspn(text, "0123456789")] == '\0' ? "LID " : "", text);
		peer = hosts_get(run->hosts, name, strlen(name));
	}
	if (peer != NULL && peer->name[0] != '\0')
		COPY_TEXT(evidence->peer, peer->name);
	return peer;
}

static void
add_complaint(struct run *run, struct evidence *evidence)
{
	struct culprit_case *inquiry = &run->diagnoses->inquiry;
	struct diagnosis_subject *device = &run->diagnoses->peer_devices[inquiry->complaint_count];
	bool timed_out = evidence->signal == SIGNAL_SYMPTOM &&
			 (evidence->detail == SYMPTOM_CONNECT_TIMEOUT ||
			  evidence->detail == SYMPTOM_RETRY_EXCEEDED);
	struct device_names names = {0};
	struct host *peer = find_peer(run, evidence, &names);
	bool has_device =
		peer != NULL && (names.ibdev[0] != '\0' || host_device(peer, &names) != NULL);

	if (evidence->form != EVIDENCE_ERROR && !timed_out)
		return;
	if (has_device)
		*device = subject_of(peer, &names);
	inquiry->complaints[inquiry->complaint_count++] = (struct culprit_complaint){
		.time_ns = evidence->clock == DIAGNOSIS_CLOCK_WALL ? evidence->first_ns : 0,
		.host = evidence->host->number - 1,
		.peer = peer != NULL ? number_host(run, peer) : CULPRIT_NOBODY,
		.error = timed_out ? FAULT_CAUSE_RETRY_EXCEEDED : evidence->error.cause,
		.peer_device = has_device ? device : NULL,
	};
}

/* How many from @list on are of one host, or if @engine, of one device and clock too. */
static size_t
count_alike(struct evidence *const *list, size_t count, bool engine)
{
	size_t alike = 1;

	while (alike < count && list[alike]->host == list[0]->host &&
	       (!engine ||
		(list[alike]->device == list[0]->device && list[alike]->clock == list[0]->clock)))
		alike++;
	return alike;
}

static struct port_name *
port_name_of(struct run *run, const struct evidence *evidence)
{
	struct diagnosis_subject subject = subject_of(evidence->host, &evidence->names);
	const char *name = subject.device[0] != '\0' ? subject.device : subject.netdev;

	return *name != '\0'
		       ? table_get(&run->port_names, hash_text(hash_text(0, name), evidence->label))
		       : NULL;
}

static void
count_port_names(struct run *run, struct evidence *const *list, size_t count)
{
	for (size_t alike; count > 0; list += alike, count -= alike) {
		struct port_name *name = port_name_of(run, *list);
		bool up = false, down = false;

		alike = count_alike(list, count, true);
		feed_link_states(list, alike, &up, &down);
		if (name != NULL) {
			name->up += up;
			name->down += down && !up;
		}
	}
}

/*
 * A port that was never up may be one that nobody uses. It is expected to be up if its namesakes on
 * most hosts are, or if one host is shown and it has no other that could be in use.
 */
static bool
is_expected_up(struct run *run, struct evidence *const *list, size_t count, bool host_has_link)
{
	const struct port_name *name = port_name_of(run, *list);
	const struct device *devices = (*list)->host->devices;
	bool up = false, down = false;

	feed_link_states(list, count, &up, &down);
	if (up || !down)
		return false;
	if (name != NULL && name->up > name->down && name->up >= 2)
		return true;
	for (size_t i = 0; i < count; i++)
		if (list[i]->form == EVIDENCE_LISTING && list[i]->driver != DRIVER_MELLANOX)
			return !host_has_link;
	return !host_has_link && run->hosts_with_evidence == 1 &&
	       (devices == NULL || devices->next == NULL);
}

/* A run of repeats reached the engine as one moment, but lasted longer. */
static void
extend(struct diagnosis *diagnosis, struct evidence *const *list, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (list[i]->order == diagnosis->position && list[i]->any_device)
			diagnosis->confidence = CONFIDENCE_POSSIBLE;
		if (list[i]->order == diagnosis->position && list[i]->signal != SIGNAL_LINK_UP)
			diagnosis->last_ns = MAX(diagnosis->last_ns, list[i]->last_ns);
	}
}

/* Makes room by dropping the less grave half. */
static size_t
make_room(struct run *run, struct culprit_entry *entries, size_t count, size_t room, size_t needed)
{
	if (count + needed <= room)
		return count;
	qsort(entries, count, sizeof(*entries), diagnosis_compare);
	run->diagnoses->left_out += count - MIN(count, room / 2);
	return MIN(count, room / 2);
}

static int
diagnose_host(struct run *run, struct evidence *const *list, size_t count,
	      struct culprit_entry *own)
{
	struct culprit_case *inquiry = &run->diagnoses->inquiry;
	bool has_link = false, down = false;
	size_t kept = 0;

	feed_link_states(list, count, &has_link, &down);
	for (size_t alike; count > 0; list += alike, count -= alike) {
		struct diagnosis_subject subject = subject_of((*list)->host, &(*list)->names);
		struct diagnosis_engine *engine = diagnosis_engine_new(NULL);
		struct diagnosis found[DIAGNOSIS_MAX_KEPT];
		size_t found_count;

		if (engine == NULL)
			return -ENOMEM;
		alike = count_alike(list, count, true);
		diagnosis_set_subject(engine, &subject);
		diagnosis_set_expected(engine, &(struct diagnosis_expected){
						       is_expected_up(run, list, alike, has_link)});
		feed_engine(engine, list, alike);
		found_count = diagnosis_history(engine, found, UTIL_DIM(found));
		run->diagnoses->left_out += diagnosis_forgotten(engine);
		diagnosis_engine_free(engine);
		kept = make_room(run, own, kept, MAX_OF_A_HOST, found_count);
		for (size_t i = 0; i < found_count; i++) {
			extend(&found[i], list, alike);
			own[kept++] = (struct culprit_entry){
				found[i], (*list)->host->number - 1,
				.port = (*list)->label[0] != '\0'
						? (uint32_t)hash_text(0, (*list)->label)
						: 0};
		}
	}
	kept = culprit_fold(own, kept);
	inquiry->entry_count =
		make_room(run, inquiry->entries, inquiry->entry_count, MAX_ENTRIES, kept);
	memcpy(inquiry->entries + inquiry->entry_count, own, kept * sizeof(*own));
	inquiry->entry_count += kept;
	return 0;
}

static int
diagnose_hosts(struct run *run, struct evidence **list, size_t count)
{
	struct culprit_entry *own = malloc(MAX_OF_A_HOST * sizeof(*own));
	int result = own != NULL ? 0 : -ENOMEM;

	qsort(list, count, sizeof(void *), by_engine);
	count_port_names(run, list, count);
	for (size_t i = 0; i < count; i += count_alike(list + i, count - i, false))
		run->hosts_with_evidence++;
	for (size_t alike; result == 0 && count > 0; list += alike, count -= alike) {
		alike = count_alike(list, count, false);
		result = diagnose_host(run, list, alike, own);
	}
	table_clear(&run->port_names);
	free(own);
	return result;
}

int
diagnoses_make(struct diagnoses *diagnoses, struct evidence_store *store)
{
	struct run run = {diagnoses, store->hosts, TABLE_OF(struct port_name, MAX_PORT_NAMES)};
	struct culprit_case *inquiry = &diagnoses->inquiry;
	struct evidence **list = calloc(store->count + 1, sizeof(void *));
	int result;

	hosts_resolve(store->hosts);
	*diagnoses = (struct diagnoses){
		.inquiry = {.hosts = calloc(store->hosts->hosts.count + store->count + 1,
					    sizeof(*inquiry->hosts)),
			    .complaints = calloc(store->count + 1, sizeof(*inquiry->complaints)),
			    .entries = malloc(MAX_ENTRIES * sizeof(*inquiry->entries))},
		.evidence = list,
		.peer_devices = calloc(store->count + 1, sizeof(*diagnoses->peer_devices)),
		.left_out = store->left_out + store->hosts->refused,
	};
	if (!list || !inquiry->hosts || !inquiry->complaints || !inquiry->entries ||
	    !diagnoses->peer_devices)
		return -ENOMEM;
	for (size_t i = 0; i < store->hosts->hosts.count; i++) {
		struct host *host = store->hosts->hosts.entries[i];

		if (host->same_as == NULL && host->has_log)
			number_host(&run, host);
	}
	evidence_list(store, list);
	for (size_t i = 0; i < store->count; i++) {
		struct evidence *evidence = list[i];

		evidence->host = host_real(evidence->host);
		if (evidence->driver == DRIVER_MELLANOX)
			evidence->any_device = false;
		if (!may_be_of_a_nic(evidence))
			continue;
		settle(store->hosts, evidence);
		add_complaint(&run, evidence);
		list[diagnoses->evidence_count++] = evidence;
	}
	result = diagnose_hosts(&run, list, diagnoses->evidence_count);
	qsort(list, diagnoses->evidence_count, sizeof(void *), by_order);
	culprit_find(inquiry);
	return result;
}

void
diagnoses_free(struct diagnoses *diagnoses)
{
	free(diagnoses->inquiry.hosts);
	free(diagnoses->inquiry.complaints);
	free(diagnoses->inquiry.entries);
	free(diagnoses->evidence);
	free(diagnoses->peer_devices);
}

const struct evidence *
diagnoses_source(const struct diagnoses *diagnoses, const struct diagnosis *diagnosis)
{
	const struct evidence wanted = {diagnosis->position}, *key = &wanted;
	struct evidence **found = bsearch(&key, diagnoses->evidence, diagnoses->evidence_count,
					  sizeof(void *), by_order);

	return found != NULL ? *found : NULL;
}

const char *
diagnoses_culprit_device(const struct diagnoses *diagnoses)
{
	const struct culprit_case *inquiry = &diagnoses->inquiry;
	const struct diagnosis_subject *subject =
		inquiry->entries[0].host == inquiry->culprit
			? &inquiry->entries[0].diagnosis.subject
			: inquiry->hosts[inquiry->culprit].accused_device;

	if (subject == NULL)
		return "";
	return subject->device[0] != '\0'   ? subject->device
	       : subject->netdev[0] != '\0' ? subject->netdev
					    : subject->pci;
}
