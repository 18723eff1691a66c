/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "model_host.h"

/* Where the kernel would run out of memory, and report an overflow. */
#define MAX_QUEUED_EVENTS 65536

struct subscription {
	LIST_ENTRY(subscription) link;
	const struct host_object *object;
	uint16_t event;
	uint64_t cookie;
};

struct queued_event {
	STAILQ_ENTRY(queued_event) link;
	struct devx_event event;
};

struct host_channel {
	LIST_ENTRY(host_channel) link;
	struct devx_model *host;
	unsigned int epoch;
	int fd;
	bool readable;
	bool overflowed;
	unsigned int queued;
	LIST_HEAD(, subscription) subscriptions;
	STAILQ_HEAD(, queued_event) events;
};

static bool
is_dead(const struct host_channel *channel)
{
	return channel->epoch != atomic_load(&channel->host->epoch);
}

static void
update_fd(struct host_channel *channel)
{
	bool readable = channel->queued != 0 || channel->overflowed || is_dead(channel);
	eventfd_t ignored;

	if (readable && !channel->readable)
		eventfd_write(channel->fd, 1);
	else if (!readable && channel->readable)
		eventfd_read(channel->fd, &ignored);
	channel->readable = readable;
}

/* Whether the kernel would take @eqe to be about @object. */
static bool
is_about(const uint8_t *eqe, const struct host_object *object)
{
	bool named = prm_get(eqe, PRM_EQE_QUEUE) == object->number;
	unsigned int kind = prm_get(eqe, PRM_EQE_QUEUE_KIND);

	switch (prm_get(eqe, PRM_EQE_TYPE)) {
	case PRM_EVENT_COMPLETION:
		return named && object->created_by == PRM_OP_CREATE_CQ;
	case PRM_EVENT_CQ_ERROR:
		return prm_get(eqe, PRM_EQE_CQ_ERROR_CQN) == object->number &&
		       object->created_by == PRM_OP_CREATE_CQ;
	case PRM_EVENT_DCT_DRAINED:
	case PRM_EVENT_DCT_KEY_VIOLATION:
		return named && object->created_by == PRM_OP_CREATE_DCT;
	default:
		break;
	}
	switch (object->created_by) {
	case PRM_OP_CREATE_QP:
		return named && kind == PRM_QUEUE_QP;
	case PRM_OP_CREATE_SQ:
		return named && kind == PRM_QUEUE_SQ;
	case PRM_OP_CREATE_RQ:
	case PRM_OP_CREATE_RMP:
		return named && kind == PRM_QUEUE_RQ;
	case PRM_OP_CREATE_DCT:
		return named && kind == PRM_QUEUE_DCT;
	default:
		return false;
	}
}

static void
enqueue(struct host_channel *channel, uint64_t cookie, const uint8_t *eqe)
{
	struct queued_event *queued =
		channel->queued < MAX_QUEUED_EVENTS ? malloc(sizeof(*queued)) : NULL;

	if (queued != NULL) {
		queued->event.cookie = cookie;
		memcpy(queued->event.eqe, eqe, PRM_EQE_BYTES);
		STAILQ_INSERT_TAIL(&channel->events, queued, link);
		channel->queued++;
	} else {
		channel->overflowed = true;
	}
	update_fd(channel);
}

static void
on_event(void *context, const uint8_t eqe[MODEL_EQE_SIZE])
{
	struct devx_model *host = context;
	const struct subscription *wish;
	struct host_channel *channel;

	pthread_mutex_lock(&host->lock);
	LIST_FOREACH(channel, &host->channels, link)
		LIST_FOREACH(wish, &channel->subscriptions, link)
			if (wish->event == prm_get(eqe, PRM_EQE_TYPE) && !is_dead(channel) &&
			    (wish->object == NULL || is_about(eqe, wish->object)))
				enqueue(channel, wish->cookie, eqe);
	pthread_mutex_unlock(&host->lock);
}

static void
on_notice(void *context, enum model_notice notice)
{
	struct devx_model *host = context;
	struct host_channel *channel;
	bool away;

	pthread_mutex_lock(&host->lock);
	away = atomic_load(&host->epoch) % 2 != 0;
	if (notice == (away ? MODEL_RETURNED : MODEL_REMOVED))
		atomic_fetch_add(&host->epoch, 1);
	LIST_FOREACH(channel, &host->channels, link) {
		channel->overflowed |= notice == MODEL_EVENTS_LOST;
		update_fd(channel);
	}
	pthread_mutex_unlock(&host->lock);
}

static void
on_log(void *context, const char *line)
{
	const struct devx_model *host = context;

	if (host->log != NULL)
		host->log(host->log_context, line);
}

int
host_channel_open(struct devx_model *host, unsigned int epoch, struct devx_channel *channel)
{
	struct host_channel *created = calloc(1, sizeof(*created));

	if (created == NULL)
		return -ENOMEM;
	created->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (created->fd < 0) {
		int errnum = errno;

		free(created);
		return -errnum;
	}
	created->host = host;
	created->epoch = epoch;
	STAILQ_INIT(&created->events);
	pthread_mutex_lock(&host->lock);
	LIST_INSERT_HEAD(&host->channels, created, link);
	update_fd(created);
	pthread_mutex_unlock(&host->lock);
	channel->fd = created->fd;
	channel->handle = created;
	return 0;
}

