#!/bin/bash
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/checks.sh"

printed() { clusterwright permissions -f eks.yaml --account 111122223333 --only "$@"; }

create_role operator
create_role reviewer
cat >>eks.yaml <<YAML
nodeGroups: [{name: batch, desiredCapacity: 1}]
iam: {withOIDC: true, serviceAccounts: [{metadata: {name: dns}, wellKnownPolicies: {externalDNS: true}}]}
iamIdentityMappings: [{arn: "arn:aws:iam::111122223333:role/admin", groups: [admins]}]
YAML
entry=$(printed access-entry --reviewer arn:aws:iam::111122223333:role/reviewer)
echo "$entry" >>eks.yaml
give reviewer "$(printed read-only)"

give operator "$(printed lifecycle | grep -v ec2:CreateNatGateway)"
fails_saying ec2:CreateNatGateway as operator clusterwright apply -f eks.yaml --yes
give operator "$(printed lifecycle)"
as operator clusterwright apply -f eks.yaml --yes --timeline timeline.svg
says "critical path" cat timeline.svg
printed rbac | as operator kubectl apply -f -
same "$(as reviewer clusterwright plan -f eks.yaml -o json | jq -c '[.changes, .unknown]')" "[[],[]]"
fails_saying Forbidden as reviewer kubectl get secrets

sed -i 's/desiredCapacity: 2/desiredCapacity: 1/; s/name: batch,/name: batch, instanceType: c5.large,/' eks.yaml
says "desiredCapacity: 2 → 1" as reviewer clusterwright plan -f eks.yaml --output markdown
says "flowchart" as reviewer clusterwright plan -f eks.yaml --graph
fails_saying s3:PutObject as reviewer clusterwright apply -f eks.yaml --yes
as operator clusterwright apply -f eks.yaml --yes
as operator clusterwright destroy -f eks.yaml --yes
same "$(aws ec2 describe-vpcs --query Vpcs)" "[]"
