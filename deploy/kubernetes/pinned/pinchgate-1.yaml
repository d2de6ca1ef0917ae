# yaml-language-server: $schema=../../../config/schema.json
# The pod behind http://pinchgate-shop:9860.
version: 1

policy:
  allowedDomains: [shop.example]
  rules:
    - {name: no-paying, actions: [click], element: '(?i)pay|buy', effect: ask}

agents:
  shop: {tokenFile: shop.token}

admin: {tokenFile: admin.token}
upstream: {url: "http://127.0.0.1:9867", tokenFile: pinchtab.token}
egress: {listen: "127.0.0.1:9862"}
