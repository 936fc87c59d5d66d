#!/bin/bash
# shellcheck source-path=SCRIPTDIR
here=$(dirname "$0")
. "$here/checks.sh"

nodes() { kubectl get nodes -o name; }
bash "$here/as_eksctl_would.sh"
cp "$here/original.yaml" .
operator=(--cluster-name shop --principal-arn arn:aws:iam::111122223333:role/operator)
create_role operator
give operator "$(clusterwright permissions -f original.yaml --adopted --only lifecycle)"
aws eks create-access-entry "${operator[@]}"
aws eks associate-access-policy "${operator[@]}" --access-scope type=cluster --policy-arn arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy
before=$(nodes)
built=$(writes | wc -l)
move="create launch-template/legacy
update scaling-group/legacy"

clusterwright export --name shop >shop.yaml
fails_saying "clusterwright adopt" clusterwright plan -f shop.yaml
fails_saying "--yes" clusterwright adopt -f shop.yaml
stacks=$(clusterwright adopt -f shop.yaml --dry-run -o json | jq -c '[(.stacks | length), .stacks[-1].name]')
same "$stacks" '[6,"eksctl-shop-cluster"]'
same "$(writes | wc -l)" "$built"

says "DeletionPolicy: Retain" clusterwright adopt -f shop.yaml --yes
same "$(planned -f shop.yaml)" "$move"
as operator clusterwright adopt --release --name shop --yes
fails_saying "clusterwright adopt" clusterwright plan -f shop.yaml

as operator clusterwright adopt -f original.yaml --yes
same "$(planned -f original.yaml)" "$move"
same "$(planned -f shop.yaml)" "$move"
same "$(writes | tail -n +$((built + 1)) | grep -v -i -e tag -e AssumeRole)" ""

sed -i 's/role: web/role: shop/; s/maxSize: 3/maxSize: 5/' original.yaml
as operator clusterwright apply -f original.yaml --yes
same "$(planned -f original.yaml)" ""
same "$(nodes)" "$before"
same "$(kubectl get nodes -l role=shop -o name | wc -l)" 2
same "$(aws autoscaling describe-auto-scaling-groups | jq -c '[.AutoScalingGroups[] | [.MaxSize, .LaunchConfigurationName]] | sort')" '[[4,null],[5,null],[5,null]]'

sed -i 's/c5.large/c5.xlarge/' original.yaml
as operator clusterwright apply -f original.yaml --yes
same "$(kubectl get nodes -l node.kubernetes.io/instance-type=c5.xlarge -o name | wc -l)" 1
same "$(comm -12 <(nodes | sort) <(sort <<<"$before") | wc -l)" 3

as operator clusterwright destroy -f original.yaml --yes
same "$(aws ec2 describe-vpcs --query Vpcs)" "[]"
same "$(aws ec2 describe-addresses --query Addresses)" "[]"
same "$(aws ec2 describe-launch-templates --query LaunchTemplates)" "[]"
same "$(aws iam list-roles --query "Roles[?starts_with(RoleName, 'eksctl')]")" "[]"
same "$(aws iam list-instance-profiles --query InstanceProfiles)" "[]"
same "$(aws iam list-open-id-connect-providers --query OpenIDConnectProviderList)" "[]"
