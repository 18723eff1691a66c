/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>

#include "keywords.h"

#define GRAM_LENGTH 4
#define GRAM_MULTIPLIER 0x9e3779b1U
#define EACH(byte) (UINT64_C(0x0101010101010101) * (byte))
#define LOWER_CASE EACH(' ')
#define STRETCH 64 /* a bit for each byte */

/* The compiler maps these to SSE2 or NEON registers. */
typedef uint8_t bytes __attribute__((vector_size(16)));
typedef int8_t truths __attribute__((vector_size(16)));
typedef uint64_t halves __attribute__((vector_size(16)));

static inline bytes
bytes_at(const char *text)
{
	bytes loaded;

	memcpy(&loaded, text, sizeof(loaded));
	return loaded;
}

/* Moves the range to the bottom of the signed numbers, where one comparison finds it. */
static inline truths
in_range(bytes text, uint8_t first, uint8_t last)
{
	return (truths)(text + (uint8_t)(0x80 - first)) < (int8_t)(INT8_MIN + last - first + 1);
}

/* A bit for each of 16 bytes: a word that starts with a letter or 0, a bracket, or just before [.
 */
static inline uint64_t
find_places(const char *text)
{
	const halves weights = {htole64(0x8040201008040201), htole64(0x8040201008040201)};
	bytes before = bytes_at(text - 1), here = bytes_at(text);
	truths in_word = in_range(before | ' ', 'a', 'z') | in_range(before, '0', '9');
	truths found = ((in_range(here | ' ', 'a', 'z') | (here == '0')) & ~in_word) |
		       (here == '(') | (here == '[') | (bytes_at(text + 1) == '[');
	halves bits = (halves)found & weights;

	/* The product's top byte is the sum of all eight. */
	return bits[0] * EACH(1) >> 56 | bits[1] * EACH(1) >> 56 << 8;
}

static inline uint32_t
gram_at(const char *text)
{
	uint32_t gram;

	memcpy(&gram, text, sizeof(gram));
	return (gram | (uint32_t)LOWER_CASE) * GRAM_MULTIPLIER >> (32 - KEYWORDS_GRAM_BITS);
}

static bool
starts_at_a_place(const char *keyword)
{
	char alone[2 * sizeof(bytes)] = {0};

	memcpy(alone + 1, keyword, GRAM_LENGTH);
	return (find_places(alone + 1) & 1) != 0;
}

unsigned int
keywords_add(struct keywords *keywords, const char *text)
{
	struct keyword *keyword = &keywords->list[keywords->count + 1];
	size_t head_length;
	uint16_t *link;

	if (keywords->count + 1 == KEYWORDS_MAX || strlen(text) < GRAM_LENGTH ||
	    !starts_at_a_place(text))
		return 0;
	keyword->length = GRAM_LENGTH + strcspn(text + GRAM_LENGTH, " ");
	head_length = MIN(keyword->length, sizeof(keyword->head));
	memcpy(&keyword->head, text, head_length);
	memset(&keyword->head_mask, 0xff, head_length);
	keyword->head = (keyword->head | LOWER_CASE) & keyword->head_mask;
	keyword->rest = text + head_length;
	for (link = &keywords->first[gram_at(text)]; *link != 0; link = &keywords->list[*link].next)
		continue;
	*link = ++keywords->count;
	return keywords->count;
}

static inline bool
rest_follows(const struct keyword *keyword, const char *text)
{
	/* The zeros after the input compare as spaces. */
	if (text[keyword->length - 1] == '\0')
		return false;
	text += MIN(keyword->length, sizeof(keyword->head));
	for (const char *rest = keyword->rest; *rest != '\0'; rest++) {
		if (*rest == ' ')
			text = skip_spaces(text);
		else if ((*text++ | ' ') != (*rest | ' '))
			return false;
	}
	return true;
}

/* Out of line, so that the search keeps its registers. */
__attribute__((noinline)) static const char *
offer(const struct keywords *keywords, unsigned int number, const char *text,
      keywords_handler *handler, void *arg)
{
	const char *end;
	uint64_t head;

	memcpy(&head, text, sizeof(head));
	for (head |= LOWER_CASE; number != 0; number = keywords->list[number].next) {
		const struct keyword *keyword = &keywords->list[number];

		if ((head & keyword->head_mask) == keyword->head && rest_follows(keyword, text) &&
		    (end = handler(arg, number, text)) != NULL)
			return end;
	}
	return NULL;
}

/* Returns where the next stretch starts. */
static inline const char *
search_stretch(const struct keywords *keywords, const char *text, size_t length,
	       keywords_handler *handler, void *arg)
{
	uint64_t places = find_places(text) | find_places(text + 16) << 16 |
			  find_places(text + 32) << 32 | find_places(text + 48) << 48;

	for (places &= UINT64_MAX >> (STRETCH - length); places != 0;) {
		const char *place = text + (unsigned int)__builtin_ctzll(places), *end;
		unsigned int number = keywords->first[gram_at(place)];

		places &= places - 1;
		if (number == 0 || (end = offer(keywords, number, place, handler, arg)) == NULL)
			continue;
		if (end >= text + length)
			return end;
		places &= UINT64_MAX << (end - text);
	}
	return text + length;
}

const char *
keywords_find(const struct keywords *keywords, const char *text, const char *limit,
	      keywords_handler *handler, void *arg)
{
	while (text < limit)
		text = search_stretch(keywords, text, MIN(limit - text, STRETCH), handler, arg);
	return text;
}
