/* SPDX-License-Identifier: BSD-3-Clause */

/* Builds a telemetry reply that the library will neither cut nor garble. */

#ifndef NICDIAG_REPLY_H
#define NICDIAG_REPLY_H

#include "nicdiag_compat.h"
#include "util.h"

/* A dictionary. Text too long for one value goes on under KEY_2, KEY_3 and so on. */
struct nicdiag_reply {
	struct util_fields fields;
	struct rte_tel_data *dict;
	size_t bytes; /* as JSON, at most */
	unsigned int entries;
};

void nicdiag_reply_start(struct nicdiag_reply *reply, struct rte_tel_data *dict);
/* Starts a dictionary to go inside another. */
int nicdiag_reply_new(struct nicdiag_reply *reply, struct util_error *error);

/*
 * Gives @child to @parent. If it does not fit beside a few more short values, frees it and returns
 * false. A parent's first entry is always taken.
 */
bool nicdiag_reply_nest(struct nicdiag_reply *parent, const char *name,
			struct nicdiag_reply *child);

static inline void
nicdiag_reply_number(struct nicdiag_reply *reply, const char *name, uint64_t value)
{
	reply->fields.number(&reply->fields, name, value);
}

static inline void
nicdiag_reply_text(struct nicdiag_reply *reply, const char *name, const char *value)
{
	reply->fields.text(&reply->fields, name, value);
}

#endif /* NICDIAG_REPLY_H */
