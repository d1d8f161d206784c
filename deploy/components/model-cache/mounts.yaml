- op: add
  path: /spec/headGroupSpec/template/spec/volumes/-
  value: &volume {name: models, persistentVolumeClaim: {claimName: audit-models}}
- op: add
  path: /spec/headGroupSpec/template/spec/containers/0/volumeMounts/-
  value: &mount {name: models, mountPath: /models}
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
