# Prometheus alert rules. They expect the scrape job to be called "idmint".
# docs/operations.md says what to do about each.
groups:
  - name: idmint
    rules:
      - alert: IdmintNodeDown
        expr: up{job="idmint"} == 0 or idmint_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is unreachable or not ready."

      - alert: IdmintStoreDown
        expr: idmint_store_up == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its store and serves from its reserves. Do not restart it."

      - alert: IdmintRunwayShort
        expr: idmint_runway_seconds < 120 and on (job, instance) idmint_store_up == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} on {{ $labels.instance }} runs out in {{ $value | humanizeDuration }}."

      - alert: IdmintStoreRewound
        expr: increase(idmint_store_rewinds_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} found that its store lost commits, and raised the marks."

      - alert: IdmintStoreSlow
        expr: histogram_quantile(0.99, rate(idmint_store_commit_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One commit in a hundred on {{ $labels.instance }} takes {{ $value | humanizeDuration }} or more."

      - alert: IdmintRefusing
        expr: rate(idmint_errors_total{kind="TRYAGAIN"}[2m]) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers TRYAGAIN {{ $value | humanize }} times a second."

      - alert: IdmintClockWrong
        expr: abs(idmint_clock_offset_seconds) > 2 or idmint_clock_behind_seconds > 10
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} is off by {{ $value | humanizeDuration }}."

      - alert: IdmintLayoutEnding
        expr: min by (job, name) (idmint_layout_remaining_seconds) < 365 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The layout of generator {{ $labels.name }} is spent in {{ $value | humanizeDuration }}."

      - alert: IdmintPoolRunningOut
        expr: min by (job, pool) (predict_linear(idmint_pool_available[15m], 3600)) < 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "At this rate, pool {{ $labels.pool }} is empty within an hour."

      - alert: IdmintBatchFailed
        expr: max by (job) (delta(idmint_batches{state="failed"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A coupon batch failed."

      - alert: IdmintRefillSuspended
        expr: max by (job, pool) (idmint_pool_refill_suspended) == 1
        labels: {severity: critical}
        annotations:
          summary: "Pool {{ $labels.pool }} is no longer refilled."

      - alert: IdmintConnectionsNearLimit
        expr: idmint_connections / idmint_connections_limit > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its connections."
