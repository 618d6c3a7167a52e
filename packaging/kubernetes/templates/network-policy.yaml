{{- $network := .Values.networkPolicy -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "cordon.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "cordon.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with $network.from }}
  ingress:
    - from: {{ toJson . }}
      ports: [{protocol: TCP, port: 8765}]
  {{- end }}
  {{- if or $network.allowPublicHttps $network.egress }}
  egress:
    {{- with $network.dns }}
    - to: {{ toJson . }}
      ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
    {{- end }}
    {{- if $network.allowPublicHttps }}
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16, 198.18.0.0/15, 240.0.0.0/4]
        - ipBlock: {cidr: "2000::/3"}
      ports: [{protocol: TCP, port: 443}]
    {{- end }}
    {{- range $network.egress }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
