apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Values.serviceAccount.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "clusterwright.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "clusterwright.metadata" . | nindent 2 }}
rules:
  # The groups, their finalizers and their status.
  - {apiGroups: [instancemgr.keikoproj.io], resources: [instancegroups], verbs: [get, list, watch, patch]}
  - {apiGroups: [instancemgr.keikoproj.io], resources: [instancegroups/status], verbs: [patch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [instancegroups.instancemgr.keikoproj.io], verbs: [get]}
  # Defaults, and the namespaces that are excluded from them. A Role would need their namespace to exist.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [instance-manager], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  # Its own events, and spot recommendations.
  - {apiGroups: [""], resources: [events], verbs: [create, list, watch]}
  # To see whether instance-manager runs.
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
  # Draining. Pods are deleted only on nodes that have stopped answering, or for the annotation `force`.
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # What decides whether a node can go.
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [services, persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments, csinodes], verbs: [list, watch]}
  {{- range .Values.rbac.strategies }}
  - {apiGroups: {{ toJson .apiGroups }}, resources: {{ toJson .resources }}, verbs: [get, list, create, delete]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "clusterwright.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: clusterwright}
{{ include "clusterwright.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "clusterwright.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
rules:
  # The election. A permission to create cannot name an object.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [clusterwright], verbs: [get, update]}
  # The groups' records.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "clusterwright.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: clusterwright}
{{ include "clusterwright.subjects" . }}
{{- if .Values.rbac.awsAuth }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: clusterwright-aws-auth
  namespace: kube-system
  labels:
    {{- include "clusterwright.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [aws-auth], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: clusterwright-aws-auth
  namespace: kube-system
  labels:
    {{- include "clusterwright.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: clusterwright-aws-auth}
{{ include "clusterwright.subjects" . }}
{{- end }}
