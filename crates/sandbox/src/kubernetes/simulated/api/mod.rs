//! The REST interface: paths and verbs.

mod access;
mod discovery;
pub(super) mod eviction;
mod list;
mod logs;
mod metrics;
mod patch;
mod selection;
mod watch;
mod write;

use std::collections::BTreeMap;

use bytes::Bytes;
use http::{Method, Request, StatusCode, header};
use serde_json::{Value, json};

use self::selection::Selection;
pub(super) use self::watch::Watch;
use super::cluster::Cluster;
use super::controllers::namespaces;
use super::status::{Answer, NO_SUCH_PAGE, Refusal, success};
use super::store::{Kind, Store, Stored, check_preconditions};
use crate::kubernetes::object::Object;
use crate::provider::KubernetesUser;

const APPLY: &str = "application/apply-patch+yaml";

pub(super) enum Reply {
    Now(StatusCode, String),
    /// Plain text, with status 200.
    Text(String),
    Later(Box<Watch>),
}

struct Query(BTreeMap<String, String>);

impl Query {
    fn of(request: &Request<Bytes>) -> Self {
        let text = request.uri().query().unwrap_or_default();
        Self(
            form_urlencoded::parse(text.as_bytes())
                .into_owned()
                .collect(),
        )
    }

    fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn flag(&self, name: &str) -> bool {
        !matches!(self.text(name), "" | "0" | "false")
    }

    /// Zero means the same as no number.
    fn number(&self, name: &str) -> Result<Option<u32>, Refusal> {
        match self.text(name) {
            "" | "0" => Ok(None),
            text => text.parse().map(Some).map_err(Refusal::bad_request),
        }
    }
}

/// What a path names. The parts that it leaves out are empty.
struct Target<'a> {
    kind: Kind,
    api_version: String,
    namespace: &'a str,
    name: &'a str,
    subresource: &'a str,
}

impl<'a> Target<'a> {
    fn parse(store: &Store, path: &'a str) -> Option<Self> {
        let segments: Vec<_> = path.trim_matches('/').split('/').collect();
        let (api_version, rest) = match segments.as_slice() {
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return None,
        };
        let (namespace, rest) = match rest {
            ["namespaces", _] | ["namespaces", _, "status"] => ("", rest),
            ["namespaces", namespace, rest @ ..] => (*namespace, rest),
            _ => ("", rest),
        };
        let part = |index: usize| rest.get(index).copied().unwrap_or_default();
        let kind = store.kind_at(&api_version, part(0))?;
        let known = matches!(
            (kind, part(2)),
            (_, "" | "status") | (Kind::Pod, "eviction" | "log")
        );
        let in_scope = kind.is_namespaced() || namespace.is_empty();
        (known && in_scope && rest.len() <= 3).then(|| Self {
            kind,
            api_version,
            namespace,
            name: part(1),
            subresource: part(2),
        })
    }

    fn find(&self, store: &Store) -> Result<Stored, Refusal> {
        store.get(self.kind, self.namespace, self.name)
    }
}

pub(super) fn is_watch(request: &Request<Bytes>) -> bool {
    request.method() == Method::GET && Query::of(request).flag("watch")
}

pub(super) fn serve(
    cluster: &mut Cluster,
    user: &KubernetesUser,
    request: &Request<Bytes>,
) -> Result<Reply, Refusal> {
    let path = request.uri().path();
    if path.trim_end_matches('/') == "/version" {
        return Ok(Reply::Now(StatusCode::OK, version(cluster).to_string()));
    }
    if path == "/metrics" {
        return metrics::read(cluster, user).map(Reply::Text);
    }
    if let Some(document) = discovery::document(&cluster.store, path) {
        return Ok(Reply::Now(StatusCode::OK, document.to_string()));
    }
    if is_in_unknown_group(&cluster.store, path) {
        return Ok(Reply::Now(StatusCode::NOT_FOUND, NO_SUCH_PAGE.to_owned()));
    }
    let target = Target::parse(&cluster.store, path)
        .ok_or_else(|| Refusal::not_found("the server could not find the requested resource"))?;
    let method = request.method();
    let query = Query::of(request);
    access::check(&cluster.store, user, method, &target, &query)?;
    if method == Method::GET && target.subresource == "log" {
        let pod = target.find(&cluster.store)?;
        return logs::read(&pod, &query).map(Reply::Text);
    }
    let (code, body) = if method == Method::GET && target.name.is_empty() {
        let selection = Selection::new(&target, &query)?;
        if query.flag("watch") {
            let watch = Watch::new(&cluster.store, selection, &query)?;
            return Ok(Reply::Later(Box::new(watch)));
        }
        list::page(&cluster.store, &selection, &query)?
    } else {
        serve_object(cluster, &target, &query, request)?
    };
    Ok(Reply::Now(
        code,
        target.kind.convert(body, &target.api_version),
    ))
}

