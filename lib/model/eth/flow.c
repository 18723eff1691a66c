/* SPDX-License-Identifier: BSD-3-Clause */

/* The NIC's receive flow tables: their commands, and a frame's walk through them. */

#include <stdlib.h>

#include "private.h"

#define MAX_DESTINATIONS (1 << ETH_LOG_MAX_DESTINATIONS)
#define MAX_VISITS 256 /* tables for one frame, however its entries fan out */

struct destination {
	enum model_kind kind;
	uint32_t id;
};

struct entry {
	struct entry *next; /* in the order of their indices, which is that of their priority */
	uint32_t index;
	uint32_t group;
	uint32_t tag;
	uint8_t mask[PRM_MATCH_OUTER_BYTES];
	uint8_t value[PRM_MATCH_OUTER_BYTES];
	/* It asks for more than outer headers, which frames here do not have. */
	bool unmatchable;
	unsigned int destination_count;
	struct destination destinations[MAX_DESTINATIONS];
};

struct table {
	struct model_object object;
	unsigned int level;
	uint32_t size;
	uint32_t miss_table; /* 0 drops */
	struct entry *entries;
};

struct group {
	struct model_object object;
	const struct table *table;
	uint32_t first;
	uint32_t last;
	uint8_t mask[PRM_MATCH_BYTES];
};

static bool
check_type(struct model_request *request)
{
	if (prm_get(request->in, PRM_FLOW_TABLE_TYPE) == PRM_FLOW_TABLE_NIC_RX)
		return true;
	model_refuse(request, PRM_STATUS_BAD_PARAM, "not a NIC receive table");
	return false;
}

static struct table *
named_table(struct model *model, struct model_request *request)
{
	struct table *table =
		model_object_find(model, MODEL_FLOW_TABLE, prm_get(request->in, PRM_FLOW_TABLE));

	if (!check_type(request))
		return NULL;
	if (table == NULL)
		model_refuse(request, PRM_STATUS_BAD_RESOURCE, "no such flow table");
	return table;
}

/* These commands name their object at a place of their own. */
static int
destroy_named(struct model *model, struct model_request *request, unsigned int field)
{
	const void *in = request->in;
	uint8_t header[PRM_CMD_BYTES];
	int status;

	memcpy(header, in, sizeof(header));
	prm_set(header, PRM_CMD_OBJECT, prm_get(in, field));
	request->in = header;
	status = model_handle_destroy(model, request);
	request->in = in;
	return status;
}

static void
remove_entry(struct model *model, struct entry **link)
{
	struct entry *entry = *link;

	for (unsigned int i = 0; i < entry->destination_count; i++)
		eth_let_go(model, entry->destinations[i].kind, entry->destinations[i].id);
	eth_let_go(model, MODEL_FLOW_GROUP, entry->group);
	*link = entry->next;
	model->eth.flow_entries--;
	free(entry);
}

static void
release_table(struct model *model, struct model_object *object)
{
	struct table *table = (struct table *)object;

	while (table->entries != NULL)
		remove_entry(model, &table->entries);
	if (model->eth.root_table == object->id)
		model->eth.root_table = 0;
}

static int
set_miss(struct model *model, struct model_request *request, struct table *table)
{
	uint32_t id = prm_get(request->in, PRM_FLOW_TABLE_MISS_TABLE);
	const struct table *next = model_object_find(model, MODEL_FLOW_TABLE, id);

	if (!prm_get(request->in, PRM_FLOW_TABLE_MISS_FORWARDS))
		id = 0;
	else if (next == NULL || next->level <= table->level)
		return model_refuse(request, PRM_STATUS_BAD_PARAM,
				    "a miss must go to a table of a higher level");
	table->miss_table = id;
	return 0;
}

