//! Answers the API server's TokenReviews by asking the cloud.

use std::convert::Infallible;
use std::sync::Arc;

use http::{HeaderValue, StatusCode, header};
use serde_json::{Value, json};

use crate::kubernetes::object::Object;
use crate::loopback::{Listener, reply};
use crate::provider::Provider;

pub(super) async fn serve(
    listener: Listener,
    provider: Arc<dyn Provider>,
    cluster: String,
) -> Infallible {
    let review = move |request: http::Request<bytes::Bytes>| {
        let review: Value = serde_json::from_slice(request.body()).unwrap_or_default();
        let status = match provider.authenticate(&cluster, review["spec"]["token"].text()) {
            Some(user) => json!({
                "authenticated": true,
                "user": {"username": user.name, "groups": user.groups},
            }),
            None => json!({"authenticated": false}),
        };
        let review = json!({
            "apiVersion": "authentication.k8s.io/v1",
            "kind": "TokenReview",
            "status": status,
        });
        let mut response = reply(StatusCode::OK, review.to_string());
        let json = HeaderValue::from_static("application/json");
        response.headers_mut().insert(header::CONTENT_TYPE, json);
        std::future::ready(response)
    };
    listener.serve_http(review).await
}
