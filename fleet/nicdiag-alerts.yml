# SPDX-License-Identifier: BSD-3-Clause
#
# Prometheus rules for the output of "dpdk-nicdiag metrics". Flushes raise no alert: they follow a
# fault, or a clean teardown.

groups:
  - name: nicdiag
    rules:
      # increase() cannot see what happened before a young process's first scrape.
      - record: nicdiag:qp_errors:recent
        expr: >
          increase(nicdiag_qp_errors_total[10m]) > 0
          or (nicdiag_qp_errors_total > 0
              and ignoring (cause) time() - nicdiag_start_time_seconds < 600)

      - alert: NicdiagPeerUnreachable
        expr: nicdiag:qp_errors:recent{cause="retry_exceeded"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}: a peer stopped answering"
          description: Look at the peer and the fabric. The peer's queue may have failed first.

      - alert: NicdiagPeerNotReceiving
        expr: nicdiag:qp_errors:recent{cause="rnr_retry_exceeded"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}: a peer had no receive buffers"
          description: Look at the peer's application, which posts buffers too slowly or not at all.

      - alert: NicdiagRemoteQueueError
        expr: nicdiag:qp_errors:recent{cause=~"remote_.*|bad_response|key_violation"}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}: {{ $labels.cause }} between this host and a peer"
          description: Look at both ends. "dpdk-nicdiag show" says which side this host was.

      - alert: NicdiagLocalQueueError
        expr: >
          nicdiag:qp_errors:recent{
            cause!~"remote_.*|bad_response|key_violation|retry_exceeded|rnr_retry_exceeded"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }}: a queue failed with {{ $labels.cause }}"
          description: Start with this host. "dpdk-nicdiag show" has the decoded error.

      - alert: NicdiagFirmwareUnhealthy
        expr: nicdiag_health_verdict{verdict!~"ok|unknown"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }}: firmware health is {{ $labels.verdict }}"
          description: The link may still look fine. Run "dpdk-nicdiag report" before any reset.

      - alert: NicdiagErrorsDropped
        expr: increase(nicdiag_qp_error_fifo_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}: queue errors came faster than they could be recorded"
          description: The counts by cause are too low. Check that the service core is running.

      - alert: NicdiagCountersStale
        expr: nicdiag_counters_stale > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}: some counters can no longer be read"
          description: They are left out of the metrics. "dpdk-nicdiag watch" names the source.

      - alert: NicdiagDown
        expr: nicdiag_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No application with nicdiag is answering
          description: If it has crashed, "dpdk-nicdiag show" prints the journal that it left.