fn is_in_unknown_group(store: &Store, path: &str) -> bool {
    path.strip_prefix("/apis/").is_some_and(|rest| {
        let mut below = store.served().filter_map(|(_, it)| rest.strip_prefix(it));
        !below.any(|it| it.starts_with('/'))
    })
}

fn header_text(request: &Request<Bytes>, name: header::HeaderName) -> &str {
    let value = request.headers().get(name);
    value.and_then(|it| it.to_str().ok()).unwrap_or_default()
}

/// Who a write other than an apply is put down to.
fn manager<'a>(query: &'a Query, request: &'a Request<Bytes>) -> &'a str {
    let program = header_text(request, header::USER_AGENT).split('/').next();
    let mut names = [query.text("fieldManager")].into_iter().chain(program);
    names.find(|name| !name.is_empty()).unwrap_or("unknown")
}

fn serve_object(
    cluster: &mut Cluster,
    target: &Target,
    query: &Query,
    request: &Request<Bytes>,
) -> Answer {
    let body = match request.body().as_ref() {
        [] => Value::Null,
        bytes => serde_json::from_slice(bytes).map_err(Refusal::bad_request)?,
    };
    let options = if target.subresource == "eviction" {
        &body["deleteOptions"]
    } else {
        &body
    };
    let dry_run = query.flag("dryRun") || !options["dryRun"].items().is_empty();
    let store = if dry_run {
        &mut cluster.store.clone()
    } else {
        &mut cluster.store
    };
    let grace = options["gracePeriodSeconds"].as_u64();
    let (manager, content_type) = (
        manager(query, request),
        header_text(request, header::CONTENT_TYPE),
    );

    let object = match (request.method(), target.name, target.subresource) {
        (&Method::POST, "", _) => {
            let created = write::create(store, target, manager, body)?;
            return Ok((StatusCode::CREATED, created.to_string()));
        }
        (_, "", _) => return Err(unsupported(request)),
        (&Method::GET, _, "" | "status") => target.find(store)?,
        (&Method::PUT, _, "" | "status") => write::update(store, target, manager, &body)?,
        (&Method::PATCH, _, "") if content_type == APPLY => {
            let (manager, force) = (query.text("fieldManager"), query.flag("force"));
            return write::apply(store, target, manager, force, body);
        }
        (&Method::PATCH, _, "" | "status") => {
            let mut object = target.find(store)?.json.clone();
            patch::apply(content_type, &mut object, body)?;
            write::update(store, target, manager, &object)?
        }
        (&Method::DELETE, name, "")
            if target.kind == Kind::Namespace && namespaces::PERMANENT.contains(&name) =>
        {
            let cause = "is forbidden: this namespace may not be deleted";
            return Err(Refusal::forbidden(format!("namespaces {name:?} {cause}")));
        }
        (&Method::DELETE, _, "") => {
            let object = target.find(store)?;
            check_preconditions(&object, &options["preconditions"])?;
            if !dry_run {
                cluster.monitor.note_disruption(store, &object);
            }
            store.delete(&object, grace)
        }
        (&Method::POST, _, "eviction") => {
            if body.name() != target.name {
                let message = "name in URL does not match name in Eviction object";
                return Err(Refusal::bad_request(message));
            }
            let pod = target.find(store)?;
            eviction::admit(store, &pod)?;
            check_preconditions(&pod, &options["preconditions"])?;
            store.delete(&pod, grace);
            return success(StatusCode::CREATED);
        }
        _ => return Err(unsupported(request)),
    };
    Ok((StatusCode::OK, object.to_string()))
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
        "gitVersion": cluster.store.version,
        "gitCommit": "",
        "gitTreeState": "clean",
        "buildDate": "",
        "goVersion": "",
        "compiler": "gc",
        "platform": "linux/amd64",
    })
}
