//! An error reply, before any protocol has encoded it.

use http::StatusCode;
use serde_json::Value;

/// Why a request was refused.
#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub(crate) status: StatusCode,
    /// `None` stands for the code that the service gives to any invalid parameter.
    pub(crate) code: Option<&'static str>,
    pub(crate) message: String,
    /// Further members of the error.
    pub(crate) members: Vec<(&'static str, Value)>,
}

impl Fault {
    /// A fault with status 400.
    pub(crate) fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            code: Some(code),
            ..Self::invalid(message)
        }
    }

    /// An invalid parameter, under the service's own code for that.
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            code: None,
            message: message.into(),
            members: Vec::new(),
        }
    }

    /// Something that the real cloud may accept, but whose effect the sandbox cannot show.
    pub(crate) fn not_modelled(what: &str) -> Self {
        Self::invalid(format!("The sandbox does not model {what}."))
    }

    pub(crate) fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub(crate) fn with_member(mut self, name: &'static str, value: Value) -> Self {
        self.members.push((name, value));
        self
    }
}
