/* SPDX-License-Identifier: BSD-3-Clause */

/* One line of a scenario: [when CONDITION] [at TIME] [every TIME [times N]] WHAT. */

#ifndef MODEL_PARSE_H
#define MODEL_PARSE_H

#include "state.h"

#define MODEL_MAX_LINE 8192

struct model_line {
	/* The tally at @tally must reach @threshold, or equal it if @exactly. */
	bool conditional;
	size_t tally;
	uint64_t threshold;
	bool exactly;

	uint64_t delay;
	uint64_t period;
	uint64_t times;

	/* With neither, the line is a `wait` or a `sleep`, and holds up those after it. */
	const struct model_action *action;
	const struct model_switch *setting;
	struct model_arguments arguments;
};

/*
 * Parses @text, which it cuts into words. Returns 1 for a line, whose arguments.text the caller
 * frees; 0 for a blank line or a comment; or a negative errno.
 */
int model_parse_line(char *text, struct model_line *line, struct util_error *error);

#endif /* MODEL_PARSE_H */