int
eth_create_table(struct model *model, struct model_request *request)
{
	unsigned int log_size = prm_get(request->in, PRM_FLOW_TABLE_LOG_SIZE);
	struct table *table;

	if (!check_type(request))
		return request->status;
	if (log_size > ETH_LOG_MAX_TABLE_SIZE)
		return model_refuse(request, PRM_STATUS_LIMIT, "the flow table is too large");
	table = model_object_create(model, request, MODEL_FLOW_TABLE, sizeof(*table));
	if (table == NULL)
		return request->status;
	table->object.release = release_table;
	table->level = prm_get(request->in, PRM_FLOW_TABLE_LEVEL);
	table->size = 1U << log_size;
	return set_miss(model, request, table);
}

int
eth_modify_table(struct model *model, struct model_request *request)
{
	struct table *table = named_table(model, request);

	return table == NULL ? request->status : set_miss(model, request, table);
}

int
eth_destroy_table(struct model *model, struct model_request *request)
{
	return destroy_named(model, request, PRM_FLOW_TABLE);
}

int
eth_set_root(struct model *model, struct model_request *request)
{
	const struct table *table;

	if (request->op_mod == PRM_FLOW_ROOT_OP_MOD_DISCONNECT) {
		model->eth.root_table = 0;
		return 0;
	}
	table = named_table(model, request);
	if (table == NULL)
		return request->status;
	model->eth.root_table = table->object.id;
	return 0;
}

static bool
overlaps_another(const struct model *model, const struct group *group)
{
	for (const struct group *other = model_object_first(model, MODEL_FLOW_GROUP); other != NULL;
	     other = model_object_next(other))
		if (other != group && other->table == group->table && other->first <= group->last &&
		    group->first <= other->last)
			return true;
	return false;
}

int
eth_create_group(struct model *model, struct model_request *request)
{
	const uint8_t *mask = (const uint8_t *)request->in + PRM_FLOW_GROUP_MASK_AT;
	unsigned int criteria = prm_get(request->in, PRM_FLOW_GROUP_CRITERIA);
	struct group *group;

	if (!check_type(request))
		return request->status;
	group = model_object_create(model, request, MODEL_FLOW_GROUP, sizeof(*group));
	if (group == NULL)
		return request->status;
	group->table = model_object_use(model, request, MODEL_FLOW_TABLE,
					prm_get(request->in, PRM_FLOW_TABLE));
	if (group->table == NULL)
		return request->status;
	group->first = prm_get(request->in, PRM_FLOW_GROUP_FIRST);
	group->last = prm_get(request->in, PRM_FLOW_GROUP_LAST);
	if (group->first > group->last || group->last >= group->table->size ||
	    overlaps_another(model, group))
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "bad range of flow indices");
	for (size_t i = 0; i < PRM_MATCH_BYTES; i++)
		if (criteria >> (i / PRM_MATCH_OUTER_BYTES) & 1)
			group->mask[i] = mask[i];
	return 0;
}

int
eth_destroy_group(struct model *model, struct model_request *request)
{
	return destroy_named(model, request, PRM_FLOW_GROUP_DESTROYED);
}

static int
read_match(struct model *model, struct model_request *request, const struct table *table,
	   struct entry *entry)
{
	const uint8_t *value = (const uint8_t *)request->in + PRM_FLOW_ENTRY_VALUE_AT;
	const struct group *group = model_object_find(model, MODEL_FLOW_GROUP, entry->group);

	if (group == NULL || group->table != table || entry->index < group->first ||
	    entry->index > group->last)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "the entry is not in its group");
	for (size_t i = 0; i < PRM_MATCH_BYTES; i++) {
		if (value[i] & ~group->mask[i])
			return model_refuse(request, PRM_STATUS_BAD_PARAM,
					    "the entry matches outside its group's mask");
		entry->unmatchable |= i >= PRM_MATCH_OUTER_BYTES && value[i] != 0;
	}
	memcpy(entry->mask, group->mask, sizeof(entry->mask));
	memcpy(entry->value, value, sizeof(entry->value));
	return 0;
}

