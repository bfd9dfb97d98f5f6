{{- define "windlass.nats.logins" -}}
task plan-scheduler pilot-sync ownership-garbage-collector consumer agent route
{{- end -}}

{{- define "windlass.nats.secret" -}}
{{ .Values.nats.existingSecret | default (include "windlass.name" (list . "nats")) }}
{{- end -}}

{{/* The variable in which the server finds a login's password. */}}
{{- define "windlass.nats.variable" -}}
PASSWORD_{{ . | upper | replace "-" "_" }}
{{- end -}}

{{- define "windlass.nats.url" -}}
{{- $address := .Values.nats.clusterIP | default (printf "%s.%s.svc" (include "windlass.name" (list . "nats")) .Release.Namespace) -}}
{{ .Values.externalNats.url | default (printf (ternary "nats://[%s]:4222" "nats://%s:4222" (contains ":" $address)) $address) }}
{{- end -}}

{{/* The Secret with a service's login to an external NATS. This and the next two take (list $ name service). */}}
{{- define "windlass.nats.externalSecret" -}}
{{- $auth := (first .).Values.externalNats.auth -}}
{{- $secret := (last .).natsSecret | default $auth.secret -}}
{{- if and (eq $auth.method "none") $secret -}}
{{ fail "externalNats.auth.method: is none, although a Secret is named; say token, password, nkey or creds" }}
{{- else if and (ne $auth.method "none") (not $secret) -}}
{{ fail (printf "externalNats.auth.secret: the method %s needs the name of a Secret" $auth.method) }}
{{- end -}}
{{ $secret }}
{{- end -}}

{{/* The files that a service needs for an external NATS: by variable, a Secret and its key. Read it with fromYaml. */}}
{{- define "windlass.nats.files" -}}
{{- $external := (first .).Values.externalNats -}}
{{- with $external.tls.caSecret }}
NATS_CA: [{{ quote . }}, ca.crt]
{{- end }}
{{- with $external.tls.clientSecret }}
NATS_CERT: [{{ quote . }}, tls.crt]
NATS_KEY: [{{ quote . }}, tls.key]
{{- end }}
{{- if has $external.auth.method (list "nkey" "creds") }}
NATS_{{ upper $external.auth.method }}: [{{ include "windlass.nats.externalSecret" . | quote }}, {{ $external.auth.method }}]
{{- end }}
{{- end -}}

{{- define "windlass.nats.clientEnv" -}}
{{- $root := first . -}}
{{- $name := index . 1 -}}
{{- $external := $root.Values.externalNats -}}
{{- $secret := include "windlass.nats.externalSecret" . -}}
- {name: NATS_URL, value: {{ include "windlass.nats.url" $root | quote }}}
{{- if not $external.url }}
{{- if or $secret $external.tls.caSecret $external.tls.clientSecret }}
{{- fail "externalNats.url: not set, although a login or certificate for an external NATS is" }}
{{- end }}
- {name: NATS_USER, value: {{ $name }}}
{{ include "windlass.fromSecret" (list "NATS_PASSWORD" (include "windlass.nats.secret" $root) $name) }}
{{- else if eq $external.auth.method "token" }}
{{ include "windlass.fromSecret" (list "NATS_TOKEN" $secret "token") }}
{{- else if eq $external.auth.method "password" }}
{{ include "windlass.fromSecret" (list "NATS_USER" $secret "user") }}
{{ include "windlass.fromSecret" (list "NATS_PASSWORD" $secret "password") }}
{{- end }}
{{- range $variable, $file := include "windlass.nats.files" . | fromYaml }}
- {name: {{ $variable }}, value: /etc/nats/{{ last $file }}}
{{- end }}
{{- end -}}
