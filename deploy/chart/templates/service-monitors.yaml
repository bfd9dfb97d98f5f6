{{- if .Values.serviceMonitor.enabled }}
{{- range $name, $_ := include "windlass.services" . | fromYaml }}
{{- $id := list $ $name }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "windlass.metadata" $id | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "windlass.selector" $id | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge (include "windlass.metadata" $id | fromYaml) (dict "labels" $.Values.serviceMonitor.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "windlass.selector" $id | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics, interval: {{ $.Values.serviceMonitor.interval }}}
{{- end }}
{{- end }}
