# This governs the pod as a whole: it cannot tell the browser's traffic from the gate's.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pinchgate
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: pinchgate}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {pinchgate/client: "true"}
      ports: [{port: 9860}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: 9861}]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    # The public web, by TCP: not the cluster, the private network or the cloud's metadata service.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock:
            cidr: 2000::/3
      ports: [{port: 80}, {port: 443}]
