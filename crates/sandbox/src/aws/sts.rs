//! STS: who a caller is, and sessions of roles.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use http::StatusCode;
use serde_json::json;

use super::iam::Role;
use super::iam::needs::role_at;
use super::need::Need;
use super::service::{Operation, Reply, Service};
use super::tags::is_name;
use super::world::Scope;
use super::{ACCESS_KEY_ID, ACCOUNT, SECRET_ACCESS_KEY};
use crate::wire::{Fault, Params, Protocol};

pub(super) static SERVICE: Service = Service {
    name: "sts",
    signing_name: "sts",
    version: Some("2011-06-15"),
    protocol: Protocol::Query("https://sts.amazonaws.com/doc/2011-06-15/"),
    invalid: "ValidationError",
    needs,
    operations: &[&[
        Operation::new("GetCallerIdentity", "", get_caller_identity),
        Operation::new(
            "AssumeRole",
            "RoleArn RoleSessionName DurationSeconds",
            assume_role,
        ),
    ]],
};

/// Whoever holds an access key.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Caller {
    /// The ARN that STS reports. For a session it lacks the role's path.
    pub(super) arn: String,
    /// The ARN of the user or role.
    pub(super) principal_arn: String,
    /// The hidden id of the user or role.
    pub(super) principal_id: String,
    pub(super) session_name: Option<String>,
}

/// The sessions that AssumeRole and the metadata service have issued, by access key.
#[derive(Default)]
pub(super) struct Sessions(BTreeMap<String, Session>);

pub(super) struct Session {
    caller: Caller,
    pub(super) access_key: String,
    pub(super) secret: String,
    pub(super) token: String,
    pub(super) expires: SystemTime,
    /// Whether an instance got it from its profile.
    is_machine: bool,
}

/// How long an instance's credentials last, and how long before that it gets new ones.
const MACHINE_LIFE: Duration = Duration::from_secs(6 * 3600);
const MACHINE_RENEWAL: Duration = Duration::from_secs(3600);

pub(super) enum Rejection {
    Unknown,
    Expired,
}

impl Sessions {
    fn issue(&mut self, caller: Caller, expires: SystemTime, is_machine: bool) -> &Session {
        let number = self.0.len();
        let session = Session {
            caller,
            access_key: format!("SANDBOXDUMMYSESSION{number}"),
            secret: format!("sandbox-dummy-secret-{number}"),
            token: format!("sandbox/dummy+token{number}=="),
            expires,
            is_machine,
        };
        self.0.entry(session.access_key.clone()).or_insert(session)
    }

    /// An instance's current credentials, which are issued if need be.
    pub(super) fn for_machine(&mut self, caller: Caller, now: SystemTime) -> &Session {
        let current = self.0.values().find(|each| {
            each.is_machine && each.caller == caller && now + MACHINE_RENEWAL < each.expires
        });
        match current.map(|session| session.access_key.clone()) {
            Some(access_key) => &self.0[&access_key],
            None => self.issue(caller, now + MACHINE_LIFE, true),
        }
    }

    /// The holder of an access key, if that is an instance.
    pub(super) fn machine(&self, access_key: &str) -> Option<&Caller> {
        let session = self.0.get(access_key)?;
        session.is_machine.then_some(&session.caller)
    }

    /// The secret of an access key that is valid with this session token.
    pub(super) fn secret(
        &self,
        access_key: &str,
        token: Option<&str>,
        now: SystemTime,
    ) -> Result<&str, Rejection> {
        if access_key == ACCESS_KEY_ID && token.is_none_or(str::is_empty) {
            return Ok(SECRET_ACCESS_KEY);
        }
        match self
            .0
            .get(access_key)
            .filter(|session| token == Some(&session.token))
        {
            Some(session) if now < session.expires => Ok(&session.secret),
            Some(_) => Err(Rejection::Expired),
            None => Err(Rejection::Unknown),
        }
    }
}

