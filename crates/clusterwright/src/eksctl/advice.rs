//! What to use in place of each of eksctl's other commands and flags.

use clap::CommandFactory;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clusterwright_engine::Error;
use clusterwright_lifecycle::Failure;

use super::Eksctl;

const THEN_APPLY: &str = "in the cluster's file, and run `clusterwright apply -f FILE`. `clusterwright export` writes that file.";

enum Instead {
    /// Edit this field.
    Field(&'static str),
    Other(&'static str),
}

use Instead::{Field, Other};

/// Verbs, nouns and advice. The first that fits counts, and `*` fits any noun.
#[rustfmt::skip]
const ADVICE: &[(&str, &str, Instead)] = &[
    ("get", "accessentry", Other("`aws eks list-access-entries` lists them, and `clusterwright export` shows them with their policies.")),
    ("get", "labels", Other("`clusterwright export` shows each group's labels.")),
    ("get", "*", Other("`clusterwright export` shows all that the cluster has.")),
    ("create delete update", "accessentry", Field("`accessConfig.accessEntries`")),
    ("create delete update", "podidentityassociation", Field("`iam.podIdentityAssociations`")),
    ("create delete update", "capability", Field("`capabilities`")),
    ("update", "addon", Field("the addon's item of `addons`")),
    ("update", "iamserviceaccount", Field("`iam.serviceAccounts`")),
    ("update", "nodegroup ng", Field("the group")),
    ("update", "auto-mode-config", Field("`autoModeConfig`")),
    ("update", "cluster", Other("Use `upgrade cluster`.")),
    ("upgrade", "nodegroup ng", Other("`upgrade cluster` moves the nodes with the control plane. For newer images alone, run `clusterwright rotate --name CLUSTER --group GROUP --update-images`.")),
    ("set unset", "*", Field("the group's `labels`")),
    ("associate disassociate", "*", Field("`identityProviders`")),
    ("drain", "*", Other("`delete nodegroup` and `clusterwright rotate` drain by themselves. To drain alone, use `kubectl drain -l alpha.eksctl.io/nodegroup-name=GROUP`.")),
    ("enable", "*", Other("Install Flux with `flux bootstrap`, or as a step of a `Platform`.")),
    ("register deregister", "*", Other("Use `aws eks register-cluster` and `aws eks deregister-cluster`.")),
    ("anywhere", "*", Other("EKS Anywhere has its own program, eksctl-anywhere.")),
    ("completion", "*", Other("Use `clusterwright completions SHELL`.")),
    ("info", "*", Other("Use `clusterwright --version`.")),
    ("utils", "describe-stacks", Other("Clusterwright makes no stacks. `clusterwright status` shows the cluster, and `clusterwright adopt --dry-run` the stacks that eksctl left.")),
    ("utils", "nodegroup-health", Other("`clusterwright status` shows each group's health.")),
    ("utils", "schema", Other("Use `clusterwright schema`.")),
    ("utils", "describe-addon-versions describe-addon-configuration describe-cluster-versions", Other("`aws eks` has a command of the same name.")),
    ("utils", "update-cluster-logging", Field("`cloudWatch.clusterLogging`")),
    ("utils", "update-cluster-vpc-config update-cluster-endpoints set-public-access-cidrs", Field("`vpc.clusterEndpoints`, `vpc.publicAccessCIDRs` or the control plane's subnets")),
    ("utils", "update-authentication-mode migrate-to-access-entry", Field("`accessConfig`")),
    ("utils", "migrate-to-pod-identity", Field("`iam.podIdentityAssociations`")),
    ("utils", "enable-secrets-encryption", Field("`secretsEncryption.keyARN`")),
    ("utils", "update-zonal-shift-config", Field("`zonalShiftConfig`")),
    ("utils", "update-control-plane-scaling-config", Field("`controlPlaneScalingConfig`")),
    ("utils", "update-aws-node update-coredns update-kube-proxy", Field("the `version` of its item of `addons`")),
    ("utils", "install-vpc-controllers", Other("A Windows group in the file turns on what Windows needs.")),
    ("create delete update upgrade scale utils", "*", Field("the setting")),
];

/// The error for a command of eksctl's, unless we have it.
pub(crate) fn advice(verb: &str, noun: &str) -> Option<Error> {
    let supported = Eksctl::command();
    if supported
        .find_subcommand(verb)
        .is_some_and(|it| ["", "help"].contains(&noun) || it.find_subcommand(noun).is_some())
    {
        return None;
    }
    let fits = |words: &str, word: &str| {
        words
            .split(' ')
            .any(|it| it == "*" || it == word || word.strip_suffix('s') == Some(it))
    };
    let (.., instead) = ADVICE
        .iter()
        .find(|(verbs, nouns, _)| verbs.split(' ').any(|it| it == verb) && fits(nouns, noun))?;
    let error = Error::invalid(format!(
        "Clusterwright does not have eksctl's `{}`",
        format!("{verb} {noun}").trim_end()
    ));
    Some(match instead {
        Field(field) => error.remedy(format!("Edit {field} {THEN_APPLY}")),
        Other(advice) => error.remedy(*advice),
    })
}

/// An unknown flag is more likely one of eksctl's than a slip, and the parser's guesses would mislead.
pub(crate) fn with_way_to_fields(mut error: clap::Error) -> clap::Error {
    if error.kind() == ErrorKind::UnknownArgument {
        let tip = "Clusterwright lacks some of eksctl's flags. Set the field in a file instead, and pass that with -f; `create cluster --dry-run` prints one.";
        error.remove(ContextKind::SuggestedArg);
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(vec![tip.into()]),
        );
    }
    error
}

/// Remedies are written for `apply`, and may name flags that eksctl's commands lack.
pub(super) fn with_way_to_apply(mut failure: Failure) -> Failure {
    if let Failure::Problems(problems) = &mut failure {
        for remedy in problems
            .iter_mut()
            .filter_map(|it| it.error.remedy.as_mut())
        {
            if ["--force", "--only", "--waive"]
                .iter()
                .any(|it| remedy.contains(it))
            {
                remedy.push_str(" That flag is one of `clusterwright apply -f FILE`, and `clusterwright export` writes the file.");
            }
        }
    }
    failure
}
