/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A wrong base either puts the addresses outside the strings, or prints the wrong part of them,
 * which is easier to miss. With the right one, nearly every address is the start of a string.
 */

#include "decode.h"

/* Fewer addresses than this say little: any one may be a tail that the linker merged. */
#define ENOUGH_ADDRESSES 3

void
decode_survey_add(struct decode_survey *survey, uint32_t address)
{
	for (unsigned int i = 0; i < survey->count; i++)
		if (survey->addresses[i] == address)
			return;
	if (survey->count < SURVEY_ADDRESSES)
		survey->addresses[survey->count++] = address;
}

static bool
starts_string(const struct fwtrace_section *section, uint32_t offset)
{
	return offset < section->size && section->data[offset] != '\0' &&
	       (offset == 0 || section->data[offset - 1] == '\0');
}

/* Returns how many bases make every address the start of a string in @section; 2 means several. */
static unsigned int
find_base(const struct decode_survey *survey, const struct fwtrace_section *section, uint32_t *base)
{
	unsigned int found = 0;

	for (uint32_t offset = 0; offset < section->size && found < 2; offset++) {
		uint32_t candidate = survey->addresses[0] - offset;
		unsigned int fit = 0;

		while (fit < survey->count &&
		       starts_string(section, survey->addresses[fit] - candidate))
			fit++;
		if (fit == survey->count) {
			*base = candidate;
			found++;
		}
	}
	return found;
}

static void
describe_sections(const struct decode_survey *strays, const struct fwtrace_setup *setup)
{
	for (unsigned int i = 0; i < setup->section_count; i++) {
		const struct fwtrace_section *section = &setup->sections[i];
		uint32_t base;

		if (strays->count >= ENOUGH_ADDRESSES && find_base(strays, section, &base) == 1)
			cli_warn("the %u bytes of strings at base 0x%x would fit those addresses "
				 "at base 0x%x",
				 section->size, section->base, base);
		else
			cli_warn("%u bytes of strings were given at base 0x%x", section->size,
				 section->base);
	}
}

void
decode_survey_report(const struct decode_survey *survey, const struct fwtrace_setup *setup)
{
	struct decode_survey strays = {0};
	unsigned int outside = 0;
	uint32_t lowest = UINT32_MAX;
	uint32_t highest = 0;

	for (unsigned int i = 0; i < survey->count; i++) {
		uint32_t address = survey->addresses[i];
		bool inside = false;
		bool starts = false;

		for (unsigned int j = 0; j < setup->section_count; j++) {
			const struct fwtrace_section *section = &setup->sections[j];

			inside |= address - section->base < section->size;
			starts |= starts_string(section, address - section->base);
		}
		if (starts)
			continue;
		outside += !inside;
		lowest = MIN(lowest, address);
		highest = MAX(highest, address);
		decode_survey_add(&strays, address);
	}
	if (outside == 0 && (strays.count < ENOUGH_ADDRESSES || strays.count <= survey->count / 2))
		return;
	cli_warn("of the first %u format addresses, %u are outside the strings and %u are inside "
		 "one; they run from 0x%x to 0x%x",
		 survey->count, outside, strays.count - outside, lowest, highest);
	describe_sections(&strays, setup);
	cli_warn("a base may be wrong, a section left out, or the strings from other firmware");
}
