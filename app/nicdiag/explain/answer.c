/* SPDX-License-Identifier: BSD-3-Clause */

/* Takes the findings of all the input, and prints the answer. */

#include <stdlib.h>

#include "cli.h"
#include "output.h"

static void
take(struct finding_sink *sink, const struct finding *finding)
{
	struct answer *answer = UTIL_CONTAINER(sink, struct answer, sink);

	/* A line such as "Link up" counts only if something comes of it. */
	if (finding->printer->kind == FINDING_EVENT && finding->function != NULL)
		answer->routine++;
	else
		answer->findings++;
	evidence_add(&answer->evidence, finding);
	if (answer->json && finding_is_record(finding))
		json_print_record(answer, finding);
	else
		summary_add(&answer->summary, finding);
}

struct answer *
answer_new(FILE *out, bool json)
{
	struct answer *answer = calloc(1, sizeof(*answer));

	if (answer == NULL)
		return NULL;
	answer->sink.take = take;
	answer->out = out;
	answer->json = json;
	hosts_init(&answer->hosts);
	evidence_init(&answer->evidence, &answer->hosts);
	return answer;
}

int
answer_print(struct answer *answer)
{
	answer->many_files = answer->hosts.file_count > 1;
	if (diagnoses_make(&answer->diagnoses, &answer->evidence) < 0)
		return cli_fail(CLI_BAD_USE, "out of memory");
	if (answer->json) {
		json_print_end(answer);
	} else {
		print_diagnoses(answer);
		print_summary(answer);
	}
	return answer->findings + answer->diagnoses.inquiry.entry_count > 0 ? CLI_OK : CLI_NOTHING;
}

void
answer_free(struct answer *answer)
{
	if (answer == NULL)
		return;
	diagnoses_free(&answer->diagnoses);
	evidence_free(&answer->evidence);
	hosts_free(&answer->hosts);
	free(answer);
}
