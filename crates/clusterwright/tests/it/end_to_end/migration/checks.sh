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

create_role() {
  aws iam create-role --role-name "$1" --max-session-duration 43200 \
    --assume-role-policy-document '{"Statement": {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "111122223333"}}}'
}

# ROLE COMMAND...
as() {
  local id secret token
  read -r id secret token < <(aws sts assume-role --role-arn "arn:aws:iam::111122223333:role/$1" --role-session-name test \
    --duration-seconds 43200 --query 'Credentials.[AccessKeyId, SecretAccessKey, SessionToken]' --output text)
  AWS_ACCESS_KEY_ID=$id AWS_SECRET_ACCESS_KEY=$secret AWS_SESSION_TOKEN=$token "${@:2}"
}

# ROLE POLICY
give() { aws iam put-role-policy --role-name "$1" --policy-name printed --policy-document "$2"; }
