# One pod: the gate, with PinchTab beside it on 127.0.0.1. It needs a Secret:
#
#   kubectl create secret generic pinchgate \
#     --from-literal=pinchtab.token=$(pinchgate token) --from-literal=admin.token=$(pinchgate token) \
#     --from-literal=agent.token=$(pinchgate token)
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [statefulset.yaml, service.yaml, networkpolicy.yaml]
labels:
  - pairs: {app.kubernetes.io/name: pinchgate}
    includeSelectors: true
images:
  # Build the Dockerfile, push it, and name your copy here.
  - {name: pinchgate, newName: registry.example.com/pinchgate, newTag: latest}
configMapGenerator:
  - name: pinchgate
    files: [pinchgate.yaml]
    # Under one name, a change reaches the running gate and the browser keeps its tabs.
    options: {disableNameSuffixHash: true}
  - name: pinchtab
    files: [pinchtab.json, chrome-policy.json]
    literals: [dockerenv=]
