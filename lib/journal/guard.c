/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Keeps a mapped file from killing the process. Touching a page raises SIGBUS once the file has
 * been truncated, or when its disk has no room for that page. The handler then puts private memory
 * under the same addresses, so the instruction runs again and succeeds. Any other SIGBUS is passed
 * on.
 */

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "journal_format.h"

#define MAX_GUARDS 256

enum guard_state {
	GUARD_FREE,
	GUARD_ATTACHED,
	GUARD_CHANGING,
	GUARD_DETACHED,
};

struct guard {
	_Atomic int state;
	_Atomic(char *) start;
	size_t size;
	int fd;
};

static struct guard guards[MAX_GUARDS];
static pthread_mutex_t install_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned int users;
static struct sigaction original; /* the action before ours was first installed */
static struct sigaction displaced; /* the last action that ours has replaced */

atomic_bool journal_sigbus_blocked;

static bool
change_state(struct guard *guard, int from, int to)
{
	return atomic_compare_exchange_strong(&guard->state, &from, to);
}

static bool
map_private(const struct guard *guard)
{
	return mmap(guard->start, guard->size, PROT_READ | PROT_WRITE,
		    MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

/* A thread that faults while another does this faults again, until that one has finished. */
bool
guard_detach(struct guard *guard)
{
	bool mapped;

	if (!change_state(guard, GUARD_ATTACHED, GUARD_CHANGING))
		return true;
	mapped = map_private(guard);
	/* Whatever the file still holds is kept. */
	if (mapped && pread(guard->fd, guard->start, guard->size, 0) < 0)
		errno = 0;
	guard->state = mapped ? GUARD_DETACHED : GUARD_ATTACHED;
	return mapped;
}

static bool
is_function(const struct sigaction *action)
{
	return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void
pass_on(const struct sigaction *action, int number, siginfo_t *info, void *context)
{
	bool was_sent = info->si_code <= 0;

	if (action->sa_handler == SIG_IGN && was_sent)
		return;
	if (!is_function(action) || (action->sa_flags & SA_RESETHAND) != 0)
		signal(number, SIG_DFL);
	/* With the default action, a fault happens again on return and ends the process. */
	if (!is_function(action) && was_sent)
		raise(number);
	else if (is_function(action) && (action->sa_flags & SA_SIGINFO) != 0)
		action->sa_sigaction(number, info, context);
	else if (is_function(action))
		action->sa_handler(number);
}

static void
on_sigbus(int number, siginfo_t *info, void *context)
{
	/* Marks the signal, since a handler that we displaced may hand it back to us. */
	const int passed_on = -1;
	const char *address = info->si_addr;
	int saved_errno = errno;

	for (size_t i = 0; i < MAX_GUARDS && info->si_code > 0; i++) {
		const char *start = guards[i].start;

		if (start != NULL && address >= start && address < start + guards[i].size &&
		    guard_detach(&guards[i])) {
			errno = saved_errno;
			return;
		}
	}
	if (info->si_errno == passed_on) {
		pass_on(&original, number, info, context);
		return;
	}
	if (displaced.sa_handler != original.sa_handler)
		info->si_errno = passed_on;
	pass_on(&displaced, number, info, context);
}

/* The caller holds the lock. */
static void
install(void)
{
	struct sigaction ours = {.sa_sigaction = on_sigbus,
				 .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
	struct sigaction current;

	if (sigaction(SIGBUS, NULL, &current) != 0 || current.sa_sigaction == on_sigbus)
		return;
	displaced = current;
	sigaction(SIGBUS, &ours, NULL);
}

/* While EAL maps a huge page, it has a handler of this shape, and then puts ours back itself. */
static bool
may_be_temporary(const struct sigaction *action)
{
	return is_function(action) && (action->sa_flags & (SA_SIGINFO | SA_RESTART)) == 0 &&
	       sigismember(&action->sa_mask, SIGBUS);
}

void
guard_renew(void)
{
	static uint64_t first_seen_ns;
	uint64_t now = util_clock_ns(CLOCK_MONOTONIC);
	struct sigaction current;

	pthread_mutex_lock(&install_lock);
	sigaction(SIGBUS, NULL, &current);
	if (!may_be_temporary(&current))
		first_seen_ns = 0;
	else if (first_seen_ns == 0)
		first_seen_ns = now;
	if (first_seen_ns == 0 || now - first_seen_ns > 2 * NS_PER_SEC)
		install();
	pthread_mutex_unlock(&install_lock);
}

void
journal_unblock_sigbus(void)
{
	static __thread bool done __attribute__((tls_model("initial-exec")));
	sigset_t only;

	if (done)
		return;
	sigemptyset(&only);
	sigaddset(&only, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &only, NULL);
	done = true;
}

/* A child does not inherit the file's mapping, and gets empty memory to report its errors to. */
static void
detach_in_child(void)
{
	install_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	for (size_t i = 0; i < MAX_GUARDS; i++)
		if (guards[i].start != NULL && map_private(&guards[i]))
			guards[i].state = GUARD_DETACHED;
}

static void
add_user(void)
{
	static bool first = true;
	sigset_t blocked;

	if (pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && sigismember(&blocked, SIGBUS))
		journal_sigbus_blocked = true;
	journal_prepare_thread();
	pthread_mutex_lock(&install_lock);
	install();
	if (first) {
		original = displaced;
		pthread_atfork(NULL, NULL, detach_in_child);
		first = false;
	}
	users++;
	pthread_mutex_unlock(&install_lock);
}

static char *
map_file(char *start, size_t size, int fd)
{
	start = mmap(start, size, PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_POPULATE | (start != NULL ? MAP_FIXED : 0), fd, 0);
	if (start == MAP_FAILED)
		return NULL;
	madvise(start, size, MADV_DONTFORK);
	return start;
}

struct guard *
guard_map(int fd, size_t size, char **bytes)
{
	for (struct guard *guard = guards; guard < guards + MAX_GUARDS; guard++) {
		if (!change_state(guard, GUARD_FREE, GUARD_CHANGING))
			continue;
		guard->size = size;
		guard->fd = fd;
		guard->start = *bytes = map_file(NULL, size, fd);
		guard->state = *bytes != NULL ? GUARD_ATTACHED : GUARD_FREE;
		if (*bytes == NULL)
			return NULL;
		add_user();
		return guard;
	}
	errno = EMFILE;
	return NULL;
}

void
guard_unmap(struct guard *guard)
{
	struct sigaction current;

	munmap(atomic_exchange(&guard->start, NULL), guard->size);
	guard->state = GUARD_FREE;
	pthread_mutex_lock(&install_lock);
	if (--users == 0 && sigaction(SIGBUS, NULL, &current) == 0 &&
	    current.sa_sigaction == on_sigbus)
		sigaction(SIGBUS, &displaced, NULL);
	pthread_mutex_unlock(&install_lock);
}

bool
guard_is_detached(const struct guard *guard)
{
	return guard->state != GUARD_ATTACHED;
}

int
guard_attach(struct guard *guard, int fd)
{
	int ret = 0;

	guard->state = GUARD_CHANGING;
	if (map_file(guard->start, guard->size, fd) == NULL) {
		ret = -errno;
		/* A failed call may have taken the old mapping away. */
		map_private(guard);
	}
	guard->state = ret == 0 ? GUARD_ATTACHED : GUARD_DETACHED;
	return ret;
}
