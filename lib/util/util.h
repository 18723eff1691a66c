/* SPDX-License-Identifier: BSD-3-Clause */

/* The few conventions that every other library shares: errors, text, time and files. */

#ifndef UTIL_H
#define UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>
#include <time.h>

#define UTIL_DIM(array) (sizeof(array) / sizeof((array)[0]))
#define UTIL_CONTAINER(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define UTIL_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UTIL_UNUSED __attribute__((unused))
#define UTIL_CACHE_LINE 64

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SEC UINT64_C(1000000000)

/* Why a call failed, as one line for the user. The call itself returns a negative errno. */
struct util_error {
	char text[384];
};

/* Fills @error with printable text and returns -@errnum. An argument may be error->text. */
int util_fail(struct util_error *error, int errnum, const char *format, ...) UTIL_PRINTF(3);

/*
 * Copies @length bytes as printable ASCII, any other byte becoming \xNN. The result is always
 * terminated and never ends inside an escape; escaping it again changes nothing.
 * Returns its length.
 */
size_t util_escape(char *out, size_t size, const char *in, size_t length);

/* Parses the whole of @text as decimal, or as hex after 0x. Returns 0, -EINVAL or -ERANGE. */
int util_parse_number(const char *text, uint64_t max, uint64_t *value);

/*
 * Creates or opens a regular file of the user's own, private to that user. It follows no link in
 * the last component, refuses a file with several names and never waits for a FIFO's peer.
 * Nothing is truncated before those checks. Returns the descriptor or a negative errno.
 */
int util_open_private(const char *path, int flags, struct util_error *error);

/* Creates a directory and those above it that are missing, private to the user. */
int util_make_directories(const char *path, struct util_error *error);

/* Reads a whole file of at most @max bytes, and terminates it. The caller frees @text. */
int util_read_file(const char *path, size_t max, char **text, size_t *length,
		   struct util_error *error);

/*
 * Has a forked child close @fd, so that it holds nothing of ours. Every descriptor that stays open
 * in an application needs this. Returns @fd. All three functions ignore a negative one.
 */
int util_fd_own(int fd);
/* Undoes that. Call it before a library closes the descriptor. */
void util_fd_disown(int fd);
void util_fd_close(int fd);
bool util_fd_is_own(int fd);

/*
 * Receives the named fields of a record. One list of fields feeds telemetry, JSON and reports, so
 * that a field has the same name in all of them. An absent value is never sent.
 */
struct util_fields {
	void (*number)(struct util_fields *fields, const char *name, uint64_t value);
	/* @value is printable ASCII. */
	void (*text)(struct util_fields *fields, const char *name, const char *value);
	void (*integer)(struct util_fields *fields, const char *name, int64_t value);
	/* Starts a nested object, which end() must finish. Returns NULL if there is no memory. */
	struct util_fields *(*begin)(struct util_fields *fields);
	/* Adds that object under @name. Returns false, and drops it, if the reply is full. */
	bool (*end)(struct util_fields *fields, const char *name, struct util_fields *child);
};

static inline uint64_t
util_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_SEC + (uint64_t)now.tv_nsec;
}

static inline struct timespec
util_timespec(uint64_t ns)
{
	return (struct timespec){(time_t)(ns / NS_PER_SEC), (long)(ns % NS_PER_SEC)};
}

#endif /* UTIL_H */
