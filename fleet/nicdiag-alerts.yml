# SPDX-License-Identifier: BSD-3-Clause
#
# Prometheus rules for the metrics of "dpdk-nicdiag daemon" and "dpdk-nicdiag metrics".
# Hosts with the same job label are taken to share a fabric. doc/fleet.md explains the rules.

groups:
  - name: nicdiag
    rules:
      # A diagnosis may last only 30 s, which is too short for an alert to be delivered.
      - record: nicdiag:fault:recent
        expr: >
          max without (level, confidence) (
            max_over_time(nicdiag_diagnosis_active{level=~"critical|error"}[5m]))

      - record: nicdiag:link_fault:new
        expr: >
          nicdiag:fault:recent{cause=~"link_(down|flapping|errors)|module_signal|paused_by_peer"}
          unless on (job, instance, device) nicdiag:fault:recent offset 5m
          and on (job, instance) nicdiag_up offset 5m

      # Links that began to fail on three hosts within 5 minutes. Each stays here while it fails.
      - record: nicdiag:link_fault:shared
        expr: >
          nicdiag:link_fault:new
            and on (job) count by (job) (count by (job, instance) (nicdiag:link_fault:new)) >= 3
          or nicdiag:fault:recent and nicdiag:link_fault:shared

      # A fault that cuts its host off. An old one must not hide what goes wrong today.
      - record: nicdiag:culprit:new
        expr: >
          nicdiag:fault:recent{
            cause=~"link_.*|module_.*|firmware_(fault|hung)|device_lost|pcie_errors|iommu_fault|overheating|slot_power|pausing_peer|paused_by_peer"}
          unless nicdiag:fault:recent offset 15m

      # increase() cannot see what happened before a young process's first scrape.
      - record: nicdiag:qp_errors:recent
        expr: >
          increase(nicdiag_qp_errors_total[10m]) > 0
          or (nicdiag_qp_errors_total > 0
              and ignoring (cause) time() - nicdiag_start_time_seconds < 600)

      # Scrapes that are more than 30 s apart can miss a diagnosis, but not the errors behind it.
      - record: nicdiag:qp_errors:undiagnosed
        expr: >
          nicdiag:qp_errors:recent
          unless on (job, instance, device) max_over_time(nicdiag:fault:recent[10m])

      - alert: NicdiagFault
        expr: >
          nicdiag:fault:recent{where!="peer", cause!~"firmware_(fault|hung)|device_lost"}
          unless nicdiag:link_fault:shared
        labels: {severity: critical}
        annotations:
          summary: &summary "{{ $labels.instance }} {{ $labels.device }}: {{ $labels.cause }}"
          description: &status >-
            Run "dpdk-nicdiag status" on that host for the evidence and the next step. If the fault
            has passed, "dpdk-nicdiag incidents" has it.
          runbook_url: &cause >-
            {{ or $externalLabels.nicdiag_manual "file:///usr/share/doc/dpdk-nicdiag"
            }}/diagnoses.md#{{ $labels.cause }}

      - alert: NicdiagFirmwareUnhealthy
        expr: nicdiag:fault:recent{cause=~"firmware_(fault|hung)|device_lost"}
        labels: {severity: critical}
        annotations:
          summary: *summary
          description: The link may still look fine. Run "dpdk-nicdiag report" before any reset.
          runbook_url: *cause

      - alert: NicdiagWarning
        expr: >
          max without (level, confidence) (
            max_over_time(nicdiag_diagnosis_active{level="warning"}[2m]))
          unless on (job, instance, device) nicdiag:fault:recent
        for: 5m
        labels: {severity: warning}
        annotations: {summary: *summary, description: *status, runbook_url: *cause}

      - alert: NicdiagFabricFault
        expr: count by (job) (count by (job, instance) (nicdiag:link_fault:shared))
        labels: {severity: critical}
        annotations:
          summary: "Links began to fail together, and {{ $value }} hosts are still affected"
          description: >-
            Look at the switch or the power that they share. The series nicdiag:link_fault:shared
            lists them.
          runbook_url: &alerts >-
            {{ or $externalLabels.nicdiag_manual "file:///usr/share/doc/dpdk-nicdiag"
            }}/fleet.md#alerts

      # The wait lets the faulty host's own diagnosis arrive first.
      - alert: NicdiagPeerUnreachable
        expr: >
          count by (job, peer) (count by (job, instance, peer) (
            nicdiag:fault:recent{cause="peer_unreachable"}
            or nicdiag:qp_errors:undiagnosed{cause="retry_exceeded"}))
          unless on (job) nicdiag:culprit:new
        for: 1m
        labels: {severity: warning, cause: peer_unreachable}
        annotations:
          summary: '{{ or $labels.peer "A peer" }} stopped answering {{ $value }} host(s)'
          description: >-
            No host reports a new fault of its own, so look for one that has died, or whose process
            has. The series nicdiag:fault:recent lists the hosts that lost it.
          runbook_url: >-
            {{ or $externalLabels.nicdiag_manual "file:///usr/share/doc/dpdk-nicdiag"
            }}/diagnoses.md#peer_unreachable

      - alert: NicdiagPeerNotReceiving
        expr: >
          count by (job, peer) (count by (job, instance, peer) (
            nicdiag:fault:recent{cause="peer_not_receiving"}
            or nicdiag:qp_errors:undiagnosed{cause="rnr_retry_exceeded"}))
        labels: {severity: warning, cause: peer_not_receiving}
        annotations:
          summary: '{{ or $labels.peer "A peer" }} had no receive buffers for {{ $value }} host(s)'
          description: Look at the peer's application, which posts buffers too slowly or not at all.
          runbook_url: >-
            {{ or $externalLabels.nicdiag_manual "file:///usr/share/doc/dpdk-nicdiag"
            }}/diagnoses.md#peer_not_receiving

      - alert: NicdiagRemoteQueueError
        expr: nicdiag:qp_errors:undiagnosed{cause=~"remote_.*|bad_response|key_violation"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: *summary
          description: Look at both ends. "dpdk-nicdiag show" says which side this host was.
          runbook_url: &errors >-
            {{ or $externalLabels.nicdiag_manual "file:///usr/share/doc/dpdk-nicdiag"
            }}/errors.md#queue-errors

      - alert: NicdiagLocalQueueError
        expr: >
          nicdiag:qp_errors:undiagnosed{
            cause!~"remote_.*|bad_response|key_violation|retry_exceeded|rnr_retry_exceeded|unknown"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: *summary
          description: Start with this host. "dpdk-nicdiag show" has the decoded error.
          runbook_url: *errors

      - alert: NicdiagErrorsDropped
        expr: increase(nicdiag_qp_error_fifo_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}: queue errors came faster than they could be recorded"
          description: The counts by cause are too low. Check that the service core is running.
          runbook_url: *alerts

      - alert: NicdiagCountersStale
        expr: nicdiag_counters_stale > 0 unless on (job, instance, device) nicdiag:fault:recent
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.device }}: some counters can no longer be read"
          description: They are left out of the metrics. "dpdk-nicdiag status" says why.
          runbook_url: *alerts

      # Prometheus's own "up" is 0 when the daemon, or its host, has died.
      - alert: NicdiagDown
        expr: >
          nicdiag_up == 0 or nicdiag_application_up == 0 or nicdiag_monitoring_stopped == 1
          or up == 0 and on (job, instance) last_over_time(nicdiag_up[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}: nicdiag is not answering, or has stopped watching"
          description: If it has crashed, "dpdk-nicdiag show" prints the journal that it left.
          runbook_url: *alerts
