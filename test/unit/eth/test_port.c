/* SPDX-License-Identifier: BSD-3-Clause */

/* The port on devices and kernels that differ from the usual one. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "backend/libmlx5.h"
#include "model.h"
#include "module.h"

static struct util_error error;
static struct devx_module *card;
static struct devx *devx;
static uint64_t port_flags;

/* These two stand in for libmlx5's, on a kernel that the guest cannot imitate. */
int
_mlx5dv_query_port(struct ibv_context *context UTIL_UNUSED, uint32_t port_num UTIL_UNUSED,
		   struct mlx5dv_port *info, size_t info_len UTIL_UNUSED)
{
	info->flags = port_flags;
	return 0;
}

struct mlx5dv_devx_uar *
mlx5dv_devx_alloc_uar(struct ibv_context *context UTIL_UNUSED, uint32_t flags)
{
	static struct mlx5dv_devx_uar uar = {.page_id = 77};

	errno = EOPNOTSUPP;
	return flags == MLX5DV_UAR_ALLOC_TYPE_BF ? &uar : NULL;
}

static void
run(const char *lines)
{
	assert_int_equal(model_load_text(model_of(card), lines, strlen(lines), &error), 0);
}

static int
set_up(void **scenario)
{
	assert_int_equal(devx_module_create("/dev/null", NULL, NULL, &card, &error), 0);
	run(*scenario);
	return devx_module_open(card, &devx, &error);
}

static int
tear_down(void **state UTIL_UNUSED)
{
	devx_close(devx);
	devx_module_destroy(card);
	return 0;
}

/* Whether a frame to @mac gets as far as the port's RQ, which has no buffers. */
static bool
reaches_us(const char *mac)
{
	uint64_t before = model_tally(model_of(card), "rx_out_of_buffer");
	char line[64];

	snprintf(line, sizeof(line), "rx frames to=%s", mac);
	run(line);
	return model_tally(model_of(card), "rx_out_of_buffer") > before;
}

static void
unicast_arrives_at_the_address_last_set(void **state UTIL_UNUSED)
{
	struct devx_eth_steering steering = {.mac = {2, 0, 0, 0, 0, 1}, .table_size = 1};
	struct devx_eth_queue *rq;
	struct devx_eth_rings rings;
	struct devx_eth *eth;

	assert_int_equal(devx_eth_open(devx, &eth, &error), 0);
	assert_int_equal(devx_eth_queue_create(eth, &(struct devx_eth_queue_spec){.log_size = 6},
					       &rq, &rings, &error),
			 0);
	assert_int_equal(devx_eth_queue_ready(rq, &error), 0);
	steering.rqs[0] = rings.number;
	assert_int_equal(devx_eth_steer(eth, &steering, &error), 0);
	assert_true(reaches_us("02:00:00:00:00:01"));
	steering.mac[5] = 2;
	assert_int_equal(devx_eth_steer(eth, &steering, &error), 0);
	assert_true(reaches_us("02:00:00:00:00:02"));
	assert_false(reaches_us("02:00:00:00:00:01"));
	devx_eth_unsteer(eth);
	assert_int_equal(devx_eth_queue_destroy(rq), 0);
	assert_int_equal(devx_eth_close(eth, &error), 0);
	assert_int_equal(model_tally(model_of(card), "commands_0x829"),
			 model_tally(model_of(card), "commands_0x82b"));
}

static void
switchdev_is_refused(void **state UTIL_UNUSED)
{
	struct ibv_device device = {.ibdev_path = "/nonexistent"};
	struct ibv_context context = {.device = &device};
	const struct devx_ops *own = devx->ops;
	struct devx_ops kernel = *own;
	struct devx_eth_info info;

	kernel.driver_command = NULL;
	devx->ops = &kernel;
	devx->context = &context;
	assert_int_equal(devx_eth_describe(devx, &info, &error), 0);
	port_flags = MLX5DV_QUERY_PORT_VPORT;
	assert_int_equal(devx_eth_describe(devx, &info, &error), -EOPNOTSUPP);
	assert_non_null(strstr(error.text, "switchdev"));
	devx->ops = own;
	devx->context = NULL;
}

static void
a_kernel_without_dynamic_uars_gives_one(void **state UTIL_UNUSED)
{
	struct devx_uar uar;
	void *handle;

	assert_int_equal(libmlx5_uar_alloc(devx, &uar, &handle), 0);
	assert_int_equal(uar.number, 77);
}

#define AFTER(name, scenario) \
	{ \
#name ": " scenario, name, set_up, tear_down, (void *)(scenario) \
	}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		AFTER(unicast_arrives_at_the_address_last_set, "set l2_table on"),
		AFTER(unicast_arrives_at_the_address_last_set, "set register_paos absent"),
		AFTER(switchdev_is_refused, "set access kernel"),
		AFTER(a_kernel_without_dynamic_uars_gives_one, "set access kernel"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
