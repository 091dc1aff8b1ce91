# Needs Kubernetes 1.28 or later.
# docs/cluster.md lists the ConfigMap and the Secrets to create first.
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  clusterIP: None
  publishNotReadyAddresses: true # the nodes must find each other to become ready
  selector: { app: nats }
  ports:
    - { name: routes, port: 6222 }
---
apiVersion: v1
kind: Service
metadata:
  name: mqtt
spec:
  type: LoadBalancer
  selector: { app: nats }
  ports:
    - { name: mqtts, port: 8883 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: nats }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  serviceName: nats
  replicas: 3
  podManagementPolicy: Parallel
  minReadySeconds: 30 # lets a restarted node catch up before the next one goes
  selector:
    matchLabels: { app: nats }
  template:
    metadata:
      labels: { app: nats }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001 }
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app: nats }
      containers:
        - name: nats
          image: nats:2.15.1-alpine # docs/cluster.md says which releases are safe
          args: [nats-server, --config, /etc/nats/nats.conf]
          env:
            - name: NATS_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          readinessProbe:
            exec:
              command: [wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
          resources:
            requests: { cpu: "1", memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: configuration, mountPath: /etc/nats, readOnly: true }
            - { name: store, mountPath: /var/lib/nats }
      volumes:
        - name: configuration
          projected:
            sources:
              - configMap: { name: nats }
              - secret:
                  name: nats-logins
                  items:
                    - { key: logins.conf, path: logins/logins.conf }
              - secret:
                  name: nats-tls
                  items:
                    - { key: tls.crt, path: tls/tls.crt }
                    - { key: tls.key, path: tls/tls.key }
              - secret:
                  name: nats-routes
                  items:
                    - { key: ca.crt, path: routes/ca.crt }
                    - { key: tls.crt, path: routes/tls.crt }
                    - { key: tls.key, path: routes/tls.key }
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: streamer
spec:
  serviceName: streamer
  replicas: 3 # as STREAMER_WORKERS, STREAMER_PARTITIONS and the mappings in nats.conf
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: streamer }
  template:
    metadata:
      labels: { app: streamer }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch }
      containers:
        - name: streamer
          image: streamer:0.2.0 # build deploy/Dockerfile, and name your own registry here
          env:
            # The mqtt Service, by the name on its certificate.
            - { name: STREAMER_BROKER, value: "mqtts://mqtt.example.org:8883" }
            - { name: STREAMER_PARTITIONS, value: "3" }
            - { name: STREAMER_WORKERS, value: "3" }
            - name: STREAMER_WORKER
              valueFrom:
                fieldRef: { fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']" }
            - { name: STREAMER_USER, value: streamer.service }
            - name: STREAMER_PASSWORD
              valueFrom:
                secretKeyRef: { name: streamer-login, key: password }
            - { name: STREAMER_WAIT, value: "120" }
            - { name: STREAMER_HOST, value: 0.0.0.0 }
            - { name: STREAMER_WEB_PORT, value: "8000" }
            - { name: STREAMER_STATE, value: /var/lib/streamer }
            # The dashboard has the whole history. A worker needs enough for late samples.
            - { name: STREAMER_KEEP, value: "8" }
            - { name: STREAMER_LOG_FORMAT, value: json }
          # Not a liveness probe: it fails while the broker is away, which a restart would not mend.
          readinessProbe:
            httpGet: { path: /healthz, port: 8000 }
          resources:
            requests: { cpu: "1", memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/streamer }
            - name: keyring
              mountPath: /var/lib/streamer/secrets.json
              subPath: secrets.json
              readOnly: true
      volumes:
        - name: keyring # the logins of the web port, /metrics among them
          secret: { secretName: streamer-login }
  volumeClaimTemplates:
    - metadata:
        name: state # from which a restarted worker carries its devices on
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: streamer
spec:
  clusterIP: None
  selector: { app: streamer }
  ports:
    - { name: web, port: 8000 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: dashboard
spec:
  serviceName: dashboard
  replicas: 1 # each further one keeps a whole history of its own, from its first start
  selector:
    matchLabels: { app: dashboard }
  template:
    metadata:
      labels: { app: dashboard }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch }
      containers:
        - name: dashboard
          image: streamer:0.2.0
          args: [dashboard, --partitioned]
          env:
            - { name: STREAMER_BROKER, value: "mqtts://mqtt.example.org:8883" }
            - { name: STREAMER_USER, value: streamer.service }
            - name: STREAMER_PASSWORD
              valueFrom:
                secretKeyRef: { name: streamer-login, key: password }
            - { name: STREAMER_HOST, value: 0.0.0.0 }
            - { name: STREAMER_WEB_PORT, value: "8000" }
            - { name: STREAMER_STATE, value: /var/lib/streamer }
          # Not /healthz, which fails for a lost worker: the page is what then says so.
          readinessProbe:
            tcpSocket: { port: 8000 }
          resources:
            requests: { cpu: "1", memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/streamer }
            - name: keyring
              mountPath: /var/lib/streamer/secrets.json
              subPath: secrets.json
              readOnly: true
      volumes:
        - name: keyring
          secret: { secretName: streamer-login }
  volumeClaimTemplates:
    - metadata:
        name: state # the history, and the id of the session that feeds it
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: dashboard
spec:
  clusterIP: None
  selector: { app: dashboard }
  ports:
    - { name: web, port: 8000 }
