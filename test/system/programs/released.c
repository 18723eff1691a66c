/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A program as it was compiled against the header of release 1.0, whose declarations it therefore
 * has in place of today's. Never change them.
 */

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <rte_eal.h>

struct record {
	uint64_t seq, missed, time_ns;
	int64_t ticks;
	const char *kind, *cause, *side, *source;
	int64_t vendor_syndrome;
	int32_t qpn, syndrome, wc_status;
	uint32_t flushes;
	uint8_t approximate, model, reserved[62];
	char text[1024];
};

struct cursor {
	uint64_t opaque[16];
};

void *rte_pmd_nicdiag_open(const char *name);
int rte_pmd_nicdiag_close(void *handle);
int rte_pmd_nicdiag_report_wc(void *handle, const struct ibv_wc *wc, int side);
int rte_pmd_nicdiag_read(void *handle, struct cursor *cursor, struct record *records,
			 uint16_t count);

int
main(int argc, char **argv)
{
	const struct ibv_wc wc = {.status = IBV_WC_REM_OP_ERR, .qp_num = 77, .vendor_err = 0x89};
	void *handle = rte_eal_init(argc, argv) < 0 ? NULL : rte_pmd_nicdiag_open(NULL);
	struct cursor cursor = {0};
	struct record records[3];
	int errors = 0;

	for (int i = 0; i < 3; i++)
		rte_pmd_nicdiag_report_wc(handle, &wc, 1);
	while (errors == 0) {
		int count = rte_pmd_nicdiag_read(handle, &cursor, records, 3);

		if (count < 0)
			return 1;
		for (const struct record *record = records; record < records + count; record++) {
			errors += strcmp(record->kind, "qp_error") == 0;
			printf("%s %s %s qpn=%d status=%d vendor=%d model=%u: %s\n", record->kind,
			       record->cause, record->side, record->qpn, record->wc_status,
			       (int)record->vendor_syndrome, record->model, record->text);
		}
		usleep(1000);
	}
	return rte_pmd_nicdiag_close(handle) != 0 || rte_eal_cleanup() != 0;
}
