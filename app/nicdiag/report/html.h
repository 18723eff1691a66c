/* SPDX-License-Identifier: BSD-3-Clause */

/* Writes text into a page. Only string literals may reach a page by any other way. */

#ifndef HTML_H
#define HTML_H

#include <stdio.h>

#include "util.h"

/* Escapes the whole result, so it is also safe inside a quoted attribute. */
void html_text(FILE *out, const char *format, ...) UTIL_PRINTF(2);
/* The same between two tags. @tag is a literal: the element's name, then any attributes. */
void html_element(FILE *out, const char *tag, const char *format, ...) UTIL_PRINTF(3);

#endif /* HTML_H */
