# Sources and runs in a bucket. Its keys go in the Secret audit-credentials, never here.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: audit-env
    behavior: merge
    literals:
      - AUDIT_RUNS=s3://my-bucket/runs
      - AWS_REGION=us-east-1
      # - AWS_ENDPOINT_URL=http://s3.storage.svc:9000
