/* SPDX-License-Identifier: BSD-3-Clause */

/* What the subcommands of dpdk-nicdiag share. */

#ifndef CLI_H
#define CLI_H

#include <jansson.h>

#include "util.h"

enum cli_status {
	CLI_OK = 0,
	CLI_NOTHING = 1, /* nothing found, or a check failed */
	CLI_BAD_USE = 2, /* a bad option, or input that cannot be read */
};

/* argv[0] is "dpdk-nicdiag SUBCOMMAND". Each handles its own --help. */
int daemon_main(int argc, char **argv);
int decode_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int dump_main(int argc, char **argv);
int explain_main(int argc, char **argv);
int incidents_main(int argc, char **argv);
int metrics_main(int argc, char **argv);
int report_main(int argc, char **argv);
int set_main(int argc, char **argv);
int show_main(int argc, char **argv);
int status_main(int argc, char **argv);
int watch_main(int argc, char **argv);

/* Both write one printable line to standard error. */
void cli_warn(const char *format, ...) UTIL_PRINTF(1);
int cli_fail(enum cli_status status, const char *format, ...) UTIL_PRINTF(2);

enum cli_style {
	CLI_PLAIN,
	CLI_BOLD,
	CLI_GOOD,
	CLI_WARNING,
	CLI_BAD,
};

/* The sequence that starts a style, or "" unless standard output is a colour terminal. */
const char *cli_style(enum cli_style style);

/* For an option whose value is from 1 to @max. Returns an exit status. */
int cli_positive(const char *option, const char *text, uint64_t max, uint64_t *value);

/* Past jansson's signed range the number becomes a string, since a real would lose digits. */
void cli_json_set(json_t *object, const char *key, uint64_t value);

/* Collects fields in a JSON object. */
struct cli_json {
	struct util_fields fields;
	json_t *object;
};

/* The caller owns the new object. */
struct cli_json cli_json_new(void);

/* Prints @value on one line of standard output, and releases it. */
void cli_json_print(json_t *value);

#endif /* CLI_H */
