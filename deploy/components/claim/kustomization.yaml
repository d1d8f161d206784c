# Sources and runs on a volume that every pod mounts.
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
      - AUDIT_RUNS=/shared/runs
