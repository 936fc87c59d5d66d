//! Reading the values of flags.

use std::time::Duration;

use clusterwright_nodes::Precious;
use clusterwright_spec::KubernetesVersion;
use ipnet::Ipv4Net;

pub(crate) fn cluster_name(text: &str) -> Result<String, String> {
    clusterwright_spec::check_cluster_name(text).map(|()| text.to_owned())
}

pub(crate) fn region(text: &str) -> Result<String, String> {
    (clusterwright_spec::check_region(text))
        .or_else(|why| clusterwright_spec::check_gce_region(text).map_err(|_| why))
        .map(|()| text.to_owned())
}

pub(crate) fn project(text: &str) -> Result<String, String> {
    clusterwright_spec::check_project(text).map(|()| text.to_owned())
}

pub(crate) fn source(text: &str) -> Result<Ipv4Net, String> {
    let range = text
        .parse()
        .or_else(|_| text.parse::<std::net::Ipv4Addr>().map(Ipv4Net::from));
    match range {
        Ok(range) if range == range.trunc() => Ok(range),
        Ok(range) => Err(format!(
            "expected {}/32 for that address, or {} for its network",
            range.addr(),
            range.trunc()
        )),
        Err(_) => Err(
            "expected an IPv4 address or range, such as 203.0.113.7 or 203.0.113.0/24".to_owned(),
        ),
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text)
        .map_err(|_| "expected a time with a unit, such as 90s, 45m or 2h".to_owned())
}

pub(crate) fn speed(text: &str) -> Result<f64, &'static str> {
    let speed = text
        .parse()
        .ok()
        .filter(|speed| (0.01..=1e6).contains(speed));
    speed.ok_or("expected a number from 0.01 to 1000000")
}

pub(crate) fn https_url(text: &str) -> Result<http::Uri, &'static str> {
    let url = text
        .parse()
        .ok()
        .filter(|url: &http::Uri| url.scheme_str() == Some("https"));
    url.ok_or("expected an https:// URL")
}

pub(crate) fn minor_version(text: &str) -> Result<KubernetesVersion, String> {
    text.trim_start_matches(['v', 'V']).to_owned().try_into()
}

pub(crate) fn precious(text: &str) -> Result<Precious, &'static str> {
    serde_json::from_value(text.to_lowercase().into())
        .map_err(|_| "expected claims, namespaces or crds")
}

pub(crate) fn account(text: &str) -> Result<String, &'static str> {
    let is_id = text.len() == 12 && text.bytes().all(|it| it.is_ascii_digit());
    is_id
        .then(|| text.to_owned())
        .ok_or("expected an AWS account's id, of 12 digits")
}
