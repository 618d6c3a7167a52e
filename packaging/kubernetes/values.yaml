# One release is one workspace, or one pool of them. docs/kubernetes.md is the guide.

image:
  # Build it from packaging/Dockerfile with your toolchain, and push it to a registry of your own. No image is
  # published, and this default names no registry in which a stranger could put one.
  repository: localhost/cordon
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

git:
  # An http or https URL with no login in it, which is cloned at the first start. Without one, the workspace starts
  # as an empty repository.
  url: ""
  # A branch or tag. The default is the remote's.
  ref: ""
  # Who the agent's commits are by.
  userName: Cordon
  userEmail: cordon@localhost

token:
  # A Secret whose key `token` holds the bearer token. Without one, the chart makes a Secret with a random token,
  # and the pods of a pool start with no token.
  secretName: ""

metrics:
  # A Secret whose key `metrics-token` holds a token of at least 16 characters, which opens only /metrics. All
  # workspaces can share it, so that one job of Prometheus scrapes them.
  secretName: ""

# Logins that Cordon's proxy adds to requests, the clone's included. `preset`, `hosts`, `user`, `header`, `only`,
# `reads` and `variables` are the options of `cordon credentials add`.
#   github: {secretName: github, secretKey: token}
#   acme: {secretName: acme, secretKey: password, hosts: [git.acme.example], user: agent}
credentials: {}

# A ConfigMap whose key `ca.crt` holds the certificate authorities to trust, in place of the image's.
caConfigMap: ""

# safe, trusted or dangerous.
permissionMode: safe
# full, or the much weaker landlock, which runs in a pod of the `restricted` Pod Security level.
sandbox: full
# Further settings, as in {CORDON_ALLOW_HOST: "pypi.org,*.pythonhosted.org"}. They hold for `kubectl exec` too.
env: {}
# How long calls under way may go on once the pod is told to stop.
drainSeconds: 20

# The runtime's default profiles forbid what the full tier is built with. To keep a seccomp filter on the pod, copy
# seccomp.json to /var/lib/kubelet/seccomp/cordon.json on each node and name it here as cordon.json.
# An empty name means Unconfined in the full tier, and the runtime's default in the landlock tier.
seccompProfile: ""
appArmorProfile: ""

# Give the memory limit in whole Mi or Gi. Commands get 90% of it less 256Mi, unless env sets CORDON_MEMORY_TOTAL.
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {cpu: "2", memory: 4Gi, ephemeral-storage: 2Gi}

# The volume holds the checkout, the history and the caches. Its filesystem must support ID-mapped mounts.
storage:
  size: 20Gi
  # The default is the cluster's.
  className: ""

# Nothing reaches the pod, and it reaches nothing, but for what these allow. `kubectl exec` and `port-forward` are
# not affected.
networkPolicy:
  # The peers that may connect, such as the Gateway's pods, the agents and Prometheus.
  from: []
  # Port 443 of public addresses.
  allowPublicHttps: false
  # Further egress rules, such as one for a Git server in your own network.
  egress: []
  # The name servers, which are open once anything else is.
  dns:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
      podSelector: {matchLabels: {k8s-app: kube-dns}}

# With a host name, an HTTPRoute attaches the workspace to these Gateways. Name a listener that ends TLS.
route:
  hostname: ""
  parentRefs: []

# Makes a SandboxTemplate and a SandboxWarmPool for kubernetes-sigs/agent-sandbox, in place of the StatefulSet.
pool:
  enabled: false
  # How many workspaces wait, cloned and ready, for a claim.
  replicas: 2

podAnnotations: {}
nodeSelector: {}
tolerations: []
