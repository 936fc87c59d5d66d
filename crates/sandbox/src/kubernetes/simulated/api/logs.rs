//! A container's log, which is empty unless it crashed.

use super::Query;
use crate::kubernetes::behaviour;
use crate::kubernetes::object::Object;
use crate::kubernetes::simulated::status::Refusal;
use crate::kubernetes::simulated::store::Record;

pub(super) fn read(pod: &Record, query: &Query) -> Result<String, Refusal> {
    let name = container(pod, query.text("container"))?;
    if pod.node.is_empty() {
        return Ok(String::new());
    }
    let statuses =
        ["containerStatuses", "initContainerStatuses"].map(|it| pod["status"][it].items());
    let status = statuses.into_iter().flatten().find(|it| it["name"] == name);
    let status = status.unwrap_or_default();
    let subject = format!("container {name:?} in pod {:?}", pod.name());
    if status["lastState"]["terminated"].is_null() {
        if query.flag("previous") {
            return Err(Refusal::bad_request(format!(
                "previous terminated {subject} not found"
            )));
        }
        if status.is_null() || status["state"]["waiting"].is_object() {
            let cause = match status["state"]["waiting"]["reason"].text() {
                "ErrImagePull" => "image can't be pulled",
                "ImagePullBackOff" => "trying and failing to pull image",
                other => Some(other)
                    .filter(|it| !it.is_empty())
                    .unwrap_or("ContainerCreating"),
            };
            return Err(Refusal::bad_request(format!(
                "{subject} is waiting to start: {cause}"
            )));
        }
    }
    let text = behaviour::last_words(pod).filter(|_| pod["spec"]["containers"][0]["name"] == name);
    let lines = Vec::from_iter(text.unwrap_or_default().lines());
    let wanted = match query.text("tailLines") {
        "" => lines.len(),
        count => count.parse().map_err(Refusal::bad_request)?,
    };
    let tail = &lines[lines.len().saturating_sub(wanted)..];
    Ok(tail.iter().flat_map(|line| [line, "\n"]).collect())
}

fn container<'a>(pod: &'a Record, wanted: &'a str) -> Result<&'a str, Refusal> {
    let names = |list: &str| pod["spec"][list].items().iter().map(|it| it["name"].text());
    let (main, pod_name) = (Vec::from_iter(names("containers")), pod.name());
    match (wanted, &main[..]) {
        ("", [only]) => Ok(only),
        ("", _) => Err(Refusal::bad_request(format!(
            "a container name must be specified for pod {pod_name}, choose one of: [{}]",
            main.join(" ")
        ))),
        _ if main.contains(&wanted) || names("initContainers").any(|it| it == wanted) => Ok(wanted),
        _ => Err(Refusal::bad_request(format!(
            "container {wanted} is not valid for pod {pod_name}"
        ))),
    }
}
