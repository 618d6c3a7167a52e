{{- include "cordon.check" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "cordon.metadata" . | nindent 2 }}
data:
  {{- include "cordon.setupFiles" . | nindent 2 }}
