apiVersion: apps/v1
kind: Deployment
metadata:
  name: tpoold
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: tpoold
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tpoold
    spec:
      # The drain delay, the drain timeout, and 10 s for the workers to exit.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      # Else the Service below would set variables such as TPOOLD_PORT, which look like options.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: tpoold
          image: tpoold
          env:
            # The pod serves on for this long after TERM, while the Service stops sending to it.
            # That is longer than the readiness probe takes to fail.
            - name: TPOOLD_DRAIN_DELAY
              value: 10s
            # Above --max-delay, so that the longest built-in wait is finished.
            - name: TPOOLD_DRAIN_TIMEOUT
              value: 25s
            # One for each CPU of the limit. Each may buffer this much, so raise the memory too.
            - name: TPOOLD_WORKERS
              value: auto
            - name: TPOOLD_MAX_BUFFERED
              value: 256M
            - name: TPOOLD_LOG_FORMAT
              value: json
            - name: TPOOLD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          ports:
            - name: http
              containerPort: 8080
            - name: echo
              containerPort: 7007
          # The probes do not wait for the pool, so a full one fails neither.
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            failureThreshold: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 100m
              memory: 64Mi
            limits:
              cpu: "1"
              memory: 384Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
