apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  httpd.conf: {{ printf "/admin:admin:%s" (required "give adminPassword" .Values.adminPassword) | quote }}
