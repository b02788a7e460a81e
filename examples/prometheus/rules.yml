# Alert rules for retrylens's /metrics. Set the thresholds to suit your traffic.
# Every replica reports the figures of the whole database, so they are taken by max and never added.
groups:
  - name: retrylens-agents
    rules:
      - alert: AgentWastesMoney
        expr: |
          max by (service, environment) (retrylens_recent_waste_usd) > 5
          and max by (service, environment) (retrylens_recent_waste_usd / retrylens_recent_cost_usd) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.service }} wasted ${{ $value | printf "%.2f" }} in the last hour, over a fifth of its cost.'
      - alert: AgentMultipliesCalls
        expr: |
          sum by (service, environment) (max by (service, environment, kind) (retrylens_recent_attempts))
          / (sum by (service, environment) (max by (service, environment, kind) (retrylens_recent_calls)) >= 20) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.service }} made {{ $value | printf "%.1f" }} attempts a call in the last hour.'
      - alert: AgentLeftWritesUnknown
        expr: max by (service, environment) (retrylens_open_cases) > 0
        for: 1h
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.service }} has had open cases for an hour: {{ $value }} now.'
      - alert: AgentBudgetNearlySpent
        expr: max by (budget_id, budget) (retrylens_budget_used{per!~"run|task"} / (retrylens_budget_limit > 0)) > 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the budget {{ $labels.budget }} is spent.'

  - name: retrylens-server
    rules:
      - alert: RetrylensCannotRead
        expr: retrylens_figures_up * retrylens_clickhouse_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} cannot read its figures, so the alerts about agents are silent.'
      - alert: RetrylensIsBehind
        expr: max(retrylens_audit_lag_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The audit is {{ $value | humanizeDuration }} behind.'
