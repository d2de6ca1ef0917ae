# yaml-language-server: $schema=../../../config/schema.json
# The pod behind http://pinchgate-research:9860.
version: 1

policy:
  allowedDomains: ["*.wikipedia.org"]
  resourceDomains: ["*.wikimedia.org"]

agents:
  research: {tokenFile: research.token}

admin: {tokenFile: admin.token}
upstream: {url: "http://127.0.0.1:9867", tokenFile: pinchtab.token}
egress: {listen: "127.0.0.1:9862"}
