//! Holds a session to its role's policies, and words the refusal.

use http::StatusCode;

use crate::aws::iam::{Attempt, Obstacle, Role};
use crate::aws::need::Need;
use crate::aws::service::Service;
use crate::aws::sts::{self, Caller};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params, Protocol};

/// Checks a machine's call. Only S3's calls name their resource.
pub(in crate::aws) fn check_machine(
    scope: &Scope,
    machine: &Caller,
    service: &Service,
    action: &str,
    params: Params,
) -> Result<(), Fault> {
    let needs = match service.protocol {
        Protocol::RestXml(_) => (service.needs)(scope, action, params),
        _ if action == "GetCallerIdentity" => Vec::new(),
        _ => vec![Need::anywhere(format!("{}:{action}", service.signing_name))],
    };
    check(scope, machine, service.protocol, &needs, true)
}

/// Checks any other call. The account's user, and a role without policies, may do anything.
pub(super) fn check_caller(
    scope: &Scope,
    service: &Service,
    action: &str,
    params: Params,
) -> Result<(), Fault> {
    let caller = sts::caller(scope);
    if !role_of(scope, &caller).is_some_and(Role::has_policies) {
        return Ok(());
    }
    let needs = (service.needs)(scope, action, params);
    check(scope, &caller, service.protocol, &needs, false)
}

fn role_of<'a>(scope: &'a Scope, caller: &Caller) -> Option<&'a Role> {
    let role = scope.iam.propagated_role(&caller.principal_arn, scope.now);
    role.filter(|role| role.id == caller.principal_id)
}

/// IAM has one region in each partition. Passing a role is no call to IAM.
fn requested_region(scope: &Scope, action: &str) -> &'static str {
    match scope.region.partition() {
        _ if !action.starts_with("iam:") || action == "iam:PassRole" => scope.region.name,
        "aws-cn" => "cn-north-1",
        "aws-us-gov" => "us-gov-west-1",
        _ => "us-east-1",
    }
}

fn check(
    scope: &Scope,
    caller: &Caller,
    protocol: Protocol,
    needs: &[Need],
    is_machine: bool,
) -> Result<(), Fault> {
    let role = role_of(scope, caller);
    for need in needs {
        let evaluate = |action: &str| {
            let attempt = Attempt {
                action,
                need,
                region: requested_region(scope, action),
                is_machine,
            };
            scope
                .iam
                .evaluate(role.ok_or(Obstacle::NotAllowed)?, attempt, scope.now)
        };
        if let Err(obstacle) = evaluate(&need.action)
            && need
                .alternative
                .is_none_or(|other| evaluate(other).is_err())
        {
            return Err(refusal(protocol, caller, need, obstacle));
        }
    }
    Ok(())
}

pub(super) fn refusal(
    protocol: Protocol,
    caller: &Caller,
    need: &Need,
    obstacle: Obstacle,
) -> Fault {
    let (action, resource) = (&need.action, &need.resource);
    let place = match (protocol, resource.label.as_ref().unwrap_or(&resource.arn)) {
        (_, name) if name == "*" => String::new(),
        (Protocol::RestXml(_), name) => format!(" on resource: \"{name}\""),
        (_, name) => format!(" on resource: {name}"),
    };
    let reason = match obstacle {
        Obstacle::NotAllowed => {
            format!("because no identity-based policy allows the {action} action")
        }
        Obstacle::OutsideBoundary => {
            format!("because no permissions boundary allows the {action} action")
        }
        Obstacle::Denied => "with an explicit deny in an identity-based policy".to_owned(),
        Obstacle::DeniedByBoundary => "with an explicit deny in a permissions boundary".to_owned(),
    };
    let message = format!(
        "User: {} is not authorized to perform: {action}{place} {reason}",
        caller.arn
    );
    let fault = match (&need.wording, protocol) {
        (Some((code, opening)), _) => Fault::new(code, format!("{opening} {message}")),
        (None, Protocol::Ec2(_)) => Fault::new(
            "UnauthorizedOperation",
            format!("You are not authorized to perform this operation. {message}"),
        ),
        (None, Protocol::Query(_) | Protocol::RestXml(_)) => Fault::new("AccessDenied", message),
        (None, Protocol::RestJson | Protocol::Json(_)) => {
            Fault::new("AccessDeniedException", message)
        }
    };
    match (protocol, fault.code) {
        (Protocol::Json(_), _) | (_, Some("InvalidRequestException")) => fault,
        _ => fault.with_status(StatusCode::FORBIDDEN),
    }
}
