{{- if not .Values.pool.enabled }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "cordon.metadata" . | nindent 2 }}
spec:
  # A command lives in the daemon that started it, so there is never a second one.
  replicas: 1
  # The default would not replace a pod that has never become ready, even once its values are corrected.
  podManagementPolicy: Parallel
  serviceName: {{ .Release.Name | toJson }}
  selector:
    matchLabels:
      {{- include "cordon.selector" . | nindent 6 }}
  template:
    {{- include "cordon.pod" . | nindent 4 }}
  volumeClaimTemplates:
    - {{ include "cordon.claim" . | indent 6 | trim }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "cordon.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "cordon.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8765, targetPort: http}
{{- if not .Values.token.secretName }}
{{- $earlier := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "cordon.metadata" . | nindent 2 }}
data:
  token: {{ dig "data" "token" (randAlphaNum 43 | b64enc) $earlier | toJson }}
{{- end }}
{{- with .Values.route.hostname }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "cordon.metadata" $ | nindent 2 }}
spec:
  parentRefs: {{ toJson $.Values.route.parentRefs }}
  hostnames: [{{ toJson . }}]
  rules:
    - matches:
        - path: {type: PathPrefix, value: /mcp}
        - path: {type: Exact, value: /.well-known/mcp.json}
      backendRefs:
        - {name: {{ $.Release.Name | toJson }}, port: 8765}
      # A call can be silent for longer than a Gateway waits by default.
      timeouts: {request: 0s}
{{- end }}
{{- end }}
