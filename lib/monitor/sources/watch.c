/* SPDX-License-Identifier: BSD-3-Clause */

/* The application's own QPs, DevX objects and DCTs. */

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#include "fifo.h"
#include "source.h"

#define MAX_WATCHES 65536
#define WAITING_FOR "a command about a watched object"
#define VIOLATION_FIFO_ITEMS 64
#define QUERIES_PER_STEP 10 /* each is a firmware command */

/* Events can be had only on the context that made the object. */
struct context {
	LIST_ENTRY(context) link;
	struct ibv_context *theirs;
	struct devx *devx;
	struct devx_channel channel;
	unsigned int users;
};

struct watch {
	void *key; /* the application's object */
	const void *owner;
	TAILQ_ENTRY(watch) link;
	enum fault_queue queue_type;
	/* A verbs QP: */
	uint64_t due;
	bool failed;
	/* A DevX object: */
	struct context *context;
	struct devx_object object;
	uint64_t cookie;
};

TAILQ_HEAD(watch_list, watch);

/* @lock is held across commands, so the application waits for it with a deadline. */
struct watches {
	struct source source;
	pthread_mutex_t lock;
	void *by_key, *by_cookie;
	struct watch_list qps; /* in the order in which they are due */
	struct watch_list objects;
	LIST_HEAD(, context) contexts;
	unsigned int count;
	uint64_t cookies;
	uint64_t backoff_ns;
	struct devx_object *own_dct;
	struct fifo violations; /* DCT events, on their way to the command thread */
};

static struct watches *
watches_of(struct monitor *monitor)
{
	return (struct watches *)source_of(monitor, SOURCE_watch);
}

static int
compare_keys(const void *a, const void *b)
{
	uintptr_t left = (uintptr_t)((const struct watch *)a)->key;
	uintptr_t right = (uintptr_t)((const struct watch *)b)->key;

	return (left > right) - (left < right);
}

static int
compare_cookies(const void *a, const void *b)
{
	uint64_t left = ((const struct watch *)a)->cookie,
		 right = ((const struct watch *)b)->cookie;

	return (left > right) - (left < right);
}

static void
leave_context(struct context *context)
{
	if (context == NULL || --context->users > 0)
		return;
	LIST_REMOVE(context, link);
	devx_channel_close(&context->channel);
	devx_close(context->devx);
	free(context);
}

static int
join_context(struct watches *state, struct ibv_context *theirs, struct context **result,
	     struct util_error *error)
{
	struct context *context;
	int ret;

	LIST_FOREACH(context, &state->contexts, link) {
		if (context->theirs == theirs) {
			context->users++;
			*result = context;
			return 0;
		}
	}
	context = calloc(1, sizeof(*context));
	if (context == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the watch");
	*context = (struct context){.theirs = theirs, .users = 1};
	LIST_INSERT_HEAD(&state->contexts, context, link);
	*result = context;
	ret = devx_borrow(theirs, &context->devx, error);
	return ret < 0 ? ret : devx_channel_open(context->devx, &context->channel, error);
}

static void
remove_watch(struct watches *state, struct watch *watch)
{
	TAILQ_REMOVE(watch->queue_type == FAULT_QUEUE_UNKNOWN ? &state->qps : &state->objects,
		     watch, link);
	tdelete(watch, &state->by_key, compare_keys);
	tdelete(watch, &state->by_cookie, compare_cookies);
	leave_context(watch->context);
	state->count--;
	free(watch);
}

/* A verbs QP has no @queue_type. */
static int
add_watch(struct watches *state, const struct watch *wanted, struct watch **result,
	  struct util_error *error)
{
	struct watch *watch;

