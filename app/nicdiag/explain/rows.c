/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Hex dumps, as rows of bytes after an offset or as bare 32-bit words.
 *
 * All that an error CQE tells is in its last 16 bytes, so that row alone is enough, however many
 * others were lost. With no heading before it, a row must look beyond doubt like such an ending.
 */

#include <endian.h>
#include <string.h>

#include "prm.h"
#include "scanner.h"

#define ROW FAULT_DUMP_ROW_SIZE
#define WORD 4
#define WORD_DIGITS 8
#define TAIL_AT (PRM_CQE_BYTES - ROW)
#define NEAR_LINES 12 /* a dump and its heading, double-spaced */

static const struct printer bare_dump = {"hex dump", FINDING_ERROR, FAULT_VENDOR_MLX5,
					 FAULT_SOURCE_CQE, PRINTER_DRIVER};

/* How far apart a dump's lines may be. Other hosts' lines between them do not count. */
static uint64_t
near_lines(const struct scanner *scanner)
{
	return scanner->stream->key != 0 ? MAX_LABELLED_LINES_APART : NEAR_LINES;
}

static bool
expect(struct scanner *scanner, const struct finding *draft, enum rows_subject subject)
{
	struct rows *rows = &scanner_stream(scanner, draft)->rows;

	rows->subject = subject;
	rows->last_line = draft->line;
	rows->next_offset = 0;
	return true;
}

bool
rows_expect_cqe(struct scanner *scanner, struct finding *draft)
{
	uint64_t opcode = finding_get(draft, N_cqe_opcode);

	if (opcode == PRM_CQE_REQUESTER_ERROR || opcode == PRM_CQE_RESPONDER_ERROR)
		finding_set(draft, N_side,
			    opcode == PRM_CQE_REQUESTER_ERROR ? FAULT_SIDE_REQUESTER
							      : FAULT_SIDE_RESPONDER);
	return expect(scanner, draft, ROWS_CQE);
}

bool
rows_expect_swapped_cqe(struct scanner *scanner, struct finding *draft)
{
	return expect(scanner, draft, ROWS_SWAPPED_CQE);
}

bool
rows_expect_wqe(struct scanner *scanner, struct finding *draft)
{
	return expect(scanner, draft, ROWS_WQE);
}

bool
rows_expect_other(struct scanner *scanner, struct finding *draft)
{
	return expect(scanner, draft, ROWS_OTHER);
}

bool
rows_start_dump(struct scanner *scanner, struct finding *draft)
{
	struct rows *rows = &scanner_stream(scanner, draft)->rows;

	fault_dump_start(&rows->dump,
			 finding_get(draft, N_side) == FAULT_SIDE_REQUESTER ? FAULT_QUEUE_SQ
									    : FAULT_QUEUE_RQ,
			 finding_get(draft, N_qn), finding_get(draft, N_syndrome),
			 finding_get(draft, N_wqe_counter), finding_get(draft, N_cq_ci));
	rows->dump_line = draft->line;
	return expect(scanner, draft, ROWS_CQE);
}

/* Starts the draft anew, as a dump with no heading that has come as far as @line. */
static struct finding *
draft_at(struct scanner *scanner, uint64_t line)
{
	struct finding *draft = pending_draft(&scanner->pending);

	finding_start(draft, &bare_dump, line);
	origin_locate(scanner, draft);
	return draft;
}

static struct finding *
dump_finding(struct scanner *scanner, const struct finding *draft)
{
	uint64_t line = scanner_stream(scanner, draft)->rows.dump_line;
	struct pending_search search = {0};
	struct finding *finding;

	while ((finding = pending_recent(&scanner->pending, draft, &search)) != NULL)
		if (finding->line == line && finding_has(finding, N_qn))
			break;
	return finding;
}

/* Without the dump's first line, every error in the CQ is shown. */
bool
rows_expect_ring(struct scanner *scanner, struct finding *draft)
{
	bool cq = finding_get(draft, N_queue_type) == FAULT_QUEUE_CQ;

	if (dump_finding(scanner, draft) == NULL)
		return expect(scanner, draft, cq ? ROWS_CQE : ROWS_OTHER);
	fault_dump_ring(&scanner->stream->rows.dump, cq ? FAULT_DUMP_CQ : FAULT_DUMP_WQ,
			finding_get(draft, N_dump_size));
	return expect(scanner, draft, ROWS_DUMP);
}

