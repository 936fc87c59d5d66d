apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "clusterwright.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "clusterwright.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "clusterwright.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- dict "prometheus.io/scrape" "true" "prometheus.io/port" (toString .Values.port) | merge (deepCopy .Values.podAnnotations) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ .Values.serviceAccount.name | quote }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      # Rollouts get 75 seconds to put things back.
      terminationGracePeriodSeconds: 90
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- if .Values.affinity }}
      affinity: {{ toJson .Values.affinity }}
      {{- else }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "clusterwright.selector" . | nindent 20 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          {{- $repository := required "set image.repository to where you pushed the image of the Containerfile" .Values.image.repository }}
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - controller
            - --metrics-addr=:{{ .Values.port }}
            - {{ print "--config-namespace=" .Values.configNamespace | quote }}
            - {{ print "--drift-interval=" .Values.driftInterval | quote }}
            {{- with .Values.clusterName }}
            - {{ print "--name=" . | quote }}
            {{- end }}
            {{- with .Values.region }}
            - {{ print "--region=" . | quote }}
            {{- end }}
            {{- with .Values.account }}
            - --account={{ kindIs "string" . | ternary . (int64 .) }}
            {{- end }}
            {{- with .Values.maxNodesInReplacement }}
            - --max-nodes-in-replacement={{ int64 . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            # Otherwise a pod without a role of its own would act as its node.
            - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "clusterwright.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "clusterwright.selector" . | nindent 6 }}
