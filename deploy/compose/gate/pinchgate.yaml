# yaml-language-server: $schema=../../../config/schema.json
# The running gate picks up each save. The image sets listen, admin.listen and stateDir.
version: 1

policy:
  allowedDomains: [example.com, "*.wikipedia.org"]
  resourceDomains: ["*.wikimedia.org"]

# With agents listed, PinchTab's token is not accepted from callers.
agents:
  agent:
    token: ${AGENT_TOKEN}

# The addresses are those in compose.yaml. PinchTab's token comes from PINCHTAB_TOKEN.
upstream:
  url: http://172.30.98.3:9867
egress:
  listen: 172.30.98.2:9862
  allowClients: [172.30.98.3]
