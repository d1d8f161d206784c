# Each model is downloaded once, or put here by `shortcut-audit fetch`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - claim.yaml
patches:
  - path: mounts.yaml
    target: {kind: RayCluster}
configMapGenerator:
  - name: audit-env
    behavior: merge
    literals:
      - HF_HOME=/models
