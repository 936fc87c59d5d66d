# shellcheck shell=bash
export KUBECONFIG=/etc/kubernetes/admin.conf
init_file=${state:?}/init.yaml

# Takes how many tries have failed and the last words, if any has. At first it waits for the bucket,
# because a new identity's permissions take minutes to spread.
announce() {
  note phase starting
  if (($# == 0)); then
    command -v openssl >/dev/null || install_packages openssl || true
    until report; do sleep 5; done
    # On EC2 the disk is attached after the launch, perhaps by a later run, so waiting for it is no failure.
    [[ ${CLOUD:?} != ec2 ]] || until find_volume "${ETCD_DISK:?}" >/dev/null; do :; done
  else
    note failures "$1"
    note error "$2"
    report || true
  fi
}

# A balancer may lack a healthy backend, and some never send a backend's calls anywhere else.
use_own_api() {
  if [[ ${API_HOST:?} =~ ^[0-9.]+$ ]]; then
    ip address replace "$API_HOST/32" dev lo
  else
    grep -qxF "${ADDRESS:?} $API_HOST" /etc/hosts || echo "$ADDRESS $API_HOST" >>/etc/hosts
  fi
}

fetch_keys() {
  mkdir -p /etc/kubernetes/pki
  read_object authority/keys.tar | tar -x -C /etc/kubernetes/pki
}

init_phase() {
  kubeadm init phase "$@" --config "$init_file"
}

# Takes a number of seconds, and a command to repeat until it succeeds.
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < deadline)) || { "${@:2}"; return; }
    sleep 1
  done
}

# Brings what kubeadm installs in the cluster up to this machine's settings, if they are new to it.
publish_settings() {
  local digest
  digest=$({ configuration cluster && find "$state/patches" -name 'coredns*' -print0 | sort -z | xargs -0r cat; } | sha256)
  [[ $(kubectl -n kube-system get configmap clusterwright --ignore-not-found -o 'jsonpath={.data.settings}') != "$digest" ]] || return 0
  if [[ ${1:-} != initialised ]]; then
    init_phase upload-config kubeadm
    init_phase bootstrap-token --skip-token-print
    init_phase addon all
  fi
  kubectl apply --server-side --force-conflicts --field-manager clusterwright -f - <<OBJECTS
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "clusterwright:pod-network"}
rules: [{apiGroups: [""], resources: [nodes], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "clusterwright:pod-network"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "clusterwright:pod-network"}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: clusterwright, namespace: kube-system}
data: {settings: "$digest"}
OBJECTS
}

found_cluster() {
  clear_last_try
  fetch_keys
  use_own_api
  kubeadm init --config "$init_file" --skip-token-print
  publish_settings initialised
  renew_token
  echo founded >"$state/state"
  write_object live/state "$state/state"
}

add_member() {
  clear_last_try
  fetch_keys
  # A join takes the control plane's settings from the cluster, and not from its own configuration.
  init_phase kubeconfig admin
  init_phase upload-config kubeadm
  join_cluster
  use_own_api
  # In an upgrade, an order says when the last old API server has gone.
  has_peer_of_another_version || publish_settings
}

has_peer_of_another_version() {
  [[ $(kubectl get nodes -l node-role.kubernetes.io/control-plane -o 'jsonpath={range .items[*]}{.status.nodeInfo.kubeletVersion}{"\n"}{end}' |
    cut -d. -f2 | sort -u | wc -l) != 1 ]]
}

# Revisions go far ahead, so that no client takes its cache for newer than the restored data.
restore_snapshot() {
  local image tool=etcdutl work=/var/lib/etcd/restore
  image=$(kubeadm config images list --config "$init_file" | grep /etcd:)
  [[ -n $(ctr -n k8s.io images list -q "name==$image") ]] || ctr -n k8s.io images pull "$image" >/dev/null
  rm -rf "$work" && mkdir "$work"
  read_object "live/snapshots/${RESTORE_FROM:?}.db.gz" | gunzip >"$work/snapshot.db"
  # Kubernetes' images of 3.5 have no etcdutl, and the etcdctl of 3.6 cannot restore.
  [[ $image != */etcd:3.5.* ]] || tool=etcdctl
  ctr -n k8s.io run --rm --mount "type=bind,src=$work,dst=/restore,options=rbind:rw" "$image" "restore-$$" \
    "/usr/local/bin/$tool" snapshot restore /restore/snapshot.db --data-dir /restore/data --name "${NODE_NAME:?}" \
    --initial-cluster "$NODE_NAME=https://${ADDRESS:?}:2380" --initial-advertise-peer-urls "https://$ADDRESS:2380" \
    --initial-cluster-token "${INSTANCE:?}" --bump-revision 1000000000 --mark-compacted
  mv "$work/data/member" /var/lib/etcd/member
  rm -r "$work"
}

# etcd finds its cluster in its data, and ignores what its new manifest says of that.
resume_member() {
  fetch_keys
  use_own_api
  init_phase certs all
  init_phase kubeconfig all
  init_phase etcd local
  init_phase control-plane all
  init_phase kubelet-start
  within 240 kubectl get --request-timeout 5s "node/${NODE_NAME:?}"
  init_phase mark-control-plane
  init_phase kubelet-finalize all
  publish_settings
  renew_token
}

become_node() {
  local age
  rmdir /var/lib/etcd/lost+found 2>/dev/null || true
  chmod 700 /var/lib/etcd
  { configuration init && configuration cluster; } >"$init_file"
  age=$(read_object live/state)
  if [[ $age == new && ${IS_FOUNDER:?} == true ]]; then
    found_cluster
  elif [[ $age != founded ]]; then
    echo 'clusterwright: the first machine has not initialised the cluster yet' >&2
    return 1
  elif compgen -G '/var/lib/etcd/member/wal/*.wal' >/dev/null; then
    # Without a log, etcd would start a cluster of its own.
    resume_member
  elif [[ -n ${RESTORE_FROM:-} ]]; then
    restore_snapshot
    resume_member
  else
    add_member
  fi
}

finish() {
  within 120 copy_etcdctl
  within 120 etcd_at 127.0.0.1 endpoint health
  run_after
  rm -f "$state/facts/failures" "$state/facts/error"
  note phase joined
  run_service keeper keep 'Join tokens, etcd snapshots and reports'
}
