apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shortcut-audit
resources:
  - namespace.yaml
  - network-policy.yaml
  - ray-cluster.yaml
configMapGenerator:
  - name: audit-env
    literals:
      - AWS_EC2_METADATA_DISABLED=true
      - HF_HUB_DISABLE_TELEMETRY=1
      - RAY_USAGE_STATS_ENABLED=0
      # Even with statistics off, Ray reports once that they are off.
      - RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
generatorOptions:
  # Kustomize would not rename the references inside Ray's resources.
  disableNameSuffixHash: true
