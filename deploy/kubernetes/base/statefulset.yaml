apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pinchgate
spec:
  serviceName: pinchgate
  # Tabs, sessions and approvals live in one pod. For more than one, see ../pinned.
  replicas: 1
  podManagementPolicy: Parallel
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The gate gives calls under way a minute.
      terminationGracePeriodSeconds: 80
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # A sidecar (Kubernetes 1.29 or later) is stopped only after the gate has finished its calls.
        - name: pinchtab
          restartPolicy: Always
          image: pinchtab/pinchtab:0.15.0
          env:
            - {name: PINCHTAB_CONFIG, value: /etc/pinchtab/pinchtab.json}
            - name: PINCHTAB_TOKEN
              valueFrom:
                secretKeyRef: {name: pinchgate, key: pinchtab.token}
          livenessProbe:
            exec:
              command: [pinchtab, health]
            initialDelaySeconds: 30
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 3Gi}
          securityContext:
            runAsUser: 1000
            runAsGroup: 1000
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pinchtab-config, mountPath: /etc/pinchtab, readOnly: true}
            - {name: pinchtab-config, mountPath: /etc/chromium/policies/managed/pinchgate.json, subPath: chrome-policy.json, readOnly: true}
            # Chrome's sandbox cannot start in this container. PinchTab turns it off only if it finds this file.
            - {name: pinchtab-config, mountPath: /.dockerenv, subPath: dockerenv, readOnly: true}
            - {name: profiles, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: shm, mountPath: /dev/shm}
      containers:
        - name: gate
          image: pinchgate
          ports:
            - {name: agents, containerPort: 9860}
            - {name: admin, containerPort: 9861}
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 3
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            timeoutSeconds: 3
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: gate-config, mountPath: /etc/pinchgate, readOnly: true}
            - {name: state, mountPath: /var/lib/pinchgate}
      volumes:
        - name: gate-config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: pinchgate}
              - secret: {name: pinchgate}
        - name: pinchtab-config
          configMap: {name: pinchtab}
        - name: tmp
          emptyDir: {sizeLimit: 512Mi}
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: 1Gi}
  volumeClaimTemplates:
    # Room for the audit log at its default of 21 files of 100 MB.
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 3Gi}
    - metadata: {name: profiles}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