	if (tfind(wanted, &state->by_key, compare_keys) != NULL)
		return util_fail(error, EEXIST, "that object is watched already");
	if (state->count == MAX_WATCHES)
		return util_fail(error, ENOSPC, "at most %d objects can be watched", MAX_WATCHES);
	watch = malloc(sizeof(*watch));
	if (watch == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the watch");
	*watch = *wanted;
	watch->cookie = ++state->cookies;
	state->count++;
	TAILQ_INSERT_HEAD(watch->queue_type == FAULT_QUEUE_UNKNOWN ? &state->qps : &state->objects,
			  watch, link);
	if (tsearch(watch, &state->by_key, compare_keys) == NULL ||
	    tsearch(watch, &state->by_cookie, compare_cookies) == NULL) {
		remove_watch(state, watch);
		return util_fail(error, ENOMEM, "cannot allocate the watch");
	}
	*result = watch;
	return 0;
}

static int
enter(struct monitor *monitor, const struct ibv_context *context, struct util_error *error)
{
	if (!monitor_has_context(monitor, context))
		return util_fail(error, EXDEV,
				 "that object is on %s, which this device does not monitor",
				 ibv_get_device_name(context->device));
	if (!lock_until(&watches_of(monitor)->lock, now_ns() + STUCK_NS))
		return util_fail(error, ETIMEDOUT, "the firmware does not answer");
	if (monitor_is_closed(monitor)) {
		pthread_mutex_unlock(&watches_of(monitor)->lock);
		return util_fail(error, ENODEV, "the device has been removed");
	}
	return 0;
}

int
monitor_watch_qp(struct monitor *monitor, const void *owner, struct ibv_qp *qp,
		 struct util_error *error)
{
	struct watches *state = watches_of(monitor);
	int ret = enter(monitor, qp->context, error);
	struct watch *watch;

	if (ret < 0)
		return ret;
	ret = add_watch(state, &(struct watch){qp, owner}, &watch, error);
	pthread_mutex_unlock(&state->lock);
	source_wake(&state->source);
	return ret;
}

/* Whichever of the caller and the job is the second to set @settled frees it. */
struct subscription {
	struct monitor *monitor;
	struct ibv_context *context;
	struct watch wanted;
	atomic_bool settled;
	int result;
};

static int
subscribe(struct subscription *request, struct watch *watch, struct util_error *error)
{
	int ret = join_context(watches_of(request->monitor), request->context, &watch->context,
			       error);

	/* A caller that has given up may have destroyed its object. */
	if (ret == 0 && !request->settled)
		ret = events_subscribe(watch->context->devx, &watch->context->channel,
				       &watch->object, watch->queue_type, watch->cookie, error);
	if (ret == 0 && !request->settled && watch->queue_type == FAULT_QUEUE_DCT)
		ret = devx_dct_arm(watch->context->devx, &watch->object, error);
	return ret;
}

static int
subscribe_job(struct devx *devx UTIL_UNUSED, void *arg, struct util_error *error)
{
	struct subscription *request = arg;
	struct monitor *monitor = request->monitor;
	struct watches *state = watches_of(monitor);
	struct watch *watch = NULL;
	bool abandoned;
	int ret;

	pthread_mutex_lock(&state->lock);
	ret = monitor_is_closed(monitor) ? util_fail(error, ENODEV, "the device has been removed")
					 : add_watch(state, &request->wanted, &watch, error);
	command_wait_begin(monitor, WAITING_FOR);
	if (watch != NULL)
		ret = subscribe(request, watch, error);
	command_wait_end(monitor);
	request->result = ret;
	abandoned = atomic_exchange(&request->settled, true);
	if (watch != NULL && (ret < 0 || abandoned))
		remove_watch(state, watch);
	pthread_mutex_unlock(&state->lock);
	if (abandoned)
		free(request);
	return ret;
}

int
monitor_watch_devx(struct monitor *monitor, const void *owner, struct ibv_context *context,
		   struct mlx5dv_devx_obj *object, enum fault_queue queue_type, uint32_t number,
		   struct util_error *error)
{
	struct subscription *request;
	int ret = enter(monitor, context, error);

