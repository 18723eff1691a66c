/* SPDX-License-Identifier: BSD-3-Clause */

/* The host, the process and the device, from whatever a logger has put before a statement. */

#include <string.h>

#include "scanner.h"

#define PCI_SHAPE "XXXX:XX:XX.X"

struct word {
	const char *text;
	size_t length;
};

static inline bool
is(struct word word, const char *text)
{
	return word.length == strlen(text) && starts(word.text, text);
}

enum fault_vendor
origin_vendor(const char *ibdev)
{
	static const char *const others[] = {"bnxt",   "cxgb",	"efa",	 "erdma", "hfi",  "hns",
					     "i40iw",  "ionic", "irdma", "iw",	  "mana", "mthca",
					     "ocrdma", "qed",	"qib",	 "rdmap", "rxe",  "siw"};

	if (starts(ibdev, "mlx5"))
		return FAULT_VENDOR_MLX5;
	if (starts(ibdev, "mlx4"))
		return FAULT_VENDOR_MLX4;
	for (size_t i = 0; i < UTIL_DIM(others); i++)
		if (starts(ibdev, others[i]))
			return FAULT_VENDOR_OTHER;
	return FAULT_VENDOR_UNKNOWN;
}

static void
set_name(struct finding *finding, enum finding_text which, const char *text)
{
	if (finding_text(finding, which) == NULL)
		finding_set_text(finding, which, text, skip_name(text) - text);
}

/* UCX and NCCL write HOST:PID:THREAD, and UCX pads the PID. */
static void
read_process(struct finding *finding, const char *text)
{
	const char *end = skip_name(text);
	uint64_t pid;

	if (*end != ':' || (end = read_digits(end + 1, 10, &pid)) == NULL || pid > UINT32_MAX)
		return;
	while (*end == ' ')
		end++;
	if (end[0] == ':' && is_digit(end[1])) {
		set_name(finding, T_host, text);
		finding_set(finding, N_pid, pid);
	}
}

/* Linux prints it after the PCI address, and FreeBSD calls it mceN. */
static bool
is_netdev(const char *text, struct word before)
{
	if (*skip_name(text) != ':' || starts(text, "mlx"))
		return false;
	return (before.length == strlen(PCI_SHAPE) && match_shape(before.text, PCI_SHAPE)) ||
	       is(before, "mlx5_core") || is(before, "mlx4_en:") ||
	       (starts(text, "mce") && is_digit(text[strlen("mce")]) && !is(before, "mlx5:"));
}

static enum finding_driver
driver_named(struct word word)
{
	if (starts(word.text, "mlx"))
		return DRIVER_MELLANOX;
	if (is(word, "pcieport") || is(word, "pciehp"))
		return DRIVER_BRIDGE;
	/* These drive any device, and so does the PCI core before a driver is bound. */
	return word.length == 0 || is(word, "vfio-pci") || is(word, "pci") ||
			       word.text[word.length - 1] == ':'
		       ? DRIVER_NONE
		       : DRIVER_OTHER;
}

static void
read_word(struct finding *finding, struct word word, struct word before)
{
	const char *text = word.text + (word.text[0] == '[');

	if (finding->driver == DRIVER_NONE && starts(text, "mlx"))
		finding->driver = DRIVER_MELLANOX;
	if (word.length >= strlen(PCI_SHAPE) && match_shape(text, PCI_SHAPE)) {
		if (finding_text(finding, T_pci) == NULL)
			finding_set_text(finding, T_pci, text, strlen(PCI_SHAPE));
		finding->driver = finding->driver ?: driver_named(before);
	} else if (!is_letter(*text)) {
		return;
	} else if (is_netdev(text, before)) {
		set_name(finding, T_netdev, text);
	} else if (is(before, "infiniband")) {
		set_name(finding, T_ibdev, text);
	} else if (is(before, "mlx5:") && word.text[word.length - 1] == ':') {
		set_name(finding, T_host, text);
	} else if (starts(text, "mlx5_") || starts(text, "mlx4_")) {
		if (is_digit(text[strlen("mlx5_")]) || starts(text + strlen("mlx5_"), "bond"))
			set_name(finding, T_ibdev, text);
	} else {
		read_process(finding, text);
	}
}

/* A line that stops at a colon, or in the kernel's "(pid N)", was wrapped inside its prefix. */
static const char *
prefix_start(const char *start, const char *floor)
{
	const char *line = memrchr(floor, '\n', start - floor);
	const char *end = line;

	if (line == NULL)
		return floor;
	while (end > floor && is_space(end[-1]))
		end--;
	if (end == floor || line[1] == '[' || line[1] == STAMP || line[1] == BARRIER ||
	    (end[-1] != ':' && !starts(end - strlen("(pid"), "(pid")))
		return line + 1;
	line = memrchr(floor, '\n', end - floor);
	return line != NULL ? line + 1 : floor;
}

static void
read_words(struct finding *finding, const char *text, const char *end)
{
	struct word before = {text, 0};

	while ((text = skip_spaces(text + (*text == BARRIER))) < end) {
		struct word word = {text, 0};

		while (text < end && !is_space(*text))
			text++;
		word.length = text - word.text;
		read_word(finding, word, before);
		before = word;
	}
}

void
origin_locate(struct scanner *scanner, struct finding *finding)
{
	const struct prefix *prefix = input_prefix(&scanner->input, finding->line);

	finding->file = scanner->path;
	finding->moment = prefix->moment;
	finding->host = prefix->host;
	finding->stream = prefix->stream;
	finding->process = prefix->process;
	finding->turn = prefix->turn;
	if (prefix->log_host != NULL)
		set_name(finding, T_log_host, prefix->log_host->name);
}

void
origin_read(struct scanner *scanner, struct finding *finding)
{
	const char *end = scanner->start;
	const char *floor = end - MIN(end - scanner->previous_end, LOOK_BEHIND);
	const char *start = prefix_start(end, floor);

	read_words(finding, start, end);
	while (finding->printer->flags & PRINTER_NAMES_PROCESS && !finding_has(finding, N_pid) &&
	       start > floor && *start != BARRIER) {
		end = start;
		start = prefix_start(start - 1, floor);
		read_words(finding, start, end);
	}
}

bool
origin_from_devlink(struct scanner *scanner, struct finding *finding)
{
	const char *pci = scanner_stream(scanner, finding)->devlink_pci;

	finding_set_text(finding, T_pci, pci, strlen(pci));
	return true;
}
