//! Credentials and endpoints.

use std::sync::Arc;
use std::time::Duration;

use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_async::time::SystemTimeSource;
use clusterwright_k8s::Route;

use super::error::root_cause;
use super::meter::{Meter, Tally};

/// The way to AWS, and to the Kubernetes API of a cluster there.
#[derive(Clone)]
pub struct Access {
    pub(super) config: SdkConfig,
    pub(super) route: Route,
    pub(super) meter: Meter,
}

impl Access {
    /// Uses the SDK's standard chain for credentials, endpoints and, unless given, the region.
    /// A profile that is named here is the only source of credentials.
    pub async fn standard(region: Option<&str>, profile: Option<&str>) -> Self {
        let mut loader = aws_config::defaults(BehaviorVersion::latest());
        if let Some(region) = region {
            loader = loader.region(Region::new(region.to_owned()));
        }
        if let Some(profile) = profile {
            loader = loader
                .profile_name(profile)
                .credentials_provider(credentials_of(profile, region));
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
            meter: Meter::default(),
        }
    }

    /// Reaches Kubernetes by another route.
    #[must_use]
    pub fn by_route(self, route: Route) -> Self {
        Self { route, ..self }
    }

    /// Has each request counted.
    #[must_use]
    pub fn counted_by(self, tally: Tally) -> Self {
        Self {
            meter: Meter(Some(tally)),
            ..self
        }
    }

    /// The way to Kubernetes.
    pub fn route(&self) -> &Route {
        &self.route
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

/// The standard chain would prefer keys in the environment, which may be another account's.
fn credentials_of(profile: &str, region: Option<&str>) -> impl ProvideCredentials + 'static {
    let config = ProviderConfig::default().with_region(region.map(|it| Region::new(it.to_owned())));
    let provider = ProfileFileCredentialsProvider::builder().configure(&config);
    let (provider, profile) = (
        Arc::new(provider.profile_name(profile).build()),
        profile.to_owned(),
    );
    provide_credentials_fn(move || {
        let (provider, profile) = (Arc::clone(&provider), profile.clone());
        async move {
            provider.provide_credentials().await.map_err(|error| {
                CredentialsError::provider_error(format!(
                    "profile {profile}: {}",
                    root_cause(&error)
                ))
            })
        }
    })
}
