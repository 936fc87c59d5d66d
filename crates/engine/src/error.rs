//! Errors, typed by what would cure them.

use serde::Serialize;

/// The result of anything that talks to a cloud.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and what the user can do about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// Decides whether the engine tries again.
    pub fault: Fault,
    /// What failed.
    pub message: String,
    /// What to do next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

/// The kinds of error that call for different responses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Fault {
    /// The service asked for fewer calls.
    Throttled,
    /// Something named in the call is gone, or too new for the service to know.
    NotVisible,
    /// Something else is using or changing the resource.
    Conflict,
    /// The thing to create is there, perhaps from an attempt whose reply was lost.
    AlreadyExists,
    /// No usable reply came, so the call may or may not have taken effect.
    OutcomeUnknown,
    /// The caller has no credentials, or they lack a permission.
    Denied,
    /// The account is at a limit.
    Quota,
    /// The request can never succeed as it stands.
    Invalid,
    /// The Kubernetes API cannot be used from here.
    Unreachable,
    /// Another run holds the lease, or has taken it.
    Locked,
    /// The run was interrupted, or ran out of time.
    Stopped,
}

impl Error {
    /// An error with no remedy.
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self {
            fault,
            message: message.into(),
            remedy: None,
        }
    }

    /// An error that trying again would not cure.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Fault::Invalid, message)
    }

    /// Says what to do next.
    #[must_use]
    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }
}
