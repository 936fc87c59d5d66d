#!/bin/bash
# Builds the cluster of original.yaml with plain aws commands, named and tagged as eksctl of mid-2025 would have.
# The group "legacy" is older, and has a launch configuration.
set -euo pipefail

cluster=shop
stack=eksctl-$cluster-cluster
export AWS_DEFAULT_OUTPUT=text
owner=("alpha.eksctl.io/cluster-name=$cluster" "eksctl.cluster.k8s.io/v1alpha1/cluster-name=$cluster"
  alpha.eksctl.io/eksctl-version=0.210.0 team=retail)

# Each takes KEY=VALUE words, and adds those that eksctl gives every stack.
as_list() { jq -nc '$ARGS.positional | map(split("=") | {Key: .[0], Value: .[1]})' --args "${owner[@]}" "$@"; }
as_map() { as_list "$@" | jq -c from_entries; }
tagged() { echo "[{\"ResourceType\": \"$1\", \"Tags\": $(as_list "${@:2}")}]"; }

stack() {
  aws cloudformation create-stack --stack-name "$1" --template-body '{"Resources": {}}' \
    --enable-termination-protection --tags "$(as_list "${@:2}")" >/dev/null
}

# NAME SERVICE POLICIES [TAG...]
role() {
  local policy trust="{\"Version\": \"2012-10-17\", \"Statement\": [{\"Effect\": \"Allow\", \"Principal\": {\"Service\": \"$2.amazonaws.com\"}, \"Action\": \"sts:AssumeRole\"}]}"
  aws iam create-role --role-name "$1" --assume-role-policy-document "$trust" --tags "$(as_list "${@:4}")" --query Role.Arn
  for policy in $3; do aws iam attach-role-policy --role-name "$1" --policy-arn "arn:aws:iam::aws:policy/$policy"; done
}

security_group() {
  aws ec2 create-security-group --vpc-id "$vpc" --group-name "$1-$2-A1b2C3d4E5f6" --description "$2" \
    --tag-specifications "$(tagged security-group "Name=$1/$2" "${@:3}")" --query GroupId
}

admit() { aws ec2 authorize-security-group-ingress --group-id "$1" --protocol all --source-group "$2" >/dev/null; }

# The network
stack $stack
vpc=$(aws ec2 create-vpc --cidr-block 192.168.0.0/16 --tag-specifications "$(tagged vpc Name=$stack/VPC)" --query Vpc.VpcId)
aws ec2 modify-vpc-attribute --vpc-id "$vpc" --enable-dns-hostnames
internet=$(aws ec2 create-internet-gateway --tag-specifications "$(tagged internet-gateway Name=$stack/InternetGateway)" --query InternetGateway.InternetGatewayId)
aws ec2 attach-internet-gateway --vpc-id "$vpc" --internet-gateway-id "$internet"

table() { aws ec2 create-route-table --vpc-id "$vpc" --tag-specifications "$(tagged route-table "Name=$stack/$1")" --query RouteTable.RouteTableId; }
# TIER ZONE BLOCK ROLE TABLE
subnet() {
  local id
  id=$(aws ec2 create-subnet --vpc-id "$vpc" --availability-zone "us-west-2$2" --cidr-block "192.168.$3.0/19" --query Subnet.SubnetId \
    --tag-specifications "$(tagged subnet "Name=$stack/Subnet$1USWEST2${2^^}" "kubernetes.io/role/$4=1")")
  aws ec2 associate-route-table --subnet-id "$id" --route-table-id "$5" >/dev/null
  echo "$id"
}

routes=$(table PublicRouteTable)
aws ec2 create-route --route-table-id "$routes" --destination-cidr-block 0.0.0.0/0 --gateway-id "$internet" >/dev/null
public=("$(subnet Public d 0 elb "$routes")" "$(subnet Public b 32 elb "$routes")")
for id in "${public[@]}"; do aws ec2 modify-subnet-attribute --subnet-id "$id" --map-public-ip-on-launch; done
address=$(aws ec2 allocate-address --tag-specifications "$(tagged elastic-ip Name=$stack/NATIP)" --query AllocationId)
nat=$(aws ec2 create-nat-gateway --subnet-id "${public[0]}" --allocation-id "$address" \
  --tag-specifications "$(tagged natgateway Name=$stack/NATGateway)" --query NatGateway.NatGatewayId)
