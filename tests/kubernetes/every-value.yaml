# Sets every value but those of the route and the pool, with text that YAML, a shell or Kubernetes could misread.
image: {repository: "registry.test:5000/team/cordon", tag: "1.10", pullPolicy: Always, pullSecrets: ["123"]}
git:
  url: https://git.test/$(id)/a'b.git
  ref: "1.10"
  userName: "O'Neil: \"$(id)\" #1 {{ .Release.Name }}"
  userEmail: "null"
token: {secretName: "true"}
metrics: {secretName: "1.0"}
credentials:
  github: {secretName: github, secretKey: token}
  "007":
    secretName: "1e3"
    secretKey: "no"
    preset: npm
    hosts: [git.test, "api.test:8443"]
    user: "-u $USER"
    header: "Authorization: token {}"
    only: ["GET /v1/*"]
    reads: [POST /search]
    variables: [ACME_TOKEN]
caConfigMap: "0x10"
permissionMode: trusted
env: {CORDON_ALLOW_HOST: "*.example.com", ODD: "$(HOME) $$\n- x: y"}
drainSeconds: 0
seccompProfile: cordon.json
appArmorProfile: "on"
resources: {requests: {cpu: 1}, limits: {memory: 1Gi}}
storage: {size: 1Gi, className: "off"}
networkPolicy:
  from: [{namespaceSelector: {matchLabels: {team: "1"}}}]
  allowPublicHttps: true
  egress: [{to: [{ipBlock: {cidr: 198.51.100.1/32}}], ports: [{port: 8443}]}]
podAnnotations: {prometheus.io/scrape: "true"}
nodeSelector: {agents: "true"}
tolerations: [{key: agents, operator: Exists}]
