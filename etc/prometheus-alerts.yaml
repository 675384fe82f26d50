# Alert rules for Prometheus. Name this file under rule_files, and scrape `gbp-lite serve`
# or `gbp-lite agent` in a job called gbp-lite.
groups:
  - name: gbp-lite
    rules:
      - alert: GbpLiteDown
        # A dead agent cannot report its own death.
        expr: up{job="gbp-lite"} == 0 or gbp_lite_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or cannot read its database."
      - alert: GbpLiteBackendDown
        expr: max by (backend) (gbp_lite_backend_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.backend }} is not alive, so changes are not enforced."
      - alert: GbpLiteBackendBehind
        expr: max by (backend) (gbp_lite_backend_caught_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.backend }} may enforce something else; see `gbp-lite status`."
      - alert: GbpLitePoolNearlyFull
        expr: max by (kind, id) (gbp_lite_pool_use_ratio) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Few addresses are left; see `gbp-lite show {{ $labels.kind }} {{ $labels.id }}`."
      - alert: GbpLiteManyDenials
        expr: max(rate(gbp_lite_connections_total{verdict="denied"}[5m])) > 50
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Something is scanning, or is cut off; see `gbp-lite flows --denied`."
      - alert: GbpLiteLongAudit
        expr: max(gbp_lite_audited_groups) > 0
        for: 7d
        labels: {severity: warning}
        annotations:
          summary: "Groups have been in audit mode for a week; see `gbp-lite learn`."
