{{- /* Helm never upgrades what is in a chart's crds folder, so these are templates. `definitions` links to ../crds. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := merge $crd.metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ toYaml $crd }}
{{- else }}
{{- fail "crds.install: the chart's link to deploy/crds leads nowhere; apply that folder yourself, and set this to false" }}
{{- end }}
{{- end }}
