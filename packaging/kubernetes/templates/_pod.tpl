{{/* The pod, which is the same in a StatefulSet and in a pool. README.md gives the reason for each setting. */}}
{{- define "cordon.pod" -}}
{{- $tokens := dict "token" (include "cordon.tokenSecret" .) "metrics-token" .Values.metrics.secretName -}}
metadata:
  labels:
    {{- include "cordon.selector" . | nindent 4 }}
  annotations:
    {{- $own := dict "checksum/setup" (include "cordon.setupFiles" . | sha256sum) "kubectl.kubernetes.io/default-container" "cordon" }}
    {{- merge $own .Values.podAnnotations | toYaml | nindent 4 }}
spec:
  {{- if eq .Values.sandbox "full" }}
  hostUsers: false
  {{- end }}
  automountServiceAccountToken: false
  enableServiceLinks: false
  shareProcessNamespace: true
  terminationGracePeriodSeconds: {{ add .Values.drainSeconds 15 }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
  {{- with .Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ toJson . }}
    {{- end }}
  {{- end }}
  nodeSelector: {{ merge (dict "kubernetes.io/os" "linux") .Values.nodeSelector | toJson }}
  {{- with .Values.tolerations }}
  tolerations: {{ toJson . }}
  {{- end }}
  initContainers:
    - name: setup
      command: [bash, /run/cordon/setup/setup.sh]
      {{- include "cordon.container" . | nindent 6 }}
        - {name: setup, mountPath: /run/cordon/setup, readOnly: true}
  containers:
    - name: cordon
      command: [cordon]
      args:
        - --host=0.0.0.0
        - --port=8765
        - --auth-mode=bearer
        {{- if $tokens.token }}
        - --auth-token-file=/run/cordon/token/token
        {{- end }}
        {{- if .Values.metrics.secretName }}
        - --metrics-token-file=/run/cordon/metrics-token/token
        {{- end }}
        {{- with .Values.route.hostname }}
        - {{ printf "--server-url=https://%s" . | toJson }}
        {{- end }}
        - --log-format=json
        - --drain-timeout={{ int .Values.drainSeconds }}
        - --no-notifications
      ports:
        - {name: http, containerPort: 8765}
      startupProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 1
        timeoutSeconds: 5
        failureThreshold: 300
      readinessProbe:
        httpGet: {path: /readyz, port: http}
        periodSeconds: 10
        timeoutSeconds: 10
      livenessProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 20
        timeoutSeconds: 10
        failureThreshold: 6
      {{- include "cordon.container" . | nindent 6 }}
        {{- range $name, $secret := $tokens }}
        {{- if $secret }}
        - {name: {{ $name }}, mountPath: /run/cordon/{{ $name }}, readOnly: true}
        {{- end }}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    - {name: setup, configMap: {name: {{ .Release.Name | toJson }}}}
    {{- range $name, $secret := $tokens }}
    {{- if $secret }}
    - name: {{ $name }}
      secret: {secretName: {{ toJson $secret }}, defaultMode: 288, items: [{key: {{ $name }}, path: token}]}
    {{- end }}
    {{- end }}
    {{- with .Values.caConfigMap }}
    - name: authorities
      configMap: {name: {{ toJson . }}, items: [{key: ca.crt, path: ca.crt}]}
    {{- end }}
    {{- with .Values.credentials }}
    - name: credentials
      projected:
        defaultMode: 288
        sources:
          {{- range $name, $credential := . }}
          - secret:
              name: {{ $credential.secretName | toJson }}
              items: [{key: {{ $credential.secretKey | toJson }}, path: {{ toJson $name }}}]
          {{- end }}
    {{- end }}
{{- end }}

{{/* What both containers have. It ends in the list of mounts, to which each adds its own. */}}
{{- define "cordon.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | toJson }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  {{- $full := eq .Values.sandbox "full" }}
  {{- if $full }}
  procMount: Unmasked
  {{- end }}
  {{- with .Values.seccompProfile }}
  seccompProfile: {type: Localhost, localhostProfile: {{ toJson . }}}
  {{- else }}
  seccompProfile: {type: {{ ternary "Unconfined" "RuntimeDefault" $full }}}
  {{- end }}
  {{- if .Values.appArmorProfile }}
  appArmorProfile: {type: Localhost, localhostProfile: {{ toJson .Values.appArmorProfile }}}
  {{- else if $full }}
  appArmorProfile: {type: Unconfined}
  {{- end }}
resources: {{ toJson .Values.resources }}
env:
  {{- /* Kubernetes expands $(NAME) in a value, and reads $$ as $. */}}
  {{- range $name, $value := merge (include "cordon.variables" . | fromYaml) .Values.env }}
  - {name: {{ toJson $name }}, value: {{ replace "$" "$$" $value | toJson }}}
  {{- end }}
volumeMounts:
  - {name: data, mountPath: /data}
  - {name: tmp, mountPath: /tmp}
  {{- if .Values.caConfigMap }}
  - {name: authorities, mountPath: /etc/ssl/certs/ca-certificates.crt, subPath: ca.crt, readOnly: true}
  {{- end }}
  {{- if .Values.credentials }}
  - {name: credentials, mountPath: /run/cordon/credentials, readOnly: true}
  {{- end }}
{{- end }}

{{/* Settings that the subcommands need too are variables, which `kubectl exec` passes on. */}}
{{- define "cordon.variables" -}}
HOME: /data/home
CORDON_WORKSPACE: /data/workspace
CORDON_SANDBOX: {{ .Values.sandbox }}
CORDON_PERMISSION_MODE: {{ .Values.permissionMode }}
{{- if not (hasKey .Values.env "CORDON_MEMORY_TOTAL") }}
CORDON_MEMORY_TOTAL: {{ sub (div (mul (include "cordon.memoryMib" .) 9) 10) 256 }}M
{{- end }}
{{- end }}

{{- define "cordon.memoryMib" -}}
{{- $limit := .Values.resources.limits.memory }}
{{- mul (regexFind "^[0-9]+" $limit | atoi) (ternary 1024 1 (hasSuffix "Gi" $limit)) }}
{{- end }}

{{/* The script, and a file for each value that it needs, so that no value is ever part of a shell line. */}}
{{- define "cordon.setupFiles" -}}
{{- $git := .Values.git }}
{{- $files := dict "setup.sh" (.Files.Get "files/setup.sh") "url" $git.url "ref" $git.ref "user-name" $git.userName "user-email" $git.userEmail }}
{{- range $name, $credential := .Values.credentials }}
  {{- $lines := list $name (printf "--from=file:/run/cordon/credentials/%s" $name) }}
  {{- range $key, $flag := dict "preset" "preset" "hosts" "host" "user" "user" "header" "header" "only" "only" "reads" "reads" "variables" "variable" }}
    {{- range get $credential $key | default list | toStrings }}
      {{- $lines = append $lines (printf "--%s=%s" $flag .) }}
    {{- end }}
  {{- end }}
  {{- $_ := set $files (printf "credential-%s" $name) (join "\n" $lines) }}
{{- end }}
{{- toYaml $files }}
{{- end }}
