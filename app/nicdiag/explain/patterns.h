/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The notation of the pattern tables. Case never matters, and a space stands for any white space,
 * line ends included, or none; so may stand before a comma. Each macro captures the named value of
 * a finding.
 */

#ifndef EXPLAIN_PATTERNS_H
#define EXPLAIN_PATTERNS_H

#include "scanner.h"

#define HEX(name) "(?<x_" #name ">(?:0x)?+[0-9a-f]++)"
#define HEX_0X(name) "(?<x_" #name ">0x[0-9a-f]++)"
#define DEC(name) "(?<d_" #name ">\\d++)"
#define NUM(name) "(?<n_" #name ">0x[0-9a-f]++|\\d++)"
#define TEXT(name, regex) "(?<t_" #name ">" regex ")"
#define STATUS_WORDS(name) "(?<s_" #name ">)"
#define SET(name, value) "(?<k" #value "_" #name ">)"
/* These add readings of the named signal. READ and DBM take a list of lanes too. */
#define REAL "-?\\d++(?:\\.\\d++)?+(?:e[-+]?\\d++)?+"
#define READ(signal) "(?<r_" #signal ">" REAL "(?:," REAL ")*+)"
#define READ_ONE(signal) "(?<r_" #signal ">" REAL ")"
#define DBM(signal) "(?<b_" #signal ">" REAL "(?:," REAL ")*+)"
#define STATE(signal, value) "(?<c" #value "_" #signal ">)"
#define OPT(regex) "(?:" regex ")?"

#define NAME "\\w[\\w.-]*+"
#define PCI "[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\\.\\d"
#define ANY_PCI "(?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\\.\\d"
#define ADDRESS "[0-9a-f:]*+(?:\\.\\d++){0,3}+(?<=[0-9a-f])"
#define LINE_END "\\h*+(?=[\\n\\r]|$)"
#define LINE_START "(?<![^\\n\\r\\f\\x01\\0])"
#define IS "\"? [:=]? \"?" /* between a key and its value, in text or JSON */
#define AND "\"? ,? \"?" /* between a value and the next key */

/* What a row is observed as, and where its statement comes from. A test runs each sample. */
#define MEANS(id) .signal = SIGNAL_##id
#define SYMPTOM(id) .signal = SIGNAL_SYMPTOM, .symptom = SYMPTOM_##id
#define FAILED(what) .call = CALL_##what
#define FROM(name, line) .function = (name), .sample = (line)

#define REQUESTER SET(side, 1)
#define RESPONDER SET(side, 2)
#define ON_QP SET(queue_type, 1)
#define ON_SQ SET(queue_type, 2)
#define ON_RQ SET(queue_type, 3)
#define ON_DCT SET(queue_type, 4)
#define ON_CQ SET(queue_type, 5)
_Static_assert(FAULT_SIDE_REQUESTER == 1 && FAULT_SIDE_RESPONDER == 2 && FAULT_QUEUE_QP == 1 &&
		       FAULT_QUEUE_SQ == 2 && FAULT_QUEUE_RQ == 3 && FAULT_QUEUE_DCT == 4 &&
		       FAULT_QUEUE_CQ == 5,
	       "the patterns spell these values out");

/* Of two rows that match at one place, the earlier wins. */
extern const struct pattern driver_patterns[];
extern const struct pattern device_patterns[];
extern const struct pattern application_patterns[];
extern const struct pattern dpdk_patterns[];
extern const struct pattern verbs_patterns[];
extern const struct pattern kernel_patterns[];
extern const struct pattern state_patterns[];

#endif /* EXPLAIN_PATTERNS_H */
