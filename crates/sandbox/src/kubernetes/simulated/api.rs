//! The REST interface: paths, verbs and paging.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::{Method, Request, StatusCode, header};
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::status::{Answer, Refusal, success};
use super::store::{Kind, Store, check_preconditions, check_shape};
use super::{budgets, patch, selector};
use crate::kubernetes::object::Object;
use crate::kubernetes::policy;
use crate::provider::KubernetesUser;

type Query = BTreeMap<String, String>;

/// What a path names. The parts that it leaves out are empty.
struct Target<'a> {
    kind: Kind,
    namespace: &'a str,
    name: &'a str,
    subresource: &'a str,
}

impl<'a> Target<'a> {
    fn parse(path: &'a str) -> Option<Self> {
        let segments: Vec<_> = path.trim_matches('/').split('/').collect();
        let (api_version, rest) = match segments.as_slice() {
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return None,
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] => (*namespace, rest),
            _ => ("", rest),
        };
        let part = |index: usize| rest.get(index).copied().unwrap_or_default();
        let kind = Kind::ALL
            .into_iter()
            .find(|kind| kind.api_version() == api_version && kind.plural() == part(0))?;
        let known = matches!(
            (kind, part(2)),
            (_, "" | "status") | (Kind::Pod, "eviction")
        );
        let in_scope = kind != Kind::Node || namespace.is_empty();
        (known && in_scope && rest.len() <= 3).then(|| Self {
            kind,
            namespace,
            name: part(1),
            subresource: part(2),
        })
    }

    fn find(&self, store: &Store) -> Result<Value, Refusal> {
        store.get(self.kind, self.namespace, self.name).cloned()
    }
}

pub(super) fn serve(
    cluster: &mut Cluster,
    user: &KubernetesUser,
    request: &Request<Bytes>,
) -> Answer {
    let path = request.uri().path();
    if path.trim_end_matches('/') == "/version" {
        return Ok((StatusCode::OK, version(cluster)));
    }
    let target = Target::parse(path)
        .ok_or_else(|| Refusal::not_found("the server could not find the requested resource"))?;
    let method = request.method();
    if !policy::allows(
        &user.groups,
        target.kind != Kind::Node,
        method == Method::GET,
    ) {
        let plural = target.kind.plural();
        let message = format!(
            "{plural} is forbidden: User {:?} cannot {method} it",
            user.name
        );
        return Err(Refusal::new(StatusCode::FORBIDDEN, "Forbidden", message));
    }
    let query = request.uri().query().unwrap_or_default();
    let query: Query = form_urlencoded::parse(query.as_bytes())
        .into_owned()
        .collect();
    let body = match request.body().as_ref() {
        [] => Value::Null,
        bytes => serde_json::from_slice(bytes).map_err(Refusal::bad_request)?,
    };
    let options = if target.subresource == "eviction" {
        &body["deleteOptions"]
    } else {
        &body
    };
    let store = if query.contains_key("dryRun") || !options["dryRun"].items().is_empty() {
        &mut cluster.store.clone()
    } else {
        &mut cluster.store
    };

    match (method, target.name, target.subresource) {
        (&Method::GET, "", _) if !query.contains_key("watch") => list(store, &target, &query),
        (&Method::POST, "", _) => create(store, &target, body),
        (_, "", _) => Err(unsupported(request)),
        (&Method::GET, _, "" | "status") => Ok((StatusCode::OK, target.find(store)?)),
        (&Method::PUT, _, "" | "status") => update(store, &target, body),
        (&Method::PATCH, _, "" | "status") => {
            let content_type = request.headers().get(header::CONTENT_TYPE);
            let content_type = content_type.and_then(|value| value.to_str().ok());
            let mut object = target.find(store)?;
            patch::apply(content_type.unwrap_or_default(), &mut object, body)?;
            update(store, &target, object)
        }
        (&Method::DELETE, _, "") => Ok((StatusCode::OK, delete(store, &target, options)?)),
        (&Method::POST, _, "eviction") => {
            if body.name() != target.name {
                let message = "name in URL does not match name in Eviction object";
                return Err(Refusal::bad_request(message));
            }
            budgets::check_eviction(store, &target.find(store)?)?;
            delete(store, &target, options)?;
            success(StatusCode::CREATED)
        }
        _ => Err(unsupported(request)),
    }
}