int
host_channel_subscribe(void *handle, void *object, uint16_t event, uint64_t cookie)
{
	struct host_channel *channel = handle;
	struct subscription *wish;

	if (is_dead(channel))
		return -EIO;
	wish = malloc(sizeof(*wish));
	if (wish == NULL)
		return -ENOMEM;
	*wish = (struct subscription){.object = object, .event = event, .cookie = cookie};
	pthread_mutex_lock(&channel->host->lock);
	LIST_INSERT_HEAD(&channel->subscriptions, wish, link);
	pthread_mutex_unlock(&channel->host->lock);
	return 0;
}

static bool
dequeue(struct host_channel *channel, struct devx_event *event)
{
	struct queued_event *queued = STAILQ_FIRST(&channel->events);

	if (queued == NULL)
		return false;
	*event = queued->event;
	STAILQ_REMOVE_HEAD(&channel->events, link);
	channel->queued--;
	free(queued);
	return true;
}

int
host_channel_read(void *handle, struct devx_event *event)
{
	struct host_channel *channel = handle;
	int ret;

	pthread_mutex_lock(&channel->host->lock);
	if (channel->overflowed)
		ret = -EOVERFLOW;
	else if (dequeue(channel, event))
		ret = 1;
	else
		ret = is_dead(channel) ? -ENODEV : 0;
	channel->overflowed = false;
	update_fd(channel);
	pthread_mutex_unlock(&channel->host->lock);
	return ret;
}

/* Ends the subscriptions to @object, or with NULL all of them. */
static void
unsubscribe(struct host_channel *channel, const struct host_object *object)
{
	struct subscription *wish, *next;

	for (wish = LIST_FIRST(&channel->subscriptions); wish != NULL; wish = next) {
		next = LIST_NEXT(wish, link);
		if (object == NULL || wish->object == object) {
			LIST_REMOVE(wish, link);
			free(wish);
		}
	}
}

void
host_channel_close(void *handle)
{
	struct host_channel *channel = handle;
	struct devx_event ignored;

	pthread_mutex_lock(&channel->host->lock);
	LIST_REMOVE(channel, link);
	pthread_mutex_unlock(&channel->host->lock);
	unsubscribe(channel, NULL);
	while (dequeue(channel, &ignored))
		;
	close(channel->fd);
	free(channel);
}

void
host_forget(struct devx_model *host, const struct host_object *object)
{
	struct host_channel *channel;

	pthread_mutex_lock(&host->lock);
	LIST_FOREACH(channel, &host->channels, link)
		unsubscribe(channel, object);
	pthread_mutex_unlock(&host->lock);
}

int
devx_model_create(const char *scenario, void (*log)(void *context, const char *line),
		  void *log_context, struct devx_model **model, struct util_error *error)
{
	struct devx_model *host = calloc(1, sizeof(*host));
	int ret;

	if (host == NULL)
		return util_fail(error, ENOMEM, "no memory for the model");
	host->log = log;
	host->log_context = log_context;
	pthread_mutex_init(&host->lock, NULL);
	host->device = model_create(&(struct model_host){
		.event = on_event, .notice = on_notice, .log = on_log, .context = host});
	if (host->device != NULL)
		ret = model_load(host->device, scenario, error);
	else
		ret = util_fail(error, ENOMEM, "no memory for the model");
	if (ret != 0) {
		devx_model_destroy(host);
		return ret;
	}
	*model = host;
	return 0;
}

struct model *
devx_model_device(struct devx_model *model)
{
	return model->device;
}

void
devx_model_destroy(struct devx_model *model)
{
	if (model == NULL)
		return;
	if (model->device != NULL)
		model_destroy(model->device);
	pthread_mutex_destroy(&model->lock);
	free(model);
}

struct model *
model_of(struct devx_module *module)
{
	return UTIL_CONTAINER(module, struct devx_model, module)->device;
}

extern const struct devx_module_ops nicdiag_module;

static int
create(const char *scenario, devx_module_log *log, void *log_context, struct devx_module **module,
       struct util_error *error)
{
	struct devx_model *host;
	int ret = devx_model_create(scenario, log, log_context, &host, error);

	if (ret != 0)
		return ret;
	host->module.ops = &nicdiag_module;
	*module = &host->module;
	return 0;
}

static int
open_context(struct devx_module *module, struct devx **devx, struct util_error *error)
{
	return devx_open_model(UTIL_CONTAINER(module, struct devx_model, module), devx, error);
}

static void
destroy(struct devx_module *module)
{
	devx_model_destroy(UTIL_CONTAINER(module, struct devx_model, module));
}

static int
start(struct devx_module *module, struct util_error *error)
{
	return model_start(model_of(module), error);
}

static void
stop(struct devx_module *module)
{
	model_stop(model_of(module));
}

static int
run(struct devx_module *module, const char *line, struct util_error *error)
{
	return model_run(model_of(module), line, error);
}

static void
tallies(struct devx_module *module, struct util_fields *fields)
{
	model_tallies(model_of(module), fields);
}

static bool
gaudi_fifo(struct devx_module *module, unsigned int port, struct devx_module_fifo *result)
{
	struct model_gaudi_fifo *fifo = model_gaudi_fifo(model_of(module), port);

	if (fifo != NULL)
		*result =
			(struct devx_module_fifo){fifo->entries, &fifo->producer, &fifo->consumer};
	return fifo != NULL;
}

const struct devx_module_ops nicdiag_module = {
	.version = NICDIAG_VERSION,
	.devx_size = sizeof(struct devx),
	.create = create,
	.open = open_context,
	.destroy = destroy,
	.start = start,
	.stop = stop,
	.run = run,
	.tallies = tallies,
	.gaudi_fifo = gaudi_fifo,
};
