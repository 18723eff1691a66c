/* SPDX-License-Identifier: BSD-3-Clause */

/* Gaudi's QP error FIFO: a ring of words for each port, with two index registers. */

#include "state.h"

#define QPN_MASK 0xffffff
#define SYNDROME_SHIFT 24
#define MAX_SYNDROME 0x7f
#define REQUESTER (UINT32_C(1) << 31)
/* The syndromes from here on are the transmit side's. */
#define FIRST_REQUESTER_SYNDROME 0x40

enum {
	SYNDROME,
	QPN,
	COUNT,
	PORT,
	IS_REQUESTER,
};

struct model_gaudi_fifo *
model_gaudi_fifo(struct model *model, unsigned int port)
{
	return port < MODEL_GAUDI_PORTS ? &model->gaudi.ports[port] : NULL;
}

static void
push(struct model_gaudi *gaudi, struct model_gaudi_fifo *fifo, uint32_t word)
{
	uint32_t mask = gaudi->free_running ? UINT32_MAX : MODEL_GAUDI_ENTRIES - 1;
	/* Indices that wrap cannot tell a full ring from an empty one, so one entry is spare. */
	uint32_t capacity = MODEL_GAUDI_ENTRIES - !gaudi->free_running;
	/* Orders the reader's use of an entry before our reuse of it. */
	uint32_t consumer = __atomic_load_n(&fifo->consumer, __ATOMIC_ACQUIRE);
	uint32_t producer = fifo->producer;

	if (((producer - consumer) & mask) >= capacity && !gaudi->overwrites) {
		gaudi->dropped++;
		return;
	}
	__atomic_store_n(&fifo->entries[producer % MODEL_GAUDI_ENTRIES], htole32(word),
			 __ATOMIC_RELAXED);
	/* Orders the entry before the index that announces it. */
	__atomic_store_n(&fifo->producer, (producer + 1) & mask, __ATOMIC_RELEASE);
	gaudi->errors++;
}

static int
add_errors(struct model *model, const struct model_arguments *arguments)
{
	const uint64_t *values = arguments->values;
	bool requester = arguments->given[IS_REQUESTER]
				 ? values[IS_REQUESTER]
				 : values[SYNDROME] >= FIRST_REQUESTER_SYNDROME;
	uint32_t word = values[SYNDROME] << SYNDROME_SHIFT | (requester ? REQUESTER : 0);

	for (uint64_t i = 0; i < values[COUNT]; i++)
		push(&model->gaudi, &model->gaudi.ports[values[PORT]],
		     word | ((values[QPN] + i) & QPN_MASK));
	return 0;
}

static int
set_producer(struct model *model, const struct model_arguments *arguments)
{
	/* Orders the entries written so far before the index, as for any other move of it. */
	__atomic_store_n(&model->gaudi.ports[arguments->values[1]].producer, arguments->values[0],
			 __ATOMIC_RELEASE);
	return 0;
}

static const struct model_choice sides[] = {{"requester", true}, {"responder", false}, {NULL}};

static const struct model_action actions[] = {
	{"gaudi error",
	 add_errors,
	 1,
	 {
		 [SYNDROME] = {"syndrome", MODEL_NUMBER, MAX_SYNDROME},
		 [QPN] = {"qpn", MODEL_NUMBER, QPN_MASK, 1},
		 [COUNT] = {"count", MODEL_NUMBER, MODEL_MAX_AT_ONCE, 1},
		 [PORT] = {"port", MODEL_NUMBER, MODEL_GAUDI_PORTS - 1},
		 [IS_REQUESTER] = {"side", MODEL_CHOICE, 0, 0, sides},
	 }},
	{"gaudi producer",
	 set_producer,
	 1,
	 {{"index", MODEL_NUMBER, UINT32_MAX}, {"port", MODEL_NUMBER, MODEL_GAUDI_PORTS - 1}}},
	{NULL},
};

static const struct model_choice indices[] = {{"wrapping", false}, {"free_running", true}, {NULL}};
static const struct model_choice when_full[] = {{"drop", false}, {"overwrite", true}, {NULL}};

static const struct model_switch switches[] = {
	{{"gaudi_indices", MODEL_CHOICE, 0, false, indices}, MODEL_AT(gaudi.free_running)},
	{{"gaudi_full", MODEL_CHOICE, 0, false, when_full}, MODEL_AT(gaudi.overwrites)},
	{{NULL}},
};

static const struct model_tally tallies[] = {
	{"gaudi_errors", MODEL_AT(gaudi.errors)},
	{"gaudi_dropped", MODEL_AT(gaudi.dropped)},
	{NULL},
};

const struct model_part model_gaudi_part = {
	.actions = actions,
	.switches = switches,
	.tallies = tallies,
};
