//! The machines' identities, which can use their parts of the bucket and nothing else.

use std::collections::BTreeSet;

use clusterwright_engine::Handle;
use clusterwright_kubeadm::Design;
use clusterwright_spec::Tags;
use serde_json::json;

use crate::Aws;
use crate::iam::{InstanceProfile, InstanceProfileSpec, Policy, RoleSpec};

pub(super) const CONTROL_PLANE: &str = "control-machines";
pub(super) const WORKERS: &str = "worker-machines";

const LONGEST_NAME: usize = 64;

/// An instance profile, whose name is known before it exists.
#[derive(Clone)]
pub(super) struct Profile {
    pub(super) name: String,
    pub(super) handle: Handle<InstanceProfile>,
}

/// The control plane's and the workers'.
pub(super) fn add(aws: &Aws, design: &mut Design<'_, Aws>) -> [Profile; 2] {
    let grants = design.grants();
    let allow = |action: &str, name: &str| {
        let arn = format!("arn:{}:s3:::{}/{name}", aws.partition.name(), grants.bucket);
        json!({"Effect": "Allow", "Action": action, "Resource": arn})
    };
    let for_control_plane = vec![
        allow("s3:GetObject", &format!("{}*", grants.control_plane_reads)),
        allow("s3:PutObject", &format!("{}*", grants.control_plane_writes)),
    ];
    let for_workers = vec![allow("s3:GetObject", &grants.workers_read)];
    [(CONTROL_PLANE, for_control_plane), (WORKERS, for_workers)].map(|(part, statements)| {
        let (name, authority) = (aws.unique_name(part, LONGEST_NAME), design.authority());
        let policy = Policy(json!({"Version": "2012-10-17", "Statement": statements}));
        let role = RoleSpec {
            is_pathless: false,
            name: name.clone(),
            trust: Policy::trusting(&aws.partition.ec2_principal(), &["sts:AssumeRole"]),
            boundary: None,
            attached: BTreeSet::new(),
            inline: [("cluster-folder".to_owned(), policy)].into(),
            lingering: Vec::new(),
            tags: Tags::new(),
        };
        let role = design.graph.add(part, move |inputs| {
            inputs.after(&authority);
            role.clone()
        });
        let it = name.clone();
        let handle = design.graph.add(part, move |inputs| {
            inputs.after(&role);
            InstanceProfileSpec {
                name: it.clone(),
                role: it.clone(),
                tags: Tags::new(),
            }
        });
        Profile { name, handle }
    })
}
