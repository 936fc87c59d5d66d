//! CloudFormation, as far as records of stacks. A stack makes no resources.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::inventory::Item;
use super::need::{Need, Resource, requested_tags};
use super::paging::Paging;
use super::service::{Operation, Reply, Service};
use super::tags::{self, TagRules, Tags, is_name};
use super::world::Scope;
use crate::wire::{Fault, Params, Protocol};

pub(super) static SERVICE: Service = Service {
    name: "cloudformation",
    signing_name: "cloudformation",
    version: Some("2010-05-15"),
    protocol: Protocol::Query("http://cloudformation.amazonaws.com/doc/2010-05-15/"),
    invalid: INVALID,
    needs,
    operations: &[&[
        Operation::new(
            "CreateStack",
            "StackName TemplateBody Tags EnableTerminationProtection Capabilities",
            create,
        ),
        Operation::new("DescribeStacks", "StackName NextToken", describe),
        Operation::new("ListStacks", "StackStatusFilter NextToken", list),
        Operation::new("GetTemplate", "StackName TemplateStage", get_template),
        Operation::new(
            "UpdateTerminationProtection",
            "StackName EnableTerminationProtection",
            protect,
        ),
        Operation::new("DeleteStack", "StackName", delete),
    ]],
};

const INVALID: &str = "ValidationError";
const MAX_TEMPLATE_BYTES: usize = 51_200;
const TAGS: TagRules = TagRules {
    any_character: true,
    too_many: INVALID,
    invalid: INVALID,
};
/// No call takes a page size.
const PAGING: Paging = Paging {
    token: "NextToken",
    size: "",
    sizes: 100..=100,
    default_size: 100,
    bad_token: INVALID,
};

/// One region's stacks, oldest first, deleted ones included.
#[derive(Default)]
pub(super) struct Stacks(Vec<Stack>);

struct Stack {
    /// Its ARN.
    id: String,
    name: String,
    template: String,
    tags: Tags,
    is_protected: bool,
    created: SystemTime,
    deleted: Option<SystemTime>,
}

impl Stack {
    fn status(&self) -> &'static str {
        match self.deleted {
            Some(_) => "DELETE_COMPLETE",
            None => "CREATE_COMPLETE",
        }
    }

    /// A deleted stack answers only to its id.
    fn answers_to(&self, name: &str) -> bool {
        self.id == name || (self.name == name && self.deleted.is_none())
    }

    fn summary(&self) -> Value {
        json!({
            "StackId": self.id,
            "StackName": self.name,
            "StackStatus": self.status(),
            "CreationTime": Protocol::iso_time(self.created),
            "DeletionTime": self.deleted.map(Protocol::iso_time),
        })
    }

    fn describe(&self) -> Value {
        let mut stack = self.summary();
        stack["Tags"] = tags::to_pairs(&self.tags);
        stack["EnableTerminationProtection"] = self.is_protected.into();
        stack["DisableRollback"] = false.into();
        stack
    }
}

impl Stacks {
    fn named(&mut self, params: Params) -> Result<&mut Stack, Fault> {
        let name = params.required("StackName")?;
        let stack = self.0.iter_mut().find(|stack| stack.answers_to(name));
        stack.ok_or_else(|| Fault::invalid(format!("Stack with id {name} does not exist")))
    }

    /// One page, newest first, of the stacks that `show` describes, as the member `name`.
    fn page(&self, params: Params, name: &str, show: impl Fn(&Stack) -> Option<Value>) -> Reply {
        let entries = self.0.iter().enumerate().filter_map(|(position, stack)| {
            Some((format!("{:x}", usize::MAX - position), show(stack)?))
        });
        let page = PAGING.page(params, entries)?;
        Ok(json!({name: page.items, "NextToken": page.next}))
    }
}

pub(super) fn inventory(scope: &Scope) -> Vec<Item> {
    let live = scope
        .stacks
        .0
        .iter()
        .filter(|stack| stack.deleted.is_none());
    live.map(|stack| {
        let mut detail = stack.describe();
        detail["CreationTime"] = Value::Null;
        Item::new("stack", &stack.name, &stack.tags, detail)
    })
    .collect()
}

