# A config of format version 1. It must load as it stands, so do not update it.
version: 1
listen: 127.0.0.1:9860
trustedProxies: []
stateDir: state
admin: {listen: 127.0.0.1:9861, token: admin-token-of-the-sample}
upstream: {url: "http://127.0.0.1:9867", token: pinchtab-token-of-the-sample, bootWait: 25s, timeout: 2m}
audit: {path: "-"}
egress: {listen: 127.0.0.1:9862, allowNetworks: [], allowClients: []}
approvals: {wait: 20s, webhook: "https://hooks.example/approvals"}
persistSessionTabs: true
defaults: {snapshotFormat: compact, snapshotFilter: interactive, screenshotFormat: jpeg, screenshotQuality: 80}
profiles: {staging: {name: staging}}
defaultProfile: staging
policy:
  mode: enforce
  allowedDomains: []
  blockedDomains: [de.wikipedia.org]
  resourceDomains: []
  allowEvaluate: false
  rules:
    - {name: no-paying, domains: [shop.example], actions: [click], element: "(?i)pay|buy", effect: ask}
agents:
  research:
    token: ${RESEARCH_TOKEN}
    profile: staging
    rateLimit: {perMinute: 600, burst: 60}
    policy: {allowedDomains: ["*.wikipedia.org"]}
secrets:
  shop_password: {value: "${SHOP_PASSWORD}", domains: [shop.example], agents: [research], anyField: false}
