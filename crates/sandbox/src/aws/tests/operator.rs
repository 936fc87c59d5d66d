//! A caller whose policy grows until a call succeeds.

use serde_json::{Value, json};
use tokio::time::advance;

use super::client::{Answer, Client};
use super::fixture::{merged, trust};
use crate::aws::ACCOUNT;
use crate::aws::durations::*;

/// A session of the role `operator`, and the account's user, who writes its policy.
pub(super) struct Operator {
    user: Client,
    pub(super) aws: Client,
    statements: Vec<Value>,
}

impl Operator {
    pub(super) async fn new(user: &Client) -> Self {
        let trust = trust("AWS", ACCOUNT);
        let role = user.iam(&format!(
            "CreateRole&RoleName=operator&AssumeRolePolicyDocument={trust}"
        ));
        advance(IAM_PROPAGATION).await;
        let call = format!(
            "AssumeRole&RoleSessionName=ann&RoleArn={}",
            role.text("/Role/Arn")
        );
        let session = user.query("sts", &call);
        let aws = Client {
            access_key: session.text("/Credentials/AccessKeyId"),
            session_token: session.text("/Credentials/SessionToken"),
            ..user.clone()
        };
        Self {
            user: user.clone(),
            aws,
            statements: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, statement: Value) {
        self.statements.push(merged(
            json!({"Effect": "Allow", "Resource": "*"}),
            statement,
        ));
        let document = json!({"Version": "2012-10-17", "Statement": self.statements});
        let call =
            format!("PutRolePolicy&RoleName=operator&PolicyName=p&PolicyDocument={document}");
        self.user.iam(&call).ok();
    }

    /// Asserts that a call is refused for each action in turn, and succeeds with them all.
    #[track_caller]
    pub(super) fn needs(
        &mut self,
        call: impl Fn(&Client) -> Answer,
        statements: &[(&str, &str, Value)],
    ) -> Answer {
        self.statements.clear();
        self.add(json!({"Action": "sts:GetCallerIdentity"}));
        for (action, resource, condition) in statements {
            call(&self.aws).fails(&format!("not authorized to perform: {action} "));
            let resource = match *resource {
                "*" => "*".to_owned(),
                end => format!("arn:aws:*:*:*:{end}"),
            };
            self.add(json!({"Action": action, "Resource": resource, "Condition": condition}));
        }
        let answer = call(&self.aws);
        answer.ok();
        answer
    }
}
