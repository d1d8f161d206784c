apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: audit
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {}
    # The operator asks the dashboard how a job is doing.
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels:
              app.kubernetes.io/component: kuberay-operator
      ports:
        - port: 8265
  egress:
    - to:
        - podSelector: {}
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    # The Kubernetes API, buckets and the model hub, but no cloud-metadata address.
    - to:
        - namespaceSelector: {}
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [169.254.0.0/16]
    # Under Cilium an ipBlock never matches a node, which is where the API server may be. A rule
    # with only ports does. Metadata services listen on port 80.
    - ports:
        - {port: 443, protocol: TCP}
        - {port: 6443, protocol: TCP}
