//! What a caller may do, by its access policies and by the RoleBindings of a namespace.

use http::Method;
use serde_json::Value;

use super::{Query, Target};
use crate::kubernetes::object::Object;
use crate::kubernetes::policy;
use crate::kubernetes::simulated::status::Refusal;
use crate::kubernetes::simulated::store::{Kind, Store};
use crate::provider::KubernetesUser;

pub(super) fn check(
    store: &Store,
    user: &KubernetesUser,
    method: &Method,
    target: &Target,
    query: &Query,
) -> Result<(), Refusal> {
    let read_only = method == Method::GET;
    let verb = verb(method, target, query);
    let grants = |role: &Value| match (role["kind"].text(), role["name"].text()) {
        ("ClusterRole", "cluster-admin" | "admin" | "edit") => true,
        ("ClusterRole", "view") => read_only,
        ("Role", name) => store
            .get(Kind::Role, target.namespace, name)
            .is_ok_and(|role| {
                let mut rules = role["rules"].items().iter();
                rules.any(|rule| covers(rule, verb, target))
            }),
        _ => false,
    };
    let is_user = |subject: &Value| match subject["kind"].text() {
        "User" => subject["name"] == user.name,
        "Group" => user.groups.iter().any(|group| subject["name"] == *group),
        _ => false,
    };
    let is_allowed = policy::allows(&user.groups, target.kind.is_namespaced(), read_only)
        || store.list(Kind::RoleBinding).any(|binding| {
            binding.namespace() == target.namespace
                && binding["subjects"].items().iter().any(is_user)
                && grants(&binding["roleRef"])
        });
    is_allowed.then_some(()).ok_or_else(|| {
        let (plural, name) = (target.kind.plural(), &user.name);
        Refusal::forbidden(format!(
            "{plural} is forbidden: User {name:?} cannot {method} it"
        ))
    })
}

fn verb(method: &Method, target: &Target, query: &Query) -> &'static str {
    match *method {
        Method::GET if query.flag("watch") => "watch",
        Method::GET if target.name.is_empty() => "list",
        Method::GET => "get",
        Method::POST => "create",
        Method::PUT => "update",
        Method::PATCH => "patch",
        _ => "delete",
    }
}

fn covers(rule: &Value, verb: &str, target: &Target) -> bool {
    let lists = |list: &str, wanted: &str| {
        let mut items = rule[list].items().iter();
        items.any(|item| item == "*" || item == wanted)
    };
    let resource = format!("{}/{}", target.kind.plural(), target.subresource);
    let names = rule["resourceNames"].items();
    lists("verbs", verb)
        && lists("apiGroups", target.kind.group())
        && lists("resources", resource.trim_end_matches('/'))
        && (names.is_empty() || names.iter().any(|name| name == target.name))
}
