//! A client that sends raw HTTP requests.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::{HeaderMap, Request};
use serde_json::Value;

use crate::aws::gateway::routing::SERVICES;
use crate::aws::{ACCESS_KEY_ID, AwsCloud, Settings};
use crate::wire::xml;

/// 2026-01-01T00:00:00Z.
pub(super) const EPOCH: Duration = Duration::from_secs(1_767_225_600);

#[derive(Clone)]
pub(super) struct Client {
    pub(super) cloud: AwsCloud,
    pub(super) region: &'static str,
    pub(super) access_key: String,
    pub(super) session_token: String,
}

pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) raw: String,
    /// The result without its envelope, with XML's wrapped lists as arrays.
    body: Value,
}

impl Client {
    pub(super) fn new() -> Self {
        Self::at_speed(1.0)
    }

    pub(super) fn at_speed(speed: f64) -> Self {
        let cloud = AwsCloud::new(Settings {
            speed,
            seed: 7,
            epoch: SystemTime::UNIX_EPOCH + EPOCH,
        });
        Self {
            cloud,
            region: "us-west-2",
            access_key: ACCESS_KEY_ID.to_owned(),
            session_token: String::new(),
        }
    }

    pub(super) fn in_region(&self, region: &'static str) -> Self {
        Self {
            region,
            ..self.clone()
        }
    }

    /// `route` is a method and a path.
    pub(super) fn request(
        &self,
        service: &str,
        route: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Request<Bytes> {
        let (method, path) = route.split_once(' ').unwrap();
        let credential = format!(
            "AWS4-HMAC-SHA256 Credential={}/20260101/{}/{service}/aws4_request",
            self.access_key, self.region
        );
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header("authorization", credential);
        let request = request.header("x-amz-security-token", &self.session_token);
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        request.body(body.to_owned().into()).unwrap()
    }

    pub(super) fn send(&self, request: Request<Bytes>) -> Answer {
        let (parts, raw) = self.cloud.handle(request).into_parts();
        let body = match xml::read(&raw) {
            Some(Value::Object(root)) => {
                let (name, content) = root.into_iter().next().unwrap();
                unwrap_lists(
                    content
                        .get(name.replace("Response", "Result"))
                        .unwrap_or(&content),
                )
            }
            _ => serde_json::from_slice(&raw).unwrap_or_default(),
        };
        Answer {
            status: parts.status.as_u16(),
            headers: parts.headers,
            raw: String::from_utf8_lossy(&raw).into(),
            body,
        }
    }

    /// `call` is a form without percent-encoding that starts with the action: `DeleteVpc&VpcId=x`.
    pub(super) fn query(&self, service: &str, call: &str) -> Answer {
        let service = SERVICES.iter().find(|known| known.name == service).unwrap();
        let fields = format!("Version={}&Action={call}", service.version.unwrap());
        let pairs = fields
            .split('&')
            .map(|field| field.split_once('=').unwrap());
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs)
            .finish();
        self.send(self.request(service.signing_name, "POST /", &[], &form))
    }

    pub(super) fn ec2(&self, call: &str) -> Answer {
        self.query("ec2", call)
    }

    pub(super) fn iam(&self, call: &str) -> Answer {
        self.query("iam", call)
    }

    /// An EKS call without a body.
    pub(super) fn eks(&self, route: &str) -> Answer {
        self.send(self.request("eks", route, &[], ""))
    }

    /// An EKS call with a body.
    pub(super) fn post(&self, path: &str, body: Value) -> Answer {
        self.send(self.request("eks", &format!("POST {path}"), &[], &body.to_string()))
    }

    pub(super) fn s3(&self, route: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        self.send(self.request("s3", route, headers, body))
    }

    /// The ids of the inventory's items of one kind.
    pub(super) fn live(&self, kind: &str) -> Vec<String> {
        self.cloud
            .inventory()
            .into_iter()
            .filter(|item| item.kind == kind)
            .map(|item| item.id)
            .collect()
    }
}

fn unwrap_lists(value: &Value) -> Value {
    match (value, value.get("item").or(value.get("member"))) {
        (_, Some(Value::Array(items))) | (Value::Array(items), _) => {
            items.iter().map(unwrap_lists).collect()
        }
        (_, Some(item)) => vec![unwrap_lists(item)].into(),
        (Value::Object(members), _) => members
            .iter()
            .map(|(name, member)| (name, unwrap_lists(member)))
            .collect(),
        _ => value.clone(),
    }
}

impl Answer {
    #[track_caller]
    pub(super) fn ok(&self) {
        assert!(self.status < 300, "{}", self.raw);
    }

    /// The part of a successful reply that a JSON pointer names.
    #[track_caller]
    pub(super) fn at(&self, pointer: &str) -> Value {
        self.ok();
        self.body.pointer(pointer).cloned().unwrap_or_default()
    }

    #[track_caller]
    pub(super) fn text(&self, pointer: &str) -> String {
        match self.at(pointer) {
            Value::String(text) => text,
            _ => panic!("no text at {pointer} in {}", self.raw),
        }
    }

    #[track_caller]
    pub(super) fn count(&self, pointer: &str) -> usize {
        let list = self.at(pointer);
        assert!(
            list.is_array() || list == "",
            "no list at {pointer} in {}",
            self.raw
        );
        list.as_array().map_or(0, Vec::len)
    }

    pub(super) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    /// Asserts a refusal whose code or message holds `reason`.
    #[track_caller]
    pub(super) fn fails(&self, reason: &str) {
        let said = format!("{} {}", self.header("x-amzn-errortype"), self.raw);
        assert!(
            self.status >= 300 && said.contains(reason),
            "expected {reason}, got {} {said}",
            self.status
        );
    }
}
