apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: products.shop.example.com
spec:
  group: shop.example.com
  scope: Namespaced
  names: {kind: Product, plural: products}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                cents: {type: integer}
