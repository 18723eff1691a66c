/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Numbers as text, many digits at a time and with few branches, since their lengths cannot be
 * predicted. Each function returns the end of its text, and may overwrite 16 bytes beyond it.
 *
 * Digits are held first digit lowest, so that leading zeros are counted from the low end. Counting
 * from the high end takes an instruction that is slow on AMD processors.
 */

#ifndef DIGITS_H
#define DIGITS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define DIGITS_EACH(byte) (UINT64_C(0x0101010101010101) * (byte))
#define DIGITS_1E8 100000000

/* The compiler maps these to SSE2 or NEON registers. */
typedef uint64_t digits_vector __attribute__((vector_size(16)));
typedef uint32_t digits_words __attribute__((vector_size(16)));
typedef int8_t digits_bytes __attribute__((vector_size(16)));

/* One instruction, spelled out because GCC has no __builtin_shufflevector() before version 12. */
static inline digits_bytes
digits_interleave(digits_bytes a, digits_bytes b)
{
	return (digits_bytes){a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3],
			      a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
}

/* @letter is 'x' or 'X', as in printf. @least is from 1 to 16. */
static inline char *
digits_hex(char *out, uint64_t value, unsigned int least, char letter)
{
	static const digits_vector to_letters[] = {
		{DIGITS_EACH('A' - '0' - 10), DIGITS_EACH('A' - '0' - 10)},
		{DIGITS_EACH('a' - '0' - 10), DIGITS_EACH('a' - '0' - 10)},
	};
	uint64_t bytes = __builtin_bswap64(value);
	uint64_t nibbles = (bytes >> 4 & DIGITS_EACH(0x0f)) | (bytes & DIGITS_EACH(0x0f)) << 4;
	unsigned int zeros = __builtin_ctzll(nibbles | UINT64_C(1) << (64 - 4 * least)) / 4U;
	digits_vector packed = {htole64(nibbles >> 4 * zeros)};
	digits_bytes text =
		digits_interleave((digits_bytes)packed, (digits_bytes)(packed >> 4)) & 0x0f;

	text += (text > 9) & (digits_bytes)to_letters[letter == 'x'];
	text += '0';
	memcpy(out, &text, sizeof(text));
	return out + sizeof(text) - zeros;
}

/* Writes eight digits as @text has them, without the first @skip bits. */
static inline char *
digits_put_text(char *out, uint64_t text, unsigned int skip)
{
	text = htole64(text >> skip);
	memcpy(out, &text, sizeof(text));
	return out + sizeof(text) - skip / 8;
}

/* The bits of the leading zeros in eight @digits, one to a byte, of which @least must stay. */
static inline unsigned int
digits_zeros(uint64_t digits, unsigned int least)
{
	return __builtin_ctzll(digits | UINT64_C(1) << (-8 * least & 63)) & ~7U;
}

/* "%.*x" of a big-endian word, whose bytes are in the order of their digits. @least is 1 to 8. */
static inline char *
digits_hex_word(char *out, uint32_t word, unsigned int least)
{
	digits_vector packed = (digits_vector)(digits_words){word};
	digits_bytes digits =
		digits_interleave((digits_bytes)(packed >> 4), (digits_bytes)packed) & 0x0f;
	digits_bytes text = digits + '0' + ((digits > 9) & ('a' - '0' - 10));

	return digits_put_text(out, le64toh(((digits_vector)text)[0]),
			       digits_zeros(le64toh(((digits_vector)digits)[0]), least));
}

static inline char *
digits_hex_byte(char *out, uint8_t value)
{
	static const char digits[] = "0123456789abcdef";

	*out = digits[value / 16];
	out += value >= 16;
	*out = digits[value % 16];
	return out + 1;
}

/* Spreads a value below 1e8 over eight bytes, by dividing two and then four parts at once. */
static inline uint64_t
digits_spread(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = (fours * 10486) >> 20 & UINT64_C(0x0000007f0000007f);
	uint64_t twos = (fours << 16) - hundreds * ((100 << 16) - 1);
	uint64_t tens = (twos * 103) >> 10 & UINT64_C(0x000f000f000f000f);

	return (twos << 8) - tens * ((10 << 8) - 1);
}

/* "%.*u" of a value below 1e8. @least is 1 to 8. */
static inline char *
digits_group(char *out, uint32_t value, unsigned int least)
{
	uint64_t digits = digits_spread(value);

	return digits_put_text(out, digits + DIGITS_EACH('0'), digits_zeros(digits, least));
}

static inline char *
digits_decimal(char *out, uint64_t value)
{
	uint32_t groups[2];
	unsigned int count = 0;

	for (; value >= DIGITS_1E8; value /= DIGITS_1E8)
		groups[count++] = value % DIGITS_1E8;
	out = digits_group(out, value, 1);
	while (count-- > 0)
		out = digits_group(out, groups[count], 8);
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
