/* SPDX-License-Identifier: BSD-3-Clause */

#include <syslog.h>

#include "symptoms.h"

const struct diagnosis_symptom diagnosis_symptoms[SYMPTOM_COUNT] = {
	[SYMPTOM_RETRY_EXCEEDED] =
		{"A request was never acknowledged",
		 LOG_ERR,
		 {{CAUSE_PEER_UNREACHABLE, CONFIDENCE_LIKELY,
		   "Read the log of $PEER at the same time: its process may have exited."},
		  {CAUSE_BAD_ADDRESS, CONFIDENCE_POSSIBLE,
		   "If no message ever got through, compare the GID index at both ends: "
		   "`ibv_devinfo -v -d $DEVICE`."},
		  {CAUSE_MTU_MISMATCH, CONFIDENCE_POSSIBLE,
		   "If only large messages fail, compare the MTU along the path: "
		   "`ping -M do -s 4200 $PEER`."}}},
};
