apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shortcut-audit
resources:
  - ../../base
components:
  - ../../components/bucket
  - ../../components/model-cache
  - ../../components/as-job
images:
  - name: shortcut-audit
    newName: shortcut-audit  # where you pushed it