/* The heading that this CQE belongs to: the first of those just above it, or else the last. */
static struct finding *
find_heading(struct scanner *scanner, const struct finding *cqe)
{
	struct pending_search search = {0};
	struct finding *found = NULL;
	struct finding *finding;

	while ((finding = pending_recent(&scanner->pending, cqe, &search)) != NULL) {
		if (found != NULL && finding->line + NEAR_LINES < cqe->line)
			break;
		if (finding->printer->flags & PRINTER_DUMPS_CQE && !finding->has_cqe_tail &&
		    finding_agrees(finding, cqe) &&
		    (found == NULL || finding->printer == found->printer))
			found = finding;
	}
	return found;
}

/* Returns whether @cqe ends as an error CQE does. Only its last row need be valid unless @whole. */
static bool
take_cqe(struct scanner *scanner, const uint8_t *cqe, bool whole, uint64_t line)
{
	static const uint8_t reserved[WORD];
	struct finding *draft, *heading;
	struct fault_error error;
	bool certain;

	if (!fault_from_cqe(&error, cqe) || error.syndrome == 0)
		return false;
	/* Only a receive on Ethernet leaves anything in the reserved bytes. */
	certain = error.cause != FAULT_CAUSE_UNKNOWN && error.vendor_syndrome != 0 &&
		  (memcmp(cqe + TAIL_AT, reserved, WORD) == 0 ||
		   fault_vendor_syndrome_find(&error) != NULL);
	draft = draft_at(scanner, line);
	finding_set_cqe(draft, cqe, whole);
	heading = find_heading(scanner, draft);
	if (heading != NULL && (certain || whole || error.cause != FAULT_CAUSE_UNKNOWN)) {
		finding_set_cqe(heading, cqe, whole);
		heading->last_line = line;
	} else if (certain) {
		pending_open(&scanner->pending);
	} else {
		return false;
	}
	return true;
}

static void
take_dump_row(struct scanner *scanner, uint32_t offset, const uint8_t *row, uint64_t line)
{
	struct finding *finding = dump_finding(scanner, draft_at(scanner, line));
	struct fault_dump *dump = &scanner->stream->rows.dump;

	if (finding == NULL)
		return;
	finding->last_line = line;
	if (dump->done)
		return;
	fault_dump_row(dump, offset, row);
	if (offset % PRM_CQE_BYTES == TAIL_AT && dump->error.raw_length > 0)
		finding_set_cqe(finding, dump->error.raw, true);
	finding->wqe_length = dump->error.wqe_length;
	memcpy(finding->wqe, dump->error.wqe, dump->error.wqe_length);
}

static void
take_wqe_row(struct scanner *scanner, uint32_t offset, const uint8_t *row, uint64_t line)
{
	struct finding *finding = pending_recent(&scanner->pending, draft_at(scanner, line),
						 &(struct pending_search){0});

	if (finding == NULL || !finding_has(finding, N_qn) || offset != finding->wqe_length ||
	    offset >= sizeof(finding->wqe))
		return;
	memcpy(finding->wqe + offset, row, ROW);
	finding->wqe_length += ROW;
}

static void
take_row(struct scanner *scanner, uint32_t offset, const uint8_t *row, uint64_t line)
{
	struct rows *rows = &scanner->stream->rows;
	uint32_t within = offset % PRM_CQE_BYTES;

	/* A dump's offsets only rise, so this row is of another one, which has no heading. */
	if (offset < rows->next_offset ||
	    line > rows->last_line + (scanner->stream->key != 0 ? MAX_LABELLED_LINES_APART
								: MAX_LINES_APART))
		rows->subject = ROWS_CQE;
	if (within == 0 || offset != rows->next_offset)
		rows->block_length = 0;
	rows->next_offset = offset + ROW;
	rows->last_line = line;
	memcpy(rows->block + within, row, ROW);
	rows->block_length += ROW;
	if (rows->subject == ROWS_DUMP)
		take_dump_row(scanner, offset, row, line);
	else if (rows->subject == ROWS_WQE)
		take_wqe_row(scanner, offset, row, line);
	else if (rows->subject == ROWS_CQE && within == TAIL_AT)
		take_cqe(scanner, rows->block, rows->block_length == PRM_CQE_BYTES, line);
}

/* Whether the line at @text is the rest of a wrapped row: bytes, and nothing else. */
static bool
is_rest_of_row(const char *text)
{
	while (hex_value(text[0]) >= 0 && hex_value(text[1]) >= 0 && text[2] == ' ')
		text += strlen("00 ");
	return hex_value(text[0]) >= 0 && hex_value(text[1]) >= 0 && text[2] == '\n';
}

