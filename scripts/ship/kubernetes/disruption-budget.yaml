apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tpoold
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tpoold