/// The account's only IAM user.
pub(super) fn user(scope: &Scope) -> Caller {
    let arn = scope.global_arn("iam", "user/sandbox");
    Caller {
        principal_arn: arn.clone(),
        arn,
        principal_id: "AIDASANDBOXDUMMYUSER0".to_owned(),
        session_name: None,
    }
}

/// The holder of an access key that [`Sessions::secret`] has accepted.
pub(super) fn holder(scope: &Scope, access_key: &str) -> Caller {
    scope
        .sessions
        .0
        .get(access_key)
        .map_or_else(|| user(scope), |session| session.caller.clone())
}

/// Who made the current request.
pub(super) fn caller(scope: &Scope) -> Caller {
    holder(scope, scope.access_key)
}

impl Caller {
    pub(super) fn session(scope: &Scope, role: &Role, name: &str) -> Self {
        Self {
            arn: scope.global_arn("sts", &format!("assumed-role/{}/{name}", role.name)),
            principal_arn: role.arn.clone(),
            principal_id: role.id.clone(),
            session_name: Some(name.to_owned()),
        }
    }

    fn user_id(&self) -> String {
        match &self.session_name {
            Some(session) => format!("{}:{session}", self.principal_id),
            None => self.principal_id.clone(),
        }
    }
}

/// No policy can deny GetCallerIdentity. A trust policy that names the caller's role is a grant.
fn needs(scope: &Scope, action: &str, params: Params) -> Vec<Need> {
    let Some(arn) = params.text("RoleArn") else {
        return Vec::new();
    };
    let (role, assumer) = (scope.iam.propagated_role(arn, scope.now), caller(scope));
    vec![Need {
        is_granted: role.is_some_and(|role| role.trusts("AWS", &assumer.principal_arn, scope.now)),
        ..Need::new(format!("sts:{action}"), role_at(scope, arn))
    }]
}

fn get_caller_identity(scope: &mut Scope, _: Params) -> Reply {
    let caller = caller(scope);
    Ok(json!({"Account": ACCOUNT, "Arn": caller.arn, "UserId": caller.user_id()}))
}

fn assume_role(scope: &mut Scope, params: Params) -> Reply {
    let (role_arn, session_name) = (
        params.required("RoleArn")?,
        params.required("RoleSessionName")?,
    );
    if session_name.len() < 2 || !is_name(session_name, 64, "_+=,.@-") {
        return Err(Fault::invalid(
            "The roleSessionName must have 2 to 64 characters that match [\\w+=,.@-]*",
        ));
    }
    let assumer = caller(scope);
    let trusted = [
        ACCOUNT,
        &scope.global_arn("iam", "root"),
        &assumer.principal_arn,
        "*",
    ];
    let role = scope.iam.propagated_role(role_arn, scope.now);
    let role = role.filter(|role| {
        trusted
            .iter()
            .any(|principal| role.trusts("AWS", principal, scope.now))
    });
    let role = role.ok_or_else(|| {
        let message = format!(
            "User: {} is not authorized to perform: sts:AssumeRole on resource: {role_arn}",
            assumer.arn
        );
        Fault::new("AccessDenied", message).with_status(StatusCode::FORBIDDEN)
    })?;
    let seconds = params
        .within("DurationSeconds", 900..=role.max_session_seconds)?
        .unwrap_or(3600);
    let caller = Caller::session(scope, role, session_name);
    let expires = scope.now + Duration::from_secs(seconds as u64);
    let session = scope.sessions.issue(caller, expires, false);
    Ok(json!({
        "Credentials": {
            "AccessKeyId": session.access_key,
            "SecretAccessKey": session.secret,
            "SessionToken": session.token,
            "Expiration": Protocol::iso_time(session.expires),
        },
        "AssumedRoleUser": {"AssumedRoleId": session.caller.user_id(), "Arn": session.caller.arn},
    }))
}
