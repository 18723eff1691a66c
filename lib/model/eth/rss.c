/* SPDX-License-Identifier: BSD-3-Clause */

/* TIRs and RQTs: which RQ takes a frame. */

#include <limits.h>

#include "private.h"

struct tir {
	struct model_object object;
	uint8_t context[PRM_ETH_CONTEXT_BYTES];
	const struct rqt *rqt;
};

struct rqt {
	struct model_object object;
	unsigned int max_size;
	unsigned int size;
	uint32_t rqs[];
};

int
eth_create_tir(struct model *model, struct model_request *request)
{
	struct tir *tir = model_object_create(model, request, MODEL_TIR, sizeof(*tir));
	const void *target;

	if (tir == NULL)
		return request->status;
	memcpy(tir->context, (const uint8_t *)request->in + PRM_ETH_CONTEXT_AT,
	       sizeof(tir->context));
	if (prm_get(tir->context, PRM_TIR_INDIRECT)) {
		tir->rqt = model_object_use(model, request, MODEL_RQT,
					    prm_get(tir->context, PRM_TIR_RQT));
		target = tir->rqt;
	} else {
		target = model_object_use(model, request, MODEL_RQ,
					  prm_get(tir->context, PRM_TIR_RQ));
	}
	/* net_mlx5 leaves the domain 0 in the TIR of its drop queue. */
	if (target != NULL && prm_get(tir->context, PRM_TIR_TRANSPORT_DOMAIN) != 0)
		model_object_use(model, request, MODEL_TRANSPORT_DOMAIN,
				 prm_get(tir->context, PRM_TIR_TRANSPORT_DOMAIN));
	return request->status;
}

int
eth_modify_tir(struct model *model, struct model_request *request)
{
	static const unsigned int hash_fields[] = {PRM_TIR_HASH_FUNCTION, PRM_TIR_HASH_IPV6,
						   PRM_TIR_HASH_UDP, PRM_TIR_HASH_FIELDS};
	const uint8_t *context = (const uint8_t *)request->in + PRM_ETH_CONTEXT_AT;
	struct tir *tir = model_object_named(model, request, MODEL_TIR);

	if (tir == NULL)
		return request->status;
	if (!prm_get(request->in, PRM_MODIFY_TIR_HASH))
		return 0;
	for (size_t i = 0; i < UTIL_DIM(hash_fields); i++)
		prm_set(tir->context, hash_fields[i], prm_get(context, hash_fields[i]));
	memcpy(tir->context + PRM_TIR_KEY_AT, context + PRM_TIR_KEY_AT, PRM_TIR_KEY_BYTES);
	return 0;
}

static void
empty_rqt(struct model *model, struct model_object *object)
{
	struct rqt *rqt = (struct rqt *)object;

	while (rqt->size > 0)
		eth_let_go(model, MODEL_RQ, rqt->rqs[--rqt->size]);
}

static int
fill_rqt(struct model *model, struct model_request *request, struct rqt *rqt)
{
	const uint8_t *context = (const uint8_t *)request->in + PRM_ETH_CONTEXT_AT;
	const uint8_t *list = context + PRM_RQT_LIST_AT;
	size_t size = prm_get(context, PRM_RQT_SIZE);

	if (size == 0 || size > rqt->max_size || !powerof2(size))
		return model_refuse(request, PRM_STATUS_BAD_PARAM, "bad RQT size");
	if (request->in_size < PRM_ETH_COMMAND_BYTES + size * PRM_RQT_ENTRY_BYTES)
		return model_refuse(request, PRM_STATUS_BAD_INPUT_LENGTH, "the RQ list is cut");
	for (size_t i = 0; i < size; i++)
		if (model_object_find(model, MODEL_RQ,
				      prm_get(list + i * PRM_RQT_ENTRY_BYTES, PRM_RQT_ENTRY_RQ)) ==
		    NULL)
			return model_refuse(request, PRM_STATUS_BAD_RESOURCE, "no such RQ");
	empty_rqt(model, &rqt->object);
	for (size_t i = 0; i < size; i++) {
		rqt->rqs[i] = prm_get(list + i * PRM_RQT_ENTRY_BYTES, PRM_RQT_ENTRY_RQ);
		eth_hold(model, MODEL_RQ, rqt->rqs[i]);
	}
	rqt->size = size;
	return 0;
}

