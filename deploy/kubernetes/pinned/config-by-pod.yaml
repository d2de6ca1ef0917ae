apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pinchgate
spec:
  template:
    spec:
      containers:
        - name: gate
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: PINCHGATE_CONFIG, value: /etc/pinchgate/$(POD_NAME).yaml}
