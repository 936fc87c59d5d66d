# shellcheck shell=bash
set -euo pipefail

# ACTUAL EXPECTED
same() {
  [[ $1 == "$2" ]] || { printf 'got:\n%s\nexpected:\n%s\n' "$1" "$2" >&2; exit 1; }
}

# STATUS TEXT COMMAND...
ends_saying() {
  local -
  set +x
  local said status=0
  said=$("${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $said == *"$2"* ]] || { printf 'ended with %s, saying:\n%s\n' $status "$said" >&2; exit 1; }
}

says() { ends_saying 0 "$@"; }
fails_saying() { ends_saying 1 "$@"; }

# The plan's changes, each on a line.
planned() { clusterwright plan "$@" -o json | jq -r '.changes[] | "\(.action) \(.kind)/\(.name)"'; }

# The operation of each write outside the record's store, in order.
writes() { clusterwright sandbox calls | jq -r 'select(.mutating and .service != "s3") | .operation'; }
