//! Drawing a timeline: a row for each step, in the order in which they began.

use std::time::Duration;

use super::Span;
use crate::output::{count, duration};

const WIDTH: f64 = 960.0;
/// Where the bars' area starts and ends, which leaves room for names and for durations.
const LEFT: f64 = 300.0;
const RIGHT: f64 = 890.0;
const TOP: f64 = 78.0;
const ROW: f64 = 18.0;
const NAME_LIMIT: usize = 44;
/// The seconds between two lines of the grid.
const STEPS: [u64; 14] = [
    1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 14_400,
];

/// The critical path is bold as well as coloured, and the ground is white, to read the same anywhere.
const STYLE: &str = "text{font:12px system-ui,sans-serif;fill:#57606a}.title{font-size:15px;font-weight:600;fill:#1f2328}\
    line{stroke:#e4e8ec}g rect,.other{fill:#9fb6cd}.critical rect,rect.critical{fill:#d9600b}.critical text{font-weight:700;fill:#1f2328}\
    .failed rect{fill:#cf222e}";

pub(super) fn draw(place: &str, spans: &[Span], critical: &[usize], elapsed: Duration) -> String {
    let end_of = |it: &Span| it.end.unwrap_or(elapsed);
    let length = spans.iter().map(end_of).max().unwrap_or_default();
    let x = |time: Duration| {
        LEFT + (RIGHT - LEFT) * time.as_secs_f64() / length.as_secs_f64().max(0.001)
    };
    let bottom = TOP + ROW * spans.len() as f64;
    let title = format!(
        "{}: {} in {}",
        escaped(place),
        count(spans.len(), "step"),
        duration(length)
    );
    let mut parts = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{0}" viewBox="0 0 {WIDTH} {0}" role="img">"#, bottom + 14.0),
        format!(r##"<title>{title}</title><style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>"##),
        format!(r#"<text class="title" x="16" y="28">{title}</text>"#),
        r#"<rect class="critical" x="16" y="40" width="22" height="10"/><text x="44" y="49">The critical path: each waited for the one before</text>"#.to_owned(),
        r#"<rect class="other" x="380" y="40" width="22" height="10"/><text x="408" y="49">Ran alongside</text>"#.to_owned(),
    ];
    let step = STEPS
        .into_iter()
        .find(|it| length.as_secs() / it < 9)
        .unwrap_or(86_400);
    for second in (0..=length.as_secs()).step_by(step as usize) {
        let at = x(Duration::from_secs(second));
        let label = format!(
            r#"<text x="{at:.1}" y="{}" text-anchor="middle">{}:{:02}</text>"#,
            TOP - 8.0,
            second / 60,
            second % 60
        );
        parts.push(format!(
            r#"<line x1="{at:.1}" x2="{at:.1}" y1="{}" y2="{bottom}"/>{label}"#,
            TOP - 3.0
        ));
    }
    for (row, span) in spans.iter().enumerate() {
        let (y, start) = (TOP + ROW * row as f64, x(span.start));
        let width = (x(end_of(span)) - start).max(2.0);
        let (class, outcome) = match (span.has_failed, span.end) {
            (true, _) => ("failed", ", failed"),
            (_, end) => (
                if critical.contains(&row) {
                    "critical"
                } else {
                    "step"
                },
                if end.is_none() { ", stopped" } else { "" },
            ),
        };
        let (name, took) = (
            span.key.to_string(),
            duration(end_of(span).saturating_sub(span.start)),
        );
        parts.push(format!(
            r#"<g class="{class}"><title>{}</title><text x="{}" y="{baseline}" text-anchor="end">{}</text><rect x="{start:.1}" y="{}" width="{width:.1}" height="12" rx="2"/><text x="{:.1}" y="{baseline}">{took}{outcome}</text></g>"#,
            escaped(&name),
            LEFT - 10.0,
            escaped(&console::truncate_str(&name, NAME_LIMIT, "…")),
            y + 2.0,
            start + width + 5.0,
            baseline = y + 12.0,
        ));
    }
    parts.join("\n") + "\n</svg>\n"
}

/// XML has no way to write a control character.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace("]]>", "]]&gt;")
        .replace(char::is_control, " ")
}
