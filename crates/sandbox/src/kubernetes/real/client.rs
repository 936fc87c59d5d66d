//! The sandbox's own way into an API server, past the public endpoint and the cloud's tokens.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::{Method, StatusCode, header};
use serde_json::{Value, json};

use super::credentials::Credentials;
use crate::error::{Context, Error, Result};
use crate::kubernetes::object::Object;
use crate::loopback;

const TIMEOUT: Duration = Duration::from_secs(30);
const JSON: &str = "application/json";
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

    /// Lists a kind of the core group. Unlike the API's, these items name their kind.
    pub(super) async fn list(&self, kind: &str) -> Result<Vec<Value>> {
        let blank = json!({"apiVersion": "v1", "kind": kind});
        let mut items = self.get(&collection(&blank)).await?["items"]
            .items()
            .to_vec();
        for item in &mut items {
            json_patch::merge(item, &blank);
        }
        Ok(items)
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

    /// Sets `changed` whenever an object of a core kind, such as `pods`, may have changed.
    pub(super) async fn watch(&self, plural: &str, changed: &AtomicBool) -> Infallible {
        let path = format!("/api/v1/{plural}?watch=true&resourceVersion=0");
        loop {
            if let Ok(mut events) = self.request(Method::GET, &path).send().await {
                while let Ok(Some(_)) = events.chunk().await {
                    changed.store(true, Ordering::Relaxed);
                }
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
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
fn collection(object: &Value) -> String {
    let plural = format!("{}s", object["kind"].text().to_lowercase());
    let group = match object["apiVersion"].text() {
        "v1" => "/api/v1".to_owned(),
        version => format!("/apis/{version}"),
    };
    match object.namespace() {
        "" => format!("{group}/{plural}"),
        namespace => format!("{group}/namespaces/{namespace}/{plural}"),
    }
}
