{{- define "cordon.selector" -}}
app.kubernetes.io/name: cordon
app.kubernetes.io/instance: {{ .Release.Name | toJson }}
{{- end }}

{{- define "cordon.metadata" -}}
name: {{ .Release.Name | toJson }}
namespace: {{ .Release.Namespace | toJson }}
labels:
  {{- include "cordon.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | toJson }}
  app.kubernetes.io/managed-by: {{ .Release.Service | toJson }}
{{- end }}

{{/* The Secret with the token. A pool has none unless it is given one, since all its pods would share it. */}}
{{- define "cordon.tokenSecret" -}}
{{ .Values.token.secretName | default (ternary "" .Release.Name .Values.pool.enabled) }}
{{- end }}

{{- define "cordon.claim" -}}
metadata:
  name: data
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.storage.className }}
  storageClassName: {{ toJson . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.storage.size | toJson }}
{{- end }}

{{/* What the schema cannot say, or cannot say clearly. */}}
{{- define "cordon.check" -}}
{{- $network := .Values.networkPolicy }}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,51}$" .Release.Name) }}
  {{- fail "The release's name is also its Service's, so it must start with a letter, have no dot, and be at most 52 characters long" }}
{{- end }}
{{- if regexMatch "^[a-z]+://[^/]*@" .Values.git.url }}
  {{- fail "git.url must hold no login, which commands could read. Put it in a Secret, and name that under credentials" }}
{{- end }}
{{- if and .Values.git.url (not (regexMatch "^https?://[-A-Za-z0-9._]+(:[0-9]+)?/[^?#\\s]*$" .Values.git.url)) }}
  {{- fail "git.url must look like https://HOST/PATH. The pod has no ssh key" }}
{{- end }}
{{- if and .Values.git.ref (not .Values.git.url) }}
  {{- fail "git.ref needs git.url" }}
{{- end }}
{{- if and .Values.git.url (not $network.allowPublicHttps) (not $network.egress) }}
  {{- fail "The NetworkPolicy would block the clone of git.url. Set networkPolicy.allowPublicHttps, or add a rule to networkPolicy.egress" }}
{{- end }}
{{- if and (hasPrefix "http://" .Values.git.url) (not $network.egress) }}
  {{- fail "networkPolicy.allowPublicHttps opens only HTTPS, so an http:// git.url needs a rule in networkPolicy.egress" }}
{{- end }}
{{- if regexMatch "[:@][^/]*$" .Values.image.repository }}
  {{- fail "image.repository must hold no tag or digest. Put that in image.tag, as in 1.2 or 1.2@sha256:..." }}
{{- end }}
{{- if ne (empty .Values.route.hostname) (empty .Values.route.parentRefs) }}
  {{- fail "route.hostname and route.parentRefs need each other" }}
{{- end }}
{{- if and .Values.route.hostname .Values.pool.enabled }}
  {{- fail "A route leads to one workspace, so a pool cannot have one" }}
{{- end }}
{{- if and .Values.route.hostname (not $network.from) }}
  {{- fail "The NetworkPolicy would block the Gateway. Name its pods in networkPolicy.from" }}
{{- end }}
{{- if and .Values.credentials (ne .Values.sandbox "full") }}
  {{- fail "credentials need sandbox: full, since only that tier sends commands through the proxy" }}
{{- end }}
{{- if lt (include "cordon.memoryMib" . | atoi) 512 }}
  {{- fail "resources.limits.memory must be at least 512Mi, to leave commands some beside Cordon's own" }}
{{- end }}
{{- $own := include "cordon.variables" . | fromYaml }}
{{- range $name, $_ := .Values.env }}
  {{- if hasKey $own $name }}
    {{- fail (printf "env.%s is set by the chart, from its other values" $name) }}
  {{- end }}
{{- end }}
{{- end }}
