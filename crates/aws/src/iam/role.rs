//! Roles, with their attached and inline policies.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_sdk_iam::types;
use clusterwright_engine::{
    Asked, Desired, Diff, Edits, Error, Fault, Found, Id, Resource, Result, Step,
};
use clusterwright_spec::{AuthenticationMode, Tags};

use super::{Policy, get_role, name_in, read_tags, sdk_tags};
use crate::Aws;
use crate::account::{ADOPTED_TAG, Explain, KEY_TAG, every_item, gather, owned, required};
use crate::eks::Cluster;
use crate::nodes::{NodeAccess, drop_mapping};

/// How many managed policies a role can have, unless the account's quota was raised.
const ATTACHMENT_QUOTA: usize = 10;
pub(crate) const INLINE_POLICIES: &str = "inlinePolicies";

#[derive(Debug, Clone)]
pub(crate) struct Role {
    arn: Id<Self>,
    pub(crate) name: String,
    /// New each time that a role of this name is made.
    pub(crate) unique_id: String,
    pub(crate) trust: Policy,
    pub(crate) boundary: Option<String>,
    pub(crate) attached: BTreeSet<String>,
    pub(crate) inline: BTreeMap<String, Policy>,
    /// Whether `inline` is empty only because [`Role::with_inline_policies`] is still to come.
    pub(crate) is_inline_unread: bool,
    pub(crate) tags: Tags,
}

#[derive(Clone)]
pub(crate) struct RoleSpec {
    pub(crate) name: String,
    /// Whether it is made outside our path, so that its ARN follows from its name.
    pub(crate) is_pathless: bool,
    pub(crate) trust: Policy,
    pub(crate) boundary: Option<String>,
    pub(crate) attached: BTreeSet<String>,
    pub(crate) inline: BTreeMap<String, Policy>,
    /// Policies that, if they go, are needed until other steps of the run are done: managed ones by
    /// their ARNs, and inline ones by their names.
    pub(crate) lingering: Vec<String>,
    pub(crate) tags: Tags,
}

impl Role {
    /// Listings omit tags and boundaries, so each role is read by itself.
    pub(crate) async fn read(aws: &Aws, name: String) -> Result<Option<Self>> {
        match Self::read_outline(aws, name).await? {
            Some(role) => role.with_inline_policies(aws, None).await.map(Some),
            None => Ok(None),
        }
    }

    /// Reads those of these names, or else all that it has.
    pub(crate) async fn with_inline_policies(
        self,
        aws: &Aws,
        names: Option<Vec<String>>,
    ) -> Result<Self> {
        let names = match names {
            Some(names) => names,
            None => Self::inline_policy_names(aws, &self.name).await?,
        };
        let policies = names.into_iter().map(|policy| {
            let get = aws
                .iam
                .get_role_policy()
                .role_name(&self.name)
                .policy_name(&policy);
            async move {
                let reply = get.send().await.unless_gone()?;
                reply
                    .map(|it| Ok((policy, Policy::decode(&it.policy_document)?)))
                    .transpose()
            }
        });
        Ok(Self {
            inline: gather(policies).await?.into_iter().collect(),
            is_inline_unread: false,
            ..self
        })
    }

    async fn read_outline(aws: &Aws, name: String) -> Result<Option<Self>> {
        let (role, attached) =
            futures::join!(get_role(aws, &name), Self::attached_policies(aws, &name));
        let Some(role) = role? else {
            return Ok(None);
        };
        let Some(attached) = attached? else {
            return Ok(None);
        };
        Ok(Some(Self {
            inline: BTreeMap::new(),
            is_inline_unread: true,
            attached,
            trust: Policy::decode(role.assume_role_policy_document().unwrap_or("null"))?,
            tags: read_tags(role.tags()),
            unique_id: role.role_id,
            boundary: role
                .permissions_boundary
                .and_then(|it| it.permissions_boundary_arn),
            arn: Id::new(role.arn),
            name,
        }))
    }

    /// Whether the listings by our paths miss it.
    pub(crate) fn is_outside_path(&self) -> bool {
        ![":role/clusterwright/", ":role/clusterwright-controller/"]
            .iter()
            .any(|it| self.arn.as_str().contains(it))
    }

    /// Whether another tool made it. One that is about to be adopted has no marks yet.
    pub(crate) fn is_adopted(&self) -> bool {
        self.is_outside_path()
            && (self.tags.contains_key(ADOPTED_TAG) || !self.tags.contains_key(KEY_TAG))
    }

    /// The names of the account's roles that trust an OIDC provider, given its ARN or its URL.
    pub(crate) async fn trusting(aws: &Aws, provider: &str) -> Result<BTreeSet<String>> {
        let all: Vec<_> = every_item!(aws.iam.list_roles().max_items(1000))
            .await
            .explain()?;
        let trusts = |it: &types::Role| {
            it.assume_role_policy_document()
                .is_some_and(|it| it.contains(name_in(provider)))
        };
        Ok(all
            .into_iter()
            .filter(trusts)
            .map(|it| it.role_name)
            .collect())
    }

