/* SPDX-License-Identifier: BSD-3-Clause */

/* The linker sends our libraries' allocations here, to be failed and to be followed. */

#include <errno.h>
#include <sys/mman.h>

#include "support.h"

#define MAX_LIVE 4096

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *live[MAX_LIVE];
static unsigned int live_count, countdown;
static bool following, failed;

void
fail_allocation(unsigned int nth)
{
	pthread_mutex_lock(&lock);
	countdown = nth;
	following = true;
	failed = false;
	pthread_mutex_unlock(&lock);
}

bool
allocation_failed(void)
{
	return failed;
}

unsigned int
allocations_live(void)
{
	return live_count;
}

static bool
must_fail(void)
{
	bool now;

	pthread_mutex_lock(&lock);
	now = countdown > 0 && --countdown == 0;
	failed |= now;
	pthread_mutex_unlock(&lock);
	if (now)
		errno = ENOMEM;
	return now;
}

static void *
follow(void *before, void *after)
{
	pthread_mutex_lock(&lock);
	for (unsigned int i = live_count; before != NULL && i-- > 0;) {
		if (live[i] == before) {
			live[i] = live[--live_count];
			break;
		}
	}
	if (following && after != NULL && live_count < MAX_LIVE)
		live[live_count++] = after;
	pthread_mutex_unlock(&lock);
	return after;
}

#define WRAP(type, name, ...) \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size)
{
	return must_fail() ? NULL : follow(NULL, __real_malloc(size));
}

WRAP(void *, calloc, size_t number, size_t size)
{
	return must_fail() ? NULL : follow(NULL, __real_calloc(number, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
	return must_fail() ? NULL : follow(NULL, __real_aligned_alloc(alignment, size));
}

WRAP(void *, realloc, void *before, size_t size)
{
	return must_fail() ? NULL : follow(before, __real_realloc(before, size));
}

WRAP(void *, reallocarray, void *before, size_t number, size_t size)
{
	return must_fail() ? NULL : follow(before, __real_reallocarray(before, number, size));
}

WRAP(void, free, void *memory)
{
	follow(memory, NULL);
	__real_free(memory);
}

WRAP(void *, mmap64, void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return must_fail()
		       ? MAP_FAILED
		       : follow(NULL, __real_mmap64(address, size, protection, flags, fd, offset));
}

WRAP(int, munmap, void *address, size_t size)
{
	follow(address, NULL);
	return __real_munmap(address, size);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
     void *arg)
{
	return must_fail() ? EAGAIN : __real_pthread_create(thread, attr, run, arg);
}
