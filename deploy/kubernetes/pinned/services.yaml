apiVersion: v1
kind: Service
metadata:
  name: pinchgate-research
spec:
  selector: {statefulset.kubernetes.io/pod-name: pinchgate-0}
  publishNotReadyAddresses: true
  ports:
    - {name: agents, port: 9860, targetPort: agents}
---
apiVersion: v1
kind: Service
metadata:
  name: pinchgate-shop
spec:
  selector: {statefulset.kubernetes.io/pod-name: pinchgate-1}
  publishNotReadyAddresses: true
  ports:
    - {name: agents, port: 9860, targetPort: agents}
