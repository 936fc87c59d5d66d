//! What an `InstanceGroup` is refused or warned for.

use super::*;

#[test]
fn each_mistake_gets_one_error() {
    let tags = format!("tags: [{}]", repeated(43, |i| format!("key: k{i}")));
    let hooks = format!(
        "lifecycleHooks: [{}]",
        repeated(51, |i| format!("{{name: h{i}, lifecycle: Launch}}"))
    );
    let unheard =
        format!("lifecycleHooks: [{{name: a, lifecycle: Launch, notificationArn: '{QUEUE}'}}]");
    let hosts = format!("placement: {{hostResourceGroupArn: '{HOSTS}'}}");
    let zipped = format!(
        "userData: [{{stage: PreBootstrap, data: H4sI{}}}]",
        "A".repeat(40)
    );
    #[rustfmt::skip]
    let cases = [
        ("clusterName: other", "not the cluster of the other documents, `demo`"),
        ("image: newest", "write `latest`"),
        ("image: 'ssm://../x'", "does not name a release"),
        ("subnets: []", "subnets` is required"),
        ("securityGroups: ['${GROUP}']", "never expanded"),
        ("instanceTyp: a", "did you mean `instanceType`?"),
        ("labels: {node-role.kubernetes.io/web: ''}", "reserved prefix"),
        ("taints: [{key: a, effect: NoExecute, timeAdded: now}]", "timeAdded` is not supported"),
        ("tags: [key: a, key: a]", "listed twice"),
        ("tags: [value: a]", "key` is required"),
        ("tagSpecifications: [resourceType: volume, resourceType: volume]", "listed twice"),
        ("metricsCollection: [GroupMinSiz, GroupMaxSize]", "did you mean `GroupMinSize`?"),
        ("managedPolicies: [a b]", "neither a policy's name"),
        ("spotPrice: $1", "not a price"),
        ("mixedInstancesPolicy: {spotRatio: 5}", "instanceTypes` is required"),
        ("mixedInstancesPolicy: {instancePool: SubFamilyFlexible, spotRatio: 101}", "0 to 100"),
        ("mixedInstancesPolicy: {instancePool: SubFamilyFlexible, strategy: CapacityOptimized, spotPools: 2}", "does not apply"),
        ("mixedInstancesPolicy: {instanceTypes: [{type: c5.large, weight: 1000}]}", "1 to 999"),
        ("lifecycleHooks: [{name: a, lifecycle: Launch, heartbeatTimeout: 10}]", "30 to 7200"),
        ("lifecycleHooks: [{name: a, lifecycle: Launch}, {name: a, lifecycle: Terminate}]", "already used"),
        ("volumes: [{name: /dev/xvdb, type: gp2}]", "or a `snapshotId`"),
        ("volumes: [{name: /dev/xvdb, type: gp3, size: 9, throughput: 900}]", "raise `iops`"),
        ("volumes: [&v {name: /dev/xvda, type: gp2}, *v]", "already used"),
        ("volumes: [{name: /dev/xvda, type: gp2, mountOptions: {fileSystem: xfs, mount: /a}}]", "would format"),
        ("volumes: [{name: sdf, type: gp2, size: 1, mountOptions: {fileSystem: xfs, mount: /}}]", "like `/data`"),
        ("volumes: [{name: sdf, type: gp2, size: 1, mountOptions: {fileSystem: xfs, mount: /a b}}]", "like `/data`"),
        ("userData: [{stage: Bootstrap, data: a}]", "`PreBootstrap`"),
        ("bootstrapArguments: '--a \"b'", "does not end"),
        ("bootstrapArguments: '--a #old --b'", "would hide"),
        ("bootstrapArguments: '--a=$(hostname)'", "never expanded"),
        ("bootstrapOptions: {containerRuntime: dockerd}", "since Kubernetes 1.24"),
        (&tags, "43 tags"),
        (&hooks, "51 hooks"),
        (&unheard, "roleArn` is required"),
        (&hosts, "tenancy: host"),
        (&zipped, "other than text"),
    ];
    for (fields, words) in cases {
        assert_refused(&file(&[("configuration", fields)]), words);
    }
    #[rustfmt::skip]
    let cases = [
        ("metadata", "name: Web", "lower-case"),
        ("metadata", "namespace: a.b", "not a namespace"),
        ("metadata", &annotations(&["lock-upgrade: 'true'"]), "did you mean `instancemgr.keikoproj.io/lock-upgrades`?"),
        ("metadata", &annotations(&["os-family: amazonlinux2"]), "after 1.32"),
        ("metadata", &annotations(&["default-labels: 'a=b,c d'"]), "holds `c d`, which"),
        ("spec", "eks-managed: {minSize: 1, configuration: {tags: [{key: a}]}}", "does not apply to the `eks` provisioner"),
        ("spec", "strategy: {type: rolling}", "`rollingUpdate`"),
        ("eks", "minSize: 4", "below `minSize` (4)"),
        ("eks", "maxSize: null", "maxSize` is required"),
    ];
    for (section, fields, words) in cases {
        assert_refused(&file(&[(section, fields)]), words);
    }
    for other in [
        "spotPrice: 1",
        "mixedInstancesPolicy: {instancePool: SubFamilyFlexible}",
    ] {
        assert_refused(
            &file(&[("eks", "warmPool: {maxSize: -1}"), ("configuration", other)]),
            "warm pool holds",
        );
    }
}

#[test]
fn settings_that_act_otherwise_than_written_get_a_warning() {
    #[rustfmt::skip]
    let cases = [
        ("eks", "type: LaunchConfiguration", "read as `LaunchTemplate`"),
        ("eks", "minSize: null, maxSize: null", "has no machines"),
        ("spec", "strategy: {type: managed}", "replaces the nodes itself"),
        ("spec", "strategy: {type: CRD, crd: {crdName: upgrades, spec: '{{ .Name }}'}}", "replaces the nodes itself"),
        ("metadata", &annotations(&["custom-networking-host-pods: 3"]), "without custom networking"),
        ("configuration", "suspendProcesses: [all]", "suspends Launch and Terminate"),
        ("configuration", "roleName: a, managedPolicies: [b]", "never changed"),
        ("configuration", "labels: {node.kubernetes.io/role: other}", "always set to `web`"),
        ("configuration", "metadataOptions: {httpEndpoint: disabled}", "need to join"),
    ];
    for (section, fields, words) in cases {
        warned(&file(&[(section, fields)]), words);
    }
}
