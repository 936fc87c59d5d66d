//! The sandbox's own way into an API server, past the public endpoint and the cloud's tokens.

use std::net::SocketAddr;
use std::time::Duration;

use http::{Method, StatusCode, header};
use serde_json::{Value, json};

use super::credentials::Credentials;
use crate::error::{Context, Error, Result};
use crate::kubernetes::object::Object;
use crate::loopback;

const TIMEOUT: Duration = Duration::from_secs(30);
const JSON: &str = "application/json";
const APPLY: &str = "application/apply-patch+yaml";
pub(super) const MERGE: &str = "application/merge-patch+json";
pub(super) const STRATEGIC: &str = "application/strategic-merge-patch+json";

#[derive(Clone)]
pub(super) struct Client {
    http: reqwest::Client,
    address: SocketAddr,
    token: String,
}

impl Client {
    pub(super) fn new(address: SocketAddr, keys: &Credentials) -> Result<Self> {
        let authority = reqwest::Certificate::from_pem(keys.authority.as_bytes());
        let http = loopback::client(vec![authority.context("read the cluster's authority")?])?;
        Ok(Self {
            http,
            address,
            token: keys.token.clone(),
        })
    }

    pub(super) async fn is_ok(&self, path: &str) -> bool {
        let response = self
            .request(Method::GET, path)
            .timeout(TIMEOUT)
            .send()
            .await;
        response.is_ok_and(|response| response.status().is_success())
    }

    pub(super) async fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, None, &[]).await
    }

    /// The current state of `object`, unless it is gone.
    pub(super) async fn find(&self, object: &Value) -> Result<Option<Value>> {
        let path = format!("{}/{}", collection(object), object.name());
        let found = self
            .send(Method::GET, &path, None, &[StatusCode::NOT_FOUND])
            .await?;
        Ok((found["kind"] == object["kind"]).then_some(found))
    }

    /// Creates `object`, unless its name is taken.
    pub(super) async fn create(&self, object: &Value) -> Result<Value> {
        let (path, body) = (collection(object), Some((JSON, object)));
        self.send(Method::POST, &path, body, &[StatusCode::CONFLICT])
            .await
    }

    /// Patches `object`, or a subresource such as `/status`, unless it is gone.
    pub(super) async fn patch(
        &self,
        object: &Value,
        subresource: &str,
        content_type: &str,
        patch: &Value,
    ) -> Result<Value> {
        let path = format!("{}/{}{subresource}", collection(object), object.name());
        let body = Some((content_type, patch));
        self.send(Method::PATCH, &path, body, &[StatusCode::NOT_FOUND])
            .await
    }

    /// Applies `manifest` on the server side, by force.
    pub(super) async fn apply(&self, manager: &str, manifest: &Value) -> Result<Value> {
        let path = format!("{}/{}", collection(manifest), manifest.name());
        let path = format!("{path}?fieldManager={manager}&force=true");
        self.send(Method::PATCH, &path, Some((APPLY, manifest)), &[])
            .await
    }

    /// Puts `pod` on a node, unless it has one or is gone.
    pub(super) async fn bind(&self, pod: &Value, node: &str) -> Result<Value> {
        let path = format!("{}/{}/binding", collection(pod), pod.name());
        let metadata = json!({"name": pod.name(), "uid": pod.uid()});
        let binding = json!({"metadata": metadata, "target": {"kind": "Node", "name": node}});
        let harmless = [StatusCode::NOT_FOUND, StatusCode::CONFLICT];
        self.send(Method::POST, &path, Some((JSON, &binding)), &harmless)
            .await
    }

    /// Evicts `pod`, unless it is gone or its budgets refuse.
    pub(super) async fn evict(&self, pod: &Value) -> Result<Value> {
        let path = format!("{}/{}/eviction", collection(pod), pod.name());
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod.name()},
            "deleteOptions": {"preconditions": {"uid": pod.uid()}},
        });
        let harmless = [
            StatusCode::NOT_FOUND,
            StatusCode::CONFLICT,
            StatusCode::TOO_MANY_REQUESTS,
            // The answer for a pod with two budgets.
            StatusCode::INTERNAL_SERVER_ERROR,
        ];
        self.send(Method::POST, &path, Some((JSON, &eviction)), &harmless)
            .await
    }

    /// Sends a merge patch that holds a `resourceVersion`, and accepts that it may be too late.
    pub(super) async fn offer(
        &self,
        object: &Value,
        subresource: &str,
        patch: &Value,
    ) -> Result<Value> {
        let path = format!("{}/{}{subresource}", collection(object), object.name());
        let harmless = [StatusCode::NOT_FOUND, StatusCode::CONFLICT];
        self.send(Method::PATCH, &path, Some((MERGE, patch)), &harmless)
            .await
    }

    /// Deletes `object` with no grace period, unless it is gone or has been replaced.
    pub(super) async fn delete(&self, object: &Value) -> Result<Value> {
        let path = format!("{}/{}", collection(object), object.name());
        let options = json!({
            "gracePeriodSeconds": 0,
            "preconditions": {"uid": object["metadata"]["uid"]},
        });
        let harmless = [StatusCode::NOT_FOUND, StatusCode::CONFLICT];
        self.send(Method::DELETE, &path, Some((JSON, &options)), &harmless)
            .await
    }

    /// Starts a request whose body may never end.
    pub(super) async fn stream(&self, path: &str) -> Result<reqwest::Response> {
        self.request(Method::GET, path).send().await.context(path)
    }

    fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        let url = format!("https://{}{path}", self.address);
        self.http.request(method, url).bearer_auth(&self.token)
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &Value)>,
        harmless: &[StatusCode],
    ) -> Result<Value> {
        let action = format!("{method} {path}");
        let mut request = self.request(method, path).timeout(TIMEOUT);
        if let Some((content_type, body)) = body {
            request = request
                .header(header::CONTENT_TYPE, content_type)
                .json(body);
        }
        let response = request.send().await.context(&action)?;
        let status = response.status();
        let answer: Value = response.json().await.context(&action)?;
        if status.is_success() || harmless.contains(&status) {
            return Ok(answer);
        }
        Err(Error::Failed {
            action,
            cause: answer["message"].text().to_owned(),
        })
    }
}

/// The path of the collection that holds `object`. Every kind used here has a regular plural.
pub(super) fn collection(object: &Value) -> String {
    let kind = object["kind"].text().to_lowercase();
    let plural = format!("{kind}{}", if kind.ends_with('s') { "es" } else { "s" });
    let group = match object["apiVersion"].text() {
        "v1" => "/api/v1".to_owned(),
        version => format!("/apis/{version}"),
    };
    match object.namespace() {
        "" => format!("{group}/{plural}"),
        namespace => format!("{group}/namespaces/{namespace}/{plural}"),
    }
}