static const char *
next_byte(const char *text)
{
	const char *next = skip_spaces(text);
	const char *end;

	if (memchr(text, '\n', next - text) == NULL ||
	    (hex_value(next[0]) >= 0 && hex_value(next[1]) >= 0))
		return next;
	/* Another source's line may have come between the two halves. */
	end = memchr(next, '\n', strnlen(next, LOOK_BEHIND));
	return end != NULL && is_rest_of_row(skip_spaces(end)) ? skip_spaces(end) : next;
}

/* Reads a row's bytes, which may run over several lines. */
static bool
read_bytes(struct scanner *scanner, const char *text, uint64_t offset, uint64_t line)
{
	uint8_t row[ROW];

	if (offset % ROW != 0 || offset > UINT32_MAX - ROW)
		return false;
	for (size_t i = 0; i < ROW; i++, text += 2) {
		int high, low;

		text = text[0] == ' ' && hex_value(text[1]) >= 0 ? text + 1 : next_byte(text);
		if ((high = hex_value(text[0])) < 0 || (low = hex_value(text[1])) < 0)
			return false;
		row[i] = high << 4 | low;
	}
	/* A short row must not borrow from the next one's offset. */
	if (is_alnum(*text) || *text == ':')
		return false;
	scanner->cursor = strncmp(text, " | ", strlen(" | ")) == 0 ? text + strlen(" | ") : text;
	take_row(scanner, offset, row, line);
	return true;
}

static bool
read_word(const char *text, uint32_t *word)
{
	uint64_t value;

	if (read_digits(text, 16, &value) != text + WORD_DIGITS)
		return false;
	*word = value;
	return !is_alnum(text[WORD_DIGITS]) && text[WORD_DIGITS] != ':';
}

static void
take_word(struct scanner *scanner, uint32_t word, bool ends_line, uint64_t line)
{
	struct rows *rows = &scanner->stream->rows;
	bool swapped =
		rows->subject == ROWS_SWAPPED_CQE && line <= rows->last_line + near_lines(scanner);

	word = swapped ? htole32(word) : htobe32(word);
	memmove(rows->words, rows->words + WORD, sizeof(rows->words) - WORD);
	memcpy(rows->words + sizeof(rows->words) - WORD, &word, WORD);
	rows->words_length += WORD;
	if (rows->words_length >= ROW && (ends_line || rows->words_length % ROW == 0) &&
	    take_cqe(scanner, rows->words, rows->words_length == PRM_CQE_BYTES, line))
		rows->words_length = 0;
}

static bool
read_words(struct scanner *scanner, const char *text, uint64_t line)
{
	const char *limit = text + LOOK_AHEAD / 2;
	struct rows *rows = &scanner->stream->rows;
	bool any = false;
	uint32_t word;

	if (line > rows->words_line + near_lines(scanner) || rows->last_line > rows->words_line)
		rows->words_length = 0;
	/* The keyword is a run of zeros, with which a row need not start. */
	while (text - WORD_DIGITS - 1 >= scanner->previous_end && text[-1] == ' ' &&
	       !is_alnum(text[-WORD_DIGITS - 2]) && read_word(text - WORD_DIGITS - 1, &word))
		text -= WORD_DIGITS + 1;
	while ((text < limit || rows->words_length % ROW != 0) && read_word(text, &word)) {
		const char *end = text + WORD_DIGITS;

		rows->words_line = scanner_line(scanner, text);
		text = skip_spaces(end);
		take_word(scanner, word, text != end + 1 || *end != ' ', rows->words_line);
		scanner->cursor = MAX(scanner->cursor, end);
		any = true;
	}
	return any;
}

bool
rows_read(struct scanner *scanner, struct finding *draft)
{
	const char *text = scanner->start;
	uint64_t offset;
	const char *end = read_digits(text, 16, &offset);

	if (end != text + WORD_DIGITS)
		return false;
	scanner_stream(scanner, draft);
	return *end == ':' ? read_bytes(scanner, end + 1, offset, draft->line)
			   : read_words(scanner, text, draft->line);
}

/* FreeBSD writes the offset as [0] or [0x30]. */
bool
rows_read_bracketed(struct scanner *scanner, struct finding *draft)
{
	scanner_stream(scanner, draft);
	return read_bytes(scanner, scanner->cursor, finding_get(draft, N_dump_size), draft->line);
}
