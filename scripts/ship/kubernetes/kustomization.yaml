apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - disruption-budget.yaml
  - service.yaml
images:
  # Add newName, with the registry that you pushed to.
  - name: tpoold
    newTag: 0.3.0
