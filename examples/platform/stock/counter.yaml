apiVersion: apps/v1
kind: Deployment
metadata:
  name: counter
spec:
  selector:
    matchLabels: {app: counter}
  template:
    metadata:
      labels: {app: counter}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: counter
          image: ${values.image}
          command: [sh, -c, "echo counting the stock; exec sleep 86400"]
