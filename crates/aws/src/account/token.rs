//! Bearer tokens for EKS: a presigned STS request, which the cluster sends on to learn who signed it.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{
    SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign,
};
use aws_smithy_async::time::SharedTimeSource;
use base64::Engine;
use clusterwright_engine::{Error, Result};

use super::error::no_credentials;
use super::{Access, Partition};

/// EKS accepts a token for 15 minutes. A minute is kept back for clocks that differ.
const LIFETIME: Duration = Duration::from_mins(14);

/// A bearer token for a cluster's Kubernetes API.
pub struct Token {
    /// The secret itself.
    pub value: String,
    /// When to get another.
    pub expires: SystemTime,
}

impl Access {
    /// Signs a token for the cluster. This calls no service, unless the credentials need one.
    pub async fn token(&self, cluster: &str) -> Result<Token> {
        Signer::new(self, cluster)?.token().await
    }
}

pub(super) struct Signer {
    pub(super) region: String,
    cluster: String,
    provider: SharedCredentialsProvider,
    time: SharedTimeSource,
    cached: tokio::sync::Mutex<Option<Credentials>>,
}

impl Signer {
    pub(super) fn new(access: &Access, cluster: &str) -> Result<Self> {
        let region = access.region().ok_or_else(|| {
            Error::invalid("no region is set").remedy("Pass --region, or set AWS_REGION.")
        })?;
        let provider = access.config.credentials_provider();
        Ok(Self {
            region: region.to_owned(),
            cluster: cluster.to_owned(),
            provider: provider.ok_or_else(|| no_credentials(None))?,
            time: access.config.time_source().unwrap_or_default(),
            cached: tokio::sync::Mutex::default(),
        })
    }

    pub(super) async fn token(&self) -> Result<Token> {
        let credentials = self.credentials().await?;
        let now = self.time.now();
        // A token dies with the session that signed it.
        let expires = credentials
            .expiry()
            .into_iter()
            .fold(now + LIFETIME, Ord::min);
        let url = self.presign(credentials, now).map_err(|error| {
            Error::invalid(format!("cannot sign a token for {}: {error}", self.cluster))
        })?;
        let encoded = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(url);
        Ok(Token {
            value: format!("k8s-aws-v1.{encoded}"),
            expires,
        })
    }

    async fn credentials(&self) -> Result<Credentials> {
        let mut cached = self.cached.lock().await;
        let soon = self.time.now() + Duration::from_mins(1);
        match &*cached {
            Some(held) if held.expiry().is_none_or(|expiry| expiry > soon) => Ok(held.clone()),
            _ => {
                let fresh = self.provider.provide_credentials().await;
                let fresh = fresh.map_err(|error| no_credentials(Some(&error)))?;
                Ok(cached.insert(fresh).clone())
            }
        }
    }

    fn presign(
        &self,
        credentials: Credentials,
        now: SystemTime,
    ) -> Result<String, Box<dyn std::error::Error>> {
        let (region, domain) = (&self.region, Partition::of(&self.region).domain());
        let url =
            format!("https://sts.{region}.{domain}/?Action=GetCallerIdentity&Version=2011-06-15");
        let mut settings = SigningSettings::default();
        settings.signature_location = SignatureLocation::QueryParams;
        settings.expires_in = Some(Duration::from_mins(1));
        let identity = credentials.into();
        let params = aws_sigv4::sign::v4::SigningParams::builder()
            .identity(&identity)
            .region(region)
            .name("sts")
            .time(now)
            .settings(settings);
        let headers = std::iter::once(("x-k8s-aws-id", self.cluster.as_str()));
        let signable = SignableRequest::new("GET", &url, headers, SignableBody::Bytes(&[]))?;
        let (instructions, _) = sign(signable, &params.build()?.into())?.into_parts();
        let mut request = http::Request::get(&url).body(())?;
        instructions.apply_to_request_http1x(&mut request);
        Ok(request.uri().to_string())
    }
}
