/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <stdlib.h>

#include <rte_dev.h>

#include "core.h"
#include "model.h"
#include "rig.h"

#define NAME "net_nicdiag0"
#define SCENARIO "scenario"

struct rig rig;

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char log_text[1 << 16];
static size_t log_length;

static ssize_t
keep_log(void *cookie __rte_unused, const char *text, size_t length)
{
	pthread_mutex_lock(&log_lock);
	if (log_length + length < sizeof(log_text)) {
		memcpy(log_text + log_length, text, length);
		log_length += length;
		fwrite(text, 1, length, stdout);
	}
	pthread_mutex_unlock(&log_lock);
	return (ssize_t)length;
}

bool
logged(const char *text)
{
	bool found;

	pthread_mutex_lock(&log_lock);
	found = memmem(log_text, log_length, text, strlen(text)) != NULL;
	pthread_mutex_unlock(&log_lock);
	return found;
}

void
forget_log(void)
{
	pthread_mutex_lock(&log_lock);
	log_length = 0;
	pthread_mutex_unlock(&log_lock);
}

void
rig_init(const char *arguments, const char *scenario)
{
	rig.arguments = arguments;
	rig.scenario = scenario;
	rig.pool = make_pool("rig", POOL_MBUFS, RTE_MBUF_DEFAULT_DATAROOM);
	rte_openlog_stream(fopencookie(NULL, "w", (cookie_io_functions_t){.write = keep_log}));
}

static void
keep_record(void *arg __rte_unused, const struct record *record, uint64_t missed __rte_unused)
{
	struct records *kept = record->kind == RECORD_QP_ERROR ? &rig.errors : &rig.recoveries;

	if ((record->kind == RECORD_QP_ERROR || record->kind == RECORD_RECOVERY) &&
	    kept->count < MAX_RECORDS) {
		memcpy(&kept->list[kept->count], record, record_size(record));
		kept->count++;
	}
}

int
try_plug(const char *line)
{
	struct util_error error;
	char arguments[256];
	int ret;

	if (rig.scenario != NULL) {
		FILE *file = fopen(SCENARIO, "w");

		assert_non_null(file);
		fprintf(file, "%s\n%s\n", rig.scenario, line != NULL ? line : "");
		fclose(file);
	}
	snprintf(arguments, sizeof(arguments), NAME ",port=data,trace=off,%s%s", rig.arguments,
		 rig.scenario != NULL ? ",scenario=" SCENARIO : "");
	forget_log();
	rig.errors.count = rig.recoveries.count = 0;
	ret = rte_dev_probe(arguments);
	if (ret < 0)
		return ret;
	assert_int_equal(monitor_find(NAME, &rig.monitor, &error), 0);
	return monitor_listen(rig.monitor, keep_record, &rig);
}

int
plug(void **state)
{
	return try_plug(*state);
}

int
unplug(void **state __rte_unused)
{
	assert_int_equal(rte_eal_hotplug_remove("vdev", NAME), 0);
	monitor_drop(rig.monitor);
	assert_whole(rig.pool);
	return 0;
}

int
try_configure(struct shape shape)
{
	uint16_t queues = shape.queues ?: 1, size = shape.descriptors ?: 64;
	struct rte_eth_dev_info info;
	struct rte_eth_conf conf = {.rxmode = {.mq_mode = RTE_ETH_MQ_RX_RSS, .mtu = shape.mtu}};
	int ret = rte_eth_dev_info_get(PORT, &info);

	conf.rxmode.offloads =
		shape.rx_offloads | RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_RSS_HASH;
	conf.txmode.offloads = info.tx_offload_capa;
	conf.rx_adv_conf.rss_conf.rss_hf = info.flow_type_rss_offloads;
	info.default_rxconf.rx_deferred_start = shape.deferred;
	info.default_txconf.tx_deferred_start = shape.deferred;
	if (ret == 0)
		ret = rte_eth_dev_configure(PORT, queues, queues, &conf);
	for (uint16_t id = 0; ret == 0 && id < queues; id++) {
		ret = rte_eth_rx_queue_setup(PORT, id, size, SOCKET_ID_ANY, &info.default_rxconf,
					     shape.pool ?: rig.pool);
		if (ret == 0)
			ret = rte_eth_tx_queue_setup(PORT, id, size, SOCKET_ID_ANY,
						     &info.default_txconf);
	}
	return ret;
}

struct rte_mempool *
make_pool(const char *name, unsigned int mbufs, uint16_t room)
{
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		name, mbufs, 0, 0, RTE_PKTMBUF_HEADROOM + room, SOCKET_ID_ANY);

	assert_non_null(pool);
	return pool;
}

void
assert_whole(struct rte_mempool *pool)
{
	static struct rte_mbuf *mbufs[POOL_MBUFS];

	assert_int_equal(rte_mempool_avail_count(pool), pool->size);
	assert_int_equal(rte_mempool_get_bulk(pool, (void **)mbufs, pool->size), 0);
	for (unsigned int i = 0; i < pool->size; i++) {
		assert_true(mbufs[i]->next == NULL && mbufs[i]->nb_segs == 1);
		assert_int_equal(rte_mbuf_refcnt_update(mbufs[i], 1), 2);
	}
	for (unsigned int i = 0; i < pool->size; i++)
		rte_mbuf_refcnt_set(mbufs[i], 1);
	rte_mempool_put_bulk(pool, (void **)mbufs, pool->size);
}

uint64_t
now(void)
{
	return util_clock_ns(CLOCK_MONOTONIC);
}

void
model(const char *format, ...)
{
	struct util_error error;
	va_list arguments;
	char line[256];

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	if (model_run(model_of(rig.monitor->device.model), line, &error) < 0)
		fail_msg("%s: %s", line, error.text);
}

uint64_t
tally(const char *name)
{
	return model_tally(model_of(rig.monitor->device.model), name);
}

uint64_t
xstat(const char *name)
{
	uint64_t id, value;

	assert_int_equal(rte_eth_xstats_get_id_by_name(PORT, name, &id), 0);
	assert_int_equal(rte_eth_xstats_get_by_id(PORT, &id, &value, 1), 1);
	return value;
}

struct rte_eth_stats
stats(void)
{
	struct rte_eth_stats result;

	assert_int_equal(rte_eth_stats_get(PORT, &result), 0);
	return result;
}

bool
link_is_up(void)
{
	struct rte_eth_link link;

	assert_int_equal(rte_eth_link_get_nowait(PORT, &link), 0);
	return link.link_status == RTE_ETH_LINK_UP;
}
