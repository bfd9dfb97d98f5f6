{{- if not (or .Values.externalNats.url .Values.nats.existingSecret) }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace (include "windlass.nats.secret" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "windlass.metadata" (list . "nats") | nindent 2 }}
data:
  {{- range include "windlass.nats.logins" . | splitList " " }}
  {{ . }}: {{ get $stored . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
