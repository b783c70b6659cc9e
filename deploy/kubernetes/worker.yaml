apiVersion: apps/v1
kind: Deployment
metadata:
  name: postsieve
spec:
  # No `replicas`: each apply would undo the autoscaler's choice.
  selector:
    matchLabels: { app.kubernetes.io/name: postsieve }
  template:
    metadata:
      labels: { app.kubernetes.io/name: postsieve }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "6066"
        prometheus.io/path: /metrics
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # On SIGTERM, a worker publishes and commits what it has fetched.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: postsieve
          envFrom:
            - configMapRef: { name: postsieve-settings }
            # POSTSIEVE_TOKEN, POSTSIEVE_SASL_PASSWORD and the like.
            - secretRef: { name: postsieve, optional: true }
          ports:
            - { name: http, containerPort: 6066 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          # The Service takes a moment to stop sending requests to a pod that is ending.
          lifecycle:
            preStop: { exec: { command: [sleep, "5"] } }
          # For the `default` model.
          resources:
            requests: { cpu: "1", memory: 768Mi }
            limits: { memory: 1536Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/postsieve, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: policy
          configMap: { name: postsieve-policy }
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: postsieve
  labels: { app.kubernetes.io/name: postsieve }
spec:
  selector: { app.kubernetes.io/name: postsieve }
  ports:
    - { name: http, port: 6066, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: postsieve
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: postsieve }
