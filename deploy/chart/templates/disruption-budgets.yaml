{{- $budgets := dict }}
{{- range $name, $service := include "windlass.services" . | fromYaml }}
{{- if $service.podDisruptionBudget.enabled }}{{ $_ := set $budgets $name $service.podDisruptionBudget.maxUnavailable }}{{ end }}
{{- end }}
{{- if not .Values.externalNats.url }}{{ $_ := set $budgets "nats" 1 }}{{ end }}
{{- range $name, $maxUnavailable := $budgets }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "windlass.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: {{ toJson $maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "windlass.selector" (list $ $name) | nindent 6 }}
{{- end }}