fn unsupported(request: &Request<Bytes>) -> Refusal {
    let message = format!("{} {} is not simulated", request.method(), request.uri());
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "MethodNotAllowed", message)
}

fn version(cluster: &Cluster) -> Value {
    let (major, minor) = cluster.hosted.version.split_once('.').unwrap_or_default();
    json!({
        "major": major,
        "minor": minor,
        "gitVersion": cluster.git_version(),
        "gitCommit": "",
        "gitTreeState": "clean",
        "buildDate": "",
        "goVersion": "",
        "compiler": "gc",
        "platform": "linux/amd64",
    })
}

fn list(store: &Store, target: &Target, query: &Query) -> Answer {
    let parameter = |name| query.get(name).map_or("", String::as_str);
    let labels = selector::parse(parameter("labelSelector"))?;
    let fields = selector::parse(parameter("fieldSelector"))?;
    let mut pointers = Vec::new();
    for expression in fields["matchExpressions"].items() {
        let field = expression["key"].text();
        match (target.kind, field) {
            (_, "metadata.name" | "metadata.namespace")
            | (Kind::Pod, "spec.nodeName" | "status.phase")
            | (Kind::Service, "spec.type") => {
                pointers.push((field, format!("/{}", field.replace('.', "/"))));
            }
            _ => {
                return Err(Refusal::bad_request(format!(
                    "field label not supported: {field}"
                )));
            }
        }
    }
    let mut matching = store.list(target.kind).filter(|object| {
        let value = |pointer| object.pointer(pointer).map_or("", Object::text);
        let values = pointers
            .iter()
            .map(|(field, pointer)| (*field, value(pointer)));
        (target.namespace.is_empty() || object.namespace() == target.namespace)
            && object.full_name().as_str() > parameter("continue")
            && selector::matches(&labels, &object["metadata"]["labels"])
            && selector::matches(&fields, &values.collect())
    });
    let limit = match parameter("limit") {
        "" | "0" => usize::MAX,
        limit => limit.parse().map_err(Refusal::bad_request)?,
    };
    let items: Vec<_> = matching.by_ref().take(limit).collect();
    let mut metadata = json!({"resourceVersion": store.revision.to_string()});
    if let (Some(last), Some(_)) = (items.last(), matching.next()) {
        metadata["continue"] = json!(last.full_name());
    }
    let list = json!({
        "apiVersion": target.kind.api_version(),
        "kind": format!("{:?}List", target.kind),
        "metadata": metadata,
        "items": items,
    });
    Ok((StatusCode::OK, list))
}

fn create(store: &mut Store, target: &Target, mut object: Value) -> Answer {
    check_shape(&object)?;
    if !["", target.namespace].contains(&object.namespace()) {
        let message = "the namespace of the object does not match the namespace of the request";
        return Err(Refusal::bad_request(message));
    }
    if target.kind != Kind::Node {
        object["metadata"]["namespace"] = json!(target.namespace);
    }
    Ok((StatusCode::CREATED, store.create(target.kind, object)?))
}

fn update(store: &mut Store, target: &Target, sent: Value) -> Answer {
    let old = target.find(store)?;
    check_shape(&sent)?;
    check_preconditions(&old, &sent["metadata"])?;
    if sent.name() != old.name() {
        return Err(Refusal::bad_request("the name of an object cannot change"));
    }
    let writable: &[&str] = match target.subresource {
        "status" => &["/status"],
        _ => &[
            "/spec",
            "/metadata/labels",
            "/metadata/annotations",
            "/metadata/finalizers",
            "/metadata/ownerReferences",
        ],
    };
    let mut new = old.clone();
    for pointer in writable {
        let (parent, field) = pointer.rsplit_once('/').unwrap_or_default();
        if let Some(Value::Object(parent)) = new.pointer_mut(parent) {
            match sent.pointer(pointer) {
                Some(value) => parent.insert(field.to_owned(), value.clone()),
                None => parent.remove(field),
            };
        }
    }
    Ok((StatusCode::OK, store.update(target.kind, &old, new)))
}

fn delete(store: &mut Store, target: &Target, options: &Value) -> Result<Value, Refusal> {
    let object = target.find(store)?;
    check_preconditions(&object, &options["preconditions"])?;
    Ok(store.delete(target.kind, &object, options["gracePeriodSeconds"].as_u64()))
}
