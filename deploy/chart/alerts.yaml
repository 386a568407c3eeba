# A plain Prometheus rule file. docs/operations.md says what to do for each alert.
groups:
  - name: stackwright
    rules:
      - alert: StackwrightDown
        expr: absent(up{job="stackwright"} == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No Stackwright Pod answers.
      - alert: StackwrightNoLeader
        # The second half remembers a shard whose Pods have all gone.
        expr: >-
          max by (namespace, name) (leader_election_master_status{job="stackwright"}) == 0
          or (max by (namespace, name) (max_over_time(leader_election_master_status{job="stackwright"}[1h]))
          unless max by (namespace, name) (leader_election_master_status{job="stackwright"}))
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica holds the Lease {{ $labels.name }}, so its shard is not reconciled.
      - alert: StackwrightWatchFailing
        expr: stackwright_failing_watches > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.pod }} cannot watch {{ $value }} kinds, and misses changes to them."
      - alert: StackwrightObjectsFailing
        expr: sum by (namespace, controller) (stackwright_objects{state="failed"}) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} {{ $labels.controller }} objects are failing."
      - alert: StackwrightChangeHeld
        expr: sum by (namespace, controller) (stackwright_objects{state="held"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} {{ $labels.controller }} objects have a destructive plan that waits for approval."
      - alert: StackwrightStackLocked
        expr: sum by (namespace, controller) (stackwright_objects{state="locked"}) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} {{ $labels.controller }} stacks are locked by a holder that may be alive."
      - alert: StackwrightBacklog
        expr: min_over_time(stackwright_waiting_for_engine[30m]) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Objects have been waiting for an engine worker of {{ $labels.pod }} without a break.
      - alert: StackwrightRepeatedDrift
        expr: sum by (namespace, controller) (increase(stackwright_drift_repairs_total[1h])) > 10
        labels:
          severity: warning
        annotations:
          summary: Something keeps changing what {{ $labels.controller }} stacks hold.
      - alert: StackwrightRepeatedRecovery
        expr: sum by (namespace, controller) (increase(stackwright_recoveries_total{action="unlocked"}[6h])) > 3
        labels:
          severity: warning
        annotations:
          summary: Runs of {{ $labels.controller }} keep being killed.