int
eth_create_rqt(struct model *model, struct model_request *request)
{
	unsigned int max_size =
		prm_get((const uint8_t *)request->in + PRM_ETH_CONTEXT_AT, PRM_RQT_MAX_SIZE);
	struct rqt *rqt;

	if (max_size > 1 << ETH_LOG_MAX_RQT_SIZE)
		return model_refuse(request, PRM_STATUS_LIMIT, "the RQT is too large");
	rqt = model_object_create(model, request, MODEL_RQT,
				  sizeof(*rqt) + max_size * sizeof(rqt->rqs[0]));
	if (rqt == NULL)
		return request->status;
	rqt->object.release = empty_rqt;
	rqt->max_size = max_size;
	return fill_rqt(model, request, rqt);
}

int
eth_modify_rqt(struct model *model, struct model_request *request)
{
	struct rqt *rqt = model_object_named(model, request, MODEL_RQT);

	if (rqt == NULL)
		return request->status;
	return prm_get(request->in, PRM_MODIFY_RQT_LIST) ? fill_rqt(model, request, rqt) : 0;
}

/* Each set bit of the input adds the 32 bits of the key that start at its position. */
struct toeplitz {
	const uint8_t *key;
	uint32_t hash;
};

static void
toeplitz_add(struct toeplitz *state, const uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++, state->key++) {
		uint64_t window = 0;

		for (size_t k = 0; k <= sizeof(state->hash); k++)
			window = window << CHAR_BIT | state->key[k];
		for (unsigned int bit = 0; bit < CHAR_BIT; bit++)
			if (bytes[i] >> bit & 1)
				state->hash ^= (uint32_t)(window >> (bit + 1));
	}
}

/* A TIR hashes one kind of packet, and of any other only the layers that it has in common. */
static void
hash(const uint8_t *context, struct eth_arrival *arrival)
{
	const struct frame_headers *headers = &arrival->headers;
	const uint8_t *addresses = arrival->frame->bytes + headers->addresses;
	const uint8_t *ports = arrival->frame->bytes + headers->l4;
	struct toeplitz state = {.key = context + PRM_TIR_KEY_AT};
	unsigned int fields = prm_get(context, PRM_TIR_HASH_FIELDS);

	if (prm_get(context, PRM_TIR_HASH_FUNCTION) != PRM_HASH_TOEPLITZ ||
	    headers->l3_type != (prm_get(context, PRM_TIR_HASH_IPV6) ? PRM_L3_IPV6 : PRM_L3_IPV4))
		fields = 0;
	if (headers->l4_type == PRM_L4_NONE ||
	    (headers->l4_type == PRM_L4_UDP) != prm_get(context, PRM_TIR_HASH_UDP))
		fields &= PRM_HASH_SOURCE_IP | PRM_HASH_DESTINATION_IP;
	if (fields & PRM_HASH_SOURCE_IP)
		toeplitz_add(&state, addresses, headers->address_size);
	if (fields & PRM_HASH_DESTINATION_IP)
		toeplitz_add(&state, addresses + headers->address_size, headers->address_size);
	if (fields & PRM_HASH_SOURCE_PORT)
		toeplitz_add(&state, ports, FRAME_PORT_BYTES);
	if (fields & PRM_HASH_DESTINATION_PORT)
		toeplitz_add(&state, ports + FRAME_PORT_BYTES, FRAME_PORT_BYTES);
	arrival->hash = state.hash;
	arrival->hashed_ip = fields & (PRM_HASH_SOURCE_IP | PRM_HASH_DESTINATION_IP);
	arrival->hashed_l4 = fields & (PRM_HASH_SOURCE_PORT | PRM_HASH_DESTINATION_PORT);
}

void
eth_spread(struct model *model, uint32_t tirn, struct eth_arrival *arrival)
{
	const struct tir *tir = model_object_find(model, MODEL_TIR, tirn);

	hash(tir->context, arrival);
	eth_receive(model,
		    tir->rqt != NULL ? tir->rqt->rqs[arrival->hash & (tir->rqt->size - 1)]
				     : prm_get(tir->context, PRM_TIR_RQ),
		    arrival);
}
