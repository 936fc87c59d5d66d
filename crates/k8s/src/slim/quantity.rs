//! Kubernetes' quantities, closely enough to estimate where pods fit.

use std::collections::BTreeMap;

use clusterwright_rollout::Resources;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

pub(super) fn resources(quantities: Option<&BTreeMap<String, Quantity>>) -> Resources {
    let amount = |name: &str, scale: f64| {
        let value = quantities.and_then(|it| parse(&it.get(name)?.0));
        value.map_or(0, |value| (value * scale).round() as u64)
    };
    Resources {
        millicpu: amount("cpu", 1000.0),
        memory: amount("memory", 1.0),
        pods: amount("pods", 1.0),
    }
}

/// The number that a text such as `500m` or `2Gi` stands for.
pub fn parse(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|it: char| it.is_ascii_alphabetic());
    let suffix = &text[number.len()..];
    let binary = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    let scale = match binary.iter().position(|it| *it == suffix) {
        Some(power) => 1024_f64.powi(power as i32),
        None => 1000_f64.powi(decimal.iter().position(|it| *it == suffix)? as i32 - 3),
    };
    Some(number.parse::<f64>().ok()? * scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_notation_is_read() {
        let cases = [
            ("2", 2.0),
            ("250m", 0.25),
            ("1.5Ki", 1536.0),
            ("3M", 3e6),
            ("12e3", 12e3),
            ("1E", 1e18),
        ];
        for (text, value) in cases {
            assert_eq!(parse(text), Some(value), "{text}");
        }
        assert_eq!([parse(""), parse("Mi"), parse("1x")], [None; 3]);
    }
}
