{{- if .Values.pool.enabled }}
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxTemplate
metadata:
  {{- include "cordon.metadata" . | nindent 2 }}
spec:
  service: true
  # The chart's own NetworkPolicy selects these pods. The controller's would add to what that allows.
  networkPolicyManagement: Unmanaged
  # Variables are Cordon's settings, so a claim that could set one could turn the sandbox off.
  envVarsInjectionPolicy: Disallowed
  podTemplate:
    {{- include "cordon.pod" . | nindent 4 }}
  volumeClaimTemplates:
    - {{ include "cordon.claim" . | indent 6 | trim }}
---
apiVersion: extensions.agents.x-k8s.io/v1beta1
kind: SandboxWarmPool
metadata:
  {{- include "cordon.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.pool.replicas }}
  # Otherwise a pod that waits would keep a credential that an upgrade has removed.
  updateStrategy: {type: Recreate}
  sandboxTemplateRef:
    name: {{ .Release.Name | toJson }}
{{- end }}
