//! Which service, region and operation a request is for.

use bytes::Bytes;
use http::{Request, StatusCode};

use crate::aws::catalog::Region;
use crate::aws::service::{Operation, Service};
use crate::aws::{autoscaling, cloudformation, ec2, eks, elb, iam, kms, logs, s3, ssm, sts};
use crate::wire::{Fault, Protocol, query, rest};

pub(in crate::aws) static SERVICES: [&Service; 12] = [
    &ec2::SERVICE,
    &eks::SERVICE,
    &iam::SERVICE,
    &sts::SERVICE,
    &s3::SERVICE,
    &ssm::SERVICE,
    &kms::SERVICE,
    &logs::SERVICE,
    &autoscaling::SERVICE,
    &elb::CLASSIC_SERVICE,
    &elb::V2_SERVICE,
    &cloudformation::SERVICE,
];

pub(super) struct Route<'a> {
    pub(super) access_key: &'a str,
    pub(super) region: &'static Region,
    pub(super) service: &'static Service,
    /// The operation's name, even if it is unknown.
    pub(super) name: String,
    pub(super) operation: Option<&'static Operation>,
}

impl<'a> Route<'a> {
    pub(super) fn of(request: &'a Request<Bytes>) -> Result<Self, String> {
        let (access_key, region, signing_name) = credential_scope(request)
            .ok_or("The request has no Signature Version 4 Authorization header.")?;
        let region =
            Region::named(region).ok_or_else(|| format!("There is no region {region}."))?;
        let service = SERVICES
            .into_iter()
            .filter(|service| service.signing_name == signing_name)
            .find(|service| {
                service.version.is_none()
                    || service.version == query::field(form(request), "Version").as_deref()
            })
            .ok_or_else(|| {
                format!("The sandbox has no service {signing_name} of the requested version.")
            })?;
        let mut operations = service.operations.iter().copied().flatten();
        let mut action = None;
        let operation = match service.protocol {
            Protocol::Ec2(_) | Protocol::Query(_) => {
                action = query::field(form(request), "Action");
                operations.find(|operation| Some(operation.name) == action.as_deref())
            }
            Protocol::Json(prefix) => {
                let target = rest::header(request, "x-amz-target");
                action = target
                    .and_then(|target| target.strip_prefix(prefix)?.strip_prefix('.'))
                    .map(str::to_owned);
                operations.find(|operation| Some(operation.name) == action.as_deref())
            }
            Protocol::RestJson => {
                operations.find(|operation| rest::matches(operation.route, request))
            }
            Protocol::RestXml(_) => {
                let route = s3::route(request);
                operations.find(|operation| operation.route == route)
            }
        };
        let name = match operation {
            Some(operation) => operation.name.to_owned(),
            None => action.unwrap_or_else(|| method_and_path(request)),
        };
        Ok(Self {
            access_key,
            region,
            service,
            name,
            operation,
        })
    }

    pub(super) fn is_mutating(&self) -> bool {
        let reads = [
            "Describe",
            "Get",
            "List",
            "Head",
            "AssumeRole",
            "GET ",
            "HEAD ",
        ];
        !reads.iter().any(|verb| self.name.starts_with(verb))
    }

    pub(super) fn unknown_operation(&self) -> Fault {
        let message = format!(
            "Unknown operation: the sandbox's {} has no {}.",
            self.service.name, self.name
        );
        match self.service.protocol {
            Protocol::Ec2(_) | Protocol::Query(_) => Fault::new("InvalidAction", message),
            Protocol::Json(_) => Fault::new("UnknownOperationException", message),
            Protocol::RestJson => {
                Fault::new("UnknownOperationException", message).with_status(StatusCode::NOT_FOUND)
            }
            Protocol::RestXml(_) => {
                Fault::new("NotImplemented", message).with_status(StatusCode::NOT_IMPLEMENTED)
            }
        }
    }
}

/// The access key, region and service in `Credential=KEY/DATE/REGION/SERVICE/aws4_request`.
fn credential_scope(request: &Request<Bytes>) -> Option<(&str, &str, &str)> {
    let (_, credential) = rest::header(request, "authorization")?.split_once("Credential=")?;
    let mut parts = credential.split('/');
    Some((parts.next()?, parts.nth(1)?, parts.next()?))
}

/// The form of a query request, which is in the body or else in the URL.
pub(super) fn form(request: &Request<Bytes>) -> &[u8] {
    match request.uri().query() {
        Some(query) if request.body().is_empty() => query.as_bytes(),
        _ => request.body(),
    }
}

pub(super) fn method_and_path(request: &Request<Bytes>) -> String {
    let path = request
        .uri()
        .path_and_query()
        .map_or("/", |path| path.as_str());
    format!("{} {path}", request.method())
}