private=()
for place in d:64 b:96; do
  zone=${place%:*}
  routes=$(table "PrivateRouteTableUSWEST2${zone^^}")
  private+=("$(subnet Private "$zone" "${place#*:}" internal-elb "$routes")")
  aws ec2 create-route --route-table-id "$routes" --destination-cidr-block 0.0.0.0/0 --nat-gateway-id "$nat" >/dev/null
done
plane=$(security_group $stack ControlPlaneSecurityGroup)
shared=$(security_group $stack ClusterSharedNodeSecurityGroup)

# The control plane
service_role=$(role $stack-ServiceRole-Xy12Zw34Vu56 eks "AmazonEKSClusterPolicy AmazonEKSVPCResourceController" Name=$stack/ServiceRole)
aws eks create-cluster --name $cluster --kubernetes-version 1.32 --role-arn "$service_role" --no-bootstrap-self-managed-addons \
  --resources-vpc-config "subnetIds=${public[0]},${public[1]},${private[0]},${private[1]},securityGroupIds=$plane" \
  --access-config authenticationMode=API_AND_CONFIG_MAP --tags "$(as_map Name=$stack/ControlPlane alpha.eksctl.io/cluster-oidc-enabled=true)" >/dev/null
until [[ $(aws eks describe-cluster --name $cluster --query cluster.status) == ACTIVE ]]; do sleep 1; done
read -r own issuer < <(aws eks describe-cluster --name $cluster --query 'cluster.[resourcesVpcConfig.clusterSecurityGroupId, identity.oidc.issuer]')
admit "$shared" "$shared"
admit "$shared" "$own"
admit "$own" "$shared"
provider=$(aws iam create-open-id-connect-provider --url "$issuer" --client-id-list sts.amazonaws.com --tags "$(as_list)" --query OpenIDConnectProviderArn)

# STACK NAMESPACE ACCOUNT POLICY TAG
account_role() {
  local name="${1:0:45}-Role1-Qr78St90Uv12" host=${issuer#https://}
  stack "$1" "$5"
  aws iam create-role --role-name "$name" --tags "$(as_list "$5")" --query Role.Arn --assume-role-policy-document "{\"Version\": \"2012-10-17\", \"Statement\": [{
    \"Effect\": \"Allow\", \"Principal\": {\"Federated\": \"$provider\"}, \"Action\": \"sts:AssumeRoleWithWebIdentity\",
    \"Condition\": {\"StringEquals\": {\"$host:aud\": \"sts.amazonaws.com\", \"$host:sub\": \"system:serviceaccount:$2:$3\"}}}]}"
  aws iam attach-role-policy --role-name "$name" --policy-arn "arn:aws:iam::aws:policy/$4"
}

cni_role=$(account_role eksctl-$cluster-addon-vpc-cni kube-system aws-node AmazonEKS_CNI_Policy alpha.eksctl.io/addon-name=vpc-cni)
aws eks create-addon --cluster-name $cluster --addon-name vpc-cni --service-account-role-arn "$cni_role" >/dev/null
for addon in kube-proxy coredns; do aws eks create-addon --cluster-name $cluster --addon-name $addon >/dev/null; done
reader_role=$(account_role eksctl-$cluster-addon-iamserviceaccount-default-reader default reader AmazonS3ReadOnlyAccess alpha.eksctl.io/iamserviceaccount-name=default/reader)
aws eks update-kubeconfig --name $cluster >/dev/null
kubectl create serviceaccount reader
kubectl annotate serviceaccount reader "eks.amazonaws.com/role-arn=$reader_role"
kubectl label serviceaccount reader app.kubernetes.io/managed-by=eksctl

# NAME TYPE. Sets group, tags, labels, node_role and disk.
begin_group() {
  group=eksctl-$cluster-nodegroup-$1
  tags=("alpha.eksctl.io/nodegroup-name=$1" "alpha.eksctl.io/nodegroup-type=$2")
  labels=alpha.eksctl.io/cluster-name=$cluster,alpha.eksctl.io/nodegroup-name=$1
  disk='[{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 80, "VolumeType": "gp3", "Iops": 3000, "Throughput": 125, "Encrypted": false}}]'
  stack "$group" "${tags[@]}"
  node_role=$(role "$group-NodeInstanceRole-Gh34Ij56Kl78" ec2 \
    "AmazonEKSWorkerNodePolicy AmazonEC2ContainerRegistryReadOnly AmazonSSMManagedInstanceCore" "Name=$group/NodeInstanceRole" "${tags[@]}")
}

begin_group web managed
on_nodes=$(jq -nc '$ARGS.positional | map(split("=") | {Key: .[0], Value: .[1]})' --args "Name=$cluster-web-Node" "${tags[@]}")
aws ec2 create-launch-template --launch-template-name "$group" --launch-template-data "{
  \"BlockDeviceMappings\": $disk, \"MetadataOptions\": {\"HttpPutResponseHopLimit\": 2, \"HttpTokens\": \"required\"}, \"SecurityGroupIds\": [\"$own\"],
  \"TagSpecifications\": $(jq -c '[{ResourceType: ("instance", "volume", "network-interface"), Tags: .}]' <<<"$on_nodes")}" >/dev/null
aws eks create-nodegroup --cluster-name $cluster --nodegroup-name web --node-role "$node_role" --subnets "${private[@]}" \
  --launch-template "name=$group,version=1" --ami-type AL2_x86_64 --instance-types m5.large --labels "$labels,role=web" \
  --scaling-config minSize=1,desiredSize=2,maxSize=4 --tags "$(as_map "${tags[@]}")" >/dev/null

image=$(aws ssm get-parameter --name /aws/service/eks/optimized-ami/1.32/amazon-linux-2/recommended/image_id --query Parameter.Value)
# NAME. Also sets profile, local_group and user_data.
begin_unmanaged_group() {
  begin_group "$1" unmanaged
  tags+=("eksctl.io/v1alpha2/nodegroup-name=$1")
  profile=$group-NodeInstanceProfile-Mn90Op12Qr34
  aws iam create-instance-profile --instance-profile-name "$profile" >/dev/null
  aws iam add-role-to-instance-profile --instance-profile-name "$profile" --role-name "${node_role##*/}"
  aws eks create-access-entry --cluster-name $cluster --principal-arn "$node_role" --type EC2_LINUX >/dev/null
  local_group=$(security_group "$group" SG "${tags[@]}" "kubernetes.io/cluster/$cluster=owned")
  admit "$local_group" "$plane"
  admit "$plane" "$local_group"
  user_data=$(printf '#!/bin/bash\n/etc/eks/bootstrap.sh %s --kubelet-extra-args --node-labels=%s\n' $cluster "$labels")
}

scaling_group() {
  aws autoscaling create-auto-scaling-group --auto-scaling-group-name "$group-NodeGroup-St56Uv78Wx90" --min-size 1 --max-size 3 --desired-capacity 1 \
    --vpc-zone-identifier "${public[0]},${public[1]}" "${@:2}" \
    --tags "$(as_list "${tags[@]}" "Name=$cluster-$1-Node" "kubernetes.io/cluster/$cluster=owned" | jq -c 'map(.PropagateAtLaunch = true)')"
}

begin_unmanaged_group batch
aws ec2 create-launch-template --launch-template-name "$group" --launch-template-data "{
  \"ImageId\": \"$image\", \"InstanceType\": \"c5.large\", \"IamInstanceProfile\": {\"Name\": \"$profile\"}, \"BlockDeviceMappings\": $disk,
  \"MetadataOptions\": {\"HttpPutResponseHopLimit\": 2, \"HttpTokens\": \"required\"}, \"UserData\": \"$(base64 -w0 <<<"$user_data")\",
  \"NetworkInterfaces\": [{\"DeviceIndex\": 0, \"NetworkCardIndex\": 0, \"Groups\": [\"$shared\", \"$local_group\"]}]}" >/dev/null
scaling_group batch --launch-template "LaunchTemplateName=$group,Version=1"

begin_unmanaged_group legacy
aws autoscaling create-launch-configuration --launch-configuration-name "$group-NodeLaunchConfig-Yz12Ab34Cd56" --image-id "$image" --instance-type t3.large \
  --iam-instance-profile "$profile" --security-groups "$shared" "$local_group" --user-data "$user_data" --associate-public-ip-address \
  --block-device-mappings '[{"DeviceName": "/dev/xvda", "Ebs": {"VolumeSize": 80, "VolumeType": "gp2"}}]'
scaling_group legacy --launch-configuration-name "$group-NodeLaunchConfig-Yz12Ab34Cd56"

until [[ $(kubectl get nodes --no-headers | grep -c ' Ready ') == 4 ]]; do
  ((SECONDS < 600))
  sleep 1
done
