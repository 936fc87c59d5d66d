#!/bin/bash
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/checks.sh"

# The second run must succeed, and write nothing.
twice() {
  local before
  "$@"
  before=$(writes | wc -l)
  "$@"
  same "$(writes | wc -l)" "$before"
}
groups() { eksctl get nodegroup --cluster demo -o json | jq -c 'map([.Name, .Type, .MinSize, .DesiredCapacity, .MaxSize]) | sort'; }
admin=arn:aws:iam::111122223333:role/admin

fails_saying "demo" eksctl get cluster --name demo
eksctl create cluster --name demo --region us-west-2 --version 1.33 --zones us-west-2a,us-west-2b --vpc-cidr 10.10.0.0/16 --tags team=a,cost=b \
  --nodes 1 --nodes-min 1 --nodes-max 3 --node-type t3.large --kubeconfig first.config --timeout=25m
fails_saying "exists" eksctl create cluster --name demo --without-nodegroup
same "$(eksctl get cluster --name demo --region us-west-2 --output json | jq -c '.[0] | [.Name, .Version, .Tags.cost]')" '["demo","1.33","b"]'
says demo eksctl get clusters
same "$(kubectl --kubeconfig first.config get nodes -o name | wc -l)" 1
twice eksctl utils write-kubeconfig --cluster demo
clusterwright export --name demo >before.yaml

account=(iamserviceaccount --cluster demo --namespace apps --name reader)
s3=(--attach-policy-arn arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess)
fails_saying associate-iam-oidc-provider eksctl create "${account[@]}" "${s3[@]}" --approve
says "--approve" eksctl utils associate-iam-oidc-provider --cluster demo
twice eksctl utils associate-iam-oidc-provider --region=us-west-2 --cluster=demo --approve
twice eksctl create "${account[@]}" "${s3[@]}" --override-existing-serviceaccounts --approve
twice eksctl create iamserviceaccount --cluster demo --name bare --role-name bare-role --role-only "${s3[@]}" --approve
same "$(eksctl get "${account[@]}" -o json | jq -r '.[0].status.roleARN')" \
  "$(kubectl -n apps get serviceaccount reader -o 'jsonpath={.metadata.annotations.eks\.amazonaws\.com/role-arn}')"
says :role/bare-role aws iam get-role --role-name bare-role
fails_saying NotFound kubectl get serviceaccount bare

# Side by side, as scripts do to save time.
eksctl create addon --cluster demo --name eks-pod-identity-agent &
eksctl create iamidentitymapping --cluster demo --arn $admin --username admin --group system:masters --group ops
wait $!
twice eksctl create addon --cluster demo --name eks-pod-identity-agent
twice eksctl create iamidentitymapping --cluster demo --arn $admin --username admin --group system:masters --group ops
same "$(eksctl get addon --cluster demo --name eks-pod-identity-agent -o json | jq -r '.[0].Status')" ACTIVE
same "$(eksctl get iamidentitymapping --cluster demo --arn $admin -o json | jq -c '.[0] | [.username, .groups]')" '["admin",["ops","system:masters"]]'
says "left as it is" eksctl create addon --cluster demo --name vpc-cni --version latest --force
twice eksctl create fargateprofile --cluster demo --name jobs --namespace jobs --labels tier=batch
same "$(eksctl get fargateprofile --cluster demo -o json | jq -c '.[0].selectors')" '[{"labels":{"tier":"batch"},"namespace":"jobs"}]'

cat >groups.yaml <<YAML
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: demo, region: us-west-2}
nodeGroups: [{name: batch-a, desiredCapacity: 1}, {name: batch-b}]
managedNodeGroups: [{name: other}]
YAML
twice eksctl create nodegroup -f groups.yaml --include 'batch-*' --exclude batch-b
twice eksctl create nodegroup --cluster demo --name web --node-type m5.xlarge --nodes 1
fails_saying "--nodes-max" eksctl scale nodegroup --cluster demo --name web --nodes 2
twice eksctl scale nodegroup --cluster demo --name ng-1 --nodes 2
same "$(groups)" '[["batch-a","unmanaged",1,1,1],["ng-1","managed",1,2,3],["web","managed",1,1,1]]'
says "create nodegroup --cluster demo --name web --node-type m5.xlarge --nodes 1\`: node-group/web" clusterwright plan -f before.yaml

fails_saying "no classes" eksctl delete nodegroup -f groups.yaml --exclude 'batch-[ab]' --approve
fails_saying "--name" eksctl delete addon -f before.yaml
fails_saying "--arn" eksctl delete iamidentitymapping -f before.yaml
says "--approve" eksctl delete nodegroup -f groups.yaml --include batch-a
twice eksctl delete nodegroup -f groups.yaml --include batch-a --approve
kubectl run pinned --image nginx --overrides '{"spec": {"nodeSelector": {"alpha.eksctl.io/nodegroup-name": "web"}}}'
kubectl wait pod/pinned --for condition=Ready --timeout 2m
kubectl create poddisruptionbudget pinned --selector run=pinned --min-available 1
fails_saying pinned eksctl delete nodegroup --cluster demo --name web --timeout 8s
fails_saying "did not finish" eksctl create nodegroup --cluster demo --name web
kubectl delete poddisruptionbudget pinned
eksctl delete nodegroup --cluster demo --name web --disable-eviction
fails_saying web eksctl delete nodegroup --cluster demo --name web
same "$(groups)" '[["ng-1","managed",1,2,3]]'
twice eksctl delete "${account[@]}"
fails_saying NotFound kubectl -n apps get serviceaccount reader
eksctl delete iamidentitymapping -f before.yaml --arn $admin
fails_saying $admin eksctl get iamidentitymapping --cluster demo --arn $admin
eksctl delete fargateprofile --cluster demo --name jobs --wait
same "$(eksctl get fargateprofile --cluster demo -o json)" "[]"
eksctl delete addon --cluster demo --name eks-pod-identity-agent
eksctl delete addon --cluster demo --name metrics-server
same "$(eksctl get addons --cluster demo -o json | jq -c 'map(.Name) | sort')" '["coredns","kube-proxy","vpc-cni"]'

says "--approve" eksctl upgrade cluster --name demo
twice eksctl upgrade cluster --name demo --version 1.34 --approve
same "$(eksctl get cluster demo -o json | jq -r '.[0].Version')" 1.34
same "$(clusterwright status --name demo -o json | jq -c .drift)" "[]"
fails_saying "cloudWatch.clusterLogging" eksctl utils update-cluster-logging --cluster demo --enable-types all
fails_saying "Set the field in a file" eksctl create cluster --instance-selector-vcpus 2
says "name: cluster-1" eksctl create cluster --enable-ssm --dry-run
fails_saying "adopt --dry-run" eksctl utils describe-stacks --cluster demo

eksctl delete cluster --name demo --region us-west-2 --disable-nodegroup-eviction --force --wait
fails_saying demo eksctl delete cluster --name demo
eksctl create cluster -f - --without-nodegroup <eks.yaml
same "$(groups)" "[]"
eksctl delete cluster -f eks.yaml
same "$(eksctl get cluster -o json)" "[]"
same "$(aws ec2 describe-vpcs --query Vpcs)" "[]"
same "$(aws iam list-roles --query "Roles[?RoleName == 'bare-role']")" "[]"
