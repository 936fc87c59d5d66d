{{/* `pause` and `destroy` find the controller by this name. */}}
{{- define "clusterwright.selector" -}}
app.kubernetes.io/name: clusterwright
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "clusterwright.labels" -}}
{{ include "clusterwright.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The names are fixed, so that Helm refuses a second release, which would be a second leader. */}}
{{- define "clusterwright.metadata" -}}
name: clusterwright
labels:
  {{- include "clusterwright.labels" . | nindent 2 }}
{{- end }}

{{- define "clusterwright.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ .Values.serviceAccount.name | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
