/* SPDX-License-Identifier: BSD-3-Clause */

/* For the targets that drive a trace decoder: a sink that aborts on text that breaks a promise. */

#ifndef FWTRACE_CHECK_H
#define FWTRACE_CHECK_H

#include <stdlib.h>

#include "fwtrace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void
check_message(UTIL_UNUSED struct fwtrace_sink *sink, struct fwtrace_message *message)
{
	char text[FWTRACE_TEXT_SIZE];
	char line[FWTRACE_LINE_SIZE];
	size_t length = fwtrace_message_text(message, text);

	if (length >= sizeof(text) || text[length] != '\0' || message->ticks > FWTRACE_TICKS_MASK ||
	    fwtrace_message_line(message, line) <= length)
		abort();
	for (size_t i = 0; i < length; i++)
		if (text[i] < ' ' || text[i] > '~')
			abort();
}

static struct fwtrace_sink check_sink = {check_message};

static inline struct fwtrace_decoder *
check_create(const struct fwtrace_setup *setup)
{
	struct fwtrace_decoder *decoder;
	struct util_error error;

	if (fwtrace_decoder_create(setup, &decoder, &error) < 0)
		abort();
	return decoder;
}

static inline void
check_finish(struct fwtrace_decoder *decoder)
{
	if (decoder != NULL)
		fwtrace_flush(decoder, &check_sink);
	fwtrace_decoder_destroy(decoder);
}

#endif /* FWTRACE_CHECK_H */
