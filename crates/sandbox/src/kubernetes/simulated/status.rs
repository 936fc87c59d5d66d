//! Replies, and the `Status` objects in which the API server reports failures.

use bytes::Bytes;
use http::{Response, StatusCode, header};
use serde_json::{Value, json};

/// The whole reply, in plain text, for an API group or version that is not served.
pub(super) const NO_SUCH_PAGE: &str = "404 page not found\n";

/// A status code and a body, or a failure.
pub(super) type Answer = Result<(StatusCode, String), Refusal>;

/// A request that the API server turns down.
#[derive(Debug)]
pub(super) struct Refusal {
    code: StatusCode,
    reason: &'static str,
    message: String,
    details: Value,
}

impl Refusal {
    pub(super) fn new(code: StatusCode, reason: &'static str, message: impl ToString) -> Self {
        Self {
            code,
            reason,
            message: message.to_string(),
            details: json!({}),
        }
    }

    pub(super) fn with_details(self, details: Value) -> Self {
        Self { details, ..self }
    }

    pub(super) fn into_status(self) -> Value {
        let mut body = status("Failure", self.code);
        body["reason"] = json!(self.reason);
        body["message"] = json!(self.message);
        body["details"] = self.details;
        body
    }

    pub(super) fn expired(revision: u32) -> Self {
        let message = format!("too old resource version: {revision}");
        Self::new(StatusCode::GONE, "Expired", message)
    }

    pub(super) fn unauthorized() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "Unauthorized", "Unauthorized")
    }

    pub(super) fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "BadRequest", message)
    }

    pub(super) fn forbidden(message: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, "Forbidden", message)
    }

    pub(super) fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "NotFound", message)
    }

    pub(super) fn conflict(message: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, "Conflict", message)
    }

    pub(super) fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "Invalid", message)
    }
}

pub(super) fn success(code: StatusCode) -> Answer {
    Ok((code, status("Success", code).to_string()))
}

pub(super) fn response(answer: Answer) -> Response<Bytes> {
    let (code, body) =
        answer.unwrap_or_else(|refusal| (refusal.code, refusal.into_status().to_string()));
    match body.as_str() {
        NO_SUCH_PAGE => text(code, body),
        _ => typed(code, "application/json", body),
    }
}

pub(super) fn text(code: StatusCode, body: String) -> Response<Bytes> {
    typed(code, "text/plain; charset=utf-8", body)
}

fn typed(code: StatusCode, content_type: &str, body: String) -> Response<Bytes> {
    Response::builder()
        .status(code)
        .header(header::CONTENT_TYPE, content_type)
        .body(body.into())
        .expect("the header is valid")
}

fn status(outcome: &str, code: StatusCode) -> Value {
    json!({
        "kind": "Status",
        "apiVersion": "v1",
        "metadata": {},
        "status": outcome,
        "code": code.as_u16(),
    })
}
