apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: audit-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 20Gi}
