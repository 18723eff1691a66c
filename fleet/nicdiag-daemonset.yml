# SPDX-License-Identifier: BSD-3-Clause
#
# One daemon on each node. Push the image of fleet/Containerfile to your registry, and name it below.

apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nicdiag
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: nicdiag}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nicdiag}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9847"}
    spec:
      # Netdevs, devlink and hw_counters exist only in the host's network namespace.
      hostNetwork: true
      automountServiceAccountToken: false
      # A node that was tainted for a fault is the one that most needs watching.
      tolerations:
        - operator: Exists
      containers:
        - name: nicdiag
          image: nicdiag:1.0.0
          args: [daemon, --listen, "$(NODE_IP):9847"]
          env:
            - name: NODE_IP
              valueFrom:
                fieldRef: {fieldPath: status.hostIP}
          ports:
            - {name: metrics, containerPort: 9847}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            # Kubernetes gives added capabilities only to root.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              # For devlink's health and dump, and the module's EEPROM.
              add: [NET_ADMIN]
          volumeMounts:
            - {name: state, mountPath: /var/lib/nicdiag}
            - {name: run, mountPath: /run/dpdk}
      volumes:
        # Journals and incidents outlive the pod.
        - name: state
          hostPath: {path: /var/lib/nicdiag, type: DirectoryOrCreate}
        # The daemon's socket, and those of the applications that run as root on the host.
        - name: run
          hostPath: {path: /run/dpdk, type: DirectoryOrCreate}
