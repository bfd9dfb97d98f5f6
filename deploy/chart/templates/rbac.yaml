{{- /*
A service's rules are in rbac/<service>.yaml, which is itself a template, under these scopes:
  served   in every namespace that is served: the whole cluster, or watchNamespaces
  plans    in planNamespaces
  own      in the release's namespace
  cluster  in the whole cluster, always
*/}}
{{- $places := dict
  "served" (include "windlass.servedNamespaces" .)
  "plans" (include "windlass.planNamespaces" .)
  "own" .Release.Namespace
  "cluster" ""
}}
{{- range $name, $service := include "windlass.services" . | fromYaml }}
{{- $id := list $ $name }}
{{- $account := include "windlass.name" $id }}
{{- $scopes := tpl ($.Files.Get (printf "rbac/%s.yaml" $name)) $ | fromYaml }}
{{- $_ := set $scopes "served" (concat ($scopes.served | default list) $service.extraRules) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "windlass.metadata" $id | nindent 2 }}
{{- range $scope, $rules := $scopes }}
{{- if not (hasKey $places $scope) }}{{ fail (printf "rbac/%s.yaml: %s: %v" $name $scope $rules) }}{{ end }}
{{- range $namespace := get $places $scope | splitList "," }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- /* With the release's namespace, so that two releases of one name do not collide. */}}
{{- $role := printf "%s:%s:%s" $.Release.Namespace $account $scope }}
{{- range $isBinding := list false true }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ if $isBinding }}Binding{{ end }}
metadata:
  name: {{ quote $role }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "windlass.labels" $id | nindent 4 }}
{{- if $isBinding }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.Release.Namespace }}}
{{- else }}
rules:
  {{- range $rules }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