fn needs(scope: &Scope, action: &str, params: Params) -> Vec<Need> {
    let action = format!("cloudformation:{action}");
    let Some(name) = params.text("StackName") else {
        return vec![
            Need::anywhere(action),
            Need::anywhere("cloudformation:ListStacks"),
        ];
    };
    let resource = match scope.stacks.0.iter().find(|stack| stack.answers_to(name)) {
        Some(stack) => Resource::new(&stack.id, Some(&stack.tags)),
        None if name.starts_with("arn:") => Resource::new(name, None),
        None => Resource::new(
            scope.arn("cloudformation", &format!("stack/{name}/*")),
            None,
        ),
    };
    vec![Need::new(action, resource).tagging(&requested_tags(params, "Tags"))]
}

fn create(scope: &mut Scope, params: Params) -> Reply {
    let name = params.required("StackName")?;
    if !is_name(name, 128, "-") || !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Err(Fault::invalid(format!(
            "1 validation error detected: Value '{name}' at 'stackName' failed to satisfy \
             constraint: Member must satisfy regular expression pattern: [a-zA-Z][-a-zA-Z0-9]*"
        )));
    }
    let template = params
        .required("TemplateBody")
        .map_err(|_| Fault::invalid("Either Template URL or Template Body must be specified."))?;
    if template.len() > MAX_TEMPLATE_BYTES {
        return Err(Fault::invalid(format!(
            "1 validation error detected: Value at 'templateBody' failed to satisfy constraint: \
             Member must have length less than or equal to {MAX_TEMPLATE_BYTES}"
        )));
    }
    let tags = TAGS.read_pairs(params, "Tags")?;
    let is_protected = params.flag("EnableTerminationProtection")?;
    if scope.stacks.named(params).is_ok() {
        return Err(Fault::new(
            "AlreadyExistsException",
            format!("Stack [{name}] already exists"),
        ));
    }
    let resource = format!("stack/{name}/{}", scope.ids.uuid());
    let id = scope.arn("cloudformation", &resource);
    scope.stacks.0.push(Stack {
        id: id.clone(),
        name: name.to_owned(),
        template: template.to_owned(),
        tags,
        is_protected,
        created: scope.now,
        deleted: None,
    });
    Ok(json!({"StackId": id}))
}

fn describe(scope: &mut Scope, params: Params) -> Reply {
    if params.has("StackName") {
        return Ok(json!({"Stacks": [scope.stacks.named(params)?.describe()]}));
    }
    scope.stacks.page(params, "Stacks", |stack| {
        stack.deleted.is_none().then(|| stack.describe())
    })
}

fn list(scope: &mut Scope, params: Params) -> Reply {
    let wanted = params.texts("StackStatusFilter");
    scope.stacks.page(params, "StackSummaries", |stack| {
        let is_wanted = wanted.is_empty() || wanted.iter().any(|each| each == stack.status());
        is_wanted.then(|| stack.summary())
    })
}

fn get_template(scope: &mut Scope, params: Params) -> Reply {
    let stages = ["Original", "Processed"];
    params.one_of("TemplateStage", &stages)?;
    Ok(json!({"TemplateBody": scope.stacks.named(params)?.template, "StagesAvailable": stages}))
}

fn protect(scope: &mut Scope, params: Params) -> Reply {
    let is_protected = params.required_parsed("EnableTerminationProtection")?;
    let stack = scope.stacks.named(params)?;
    if stack.deleted.is_some() {
        return Err(Fault::invalid(format!(
            "Stack [{}] is in DELETE_COMPLETE state and can not be updated.",
            stack.name
        )));
    }
    stack.is_protected = is_protected;
    Ok(json!({"StackId": stack.id}))
}

/// Deleting a stack that does not exist succeeds.
fn delete(scope: &mut Scope, params: Params) -> Reply {
    let name = params.required("StackName")?;
    if let Ok(stack) = scope.stacks.named(params) {
        if stack.is_protected {
            return Err(Fault::invalid(format!(
                "Stack [{name}] cannot be deleted while TerminationProtection is enabled"
            )));
        }
        stack.deleted.get_or_insert(scope.now);
    }
    Ok(Value::Null)
}
