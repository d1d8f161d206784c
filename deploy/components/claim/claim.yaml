apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: audit-shared
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 200Gi}
