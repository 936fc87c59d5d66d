//! Systems Manager, as far as the public parameters that name node images.

use serde_json::{Value, json};

use super::catalog::{Family, PublicImage, System};
use super::need::{Need, Resource};
use super::service::{Operation, Reply, Service};
use super::world::Scope;
use crate::wire::{Fault, Params, Protocol};

pub(super) static SERVICE: Service = Service {
    name: "ssm",
    signing_name: "ssm",
    version: None,
    protocol: Protocol::Json("AmazonSSM"),
    invalid: "ValidationException",
    needs,
    operations: &[&[
        Operation::new("GetParameter", "Name WithDecryption", get_one),
        Operation::new("GetParameters", "Names WithDecryption", get_many),
    ]],
};

/// The ARN of a public parameter has no account.
fn arn(scope: &Scope, name: &str) -> String {
    let (partition, region) = (scope.region.partition(), scope.region.name);
    match name.starts_with("/aws/") {
        true => format!("arn:{partition}:ssm:{region}::parameter{name}"),
        false => scope.arn(
            "ssm",
            &format!("parameter/{}", name.trim_start_matches('/')),
        ),
    }
}

fn needs(scope: &Scope, action: &str, params: Params) -> Vec<Need> {
    let names = params
        .texts("Name")
        .into_iter()
        .chain(params.texts("Names"));
    let resources = names.map(|name| Resource::new(arn(scope, name.trim()), None));
    resources
        .map(|resource| Need::new(format!("ssm:{action}"), resource))
        .collect()
}

/// The image that a path is about, and the rest of the path after the release.
fn locate<'a>(scope: &Scope, name: &'a str) -> Option<(PublicImage, &'a str)> {
    let path = name.strip_prefix("/aws/service/")?;
    PublicImage::recommended(scope.supply.newest_release).find_map(|latest| {
        let line = latest.line();
        let rest = path.strip_prefix(&line.path)?;
        if line.family == Family::Windows {
            return Some((latest, rest));
        }
        if line.family == Family::Plain(System::Bare) {
            return (rest == line.path_end).then_some((latest, rest));
        }
        let (release, leaf) = rest.split_once('/').unwrap_or((rest, ""));
        let mut history = latest.history();
        let image = match (line.family, release) {
            (Family::Ubuntu | Family::Plain(_), _) if leaf != line.path_end => None,
            (Family::Ubuntu | Family::Plain(System::Ubuntu), "current")
            | (Family::Bottlerocket | Family::Plain(System::Debian), "latest")
            | (Family::AmazonLinux2023 | Family::AmazonLinux2, "recommended") => Some(latest),
            (Family::Ubuntu | Family::Plain(_), _) => {
                history.find(|image| image.serial() == release)
            }
            (Family::Bottlerocket, _) => history.find(|image| {
                let version = image.release_version();
                version == release || version.split('-').next() == Some(release)
            }),
            _ => history.find(|image| image.name() == release),
        };
        Some((image?, leaf))
    })
}

fn describe(scope: &Scope, name: &str) -> Option<Value> {
    let (image, leaf) = locate(scope, name)?;
    let value = match (image.line().family, leaf) {
        (Family::Ubuntu | Family::Plain(_), _) | (_, "image_id") => image.id(scope.region),
        (Family::Bottlerocket, "image_version") => image.release_version(),
        (Family::Bottlerocket | Family::Windows, _) => return None,
        (_, "release_version") => image.release_version(),
        (_, "image_name") => image.name(),
        (_, "") => json!({
            "schema_version": "2",
            "image_id": image.id(scope.region),
            "image_name": image.name(),
            "release_version": image.release_version(),
        })
        .to_string(),
        _ => return None,
    };
    let published = image.date().to_zoned(jiff::tz::TimeZone::UTC).ok()?;
    Some(json!({
        "Name": name,
        "ARN": arn(scope, name),
        "Type": "String",
        "DataType": "text",
        "Value": value,
        "Version": image.release + 1,
        "LastModifiedDate": published.timestamp().as_second(),
    }))
}

fn get_one(scope: &mut Scope, params: Params) -> Reply {
    let parameter = describe(scope, params.required("Name")?.trim());
    // SSM gives no message with this code.
    Ok(json!({"Parameter": parameter.ok_or_else(|| Fault::new("ParameterNotFound", ""))?}))
}

/// Answers in alphabetical order, whatever the order of the request.
fn get_many(scope: &mut Scope, params: Params) -> Reply {
    let mut names = params.batch("Names", 10)?;
    names.sort();
    names.dedup();
    let (mut found, mut unknown) = (Vec::new(), Vec::new());
    for name in names {
        match describe(scope, name.trim()) {
            Some(parameter) => found.push(parameter),
            None => unknown.push(name),
        }
    }
    Ok(json!({"Parameters": found, "InvalidParameters": unknown}))
}
