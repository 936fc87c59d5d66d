//! Sorting the API server's errors by remedy.

use clusterwright_engine::{Error, Fault};

/// How many times a write is redone because someone else wrote first.
pub(crate) const CONFLICTS: u32 = 8;

/// Whether the API server answered with this status.
pub fn has_code(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

/// Sorts an error by its remedy. `attempt` completes "Kubernetes refused to …".
pub fn explain(attempt: &str, error: kube::Error) -> Error {
    let kube::Error::Api(status) = error else {
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
        let cause = causes.last().unwrap_or(&error);
        let message = format!("the Kubernetes API cannot be reached: {cause}");
        return Error::new(Fault::Unreachable, message).remedy(
            "Run from an address that the endpoint admits, set HTTPS_PROXY, or pass \
             --kube-endpoint with a tunnel's URL. Changes to `vpc.clusterEndpoints` and \
             `vpc.publicAccessCIDRs` can be applied from anywhere. So can a `Cluster`'s \
             `trustedCIDRs`, and --temporary-access admits you to one for a single run.",
        );
    };
    let message = format!("Kubernetes refused to {attempt}: {}", status.message);
    match status.code {
        401 | 403 => Error::new(Fault::Unreachable, message).remedy(
            "Give your AWS identity an access entry on the cluster with a policy that allows \
             this, or run as the identity that created the cluster.",
        ),
        404 => Error::new(Fault::NotVisible, message),
        409 => Error::new(Fault::Conflict, message),
        429 => Error::new(Fault::Throttled, message),
        500.. => Error::new(Fault::OutcomeUnknown, message),
        _ => Error::invalid(message),
    }
}

/// Counts an object that is already gone as a success.
pub(crate) fn unless_gone<T>(attempt: &str, result: kube::Result<T>) -> Result<(), Error> {
    match result {
        Err(error) if has_code(&error, 404) => Ok(()),
        other => other.map(drop).map_err(|error| explain(attempt, error)),
    }
}
