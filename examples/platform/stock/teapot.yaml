apiVersion: shop.example.com/v1
kind: Product
metadata:
  name: teapot
spec:
  cents: 1900
