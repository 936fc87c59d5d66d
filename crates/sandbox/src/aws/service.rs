//! How a service describes itself to the gateway.

use bytes::Bytes;
use http::{Request, Response};
use serde_json::Value;

use super::need::Need;
use super::world::Scope;
use crate::wire::{Fault, Params, Protocol};

/// What a handler returns: the reply under its wire names, or null if the operation has none.
pub(super) type Reply = Result<Value, Fault>;

/// A handler that needs nothing but the parameters.
type Handler = fn(&mut Scope, Params) -> Reply;

/// A handler that also reads the request's body and sets the reply's headers.
type HttpHandler = fn(&mut Scope, Params, &Request<Bytes>) -> Result<Response<Bytes>, Fault>;

pub(super) struct Service {
    /// Its name in the list of calls.
    pub(super) name: &'static str,
    /// Its name in credential scopes and IAM actions.
    pub(super) signing_name: &'static str,
    /// The `Version` that its requests carry, if they carry one.
    pub(super) version: Option<&'static str>,
    pub(super) protocol: Protocol,
    /// Its error code for an invalid parameter.
    pub(super) invalid: &'static str,
    /// The permissions that a call needs, given its operation's action. Its own come first.
    pub(super) needs: fn(&Scope, &str, Params) -> Vec<Need>,
    pub(super) operations: &'static [&'static [Operation]],
}

pub(super) struct Operation {
    pub(super) name: &'static str,
    /// The method and path of a REST operation.
    pub(super) route: &'static str,
    /// The IAM action that allows it, without the service.
    pub(super) action: &'static str,
    /// The parameters that the handler honours, as [`Params::only`] reads them.
    pub(super) accepts: &'static str,
    pub(super) run: Run,
}

pub(super) enum Run {
    Params(Handler),
    Http(HttpHandler),
}

impl Operation {
    pub(super) const fn new(name: &'static str, accepts: &'static str, run: Handler) -> Self {
        Self::rest(name, "", accepts, run)
    }

    pub(super) const fn rest(
        name: &'static str,
        route: &'static str,
        accepts: &'static str,
        run: Handler,
    ) -> Self {
        Self {
            name,
            route,
            action: name,
            accepts,
            run: Run::Params(run),
        }
    }

    pub(super) const fn http(
        name: &'static str,
        route: &'static str,
        accepts: &'static str,
        run: HttpHandler,
    ) -> Self {
        Self {
            name,
            route,
            action: name,
            accepts,
            run: Run::Http(run),
        }
    }

    pub(super) const fn allowed_by(self, action: &'static str) -> Self {
        Self { action, ..self }
    }
}
