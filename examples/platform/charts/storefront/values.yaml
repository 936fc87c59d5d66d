replicas: 2
image: busybox
greeting: Hello
adminPassword: ""
