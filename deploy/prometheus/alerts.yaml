# Scrape the admin listener's /metrics as the job "pinchgate".
groups:
  - name: pinchgate
    rules:
      - alert: PinchgateDown
        expr: up{job="pinchgate"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The gate does not answer
          description: Agents cannot use the browser. See the gate's output.

      - alert: PinchgateUpstreamNotReady
        expr: pinchgate_upstream_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: PinchTab cannot take calls
          description: Run `pinchgate doctor`.

      - alert: PinchgateAuditFailing
        expr: pinchgate_audit_writable == 0 or increase(pinchgate_audit_errors_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The audit log has lost lines or cannot be written
          description: Calls that change anything are refused meanwhile. Free some space.

      - alert: PinchgateConfigRejected
        expr: pinchgate_config_current == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The gate runs with an older config
          description: The last change was not valid. `pinchgate check` says why.

      - alert: PinchgateCallsFailing
        expr: |
          sum by (job, instance) (rate(pinchgate_calls_total{verdict="error"}[5m]))
            / sum by (job, instance) (rate(pinchgate_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of calls could not be carried out
          description: The audit lines with the verdict error have the codes.

      - alert: PinchgateAgentRefused
        expr: sum by (job, instance, agent) (increase(pinchgate_calls_total{verdict="deny", agent!=""}[5m])) > 25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An agent keeps being refused
          description: It is stuck, or a page has turned it. Read its audit lines; `pinchgate stop` halts it.

      - alert: PinchgateBadTokens
        expr: sum by (job, instance) (increase(pinchgate_refusals_total{code="bad_token"}[5m])) > 50
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Many calls carry an unknown token
          description: An agent has an old token or calls the wrong gate, or someone is guessing.

      - alert: PinchgateApprovalsWaiting
        expr: pinchgate_approvals_pending > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A call is waiting for a person
          description: Approve or deny it on the operator's page.

      - alert: PinchgateSlow
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(pinchgate_gate_duration_seconds_bucket[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The gate's share of a call is over a second
          description: That includes its look-ups in PinchTab, so check the browser's load first.
