//! Waiting out a service that asks for fewer calls.
//!
//! A throttled request has done nothing, so even one that must not act twice is safe to resend.

use std::time::Duration;

use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::interceptors::Intercept;
use aws_smithy_runtime_api::client::interceptors::context::FinalizerInterceptorContextRef;
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::config_bag::ConfigBag;
use aws_smithy_types::retry::RetryConfig;

use super::error::THROTTLING_CODES;

const LONGEST_PAUSE: Duration = Duration::from_secs(20);

/// Gives a call another attempt for each that was throttled, for about a quarter of an hour.
#[derive(Debug)]
pub(super) struct Patience {
    /// By how much the longest pause grows with each attempt.
    step: Duration,
    most_attempts: u32,
}

impl Patience {
    pub(super) const USUAL: Self = Self {
        step: Duration::from_millis(500),
        most_attempts: 120,
    };
    /// A lease's renewal has only a minute to get through, in which this makes about 50 attempts.
    pub(super) const FOR_THE_RECORD: Self = Self {
        step: Duration::from_millis(100),
        most_attempts: 200,
    };
}

impl Intercept for Patience {
    fn name(&self) -> &'static str {
        "Patience"
    }

    fn read_after_attempt(
        &self,
        context: &FinalizerInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        if context.response().is_some_and(is_throttled)
            && let Some(retries) = config.load::<RetryConfig>().cloned()
        {
            let attempts = self.most_attempts.min(retries.max_attempts() + 1);
            let pause = LONGEST_PAUSE.min(self.step * attempts);
            let retries = retries.with_max_attempts(attempts).with_max_backoff(pause);
            config.interceptor_state().store_put(retries);
        }
        Ok(())
    }
}

/// Each service has its own type of error, so the reply itself is read.
pub(super) fn is_throttled(reply: &HttpResponse) -> bool {
    let names_a_code = || {
        let body = String::from_utf8_lossy(reply.body().bytes().unwrap_or_default());
        THROTTLING_CODES.iter().any(|code| body.contains(code))
    };
    reply.status().as_u16() == 429 || !reply.status().is_success() && names_a_code()
}
