/* SPDX-License-Identifier: BSD-3-Clause */

/* The monitor with no DPDK around it, for every RDMA port of the host. */

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <syslog.h>
#include <unistd.h>

#include <systemd/sd-daemon.h>

#include "cli.h"
#include "daemon.h"
#include "incident.h"
#include "metrics/metrics.h"

#define SCAN_NS (2 * NS_PER_SEC)
#define LINE_SIZE (2 * RECORD_LINE_SIZE)

static const char usage[] =
	"Usage: dpdk-nicdiag daemon [OPTION]...\n\n"
	"Watches every RDMA port of the host, as the plugin does in an application, and stays in\n"
	"the foreground. It changes nothing on a device, and leaves alone those that VFIO owns.\n\n"
	"  --dev NAME          only this device; model needs none. It may be given again\n"
	"  --scenario FILE     what the model does\n"
	"  --state-dir DIR     where journals and incidents go, if not the default\n"
	"  --listen IP:PORT    where to serve the host's metrics (" METRICS_DEFAULT_ADDRESS ")\n"
	"  --interval MS       how often counters are read (1000)\n"
	"  --thresholds FILE   lines of NAME VALUE that override the diagnoses' thresholds\n\n"
	"Examples:\n"
	"  dpdk-nicdiag daemon\n"
	"  dpdk-nicdiag daemon --dev model --state-dir /tmp/nicdiag\n";

void
daemon_log(int level, const char *format, ...)
{
	char line[LINE_SIZE], printable[LINE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	util_escape(printable, sizeof(printable), line, strlen(line));
	/* journald takes a line's level from this prefix. */
	if (getenv("JOURNAL_STREAM") != NULL)
		dprintf(STDERR_FILENO, "<%d>%s\n", level, printable);
	else
		dprintf(STDERR_FILENO, "dpdk-nicdiag: %s\n", printable);
}

void
daemon_feed_watchdog(const struct daemon *daemon)
{
	for (size_t i = 0; i < UTIL_DIM(daemon->ports); i++) {
		if (daemon->ports[i].monitor != NULL &&
		    !monitor_is_running(daemon->ports[i].monitor))
			return;
	}
	sd_notify(0, "WATCHDOG=1");
}

/* Returns an exit status, or -1 after --help. */
static int
parse_options(int argc, char **argv, struct daemon *daemon, const char **address)
{
	static const struct option options[] = {
		{"dev", required_argument, NULL, 'd'},
		{"scenario", required_argument, NULL, 'c'},
		{"state-dir", required_argument, NULL, 's'},
		{"listen", required_argument, NULL, 'l'},
		{"interval", required_argument, NULL, 'i'},
		{"thresholds", required_argument, NULL, 't'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	static const char *const arguments[] = {['c'] = "scenario",
						['s'] = "state_dir",
						['i'] = "interval_ms",
						['t'] = "thresholds"};
	struct util_error error;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == 'h')
			return fputs(usage, stdout) < 0 ? CLI_BAD_USE : -1;
		if (option == '?')
			return CLI_BAD_USE;
		if (option == 'd' && daemon->named_count == DAEMON_MAX_NAMED)
			return cli_fail(CLI_BAD_USE, "give at most %d devices", DAEMON_MAX_NAMED);
		if (option == 'd')
			daemon->named[daemon->named_count++] = optarg;
		else if (option == 'l')
			*address = optarg;
		else if (monitor_config_set(&daemon->config, arguments[option], optarg, &error) < 0)
			return cli_fail(CLI_BAD_USE, "%s", error.text);
	}
	if (optind < argc)
		return cli_fail(CLI_BAD_USE, "unexpected argument '%s'; see --help", argv[optind]);
	return CLI_OK;
}

/* The lock lasts as long as the process. */
static int
claim_directories(struct monitor_config *config, struct util_error *error)
{
	int ret, fd;

	if (config->state_dir[0] == '\0')
		incident_default_dir(config->state_dir);
	if (config->state_dir[0] == '\0')
		return util_fail(error, ENOENT, "there is no home directory; give --state-dir");
	ret = util_make_directories(config->state_dir, error);
	if (ret < 0)
		return ret;
	fd = open(config->state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0)
		return util_fail(error, errno, "%s: %s", config->state_dir,
				 errno == EWOULDBLOCK ? "another daemon is using it"
						      : strerror(errno));
	/* The tool looks for the daemon where it looks for DPDK applications. */
	snprintf(config->runtime_dir, sizeof(config->runtime_dir), "%s/dpdk/nicdiag-daemon",
		 runtime_root());
	return util_make_directories(config->runtime_dir, error);
}

/* Any thread that starts later inherits the mask. */
static int
catch_signals(struct util_error *error)
{
	sigset_t signals;
	int fd;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	return fd < 0 ? util_fail(error, errno, "cannot catch signals: %s", strerror(errno)) : fd;
}

static void
run(struct daemon *daemon, struct kernel_log *log, int signals)
{
	struct pollfd fds[] = {{signals, POLLIN}, {kernel_log_fd(log), POLLIN}};
	uint64_t scan_ns = 0;

	sd_notify(0, "READY=1");
	while (fds[0].revents == 0) {
		uint64_t now = util_clock_ns(CLOCK_MONOTONIC);

		if (now >= scan_ns) {
			ports_scan(daemon);
			daemon_feed_watchdog(daemon);
			scan_ns = now + SCAN_NS;
		}
		poll(fds, UTIL_DIM(fds), (int)howmany(scan_ns - now, NS_PER_MS));
		if (fds[1].revents != 0 && !kernel_log_read(log)) {
			daemon_log(LOG_WARNING, "cannot read the kernel's log any more");
			fds[1].fd = -1;
		}
	}
	sd_notify(0, "STOPPING=1");
}

int
daemon_main(int argc, char **argv)
{
	static const struct selection whole_host;
	static struct daemon daemon;
	const char *address = METRICS_DEFAULT_ADDRESS;
	struct diagnosis_thresholds thresholds;
	struct metrics_server *server;
	struct kernel_log *log;
	struct util_error error;
	int status, signals;

	monitor_config_init(&daemon.config);
	status = parse_options(argc, argv, &daemon, &address);
	if (status != CLI_OK)
		return MAX(status, CLI_OK);
	signals = catch_signals(&error);
	if (signals < 0 ||
	    monitor_read_thresholds(daemon.config.thresholds, &thresholds, &error) < 0 ||
	    claim_directories(&daemon.config, &error) < 0 || ports_open_named(&daemon, &error) < 0)
		return cli_fail(CLI_BAD_USE, "%s", error.text);
	log = kernel_log_open(&daemon, &daemon.log_problem);
	ports_scan(&daemon);
	server = metrics_server_start(&whole_host, address);
	if (server != NULL) {
		run(&daemon, log, signals);
		metrics_server_stop(server);
	}
	ports_close(&daemon);
	kernel_log_close(log);
	return server != NULL ? CLI_OK : CLI_BAD_USE;
}
