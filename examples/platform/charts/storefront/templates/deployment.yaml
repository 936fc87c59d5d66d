apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      terminationGracePeriodSeconds: 5
      containers:
        - name: web
          image: {{ .Values.image | quote }}
          command: [sh, -c, 'mkdir -p /www; echo "$GREETING" > /www/index.html; exec httpd -f -h /www -c /config/httpd.conf']
          env:
            - {name: GREETING, value: {{ .Values.greeting | quote }}}
          readinessProbe:
            httpGet: {path: /, port: 80}
            periodSeconds: 2
          resources:
            requests: {cpu: 0.05, memory: 16Mi}
          volumeMounts:
            - {name: config, mountPath: /config}
      volumes:
        - name: config
          secret: {secretName: {{ .Release.Name }}}