    pub(crate) async fn attach(aws: &Aws, role: &str, policy: &str) -> Result<()> {
        let attach = aws.iam.attach_role_policy().role_name(role);
        attach.policy_arn(policy).send().await.explain().map(drop)
    }

    async fn attached_policies(aws: &Aws, role: &str) -> Result<Option<BTreeSet<String>>> {
        let list = aws.iam.list_attached_role_policies().role_name(role);
        let attached: Option<Vec<_>> = every_item!(list).await.unless_gone()?;
        Ok(attached.map(|it| it.into_iter().filter_map(|it| it.policy_arn).collect()))
    }

    async fn inline_policy_names(aws: &Aws, role: &str) -> Result<Vec<String>> {
        let list = aws.iam.list_role_policies().role_name(role);
        Ok(every_item!(list).await.unless_gone()?.unwrap_or_default())
    }

    async fn strip(&self, aws: &Aws, attached: &[String], inline: &[String]) -> Result<()> {
        for arn in attached {
            let detach = aws
                .iam
                .detach_role_policy()
                .role_name(&self.name)
                .policy_arn(arn);
            detach.send().await.unless_gone()?;
        }
        for name in inline {
            let delete = aws
                .iam
                .delete_role_policy()
                .role_name(&self.name)
                .policy_name(name);
            delete.send().await.unless_gone()?;
        }
        Ok(())
    }

    /// Machines may run as the role for as long as it is in an instance profile. Our own has
    /// gone by now, and the one that EKS made for a node group goes with that group.
    async fn ensure_in_no_instance_profile(&self, aws: &Aws) -> Result<()> {
        let list = aws
            .iam
            .list_instance_profiles_for_role()
            .role_name(&self.name);
        let profiles = every_item!(list).await.unless_gone()?;
        let Some(name) = profiles
            .iter()
            .flatten()
            .map(|it| &it.instance_profile_name)
            .next()
        else {
            return Ok(());
        };
        let ends_in_uuid = name.rsplit('-').map(str::len).take(5).eq([12, 4, 4, 4, 8]);
        let fault = if name.starts_with("eks-") && ends_in_uuid {
            Fault::Conflict
        } else {
            Fault::Invalid
        };
        Err(Error::new(fault, format!("the instance profile {name} uses it")).remedy(
            "If no machine needs the role, take it out of that profile and run the command again.",
        ))
    }
}

#[async_trait]
impl Resource for Role {
    type Cloud = Aws;
    const KIND: &str = "iam-role";
    const OUTLIVES: &[&str] = &[NodeAccess::KIND];

    async fn list(aws: &Aws) -> Result<Vec<Found<Self>>> {
        let mut names = BTreeSet::from_iter(aws.purview.iter().flat_map(|it| it.roles.clone()));
        if let Some(register) = &aws.register {
            names.clone_from(&register.roles);
        } else if aws.focus().is_none() {
            let list = aws
                .iam
                .list_roles()
                .path_prefix(aws.iam_path())
                .max_items(1000);
            let roles: Vec<_> = every_item!(list).await.explain()?;
            names.extend(roles.into_iter().map(|it| it.role_name));
        }
        let skips_inline = match &aws.purview {
            Some(purview) => !purview.has_inline_policies,
            None => aws.defers_inline_policies,
        };
        gather(names.into_iter().map(|name| async move {
            let role = match skips_inline {
                true => Self::read_outline(aws, name).await?,
                false => Self::read(aws, name).await?,
            };
            Ok(role.and_then(|role| aws.recognise(role, |role| &role.tags)))
        }))
        .await
    }

    fn id(&self) -> &Id<Self> {
        &self.arn
    }

    fn uses(&self) -> Vec<&str> {
        Vec::from_iter(self.trust.provider())
    }

    async fn delete(&self, step: &Step<Aws>) -> Result<()> {
        let aws = step.cloud();
        self.ensure_in_no_instance_profile(aws).await?;
        // The entry that EKS made for a node role can outlive the group. It is bound to this very
        // role, and would shut out the nodes of a later one with the same name.
        if !aws.destroying
            && !aws.runs_kubeadm
            && let Some(cluster) = Cluster::describe(aws).await?
            && cluster.has_access_entries()
        {
            // A role that was taken over only to be deleted never got an entry, whose end would see to this.
            if aws.is_outside_controllers_path(self.arn.as_str())
                && cluster.authentication != AuthenticationMode::Api
            {
                drop_mapping(aws, self.arn.as_str()).await?;
            }
            let entry = aws.eks.delete_access_entry().cluster_name(&aws.cluster);
            entry.principal_arn(&self.arn).send().await.unless_gone()?;
        }
        // It may have gained policies since the plan.
        let (attached, inline) = futures::try_join!(
            Self::attached_policies(aws, &self.name),
            Self::inline_policy_names(aws, &self.name)
        )?;
        let attached = Vec::from_iter(attached.into_iter().flatten());
        self.strip(aws, &attached, &inline).await?;
        aws.iam
            .delete_role()
            .role_name(&self.name)
            .send()
            .await
            .unless_gone()
            .map(drop)
    }
}

