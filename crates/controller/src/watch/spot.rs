//! Spot recommendations, which arrive as Events about an Auto Scaling group.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;
use serde::Deserialize;

pub(super) const SELECTOR: &str = "reason=SpotRecommendationGiven";
/// The least that EC2 takes, in US dollars an hour.
const LOWEST_PRICE: f64 = 0.001;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Recommendation {
    pub(crate) scaling_group: String,
    pub(crate) when: Option<Timestamp>,
    /// Absent if the group is to run on demand.
    pub(crate) spot_price: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    #[serde(default)]
    spot_price: String,
    use_spot: bool,
}

impl Recommendation {
    /// One that cannot be followed is passed over, so that it breaks no group.
    pub(super) fn read(event: Event) -> Option<Self> {
        let is_price = |text: &str| {
            text.chars().all(|it| it.is_ascii_digit() || it == '.')
                && text.parse().is_ok_and(|it: f64| it >= LOWEST_PRICE)
        };
        let message = serde_json::from_str::<Message>(event.message.as_deref()?).ok();
        let Some(message) = message.filter(|it| !it.use_spot || is_price(&it.spot_price)) else {
            tracing::warn!(
                event = event.metadata.name,
                "a spot recommendation cannot be read"
            );
            return None;
        };
        let created = event.metadata.creation_timestamp;
        Some(Self {
            scaling_group: event.involved_object.name?,
            when: event.last_timestamp.or(created).map(|it| it.0),
            spot_price: message.use_spot.then_some(message.spot_price),
        })
    }
}
