//! Calls to the JSON APIs that the SDK has no HTTP client for.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use clusterwright_engine::{Error, Fault, Pace, Result};
use clusterwright_k8s::Transport;
use google_cloud_auth::credentials::CacheableResource;
use google_cloud_gax::error::Error as SdkError;
use google_cloud_gax::error::rpc::Status;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{Extensions, HeaderMap, Method, Request, Response, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::access::Service;
use super::error::no_credentials;
use super::{Gce, resending};

pub(super) const ATTEMPT_TIMEOUT: Duration = Duration::from_mins(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(crate) struct Call {
    action: &'static str,
    method: Method,
    target: String,
    body: Bytes,
}

impl Call {
    pub(crate) fn new(action: &'static str, method: Method, target: String) -> Self {
        Self {
            action,
            method,
            target,
            body: Bytes::new(),
        }
    }

    pub(crate) fn get(action: &'static str, path: String) -> Self {
        Self::new(action, Method::GET, path)
    }

    pub(crate) fn post(action: &'static str, path: String) -> Self {
        Self::new(action, Method::POST, path)
    }

    #[must_use]
    pub(crate) fn query(mut self, name: &str, value: &str) -> Self {
        let joint = if self.target.contains('?') { '&' } else { '?' };
        self.target += &format!("{joint}{name}={}", encode(value));
        self
    }

    #[must_use]
    pub(crate) fn body(self, body: impl Into<Bytes>) -> Self {
        let body = body.into();
        Self { body, ..self }
    }

    pub(super) async fn authorised_for(&self, service: &Service) -> Result<Request<Bytes>> {
        let credentials = service.credentials.headers(Extensions::new()).await;
        let mut headers = match credentials.map_err(|it| no_credentials(&it))? {
            CacheableResource::New { data, .. } => data,
            CacheableResource::NotModified => HeaderMap::new(),
        };
        if self.method != Method::GET {
            headers.insert(CONTENT_LENGTH, self.body.len().into());
            headers.insert(
                CONTENT_TYPE,
                http::HeaderValue::from_static("application/json"),
            );
        }
        let request = Request::builder().method(&self.method);
        let request = request.uri(format!("{}{}", service.endpoint, self.target));
        let mut request = (request.body(self.body.clone()))
            .map_err(|it| Error::invalid(format!("cannot call {}: {it}", self.action)))?;
        *request.headers_mut() = headers;
        Ok(request)
    }

    /// Sends it to Cloud Storage. A status among `expected` is no error.
    pub(crate) async fn send(&self, gce: &Gce, expected: &[StatusCode]) -> Result<Response<Bytes>> {
        let request = self.authorised_for(&gce.access.storage).await?;
        let attempt = || async {
            let reply = (gce.access.transport)(request.clone()).await;
            let reply = reply.map_err(SdkError::io)?;
            if reply.status().is_success() || expected.contains(&reply.status()) {
                return Ok(reply);
            }
            // A download's errors are plain text.
            let plain = || Status::default().set_message(String::from_utf8_lossy(reply.body()));
            let status = Status::try_from(reply.body()).unwrap_or_else(|_| plain());
            let code = Some(reply.status().as_u16());
            Err(SdkError::service_with_http_metadata(status, code, None))
        };
        // The quicker pace, since a lease's renewal has only a minute to get through.
        resending(self.action, Pace::polling(), attempt).await
    }

    pub(crate) async fn read<T: DeserializeOwned>(&self, gce: &Gce) -> Result<T> {
        self.decode(&self.send(gce, &[]).await?)
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self, reply: &Response<Bytes>) -> Result<T> {
        serde_json::from_slice(reply.body()).map_err(|error| {
            let message = format!("the reply to {} is unreadable: {error}", self.action);
            Error::new(Fault::OutcomeUnknown, message)
        })
    }
}

pub(super) fn encode(part: &str) -> String {
    utf8_percent_encode(part, RESERVED).to_string()
}

pub(super) fn network(may_use_proxy: bool) -> Transport {
    let client = Arc::new(OnceCell::new());
    Arc::new(move |request| {
        let client = Arc::clone(&client);
        Box::pin(async move {
            let build = || async {
                let builder = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT);
                let builder = builder.timeout(ATTEMPT_TIMEOUT);
                if may_use_proxy {
                    builder
                } else {
                    builder.no_proxy()
                }
                .build()
            };
            let client = client.get_or_try_init(build).await?;
            let reply = client.execute(request.try_into()?).await?;
            let (status, headers) = (reply.status(), reply.headers().clone());
            let mut reply = Response::new(reply.bytes().await?);
            (*reply.status_mut(), *reply.headers_mut()) = (status, headers);
            Ok(reply)
        })
    })
}
