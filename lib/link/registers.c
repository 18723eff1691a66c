/* SPDX-License-Identifier: BSD-3-Clause */

/* The steps that read the link, the module and the slot through a DevX context. */

#include <errno.h>

#include "link_private.h"

int
register_read_port(struct link_reader *reader, enum prm_register id, void *data, size_t size,
		   struct util_error *error)
{
	prm_set(data, PRM_PORT_NUMBER, PRM_LOCAL_PORT);
	return devx_register_read(reader->devx, id, data, size, error);
}

/* The vport's state is what the kernel's carrier follows, and a virtual function may ask for it. */
int
register_state(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	       struct util_error *error)
{
	uint8_t in[PRM_CMD_BYTES] = {0}, out[PRM_CMD_BYTES];
	int ret;

	/* The kernel's way leaves no commands to spare, and its carrier costs none. */
	if (link_is_infiniband(reader) || reader->uses_ethtool)
		return LINK_UNUSED;
	prm_set(in, PRM_CMD_OPCODE, PRM_OP_QUERY_VPORT_STATE);
	ret = devx_command(reader->devx, in, sizeof(in), out, sizeof(out), error);
	if (ret == 0)
		link_set_state(reader, prm_get(out, PRM_VPORT_UP) == 1, reader->link.drops);
	return ret;
}

int
register_admin(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	       struct util_error *error)
{
	uint8_t paos[PRM_PAOS_BYTES] = {0};
	int ret;

	if (!reader->link.known || reader->link.up)
		return LINK_UNUSED;
	ret = register_read_port(reader, PRM_REG_PAOS, paos, sizeof(paos), error);
	if (ret == 0)
		reader->link.admin_up = prm_get(paos, PRM_PAOS_ADMIN) == PRM_PAOS_UP;
	return ret;
}

int
register_reason(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
		struct util_error *error)
{
	uint8_t pddr[PRM_PDDR_BYTES] = {0};
	int ret;

	if (!reader->link.known || reader->link.up)
		return LINK_UNUSED;
	prm_set(pddr, PRM_PDDR_PAGE, PRM_PDDR_PAGE_TROUBLESHOOTING);
	ret = register_read_port(reader, PRM_REG_PDDR, pddr, sizeof(pddr), error);
	reader->link.reason = ret == 0 ? (int)prm_get(pddr, PRM_PDDR_OPCODE) : -1;
	return ret;
}

int
register_speed(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	       struct util_error *error)
{
	uint8_t ptys[PRM_PTYS_BYTES] = {0};
	uint32_t speed, capable;
	bool extended;
	int ret;

	if (link_is_infiniband(reader))
		return LINK_UNUSED;
	prm_set(ptys, PRM_PTYS_PROTOCOLS, PRM_PTYS_ETHERNET);
	ret = register_read_port(reader, PRM_REG_PTYS, ptys, sizeof(ptys), error);
	if (ret < 0)
		return ret;
	/* A port is configured through one of its two sets of masks, and the other is then 0. */
	extended = prm_get(ptys, PRM_PTYS_EXTENDED_ADMIN) != 0;
	capable = prm_ptys_mbps(prm_get(ptys, extended ? PRM_PTYS_EXTENDED_ADMIN : PRM_PTYS_ADMIN),
				extended);
	speed = prm_ptys_mbps(
		prm_get(ptys, extended ? PRM_PTYS_EXTENDED_OPERATIONAL : PRM_PTYS_OPERATIONAL),
		extended);
	if (speed == 0)
		speed = prm_get(ptys, PRM_PTYS_RATE) * PRM_PTYS_RATE_MBPS;
	if (capable != 0)
		link_put(reader, "link_speed_capable", capable);
	if (speed != 0 && reader->link.up)
		link_put(reader, "link_speed", speed);
	link_put(reader, "link_autoneg", !prm_get(ptys, PRM_PTYS_AUTONEG_OFF));
	return 0;
}

int
register_fec(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	     struct util_error *error)
{
	uint8_t pplm[PRM_PPLM_BYTES] = {0};
	int ret = reader->link.up
			  ? register_read_port(reader, PRM_REG_PPLM, pplm, sizeof(pplm), error)
			  : 0;

	if (ret < 0)
		return ret;
	switch (prm_get(pplm, PRM_PPLM_FEC_ACTIVE)) {
	case 0:
		link_put_fec(reader, FEC_UNKNOWN);
		break;
	case PRM_FEC_NONE:
		link_put_fec(reader, FEC_NONE);
		break;
	case PRM_FEC_FIRECODE:
		link_put_fec(reader, FEC_FIRECODE);
		break;
	case PRM_FEC_RS_528:
		link_put_fec(reader, FEC_RS_528);
		break;
	case PRM_FEC_RS_544:
		link_put_fec(reader, FEC_RS_544);
		break;
	default:
		link_put_fec(reader, FEC_RS);
	}
	return 0;
}