	if (ret < 0)
		return ret;
	pthread_mutex_unlock(&watches_of(monitor)->lock);
	request = malloc(sizeof(*request));
	if (request == NULL)
		return util_fail(error, ENOMEM, "cannot allocate the watch");
	*request =
		(struct subscription){monitor, context, {object, owner, .queue_type = queue_type}};
	devx_object_wrap(&request->wanted.object, object, number);
	ret = monitor_call(monitor, subscribe_job, request, error);
	if (ret == -ETIMEDOUT && !atomic_exchange(&request->settled, true))
		return ret;
	/* After -EBUSY the job has not run, and the API calls that a time-out too. */
	ret = request->settled ? request->result : -ETIMEDOUT;
	free(request);
	return ret;
}

/* With no @owner, everyone's. */
static void
remove_all(struct watches *state, const void *owner)
{
	struct watch_list *lists[] = {&state->qps, &state->objects};

	for (size_t i = 0; i < UTIL_DIM(lists); i++) {
		for (struct watch *watch = TAILQ_FIRST(lists[i]), *next; watch != NULL;
		     watch = next) {
			next = TAILQ_NEXT(watch, link);
			if (owner == NULL || watch->owner == owner)
				remove_watch(state, watch);
		}
	}
}

int
monitor_unwatch(struct monitor *monitor, const void *owner, const void *object)
{
	struct watches *state = watches_of(monitor);
	struct watch wanted = {(void *)(uintptr_t)object}, **found;
	int ret;

	if (monitor_is_forked(monitor))
		return 0;
	ret = gaudi_unwatch(monitor, owner, object);
	if (ret == 0 && object != NULL)
		return 0;
	if (!lock_until(&state->lock, now_ns() + STUCK_NS))
		return -ETIMEDOUT;
	found = tfind(&wanted, &state->by_key, compare_keys);
	ret = object == NULL || (found != NULL && (*found)->owner == owner) ? 0 : -ENOENT;
	if (object == NULL)
		remove_all(state, owner);
	else if (ret == 0)
		remove_watch(state, *found);
	pthread_mutex_unlock(&state->lock);
	return ret;
}

void
watch_own_dct(struct monitor *monitor, struct devx_object *dct)
{
	watches_of(monitor)->own_dct = dct;
}

bool
watch_post_violation(struct monitor *monitor, const struct fault_error *violation)
{
	struct watches *state = watches_of(monitor);
	struct fault_error *item = fifo_claim(&state->violations, VIOLATION_FIFO_ITEMS);

	if (item == NULL)
		return false;
	*item = *violation;
	fifo_publish(item);
	source_wake(&state->source);
	return true;
}

static void
count_violations(struct source *source, struct devx *devx, const struct devx_object *dct,
		 struct fault_error *violation)
{
	struct devx_dct_status status;
	struct util_error error;

