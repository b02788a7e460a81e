# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: waste must be large and a large share, and two replicas do not double it
    interval: 1m
    input_series:
      - {series: 'retrylens_recent_waste_usd{service="support", instance="a"}', values: 6x10}
      - {series: 'retrylens_recent_cost_usd{service="support", instance="a"}', values: 20x10}
      - {series: 'retrylens_recent_waste_usd{service="large", instance="a"}', values: 6x10}
      - {series: 'retrylens_recent_cost_usd{service="large", instance="a"}', values: 600x10}
      - {series: 'retrylens_recent_waste_usd{service="small", instance="a"}', values: 3x10}
      - {series: 'retrylens_recent_cost_usd{service="small", instance="a"}', values: 4x10}
      - {series: 'retrylens_recent_waste_usd{service="small", instance="b"}', values: 3x10}
      - {series: 'retrylens_recent_cost_usd{service="small", instance="b"}', values: 4x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: AgentWastesMoney
        exp_alerts:
          - exp_labels: {service: support, severity: warning}
            exp_annotations: {summary: 'support wasted $6.00 in the last hour, over a fifth of its cost.'}

  - name: multiplication takes models and tools together, and needs some calls
    interval: 1m
    input_series:
      - {series: 'retrylens_recent_attempts{service="support", kind="model"}', values: 10x10}
      - {series: 'retrylens_recent_attempts{service="support", kind="tool"}', values: 50x10}
      - {series: 'retrylens_recent_calls{service="support", kind="model"}', values: 10x10}
      - {series: 'retrylens_recent_calls{service="support", kind="tool"}', values: 10x10}
      - {series: 'retrylens_recent_attempts{service="quiet", kind="tool"}', values: 9x10}
      - {series: 'retrylens_recent_calls{service="quiet", kind="tool"}', values: 1x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: AgentMultipliesCalls
        exp_alerts:
          - exp_labels: {service: support, severity: warning}
            exp_annotations: {summary: support made 3.0 attempts a call in the last hour.}

  - name: a case that is settled within the hour does not alert
    interval: 1m
    input_series:
      - {series: 'retrylens_open_cases{service="support"}', values: 2x70}
      - {series: 'retrylens_open_cases{service="billing"}', values: 1x30 0x39}
    alert_rule_test:
      - eval_time: 61m
        alertname: AgentLeftWritesUnknown
        exp_alerts:
          - exp_labels: {service: support, severity: critical}
            exp_annotations: {summary: 'support has had open cases for an hour: 2 now.'}

  - name: only a window can be nearly spent
    interval: 1m
    input_series:
      - {series: 'retrylens_budget_used{budget_id="1", budget="Daily", per="24h"}', values: 90x10}
      - {series: 'retrylens_budget_limit{budget_id="1", budget="Daily", per="24h"}', values: 100x10}
      - {series: 'retrylens_budget_used{budget_id="2", budget="Runaway", per="run"}', values: 9x10}
      - {series: 'retrylens_budget_limit{budget_id="2", budget="Runaway", per="run"}', values: 10x10}
    alert_rule_test:
      - eval_time: 3m
        alertname: AgentBudgetNearlySpent
        exp_alerts:
          - exp_labels: {budget_id: '1', budget: Daily, severity: warning}
            exp_annotations: {summary: 90% of the budget Daily is spent.}

  - name: the server's own health
    interval: 1m
    input_series:
      - {series: 'retrylens_figures_up{instance="a"}', values: 0x10}
      - {series: 'retrylens_clickhouse_up{instance="a"}', values: 1x10}
      - {series: 'retrylens_figures_up{instance="b"}', values: 1 0 1x8}
      - {series: 'retrylens_clickhouse_up{instance="b"}', values: 1x10}
      - {series: 'retrylens_audit_lag_seconds{instance="a"}', values: 180x10}
    alert_rule_test:
      - eval_time: 6m
        alertname: RetrylensCannotRead
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: 'a cannot read its figures, so the alerts about agents are silent.'}
      - eval_time: 6m
        alertname: RetrylensIsBehind
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The audit is 3m 0s behind.}
