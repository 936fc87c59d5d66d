//! CloudFormation.

use serde_json::json;

use super::client::Client;

pub(super) async fn a_protected_stack_stays(aws: Client) {
    let call = |call: &str| aws.query("cloudformation", call);
    let create = "CreateStack&StackName=s&TemplateBody=Resources: <a>&EnableTerminationProtection=true\
                  &Tags.member.1.Key=alpha.eksctl.io/cluster-name&Tags.member.1.Value=c";
    let id = call(create).text("/StackId");
    call(create).fails("AlreadyExistsException");
    call("CreateStack&StackName=1s&TemplateBody=x").fails("ValidationError");
    let stack = call("DescribeStacks&StackName=s").at("/Stacks/0");
    assert_eq!(stack["StackStatus"], "CREATE_COMPLETE");
    assert_eq!(stack["EnableTerminationProtection"], "true");
    assert_eq!(
        stack["Tags"],
        json!([{"Key": "alpha.eksctl.io/cluster-name", "Value": "c"}])
    );
    assert_eq!(
        call("GetTemplate&StackName=s").text("/TemplateBody"),
        "Resources: <a>"
    );
    call("DeleteStack&StackName=s").fails("while TerminationProtection is enabled");
    assert_eq!(aws.live("stack"), ["s"]);

    call("UpdateTerminationProtection&StackName=s&EnableTerminationProtection=false").ok();
    call("DeleteStack&StackName=s").ok();
    call("DeleteStack&StackName=s").ok();
    call("DescribeStacks&StackName=s").fails("Stack with id s does not exist");
    let by_id = call(&format!("DescribeStacks&StackName={id}"));
    assert_eq!(by_id.text("/Stacks/0/StackStatus"), "DELETE_COMPLETE");
    assert_eq!(call("DescribeStacks").count("/Stacks"), 0);
    assert_eq!(call("ListStacks").count("/StackSummaries"), 1);
    let complete = call("ListStacks&StackStatusFilter.member.1=CREATE_COMPLETE");
    assert_eq!(complete.count("/StackSummaries"), 0);
}

pub(super) async fn stacks_are_paged_newest_first(aws: Client) {
    let call = |call: &str| aws.query("cloudformation", call);
    for number in 0..101 {
        call(&format!("CreateStack&StackName=s{number}&TemplateBody=x")).ok();
    }
    let first = call("DescribeStacks");
    assert_eq!(first.text("/Stacks/0/StackName"), "s100");
    let rest = call(&format!(
        "DescribeStacks&NextToken={}",
        first.text("/NextToken")
    ));
    assert_eq!((first.count("/Stacks"), rest.count("/Stacks")), (100, 1));
    assert!(rest.at("/NextToken").is_null());
}
