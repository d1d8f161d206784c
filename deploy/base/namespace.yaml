apiVersion: v1
kind: Namespace
metadata:
  name: shortcut-audit
  labels:
    pod-security.kubernetes.io/enforce: restricted
