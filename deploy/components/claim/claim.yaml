apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: audit-shared
spec:
  # The usual default classes have no ReadWriteMany. Name one that has, or apply a class of this
  # name. Its volumes must be writable by user 1000, since fsGroup is often ignored on them.
  storageClassName: audit-shared-files
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 200Gi}
