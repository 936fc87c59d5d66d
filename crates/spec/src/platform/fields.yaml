# The fields of a `Platform`. `reader/shape.rs` explains the notation.

_: section The software that is installed in a cluster.
apiVersion: (clusterwright.io/v1alpha1)! The version of the format.
kind: (Platform)! The kind of document.
metadata:
  _: section! The document's name.
  name: text! The platform's name.
  labels: map Has no effect.
  annotations: map Has no effect.
spec:
  _: section What to install, and in which order.
  values: map Text that manifests and charts' values refer to as ${values.NAME}.
  secrets:
    - _: section Values that are kept in the cluster, and referred to as ${secrets.NAME}.
      name: text! Unique among the secrets.
      length: number How many letters and digits to generate. 32 by default.
      fromEnv: text The environment variable to take it from, in place of generating it.
  steps:
    - _: section Each begins when the one before it works.
      name: text! Unique among the steps.
      namespace: text For the objects that name none. It is created if need be.
      manifests: texts Files, folders and kustomizations, relative to this file.
      charts:
        - _: section Helm charts.
          name: text! The release's name.
          chart: text! A local path, an oci:// or https:// URL, or a name in the repository.
          repository: text The URL of the chart's repository.
          version: text Required of a chart in a repository or a registry.
          namespace: text The release's namespace. The step's by default.
          valuesFiles: texts Files of values, relative to this file. Later ones win.
          values: object Values, which win over the files'.
      timeout: text How long the step may take. 10m by default.
      patience: text How long a pod may crash, lack its image or find no node. 30s by default.
      yieldTo: texts The field managers whose values win over the manifests', such as kube-controller-manager for an autoscaler's replicas.
  outputs:
    - _: section What is printed at the end, and shown by status.
      name: text! Unique among the outputs. Later steps refer to it as ${outputs.NAME}.
      value: text Text with references, such as ${secrets.admin}.
      object:
        _: section The object to read it from, in place of a value.
        apiVersion: text Needed of any kind but Service, Ingress, ConfigMap and Secret.
        kind: text! Its kind.
        namespace: text Its namespace.
        name: text! Its name.
        field: text A path such as data.password. A Service's or an Ingress's address by default.
