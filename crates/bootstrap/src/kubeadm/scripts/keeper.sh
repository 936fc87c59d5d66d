# shellcheck shell=bash
# Keeps a line for every later report.
note() {
  mkdir -p "${state:?}/facts"
  echo "$*" >"$state/facts/.$1"
  mv "$state/facts/.$1" "$state/facts/$1"
}

# Takes a program's name. Any pod can use that, but only a privileged one has the machine's network.
processes_of() {
  local process
  for process in /proc/[0-9]*; do
    [[ $process/ns/net -ef /proc/self/ns/net ]] || continue
    ! grep -qsx "$1" "$process/comm" || echo "${process#/proc/}"
  done
}

# Taken from etcd's own container, so that it needs no package and has the server's version.
# `ctr images mount` is broken in containerd 2.2.1, which Ubuntu has.
copy_etcdctl() {
  local process
  [[ ! -x $state/etcdctl ]] || return 0
  for process in $(processes_of etcd); do
    install -m 700 "/proc/$process/root/usr/local/bin/etcdctl" "$state/etcdctl.new" && mv "$state/etcdctl.new" "$state/etcdctl"
    return
  done
  echo 'clusterwright: etcd is not running' >&2
  return 1
}

# Takes a member's address, and etcdctl's arguments.
etcd_at() {
  local pki=/etc/kubernetes/pki/etcd
  "$state/etcdctl" --endpoints "https://$1:2379" --cacert "$pki/ca.crt" --cert "$pki/healthcheck-client.crt" \
    --key "$pki/healthcheck-client.key" --dial-timeout 2s "${@:2}"
}

is_healthy() {
  etcd_at "$1" --command-timeout 3s endpoint health &>/dev/null
}

is_leader() {
  etcd_at 127.0.0.1 endpoint status -w fields | awk '/"MemberID"/ {own = $3} /"Leader"/ {leader = $3} END {exit !(own && own "" == leader "")}'
}

api_is_ready() {
  curl -fsk --noproxy '*' --max-time 3 -o /dev/null "https://127.0.0.1:${API_PORT:?}/readyz"
}

# The health check is a quorum read, after which this member's list is current.
list_members() {
  local id peer is_learner rank health
  is_healthy 127.0.0.1 || return 0
  etcd_at 127.0.0.1 member list | tr -d ' ' | while IFS=, read -r id _ _ peer _ is_learner; do
    peer=${peer#*://}
    rank=voter health=unhealthy
    [[ $is_learner != true ]] || rank=learner
    ! is_healthy "${peer%:*}" || health=healthy
    echo "member $id ${peer%:*} $rank $health"
  done
}

report() {
  local expiry
  {
    echo "time $(date +%s)"
    cat "$state"/facts/*
    if ! grep -qx 'phase starting' "$state/facts/phase"; then
      if api_is_ready; then echo 'api true'; else echo 'api false'; fi
      expiry=$(openssl x509 -in /etc/kubernetes/pki/apiserver.crt -noout -enddate)
      echo "certificates $(date -d "${expiry#*=}" +%s)"
      list_members
    fi
  } >"$state/report"
  write_object "live/reports/${INSTANCE:?}" "$state/report"
}

renew_token() {
  local file=/run/clusterwright-token
  (umask 077 && kubeadm token create --ttl "${TOKEN_SECONDS:?}s" --description 'Joins machines to the cluster' >"$file")
  write_object live/token "$file"
  rm "$file"
}

# Takes its name.
store_snapshot() {
  local file=$state/snapshot-$1.db
  etcd_at 127.0.0.1 --command-timeout 10m snapshot save "$file" >/dev/null
  gzip -f "$file"
  write_object "live/snapshots/$1.db.gz" "$file.gz"
  rm "$file.gz"
}

# Takes the number of the period. A member that is not the leader tries again later, as it may become that.
take_snapshot() {
  is_leader || return 0
  store_snapshot $(($1 % ${SNAPSHOTS_KEPT:?}))
  note snapshot "$(date +%s)"
  echo "$1" >"$state/period"
}

retire() {
  local heir process deadline=$((SECONDS + 60))
  if is_leader; then
    heir=$(list_members | awk -v own="${ADDRESS:?}" '$3 != own && $4 == "voter" && $5 == "healthy" {heir = $2} END {print heir}')
    etcd_at 127.0.0.1 move-leader "${heir:?no other member is healthy}"
  fi
  note phase retired
  # A server that stops closes its clients' watches. One that vanishes leaves them hanging.
  rm -f /etc/kubernetes/manifests/kube-{apiserver,controller-manager,scheduler}.yaml
  while api_is_ready && ((SECONDS < deadline)); do sleep 1; done
  # It would wait for those watches for longer than the machine lasts. Other requests get a moment.
  sleep 3
  for process in $(processes_of kube-apiserver); do kill -KILL "$process" || true; done
}

remove_member() {
  local members
  members=$(etcd_at 127.0.0.1 member list)
  ! grep -q "^$1," <<<"$members" || etcd_at 127.0.0.1 member remove "$1"
}

# A node whose proxy is restarting does not learn that a drain has moved a pod. One that is down must not hold this up.
await_proxies() {
  kubectl -n kube-system rollout status daemonset kube-proxy --timeout 3m >/dev/null || true
}

# Fails if there is no new order.
obey() {
  local order id deadline verb argument said
  order=$(read_object "orders/$INSTANCE" 2>/dev/null) || return
  read -r id deadline verb argument <<<"$order"
  [[ $deadline =~ ^[0-9]+$ ]] && (($(date +%s) <= deadline)) && ! grep -qs "^order $id " "$state/facts/order" || return
  if said=$(case $verb in
    report) ;;
    retire) "${self:?}" retire ;;
    remove-member) "$self" remove_member "$argument" ;;
    snapshot) is_healthy 127.0.0.1 && "$self" store_snapshot "$argument" ;;
    publish) "$self" publish_settings && "$self" await_proxies ;;
    *) echo "this machine does not know the order $verb" && false ;;
    esac 2>&1); then
    note order "$id" 'done'
  else
    note order "$id" failed "$(last_words <<<"$said")"
  fi
}

# Each chore has a loop of its own, so that a slow one holds up no other.
keep_token() {
  while sleep 1; do
    ! "$self" renew_token || sleep $((TOKEN_SECONDS / 3))
  done
}

keep_snapshots() {
  local period
  while sleep 10; do
    period=$(($(date +%s) / ${SNAPSHOT_SECONDS:?}))
    grep -qsx "$period" "$state/period" || "$self" take_snapshot "$period" || true
  done
}

keep() {
  local due=0
  keep_token &
  keep_snapshots &
  while :; do
    ! "$self" obey || due=0
    if ((SECONDS >= due)) && "$self" report; then
      # Until all is well, someone is probably waiting to hear of it.
      due=$((SECONDS + 60))
      grep -qx 'api true' "$state/report" && grep -q '^member' "$state/report" && ! grep -q ' unhealthy$' "$state/report" || due=$((SECONDS + 10))
    fi
    sleep 3
  done
}