static bool
read_destination(struct model *model, const uint8_t *in, const struct table *from,
		 struct destination *destination)
{
	const struct table *next;

	destination->id = prm_get(in, PRM_DESTINATION_ID);
	switch (prm_get(in, PRM_DESTINATION_TYPE)) {
	case PRM_DESTINATION_TIR:
		destination->kind = MODEL_TIR;
		return model_object_find(model, MODEL_TIR, destination->id) != NULL;
	case PRM_DESTINATION_TABLE:
		destination->kind = MODEL_FLOW_TABLE;
		next = model_object_find(model, MODEL_FLOW_TABLE, destination->id);
		return next != NULL && next->level > from->level;
	default:
		return false;
	}
}

static int
read_action(struct model *model, struct model_request *request, const struct table *table,
	    struct entry *entry)
{
	const uint8_t *list = (const uint8_t *)request->in + PRM_FLOW_ENTRY_DESTINATIONS_AT;
	unsigned int action = prm_get(request->in, PRM_FLOW_ENTRY_ACTION);
	size_t count = prm_get(request->in, PRM_FLOW_ENTRY_DESTINATIONS);

	if (action == PRM_FLOW_DROP || action == PRM_FLOW_ALLOW)
		return 0;
	if (action != PRM_FLOW_FORWARD)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "unsupported flow action");
	if (count == 0 || count > MAX_DESTINATIONS ||
	    request->in_size < PRM_FLOW_ENTRY_DESTINATIONS_AT + count * PRM_DESTINATION_BYTES)
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "bad number of destinations");
	for (size_t i = 0; i < count; i++)
		if (!read_destination(model, list + i * PRM_DESTINATION_BYTES, table,
				      &entry->destinations[i]))
			return model_refuse(request, PRM_STATUS_BAD_PARAM, "bad flow destination");
	entry->destination_count = count;
	return 0;
}

/* Finds the link at which the entry that @request names is, or would be. */
static bool
find_entry(struct table *table, const struct model_request *request, struct entry ***link)
{
	uint32_t index = prm_get(request->in, PRM_FLOW_ENTRY_INDEX);

	for (*link = &table->entries; **link != NULL; *link = &(**link)->next)
		if ((**link)->index >= index)
			return (**link)->index == index;
	return false;
}

int
eth_set_entry(struct model *model, struct model_request *request)
{
	struct table *table = named_table(model, request);
	bool modify = request->op_mod == PRM_FLOW_ENTRY_OP_MOD_MODIFY;
	struct entry **link, *added;
	struct entry entry = {
		.index = prm_get(request->in, PRM_FLOW_ENTRY_INDEX),
		.group = prm_get(request->in, PRM_FLOW_ENTRY_GROUP),
		.tag = prm_get(request->in, PRM_FLOW_ENTRY_TAG),
	};

	if (table == NULL || read_match(model, request, table, &entry) != 0 ||
	    read_action(model, request, table, &entry) != 0)
		return request->status;
	if (find_entry(table, request, &link) != modify)
		return model_refuse(request, PRM_STATUS_BAD_INDEX,
				    modify ? "no such flow entry" : "the flow index is taken");
	added = malloc(sizeof(*added));
	if (added == NULL)
		return model_refuse(request, PRM_STATUS_NO_RESOURCES, "out of memory");
	if (modify)
		remove_entry(model, link);
	for (unsigned int i = 0; i < entry.destination_count; i++)
		eth_hold(model, entry.destinations[i].kind, entry.destinations[i].id);
	eth_hold(model, MODEL_FLOW_GROUP, entry.group);
	entry.next = *link;
	*added = entry;
	*link = added;
	model->eth.flow_entries++;
	return 0;
}

