//! Serving `/metrics`, `/healthz` and `/readyz`.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use clusterwright_engine::{Error, Result};
use http::{Request, Response, StatusCode, header};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use super::Telemetry;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

impl Telemetry {
    /// Listens for as long as the process runs.
    pub async fn serve(&self, address: SocketAddr) -> Result<()> {
        let listening = async {
            let listener = TcpListener::bind(address).await?;
            std::io::Result::Ok((listener.local_addr()?, listener))
        };
        let (address, listener) = listening.await.map_err(|error| {
            Error::invalid(format!("cannot listen on {address}: {error}"))
                .remedy("Give --metrics-addr another address.")
        })?;
        tracing::info!(%address, "listening");
        tokio::spawn(self.clone().accept(listener));
        Ok(())
    }

    async fn accept(self, listener: TcpListener) {
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Such as a lack of file descriptors, which takes a moment to pass.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let telemetry = self.clone();
            let answer = service_fn(move |request| {
                std::future::ready(Ok::<_, Infallible>(telemetry.answer(&request)))
            });
            // With a timer, a client that sends nothing is dropped.
            tokio::spawn(
                http1::Builder::new()
                    .timer(TokioTimer::new())
                    .serve_connection(TokioIo::new(stream), answer),
            );
        }
    }

    fn answer<B>(&self, request: &Request<B>) -> Response<Full<Bytes>> {
        let verdict = |is_good, why: &str| match is_good {
            true => (StatusCode::OK, "text/plain", "ok\n".to_owned()),
            false => (
                StatusCode::SERVICE_UNAVAILABLE,
                "text/plain",
                format!("{why}\n"),
            ),
        };
        let (status, kind, body) = match request.uri().path() {
            "/metrics" => (StatusCode::OK, OPEN_METRICS, self.metrics()),
            "/healthz" => verdict(self.is_alive(), "the election is stuck"),
            "/readyz" => verdict(self.is_ready(), "the lease cannot be read"),
            _ => (
                StatusCode::NOT_FOUND,
                "text/plain",
                "the paths are /metrics, /healthz and /readyz\n".to_owned(),
            ),
        };
        let response = Response::builder()
            .status(status)
            .header(header::CONTENT_TYPE, kind);
        response.body(body.into()).expect("the header is valid")
    }
}
