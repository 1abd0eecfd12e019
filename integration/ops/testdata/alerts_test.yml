rule_files: [../../../deploy/alerts.yml]
evaluation_interval: 30s
tests:
  - name: a short runway matters only while the store is down
    interval: 1m
    input_series:
      - {series: 'idmint_store_up{job="idmint",instance="a"}', values: 1 1 1 0 0 0}
      - {series: 'idmint_runway_seconds{job="idmint",instance="a",kind="sequence",name="orders"}', values: 90 90 600 300 90 30}
      - {series: 'idmint_runway_seconds{job="idmint",instance="a",kind="sequence",name="idle"}', values: Inf Inf Inf Inf Inf Inf}
    alert_rule_test:
      - {eval_time: 1m, alertname: IdmintRunwayShort}
      - {eval_time: 1m, alertname: IdmintStoreDown}
      - {eval_time: 3m, alertname: IdmintRunwayShort}
      - eval_time: 4m
        alertname: IdmintRunwayShort
        exp_alerts:
          - exp_labels: {severity: critical, job: idmint, instance: a, kind: sequence, name: orders}
            exp_annotations: {summary: sequence orders on a runs out in 1m 30s.}
      - eval_time: 4m
        alertname: IdmintStoreDown
        exp_alerts:
          - exp_labels: {severity: critical, job: idmint, instance: a}
            exp_annotations: {summary: a cannot reach its store and serves from its reserves. Do not restart it.}

  - name: a draining pool alerts once, however many nodes report it
    interval: 1m
    input_series:
      - {series: 'idmint_pool_available{job="idmint",instance="a",pool="sale"}', values: 5000-100x20}
      - {series: 'idmint_pool_available{job="idmint",instance="b",pool="sale"}', values: 5000-100x20}
      - {series: 'idmint_pool_available{job="idmint",instance="a",pool="slow"}', values: 5000-1x20}
      - {series: 'idmint_pool_available{job="idmint",instance="a",pool="ended"}', values: 0+0x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: IdmintPoolRunningOut
        exp_alerts:
          - exp_labels: {severity: warning, job: idmint, pool: sale}
            exp_annotations: {summary: "At this rate, pool sale is empty within an hour."}
