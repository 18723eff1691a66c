/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The guest's first process. Over one serial port, it runs commands for the host and relays
 * SEQPACKET sockets. Each of them is a channel, numbered by the host; channel.py is the other end.
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHANNELS 64
#define MAX_PAYLOAD (128 << 10)
/* Input is written without waiting for the program, so its pipe holds this much. */
#define INPUT_BYTES (16 << 20)
/* The most that one virtio write carries. */
#define PORT_WRITE_BYTES 32768

enum frame_type {
	/* From the host. */
	RUN,
	CONNECT,
	INPUT,
	CLOSE_INPUT,
	SIGNAL,
	/* From the guest. The value is the process id; then the exit status, or an errno. */
	STARTED,
	OUTPUT,
	ERRORS,
	ENDED,
};

struct frame {
	uint32_t channel;
	uint32_t type;
	int32_t value;
	uint32_t length;
	char payload[MAX_PAYLOAD + 1];
};

#define HEADER_BYTES offsetof(struct frame, payload)

/* A free channel has id 0. A socket's has no @pid, and is both @input and @outputs[0]. */
static struct channel {
	uint32_t id;
	pid_t pid;
	int input;
	int outputs[2];
} channels[CHANNELS];

static struct frame outgoing;
static int port;

static void
send_frame(uint32_t channel, enum frame_type type, int value, size_t length)
{
	size_t size = HEADER_BYTES + length;

	outgoing.channel = channel;
	outgoing.type = type;
	outgoing.value = value;
	outgoing.length = length;
	for (size_t done = 0; done < size;) {
		ssize_t part =
			write(port, (char *)&outgoing + done,
			      size - done < PORT_WRITE_BYTES ? size - done : PORT_WRITE_BYTES);

		if (part < 0)
			err(1, "cannot write to the host");
		done += part;
	}
}

static void
receive(void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t part = read(port, (char *)data + done, size - done);

		if (part <= 0)
			reboot(RB_POWER_OFF);
		done += part;
	}
}

static void
close_once(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void
end(struct channel *channel, int status)
{
	send_frame(channel->id, ENDED, status, 0);
	if (channel->pid != 0)
		close_once(&channel->input);
	close_once(&channel->outputs[0]);
	close_once(&channel->outputs[1]);
	*channel = (struct channel){0};
}

/* One read takes all that a pipe holds. */
static void
forward(struct channel *channel, int stream)
{
	ssize_t length = read(channel->outputs[stream], outgoing.payload, MAX_PAYLOAD);

	if (length > 0)
		send_frame(channel->id, OUTPUT + stream, 0, length);
	else if (length < 0 && errno == EAGAIN)
		return;
	else if (channel->pid == 0)
		end(channel, 0);
	else
		close_once(&channel->outputs[stream]);
}

static void
become_shell(const char *command, int pipes[3][2])
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	for (int fd = 0; fd < 3; fd++)
		dup2(pipes[fd][fd != STDIN_FILENO], fd);
	execl("/bin/sh", "sh", "-c", command, NULL);
	err(127, "/bin/sh");
}

static void
run(struct channel *channel, const char *command)
{
	int pipes[3][2];

	for (int fd = 0; fd < 3; fd++)
		if (pipe2(pipes[fd], O_CLOEXEC) != 0)
			err(1, "pipe");
	channel->pid = fork();
	if (channel->pid < 0)
		err(1, "fork");
	if (channel->pid == 0)
		become_shell(command, pipes);
	for (int fd = 0; fd < 3; fd++)
		close(pipes[fd][fd != STDIN_FILENO]);
	channel->input = pipes[STDIN_FILENO][1];
	fcntl(channel->input, F_SETPIPE_SZ, INPUT_BYTES);
	for (int stream = 0; stream < 2; stream++) {
		channel->outputs[stream] = pipes[STDOUT_FILENO + stream][0];
		fcntl(channel->outputs[stream], F_SETFL, O_NONBLOCK);
	}
	send_frame(channel->id, STARTED, channel->pid, 0);
}

static void
connect_to(struct channel *channel, const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	channel->input = channel->outputs[0] = fd;
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		end(channel, errno);
	else
		send_frame(channel->id, STARTED, 0, 0);
}

static struct channel *
find_channel(uint32_t id)
{
	for (struct channel *channel = channels; channel < channels + CHANNELS; channel++)
		if (channel->id == id)
			return channel;
	return NULL;
}

static void
open_channel(const struct frame *frame)
{
	struct channel *channel = find_channel(0);

	if (channel == NULL) {
		send_frame(frame->channel, ENDED, EMFILE, 0);
		return;
	}
	*channel = (struct channel){frame->channel, 0, -1, {-1, -1}};
	if (frame->type == RUN)
		run(channel, frame->payload);
	else
		connect_to(channel, frame->payload);
}

static void
serve_host(void)
{
	static struct frame frame;
	struct channel *channel;

	receive(&frame, HEADER_BYTES);
	if (frame.length > MAX_PAYLOAD)
		errx(1, "the host's frame is too long");
	receive(frame.payload, frame.length);
	frame.payload[frame.length] = '\0';
	channel = find_channel(frame.channel);
	if (frame.type == RUN || frame.type == CONNECT)
		open_channel(&frame);
	else if (channel == NULL)
		return;
	else if (frame.type == INPUT && write(channel->input, frame.payload, frame.length) < 0)
		warn("channel %u", channel->id);
	else if (frame.type != INPUT && channel->pid == 0)
		end(channel, 0);
	else if (frame.type == CLOSE_INPUT)
		close_once(&channel->input);
	else if (frame.type == SIGNAL && kill(-channel->pid, frame.value) != 0)
		kill(channel->pid, frame.value);
}

/* A command ends with its process, whatever that has left running. */
static void
reap(int signals)
{
	struct signalfd_siginfo signal;
	int status;
	pid_t pid;

	if (read(signals, &signal, sizeof(signal)) < 0)
		err(1, "signalfd");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		for (struct channel *channel = channels; channel < channels + CHANNELS; channel++) {
			if (channel->pid != pid)
				continue;
			forward(channel, 0);
			forward(channel, 1);
			end(channel,
			    WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
		}
	}
}

static void
serve(int signals)
{
	struct pollfd fds[2 + 2 * CHANNELS] = {{port, POLLIN}, {signals, POLLIN}};
	struct pollfd *outputs = fds + 2;

	for (int i = 0; i < 2 * CHANNELS; i++)
		outputs[i] = (struct pollfd){
			channels[i / 2].id != 0 ? channels[i / 2].outputs[i % 2] : -1, POLLIN};
	if (poll(fds, 2 + 2 * CHANNELS, -1) < 0)
		return;
	for (int i = 0; i < 2 * CHANNELS; i++)
		if (outputs[i].revents != 0)
			forward(&channels[i / 2], i % 2);
	if (fds[1].revents != 0)
		reap(signals);
	if (fds[0].revents != 0)
		serve_host();
}

int
main(int argc, char **argv)
{
	sigset_t blocked;
	int signals;

	if (argc != 2)
		errx(2, "give the serial port");
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	signals = signalfd(-1, &blocked, SFD_CLOEXEC);
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	port = open(argv[1], O_RDWR | O_CLOEXEC);
	if (signals < 0 || port < 0)
		err(1, "%s", argv[1]);
	/* Channel 0 says that the guest is up. */
	send_frame(0, STARTED, 1, 0);
	for (;;)
		serve(signals);
}
