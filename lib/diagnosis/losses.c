/* SPDX-License-Identifier: BSD-3-Clause */

/* The account of lost packets. Where counters may count the same packet, the largest is taken. */

#include "engine.h"

static const struct stage {
	const char *xstat;
	const char *meaning;
	/* Each inner list counts the same packets, or may. The lists are added. */
	uint16_t signals[2][4];
} stages[STAGE_COUNT] = {
	[STAGE_DAMAGED] = {"rx_damaged_dropped",
			   "Frames that arrived with a bad checksum, symbol or length",
			   {{SIGNAL_CRC_ERRORS, SIGNAL_SYMBOL_ERRORS}, {SIGNAL_LENGTH_ERRORS}}},
	[STAGE_TOO_LONG] = {"rx_too_long_dropped",
			    "Frames longer than the port's MTU or the receive buffer",
			    {{SIGNAL_OVERSIZE}, {SIGNAL_BUFFER_TOO_SMALL}}},
	[STAGE_PORT_BUFFER] = {"rx_port_buffer_dropped",
			       "Frames that found the port's buffer full",
			       {{SIGNAL_PORT_DISCARDS, SIGNAL_HOST_BUFFER_DISCARDS,
				 SIGNAL_PCIE_OVERFLOW}}},
	[STAGE_STEERING] = {"rx_steering_dropped",
			    "Packets that matched no steering rule, which may be intended",
			    {{SIGNAL_STEERING_MISSES}}},
	[STAGE_RING] = {"rx_ring_dropped",
			"Packets that found the Rx ring full, while mbufs were to be had",
			{{SIGNAL_RX_MISSED}}},
	[STAGE_NO_MBUF] = {"rx_no_mbuf_dropped",
			   "Packets that found the Rx ring unfilled, because the mempool was empty",
			   {{SIGNAL_RX_NO_MBUF}}},
	[STAGE_RX_ERROR] = {"rx_error_dropped",
			    "Packets whose receive completion had an error",
			    {{SIGNAL_RX_ERRORS}}},
	[STAGE_TX_ERROR] = {"tx_error_dropped",
			    "Packets that were posted to a Tx queue that failed",
			    {{SIGNAL_TX_ERRORS}}},
	[STAGE_TX_PORT] = {"tx_port_dropped",
			   "Frames that the port did not send: it was down or paused, or they were "
			   "too long",
			   {{SIGNAL_TX_DISCARDS}, {SIGNAL_TX_PORT_ERRORS}}},
};

const char *
diagnosis_stage_xstat(unsigned int stage)
{
	return stage < STAGE_COUNT ? stages[stage].xstat : "unknown";
}

const char *
diagnosis_stage_meaning(unsigned int stage)
{
	return stage < STAGE_COUNT ? stages[stage].meaning : "unknown";
}

/* The priorities of one name add up. Different names are different views of the same packets. */
static void
take_largest(const struct diagnosis_engine *engine, unsigned int signal,
	     struct diagnosis_loss *loss)
{
	for (const struct series *name = engine->series[signal]; name != NULL; name = name->next) {
		uint64_t packets = 0;
		double rate = 0;

		for (const struct series *each = name; each != NULL; each = each->next) {
			if (each->name.alias != name->name.alias)
				continue;
			packets = capped_sum(packets, each->total);
			if (each->read.uncertainty_ns != 0)
				rate += series_rate(engine, each);
		}
		loss->seen = true;
		loss->packets = MAX(loss->packets, packets);
		loss->per_second = MAX(loss->per_second, rate);
	}
}

static struct diagnosis_loss
count_stage(const struct diagnosis_engine *engine, enum diagnosis_stage stage)
{
	struct diagnosis_loss sum = {0};

	for (unsigned int i = 0; i < UTIL_DIM(stages[stage].signals); i++) {
		struct diagnosis_loss part = {0};

		for (const uint16_t *signal = stages[stage].signals[i]; *signal != SIGNAL_NONE;
		     signal++)
			take_largest(engine, *signal, &part);
		sum.seen |= part.seen;
		sum.packets = capped_sum(sum.packets, part.packets);
		sum.per_second += part.per_second;
	}
	return sum;
}

/*
 * rx_nombuf counts failed allocations, not packets. The packets are among the missed ones, so those
 * of an interval in which allocations failed go to that stage instead of the ring's.
 */
static void
split_missed(struct diagnosis_engine *engine)
{
	struct diagnosis_loss *ring = &engine->losses[STAGE_RING];
	struct diagnosis_loss *pool = &engine->losses[STAGE_NO_MBUF];
	struct diagnosis_loss missed = count_stage(engine, STAGE_RING);
	struct diagnosis_loss failed = count_stage(engine, STAGE_NO_MBUF);
	bool starved = failed.per_second > 0 || failed.packets > engine->no_mbuf_total;
	uint64_t counted = ring->packets + pool->packets;

	engine->no_mbuf_total = failed.packets;
	if (missed.packets > counted)
		(starved ? pool : ring)->packets += missed.packets - counted;
	ring->seen = missed.seen;
	pool->seen = missed.seen && failed.seen;
	ring->per_second = starved ? 0 : missed.per_second;
	pool->per_second = starved ? missed.per_second : 0;
}

void
losses_update(struct diagnosis_engine *engine)
{
	for (unsigned int stage = 0; stage < STAGE_COUNT; stage++)
		if (stage != STAGE_RING && stage != STAGE_NO_MBUF)
			engine->losses[stage] = count_stage(engine, stage);
	split_missed(engine);
}

void
diagnosis_losses(const struct diagnosis_engine *engine, struct diagnosis_loss losses[STAGE_COUNT])
{
	memcpy(losses, engine->losses, sizeof(engine->losses));
}
