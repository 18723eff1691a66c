/* SPDX-License-Identifier: BSD-3-Clause */

/* What a driver asks while it brings the device up: identity and capabilities. */

#include "state.h"

#define MELLANOX_OUI 0x0002c9
#define BOARD_ID "NICDIAG_MODEL"
/* A page's fields all lie in its first bytes, which are all that some callers ask for. */
#define USED_CAP_BYTES 0x100

struct constant {
	unsigned int field;
	uint32_t value;
};

static const struct constant general[] = {
	{PRM_CAP_VHCA_ID, 1},
	{PRM_CAP_PORT_TYPE, PRM_PORT_TYPE_ETHERNET},
	{PRM_CAP_NUM_PORTS, 1},
	{PRM_CAP_ROCE, 1},
	{PRM_CAP_RC, 1},
	{PRM_CAP_UC, 1},
	{PRM_CAP_UD, 1},
	{PRM_CAP_XRC, 1},
	{PRM_CAP_CQE_VERSION, 1},
	{PRM_CAP_UAR_SIZE, 5},
	{PRM_CAP_LOG_PAGE_SIZE, PRM_LOG_PAGE_BYTES},
	{PRM_CAP_LOG_BF_REG_SIZE, 9},
	{PRM_CAP_LOG_MAX_MESSAGE, 30},
	{PRM_CAP_LOG_MAX_QP, 16},
	{PRM_CAP_LOG_MAX_QP_SIZE, 15},
	{PRM_CAP_LOG_MAX_SRQ, 16},
	{PRM_CAP_LOG_MAX_SRQ_SIZE, 15},
	{PRM_CAP_LOG_MAX_RMP, 16},
	{PRM_CAP_LOG_MAX_CQ, 16},
	{PRM_CAP_LOG_MAX_CQ_SIZE, MODEL_LOG_MAX_RING},
	{PRM_CAP_LOG_MAX_EQ, 4},
	{PRM_CAP_LOG_MAX_EQ_SIZE, MODEL_LOG_MAX_RING},
	{PRM_CAP_LOG_MAX_MKEY, 16},
	{PRM_CAP_LOG_MAX_MR_SIZE, 64},
	{PRM_CAP_LOG_MAX_KLM_LIST, 16},
	{PRM_CAP_LOG_MAX_PD, 16},
	{PRM_CAP_LOG_MAX_TRANSPORT_DOMAIN, 16},
	{PRM_CAP_LOG_MAX_UMEM, 16},
	{PRM_CAP_MAX_SEND_WQE_BYTES, 1024},
	{PRM_CAP_MAX_RECV_WQE_BYTES, 512},
	{PRM_CAP_MAX_DC_WQE_BYTES, 1024},
	/* Makes Linux register memory by command; the model runs no QP's work requests. */
	{PRM_CAP_UMR_RESIZE_DISABLED, 1},
	{PRM_CAP_UMEM_UID_0, 1},
	{PRM_NO_FIELD},
};

static const struct constant roce[] = {
	{PRM_ROCE_CAP_L3_TYPES, 7},
	{PRM_ROCE_CAP_VERSIONS, 5},
	{PRM_ROCE_CAP_MIN_UDP_PORT, 0xc000},
	{PRM_ROCE_CAP_ADDRESS_TABLE_SIZE, 16},
	{PRM_NO_FIELD},
};

static void
fill(void *page, const struct constant *constant)
{
	for (; constant->field != PRM_NO_FIELD; constant++)
		prm_set(page, constant->field, constant->value);
}

static void
capabilities(const struct model *model, unsigned int type, void *page)
{
	if (type == PRM_CAP_PAGE_ROCE)
		fill(page, roce);
	if (type != PRM_CAP_PAGE_GENERAL)
		return;
	fill(page, general);
	prm_set(page, PRM_CAP_LOG_MAX_UCTX, model->has_devx ? 16 : 0);
}

void
model_capabilities(const struct model *model, unsigned int type, uint8_t page[PRM_CAP_BYTES])
{
	memset(page, 0, PRM_CAP_BYTES);
	for (const struct model_part *const *part = model_parts; *part != NULL; part++)
		if ((*part)->capabilities != NULL &&
		    (*part != &model_eth_part || model->has_ethernet))
			(*part)->capabilities(model, type, page);
}

static int
query_capabilities(struct model *model, struct model_request *request)
{
	uint8_t page[PRM_CAP_BYTES];

	model_capabilities(model, prm_get(request->in, PRM_CAP_OP_MOD_PAGE), page);
	memcpy((uint8_t *)request->out + PRM_CAP_AT, page,
	       MIN(sizeof(page), request->out_size - PRM_CAP_AT));
	return 0;
}

static int
query_issi(struct model *model UTIL_UNUSED, struct model_request *request)
{
	prm_set(request->out, PRM_ISSI_CURRENT, 1);
	prm_set(request->out, PRM_ISSI_SUPPORTS_1, 1);
	return 0;
}

static int
query_adapter(struct model *model UTIL_UNUSED, struct model_request *request)
{
	prm_set(request->out, PRM_ADAPTER_IEEE_VENDOR, MELLANOX_OUI);
	memcpy((uint8_t *)request->out + PRM_ADAPTER_BOARD_ID_AT, BOARD_ID, sizeof(BOARD_ID));
	return 0;
}

static const struct model_opcode opcodes[] = {
	{PRM_OP_QUERY_HCA_CAP, 0, PRM_CAP_AT + USED_CAP_BYTES, query_capabilities},
	{PRM_OP_QUERY_ISSI, 0, PRM_ISSI_OUT_BYTES, query_issi},
	{PRM_OP_QUERY_ADAPTER, 0, PRM_ADAPTER_OUT_BYTES, query_adapter},
	{PRM_OP_SET_HCA_CAP},
	{PRM_OP_SET_ISSI},
	{PRM_OP_ENABLE_HCA},
	{PRM_OP_DISABLE_HCA},
	{PRM_OP_INIT_HCA},
	{PRM_OP_TEARDOWN_HCA},
	/* The model asks for no pages. */
	{PRM_OP_QUERY_PAGES},
	{PRM_OP_MANAGE_PAGES},
	{PRM_OP_QUERY_SPECIAL_CONTEXTS},
	{PRM_OP_SET_ROCE_ADDRESS},
	{PRM_OP_QUERY_HCA_VPORT_PKEY},
	{PRM_OP_NOP},
	{0},
};

static const struct model_choice accesses[] = {
	{"kernel", false},
	{"vfio", true},
	{NULL},
};

static const struct model_switch switches[] = {
	{{"access", MODEL_CHOICE, 0, false, accesses}, MODEL_AT(vfio)},
	{{"plain_errno", MODEL_FLAG}, MODEL_AT(plain_errno)},
	{{"devx", MODEL_FLAG, 0, true}, MODEL_AT(has_devx)},
	{{"ethernet", MODEL_FLAG, 0, true}, MODEL_AT(has_ethernet)},
	{{NULL}},
};

const struct model_part model_boot_part = {
	.opcodes = opcodes,
	.switches = switches,
	.capabilities = capabilities,
};
