/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Numbers as text, eight digits at a time and with few branches, since their lengths cannot be
 * predicted. Each function returns the end of its text, and may overwrite 8 bytes beyond it.
 */

#ifndef DIGITS_H
#define DIGITS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define DIGITS_EACH(byte) (UINT64_C(0x0101010101010101) * (byte))
#define DIGITS_1E8 100000000

/* Writes the last @count of the characters in @text, whose first is in the top byte. */
static inline char *
digits_put(char *out, uint64_t text, unsigned int count)
{
	text = htobe64(text << ((64 - 8 * count) & 63));
	memcpy(out, &text, sizeof(text));
	return out + count;
}

/* How many of the bytes of @digits count: at least one. */
static inline unsigned int
digits_significant(uint64_t digits)
{
	return 8 - (unsigned int)__builtin_clzll(digits | 1) / 8;
}

/* @letter is 'x' or 'X', as in printf. @least is from 1 to 8. */
static inline char *
digits_hex(char *out, uint32_t value, unsigned int least, char letter)
{
	unsigned int to_letters = letter - ('x' - 'a') - ('0' + 10);
	uint64_t digits = value;
	uint64_t above_nine;

	digits = (digits | digits << 16) & UINT64_C(0x0000ffff0000ffff);
	digits = (digits | digits << 8) & UINT64_C(0x00ff00ff00ff00ff);
	digits = (digits | digits << 4) & DIGITS_EACH(0x0f);
	above_nine = (digits + DIGITS_EACH(6)) >> 4 & DIGITS_EACH(1);
	return digits_put(out, digits + DIGITS_EACH('0') + above_nine * to_letters,
			  MAX(digits_significant(digits), least));
}

/* @least is from 1 to 16. */
static inline char *
digits_hex64(char *out, uint64_t value, unsigned int least, char letter)
{
	if (value <= UINT32_MAX && least <= 8)
		return digits_hex(out, value, least, letter);
	out = digits_hex(out, value >> 32, MAX(least, 9) - 8, letter);
	return digits_hex(out, value, 8, letter);
}

/* Spreads a value below 1e8 over eight bytes, by dividing two and then four parts at once. */
static inline uint64_t
digits_spread(uint32_t value)
{
	uint64_t fours = (uint64_t)(value / 10000) << 32 | value % 10000;
	uint64_t hundreds = (fours * 10486) >> 20 & UINT64_C(0x0000007f0000007f);
	uint64_t twos = hundreds << 16 | (fours - hundreds * 100);
	uint64_t tens = (twos * 103) >> 10 & UINT64_C(0x000f000f000f000f);

	return tens << 8 | (twos - tens * 10);
}

static inline char *
digits_decimal(char *out, uint32_t value)
{
	uint32_t high = value / DIGITS_1E8;
	uint64_t low = digits_spread(value % DIGITS_1E8);

	out = digits_put(out, (high / 10 << 8 | high % 10) + DIGITS_EACH('0'),
			 (high > 0) + (high > 9));
	/* After high digits, the low ones keep their zeros. */
	return digits_put(out, low + DIGITS_EACH('0'),
			  digits_significant(low | (uint64_t)(high > 0) << 63));
}

static inline char *
digits_decimal64(char *out, uint64_t value)
{
	uint32_t groups[2];
	unsigned int count = 0;

	for (; value > UINT32_MAX; value /= DIGITS_1E8)
		groups[count++] = value % DIGITS_1E8;
	out = digits_decimal(out, value);
	while (count-- > 0)
		out = digits_put(out, digits_spread(groups[count]) + DIGITS_EACH('0'), 8);
	return out;
}

static inline char *
digits_octal(char *out, uint64_t value)
{
	unsigned int count = (64 - (unsigned int)__builtin_clzll(value | 1) + 2) / 3;

	for (unsigned int i = count; i-- > 0; value >>= 3)
		out[i] = (char)('0' + (value & 7));
	return out + count;
}

#endif /* DIGITS_H */
