- op: add
  path: /spec/headGroupSpec/template/spec/volumes/-
  value: &volume {name: shared, persistentVolumeClaim: {claimName: audit-shared}}
- op: add
  path: /spec/headGroupSpec/template/spec/containers/0/volumeMounts/-
  value: &mount {name: shared, mountPath: /shared}
- op: add
  path: /spec/workerGroupSpecs/0/template/spec/volumes/-
  value: *volume
- op: add
  path: /spec/workerGroupSpecs/0/template/spec/containers/0/volumeMounts/-
  value: *mount
- op: add
  path: /spec/workerGroupSpecs/1/template/spec/volumes/-
  value: *volume
- op: add
  path: /spec/workerGroupSpecs/1/template/spec/containers/0/volumeMounts/-
  value: *mount
