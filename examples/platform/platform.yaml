# A small shop in three steps. It goes with any cluster's file:
#
#   clusterwright apply -f examples/eks.yaml -f examples/platform/platform.yaml
apiVersion: clusterwright.io/v1alpha1
kind: Platform

metadata:
  name: shop

spec:
  values:
    image: public.ecr.aws/docker/library/busybox:1.37

  secrets:
    - name: admin-password

  steps:
    - name: foundations
      manifests: [foundations]

    - name: storefront
      namespace: shop
      charts:
        - name: storefront
          chart: charts/storefront
          values:
            image: ${values.image}
            greeting: Hello from ${cluster.name} in ${cluster.region}
            adminPassword: ${secrets.admin-password}

    - name: stock
      namespace: shop
      manifests: [stock]

  outputs:
    - name: address
      object: {kind: Service, namespace: shop, name: storefront, field: spec.clusterIP}
    - name: admin-password
      value: ${secrets.admin-password}