#[async_trait]
impl Desired for RoleSpec {
    type Resource = Role;
    const LISTED_LATE: bool = true;

    fn diff<'a>(&'a self, diff: &mut Diff<'a, Role>) {
        let remedy = "A role cannot be renamed.";
        diff.fixed("name", &self.name, |role| &role.name, remedy);
        diff.set("policies", &self.attached, |role| &role.attached);
        diff.map(INLINE_POLICIES, &self.inline, |role| &role.inline);
        for policy in &self.lingering {
            diff.remove_last("policies", policy);
            diff.remove_last(INLINE_POLICIES, policy);
        }
        // One that another tool made keeps its trust until the file asks for another.
        let is_adopted = diff.live().is_some_and(Role::is_adopted);
        if !is_adopted || diff.ask("trustPolicy", &self.trust) != Asked::AsBefore {
            diff.field("trustPolicy", &self.trust, |role| &role.trust);
        }
        // A boundary that an administrator imposed is not ours to lift.
        if diff.ask("permissionsBoundary", &self.boundary) != Asked::AsBefore
            || self.boundary.is_some()
        {
            diff.field("permissionsBoundary", &self.boundary, |role| &role.boundary);
        }
        diff.map("tags", &self.tags, |role| &role.tags);
    }

    async fn create(&self, step: &Step<Aws>) -> Result<Role> {
        let aws = step.cloud();
        let reply = (aws.iam.create_role().role_name(&self.name))
            .set_path((!self.is_pathless).then(|| aws.iam_path()))
            .assume_role_policy_document(self.trust.text())
            .set_permissions_boundary(self.boundary.clone())
            .set_tags(sdk_tags(owned(step, &self.tags)))
            .send()
            .await
            .explain()?;
        let role = required(reply.role, "the role")?;
        Ok(Role {
            arn: Id::new(role.arn),
            unique_id: role.role_id,
            name: self.name.clone(),
            trust: self.trust.clone(),
            boundary: self.boundary.clone(),
            attached: BTreeSet::new(),
            inline: BTreeMap::new(),
            is_inline_unread: false,
            tags: owned(step, &self.tags),
        })
    }

    async fn update(&self, step: &Step<Aws>, role: &mut Role, edits: &Edits) -> Result<()> {
        let (aws, name) = (step.cloud(), &role.name);
        if edits.has("permissionsBoundary") {
            if let Some(boundary) = &self.boundary {
                let put = aws.iam.put_role_permissions_boundary().role_name(name);
                put.permissions_boundary(boundary).send().await.explain()?;
            } else {
                let delete = aws.iam.delete_role_permissions_boundary().role_name(name);
                delete.send().await.unless_gone()?;
            }
        }
        if edits.has("trustPolicy") {
            let update = aws.iam.update_assume_role_policy().role_name(name);
            update
                .policy_document(self.trust.text())
                .send()
                .await
                .explain()?;
        }
        self.update_policies(aws, role, edits).await?;
        let (written, removed) = (edits.written("tags"), edits.removed("tags"));
        if !removed.is_empty() {
            aws.iam
                .untag_role()
                .role_name(name)
                .set_tag_keys(Some(removed))
                .send()
                .await
                .explain()?;
        }
        if !written.is_empty() {
            aws.iam
                .tag_role()
                .role_name(name)
                .set_tags(sdk_tags(written))
                .send()
                .await
                .explain()?;
        }
        // A postponed edit is made in a second update, which must find nothing else left.
        let is_going = |it: &String| {
            role.attached.contains(it) && !self.attached.contains(it)
                || role.inline.contains_key(it) && !self.inline.contains_key(it)
        };
        if self.lingering.iter().any(is_going) {
            *role = required(Role::read(aws, role.name.clone()).await?, "the role")?;
        }
        Ok(())
    }
}

impl RoleSpec {
    /// Grants before it revokes where the quota allows, so that running nodes lose nothing that
    /// both the old and the new policies give them.
    async fn update_policies(&self, aws: &Aws, role: &Role, edits: &Edits) -> Result<()> {
        let (attach, mut detach) = (edits.written("policies"), edits.removed("policies"));
        if role.attached.len() + attach.len() > ATTACHMENT_QUOTA {
            role.strip(aws, &std::mem::take(&mut detach), &[]).await?;
        }
        for arn in attach.keys() {
            Role::attach(aws, &role.name, arn).await?;
        }
        // Inline policies share one size limit, so those that go or shrink make room first.
        role.strip(aws, &detach, &edits.removed(INLINE_POLICIES))
            .await?;
        let mut written = Vec::from_iter(edits.written(INLINE_POLICIES).into_keys());
        written.sort_by_key(|name| {
            let old = role.inline.get(name);
            old.is_none_or(|old| old.size() < self.inline[name].size())
        });
        for name in &written {
            let put = aws
                .iam
                .put_role_policy()
                .role_name(&role.name)
                .policy_name(name);
            put.policy_document(self.inline[name].text())
                .send()
                .await
                .explain()?;
        }
        Ok(())
    }
}
