//! Credentials and endpoints.

use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_async::time::SystemTimeSource;
use clusterwright_k8s::Route;

/// The way to AWS, and to the Kubernetes API of a cluster there.
#[derive(Clone)]
pub struct Access {
    pub(super) config: SdkConfig,
    pub(super) route: Route,
}

impl Access {
    /// Uses the SDK's standard chain for credentials, endpoints and, unless given, the region.
    pub async fn standard(region: Option<&str>, profile: Option<&str>) -> Self {
        let mut loader = aws_config::defaults(BehaviorVersion::latest());
        if let Some(region) = region {
            loader = loader.region(Region::new(region.to_owned()));
        }
        if let Some(profile) = profile {
            loader = loader.profile_name(profile);
        }
        Self::new(loader.load().await, Route::Network)
    }

    /// Uses this plain HTTP endpoint and these keys, and reads nothing from the environment.
    pub fn fixed(region: &str, endpoint: &str, key_id: &str, secret: &str) -> Self {
        let credentials = Credentials::new(key_id, secret, None, None, "fixed");
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(region.to_owned()))
            .endpoint_url(endpoint)
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .http_client(aws_smithy_http_client::Builder::new().build_http())
            .sleep_impl(TokioSleep::new())
            .time_source(SystemTimeSource::new());
        Self::new(config.build(), Route::Direct)
    }

    /// Uses the caller's own configuration, which may inject a transport and a clock.
    pub fn new(config: SdkConfig, route: Route) -> Self {
        let timeouts = TimeoutConfig::builder()
            .connect_timeout(Duration::from_secs(5))
            .operation_attempt_timeout(Duration::from_mins(1));
        let config = (config.into_builder())
            .retry_config(RetryConfig::standard().with_max_attempts(8))
            .timeout_config(timeouts.build());
        Self {
            config: config.build(),
            route,
        }
    }

    /// Reaches Kubernetes by another route.
    #[must_use]
    pub fn by_route(self, route: Route) -> Self {
        Self { route, ..self }
    }

    /// The region, if any is configured.
    pub fn region(&self) -> Option<&str> {
        self.config.region().map(Region::as_ref)
    }

    pub(super) fn with_attempts(&self, attempts: u32) -> SdkConfig {
        let retries = RetryConfig::standard().with_max_attempts(attempts);
        self.config.to_builder().retry_config(retries).build()
    }
}