int
eth_delete_entry(struct model *model, struct model_request *request)
{
	struct table *table = named_table(model, request);
	struct entry **link;

	if (table == NULL)
		return request->status;
	if (!find_entry(table, request, &link))
		return model_refuse(request, PRM_STATUS_BAD_INDEX, "no such flow entry");
	remove_entry(model, link);
	return 0;
}

/* Describes the frame as a match value would. */
static void
make_key(const struct eth_arrival *arrival, uint8_t key[PRM_MATCH_OUTER_BYTES])
{
	const struct frame_headers *headers = &arrival->headers;
	const uint8_t *bytes = arrival->frame->bytes;
	size_t size = headers->address_size, gap = PRM_MATCH_IP_BYTES - size;
	size_t ports_at =
		headers->l4_type == PRM_L4_UDP ? PRM_MATCH_UDP_PORTS_AT : PRM_MATCH_TCP_PORTS_AT;

	memcpy(key + PRM_MATCH_DESTINATION_MAC_AT, bytes, ETH_ALEN);
	memcpy(key + PRM_MATCH_SOURCE_MAC_AT, bytes + ETH_ALEN, ETH_ALEN);
	prm_set(key, PRM_MATCH_ETHERTYPE, headers->ethertype);
	prm_set(key, PRM_MATCH_VLAN, headers->vlan);
	prm_set(key, PRM_MATCH_CUSTOMER_VLAN, headers->vlan_type == ETH_P_8021Q);
	prm_set(key, PRM_MATCH_SERVICE_VLAN, headers->vlan_type == ETH_P_8021AD);
	if (headers->l3_type == PRM_L3_NONE)
		return;
	prm_set(key, PRM_MATCH_IP_VERSION, headers->l3_type == PRM_L3_IPV4 ? 4 : 6);
	prm_set(key, PRM_MATCH_IP_PROTOCOL, headers->protocol);
	prm_set(key, PRM_MATCH_FRAGMENT, headers->fragment);
	memcpy(key + PRM_MATCH_SOURCE_IP_AT + gap, bytes + headers->addresses, size);
	memcpy(key + PRM_MATCH_DESTINATION_IP_AT + gap, bytes + headers->addresses + size, size);
	if (headers->l4_type != PRM_L4_NONE)
		memcpy(key + ports_at, bytes + headers->l4, 2 * (size_t)FRAME_PORT_BYTES);
}

static const struct entry *
look_up(const struct table *table, const uint8_t key[PRM_MATCH_OUTER_BYTES])
{
	for (const struct entry *entry = table->entries; entry != NULL; entry = entry->next) {
		size_t i = 0;

		while (i < PRM_MATCH_OUTER_BYTES && (key[i] & entry->mask[i]) == entry->value[i])
			i++;
		if (i == PRM_MATCH_OUTER_BYTES && !entry->unmatchable)
			return entry;
	}
	return NULL;
}

bool
eth_steer(struct model *model, struct eth_arrival *arrival)
{
	uint8_t key[PRM_MATCH_OUTER_BYTES] = {0};
	uint32_t visits[MAX_VISITS];
	size_t planned = 0;
	bool reached = false;

	make_key(arrival, key);
	visits[planned++] = model->eth.root_table;
	for (size_t visit = 0; visit < planned && planned + MAX_DESTINATIONS <= MAX_VISITS;
	     visit++) {
		const struct table *table =
			model_object_find(model, MODEL_FLOW_TABLE, visits[visit]);
		const struct entry *entry;

		if (table == NULL)
			continue;
		entry = look_up(table, key);
		if (entry == NULL) {
			visits[planned++] = table->miss_table;
			continue;
		}
		if (entry->tag != 0)
			arrival->flow_tag = entry->tag;
		for (unsigned int i = 0; i < entry->destination_count; i++) {
			if (entry->destinations[i].kind == MODEL_FLOW_TABLE) {
				visits[planned++] = entry->destinations[i].id;
			} else {
				eth_spread(model, entry->destinations[i].id, arrival);
				reached = true;
			}
		}
	}
	return reached;
}
