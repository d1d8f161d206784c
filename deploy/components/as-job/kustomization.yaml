# Turns the standing cluster into one that lives for one job. It must be the last component.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - ray-job.yaml
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - select: {kind: RayJob}
        fieldPaths: [spec.rayClusterSpec]
patches:
  - target: {kind: RayCluster}
    patch: |-
      - op: add
        path: /metadata/annotations/config.kubernetes.io~1local-config
        value: "true"