	/* Armed first, so that no violation falls between the count and the next event. */
	if (devx_dct_arm(devx, dct, &error) < 0 || devx_dct_query(devx, dct, &status, &error) < 0) {
		source_status(source, error.text);
		return;
	}
	violation->violations = status.key_violations;
	violation->present |= FAULT_HAS_VIOLATIONS;
}

static void
report_violation(struct watches *state, struct fault_error *violation)
{
	struct monitor *monitor = state->source.monitor;
	struct watch *watch;

	if (state->own_dct != NULL && state->own_dct->number == violation->qpn)
		count_violations(&state->source, device_of(monitor)->devx, state->own_dct,
				 violation);
	TAILQ_FOREACH(watch, &state->objects, link) {
		if (watch->queue_type == FAULT_QUEUE_DCT && watch->object.number == violation->qpn)
			count_violations(&state->source, watch->context->devx, &watch->object,
					 violation);
	}
	monitor_report(monitor, violation);
}

/* Firmware may refuse to arm a DCT that is armed still, which does no harm. */
static void
arm_all(struct watches *state)
{
	struct util_error ignored;
	struct watch *watch;

	if (state->own_dct != NULL)
		devx_dct_arm(state->source.device->devx, state->own_dct, &ignored);
	TAILQ_FOREACH(watch, &state->objects, link) {
		if (watch->queue_type == FAULT_QUEUE_DCT)
			devx_dct_arm(watch->context->devx, &watch->object, &ignored);
	}
}

static void
add_peer(struct fault_error *error, const struct ibv_ah_attr *path)
{
	static const union ibv_gid none;

	if (path->is_global && memcmp(path->grh.dgid.raw, none.raw, sizeof(none.raw)) != 0) {
		memcpy(error->peer, path->grh.dgid.raw, sizeof(error->peer));
		error->present |= FAULT_HAS_PEER;
	} else if (!path->is_global && path->dlid != 0) {
		error->peer_lid = path->dlid;
		error->present |= FAULT_HAS_PEER_LID;
	}
}

/* Returns whether the QP could be queried. */
static bool
query_qp(struct monitor *monitor, struct watch *watch)
{
	struct ibv_qp *qp = watch->key;
	struct host_qp seen = {.qpn = qp->qp_num, .pid = (uint32_t)getpid(), .type = qp->qp_type};
	struct ibv_qp_init_attr unused;
	struct ibv_qp_attr attr = {0};
	struct fault_error error;

	if (ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_DEST_QPN | IBV_QP_AV, &unused) != 0)
		return false;
	seen.state = attr.qp_state;
	seen.peer_qpn = attr.dest_qp_num;
	seen.has_peer = qp->qp_type == IBV_QPT_RC || qp->qp_type == IBV_QPT_UC;
	if (qp_has_failed(&seen) && !watch->failed) {
		qp_describe(monitor, &seen, &error);
		if (seen.has_peer)
			add_peer(&error, &attr.ah_attr);
		monitor_report(monitor, &error);
	}
	watch->failed = qp_has_failed(&seen);
	return true;
}

static uint64_t
query_qps(struct watches *state, uint64_t now)
{
	struct monitor *monitor = state->source.monitor;

	for (int i = 0; i < QUERIES_PER_STEP; i++) {
		struct watch *watch = TAILQ_FIRST(&state->qps);

		if (watch == NULL || watch->due > now)
			return watch != NULL ? watch->due : SOURCE_NEVER;
		TAILQ_REMOVE(&state->qps, watch, link);
		TAILQ_INSERT_TAIL(&state->qps, watch, link);
		watch->due = now + source_interval_ns(&state->source);
		if (!query_qp(monitor, watch)) {
			source_status(&state->source, "a watched QP cannot be queried");
			return now + source_backoff(&state->backoff_ns,
						    source_interval_ns(&state->source));
		}
		state->backoff_ns = 0;
	}
	return now + TICK_NS;
}

static uint64_t
follow_watches(struct source *source, uint64_t now)
{
	struct watches *state = (struct watches *)source;
	struct fifo *violations = &state->violations;
	struct fault_error *violation;
	uint64_t next;

	if (pthread_mutex_trylock(&state->lock) != 0)
		return now + TICK_NS;
	/* The monitor cannot see the commands that go through the application's contexts. */
	command_wait_begin(source->monitor, WAITING_FOR);
	for (uint32_t i = 0;
	     i < violations->capacity && (violation = fifo_peek(violations)) != NULL; i++) {
		report_violation(state, violation);
		fifo_pop(violations);
	}
	if (source_request_take(source->monitor, SOURCE_EVENTS_LOST))
		arm_all(state);
	next = query_qps(state, now);
	command_wait_end(source->monitor);
	pthread_mutex_unlock(&state->lock);
	return next;
}

/* The kernel cannot unsubscribe, so the events of an object that was unwatched still come. */
static bool
is_watched(struct monitor *monitor, uint64_t cookie)
{
	return tfind(&(struct watch){.cookie = cookie}, &watches_of(monitor)->by_cookie,
		     compare_cookies) != NULL;
}

static bool
read_events(struct source *source, uint64_t now UTIL_UNUSED)
{
	struct watches *state = (struct watches *)source;
	struct context *context;
	bool more = false;

	if (pthread_mutex_trylock(&state->lock) != 0)
		return false;
	LIST_FOREACH(context, &state->contexts, link)
		more |= events_read_channel(source->monitor, &context->channel, is_watched);
	pthread_mutex_unlock(&state->lock);
	return more;
}

static int
prepare(struct source *source, struct util_error *error)
{
	struct watches *state = (struct watches *)source;

	pthread_mutex_init(&state->lock, NULL);
	TAILQ_INIT(&state->qps);
	TAILQ_INIT(&state->objects);
	if (fifo_init(&state->violations, VIOLATION_FIFO_ITEMS, sizeof(struct fault_error)) < 0)
		return util_fail(error, ENOMEM, "cannot allocate the FIFO of key violations");
	return 0;
}

/* The application may close its contexts from now on. */
static void
forget_all(struct source *source)
{
	struct watches *state = (struct watches *)source;

	if (!lock_until(&state->lock, now_ns() + 10 * TICK_NS))
		return;
	remove_all(state, NULL);
	pthread_mutex_unlock(&state->lock);
}

static void
release(struct source *source)
{
	fifo_free(&((struct watches *)source)->violations);
}

const struct source_ops watch_source = {
	.name = "watch",
	.size = sizeof(struct watches),
	.requests = SOURCE_EVENTS_LOST,
	.prepare = prepare,
	.command = follow_watches,
	.event = read_events,
	.finish = forget_all,
	.release = release,
};