static uint32_t
pcie_speed(uint32_t generations)
{
	static const uint32_t speeds[] = {2500, 5000, 8000, 16000, 32000, 64000};
	uint32_t highest = 0;

	for (unsigned int i = 0; i < UTIL_DIM(speeds); i++)
		if ((generations & prm_mpein_speed(i + 1)) != 0)
			highest = speeds[i];
	return highest;
}

/* The card knows only its own link, so sysfs, which shows every hop, is preferred for that. */
int
register_slot(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
	      struct util_error *error)
{
	uint8_t mpein[PRM_MPEIN_BYTES] = {0};
	uint32_t power, speed, width;
	int ret = devx_register_read(reader->devx, PRM_REG_MPEIN, mpein, sizeof(mpein), error);

	if (ret < 0)
		return ret;
	power = prm_get(mpein, PRM_MPEIN_POWER_STATUS);
	if (power == PRM_POWER_SUFFICIENT || power == PRM_POWER_INSUFFICIENT) {
		link_put(reader, "pcie_slot_power", prm_get(mpein, PRM_MPEIN_WATTS));
		link_put(reader, "pcie_power_insufficient", power == PRM_POWER_INSUFFICIENT);
	}
	speed = pcie_speed(prm_get(mpein, PRM_MPEIN_SPEED_ACTIVE));
	width = prm_get(mpein, PRM_MPEIN_WIDTH_ACTIVE);
	if (reader->slot_in_sysfs || speed == 0 || width == 0)
		return 0;
	link_put(reader, "pcie_width_capable", prm_get(mpein, PRM_MPEIN_WIDTH_ENABLED));
	link_put(reader, "pcie_speed_capable", pcie_speed(prm_get(mpein, PRM_MPEIN_SPEED_ENABLED)));
	link_put(reader, "pcie_width", width);
	link_put(reader, "pcie_speed", speed);
	return 0;
}

static int64_t
millidegrees(const uint8_t *mtmp, unsigned int field)
{
	return (int64_t)(int16_t)prm_get(mtmp, field) * 1000 / PRM_MTMP_PER_DEGREE;
}

int
register_temperature(struct link_reader *reader, const struct link_step *step UTIL_UNUSED,
		     struct util_error *error)
{
	uint8_t mtmp[PRM_MTMP_BYTES] = {0};
	int ret = devx_register_read(reader->devx, PRM_REG_MTMP, mtmp, sizeof(mtmp), error);

	if (ret < 0)
		return ret;
	if (millidegrees(mtmp, PRM_MTMP_THRESHOLD) > 0)
		link_put(reader, "card_temperature_limit", millidegrees(mtmp, PRM_MTMP_THRESHOLD));
	link_put(reader, "card_temperature", millidegrees(mtmp, PRM_MTMP_TEMPERATURE));
	return 0;
}

int
register_module_read(struct link_reader *reader, struct module_span span, uint8_t *data,
		     struct util_error *error)
{
	uint8_t pmlp[PRM_PMLP_BYTES] = {0}, mcia[PRM_MCIA_BYTES] = {0};
	uint32_t status;
	int ret;

	if (!reader->has_module_number) {
		ret = register_read_port(reader, PRM_REG_PMLP, pmlp, sizeof(pmlp), error);
		if (ret < 0)
			return ret;
		reader->module_number = prm_get(pmlp, PRM_PMLP_MODULE);
		reader->has_module_number = true;
	}
	prm_set(mcia, PRM_MCIA_MODULE, reader->module_number);
	prm_set(mcia, PRM_MCIA_I2C_ADDRESS, span.address);
	prm_set(mcia, PRM_MCIA_PAGE, span.page);
	prm_set(mcia, PRM_MCIA_OFFSET, span.offset);
	prm_set(mcia, PRM_MCIA_SIZE, span.size);
	ret = devx_register_read(reader->devx, PRM_REG_MCIA, mcia, sizeof(mcia), error);
	if (ret < 0)
		return ret;
	status = prm_get(mcia, PRM_MCIA_STATUS);
	if (status != PRM_MCIA_GOOD)
		return util_fail(error, status == PRM_MCIA_NOT_CONNECTED ? ENOMEDIUM : EIO,
				 "firmware could not read its memory (MCIA status %u)", status);
	memcpy(data, mcia + PRM_MCIA_DATA_AT, span.size);
	return 0;
}
