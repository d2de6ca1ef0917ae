# Each alert has one gate in trouble and one that must not set it off.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="pinchgate", instance="bad"}', values: 0x30}
      - {series: 'up{job="pinchgate", instance="good"}', values: 1x10 0 1x19}
    alert_rule_test:
      - alertname: PinchgateDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pinchgate, instance: bad, severity: critical}
            exp_annotations:
              summary: The gate does not answer
              description: Agents cannot use the browser. See the gate's output.

  - interval: 1m
    input_series:
      - {series: 'pinchgate_upstream_ready{job="pinchgate", instance="bad"}', values: 0x30}
      - {series: 'pinchgate_upstream_ready{job="pinchgate", instance="good"}', values: 1x19 0 0 1x9}
    alert_rule_test:
      - alertname: PinchgateUpstreamNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pinchgate, instance: bad, severity: critical}
            exp_annotations:
              summary: PinchTab cannot take calls
              description: Run `pinchgate doctor`.

  - interval: 1m
    input_series:
      - {series: 'pinchgate_audit_writable{job="pinchgate", instance="bad"}', values: 1x30}
      - {series: 'pinchgate_audit_errors_total{job="pinchgate", instance="bad"}', values: 0x15 3x15}
      - {series: 'pinchgate_audit_writable{job="pinchgate", instance="good"}', values: 1x30}
      - {series: 'pinchgate_audit_errors_total{job="pinchgate", instance="good"}', values: 3x30}
    alert_rule_test:
      - alertname: PinchgateAuditFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pinchgate, instance: bad, severity: critical}
            exp_annotations:
              summary: The audit log has lost lines or cannot be written
              description: Calls that change anything are refused meanwhile. Free some space.

  - interval: 1m
    input_series:
      - {series: 'pinchgate_config_current{job="pinchgate", instance="bad"}', values: 0x30}
      - {series: 'pinchgate_config_current{job="pinchgate", instance="good"}', values: 1x18 0 0 1x10}
    alert_rule_test:
      - alertname: PinchgateConfigRejected
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pinchgate, instance: bad, severity: warning}
            exp_annotations:
              summary: The gate runs with an older config
              description: The last change was not valid. `pinchgate check` says why.

  - interval: 1m
    input_series:
      - {series: 'pinchgate_calls_total{job="pinchgate", instance="bad", verdict="error"}', values: 0+10x30}
      - {series: 'pinchgate_calls_total{job="pinchgate", instance="bad", verdict="allow"}', values: 0+90x30}
      - {series: 'pinchgate_calls_total{job="pinchgate", instance="good", verdict="error"}', values: 0+1x30}
      - {series: 'pinchgate_calls_total{job="pinchgate", instance="good", verdict="allow"}', values: 0+99x30}
    alert_rule_test:
      - alertname: PinchgateCallsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pinchgate, instance: bad, severity: warning}
            exp_annotations:
              summary: Over 5% of calls could not be carried out
              description: The audit lines with the verdict error have the codes.

  - interval: 1m
    input_series:
      - {series: 'pinchgate_calls_total{job="pinchgate", instance="bad", verdict="deny", agent="qa"}', values: 0+10x30}
      - {series: 'pinchgate_calls_total{job="pinchgate", instance="good", verdict="deny", agent="qa"}', values: 0+1x30}
      - {series: 'pinchgate_calls_total{job="pinchgate", instance="good", verdict="allow", agent="qa"}', values: 0+500x30}
    alert_rule_test:
      - alertname: PinchgateAgentRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pinchgate, instance: bad, severity: warning, agent: qa}
            exp_annotations:
              summary: An agent keeps being refused
              description: It is stuck, or a page has turned it. Read its audit lines; `pinchgate stop` halts it.

  - interval: 1m
    input_series:
      - {series: 'pinchgate_refusals_total{job="pinchgate", instance="bad", code="bad_token"}', values: 0+20x30}
      - {series: 'pinchgate_refusals_total{job="pinchgate", instance="good", code="domain_blocked"}', values: 0+20x30}
    alert_rule_test:
      - alertname: PinchgateBadTokens
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pinchgate, instance: bad, severity: warning}
            exp_annotations:
              summary: Many calls carry an unknown token
              description: An agent has an old token or calls the wrong gate, or someone is guessing.

  - interval: 1m
    input_series:
      - {series: 'pinchgate_approvals_pending{job="pinchgate", instance="bad"}', values: 1x30}
      - {series: 'pinchgate_approvals_pending{job="pinchgate", instance="good"}', values: 0x17 1 1 1 0x10}
    alert_rule_test:
      - alertname: PinchgateApprovalsWaiting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pinchgate, instance: bad, severity: warning}
            exp_annotations:
              summary: A call is waiting for a person
              description: Approve or deny it on the operator's page.

  - interval: 1m
    input_series:
      - {series: 'pinchgate_gate_duration_seconds_bucket{job="pinchgate", instance="bad", le="1"}', values: 0+50x30}
      - {series: 'pinchgate_gate_duration_seconds_bucket{job="pinchgate", instance="bad", le="5"}', values: 0+100x30}
      - {series: 'pinchgate_gate_duration_seconds_bucket{job="pinchgate", instance="bad", le="+Inf"}', values: 0+100x30}
      - {series: 'pinchgate_gate_duration_seconds_bucket{job="pinchgate", instance="good", le="1"}', values: 0+100x30}
      - {series: 'pinchgate_gate_duration_seconds_bucket{job="pinchgate", instance="good", le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - alertname: PinchgateSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pinchgate, instance: bad, severity: warning}
            exp_annotations:
              summary: The gate's share of a call is over a second
              description: That includes its look-ups in PinchTab, so check the browser's load first.
