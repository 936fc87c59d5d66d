use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

/// What the files say about replacing a group's nodes. The default says nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RolloutSettings {
    /// How many nodes the group may have beyond its size.
    pub max_surge: Option<Amount>,
    /// How many usable nodes it may be short of its size.
    pub max_unavailable: Option<Amount>,
    /// How long a new node may take to become usable.
    pub join_timeout: Option<Duration>,
    /// How long to go on waiting once only nodes that cannot be drained remain.
    pub drain_timeout: Option<Duration>,
    /// What a drain may destroy.
    pub allow_loss: BTreeSet<Loss>,
}

/// A number of nodes, written `3` or `25%`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Amount {
    /// This many.
    Nodes(u32),
    /// This share of the group, up to 100.
    Percent(u32),
}

impl Amount {
    /// Whether it is no node, whatever the group's size.
    pub fn is_zero(self) -> bool {
        matches!(self, Self::Nodes(0) | Self::Percent(0))
    }
}

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount = match text.strip_suffix('%') {
            Some(share) => {
                let share = share.trim_end().parse().ok();
                share.filter(|&share| share <= 100).map(Self::Percent)
            }
            None => text.parse().ok().map(Self::Nodes),
        };
        amount.ok_or_else(|| {
            "write a whole number of nodes, like `3`, or a share up to 100%, like `25%`".to_owned()
        })
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nodes(count) => write!(f, "{count}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}

/// Something that a drain destroys only with permission.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    /// Pods that no controller would make again.
    BarePods,
    /// The contents of `emptyDir` volumes.
    EmptyDirs,
    /// Persistent volumes that exist only on the node.
    LocalVolumes,
    /// Pods that are annotated as not to be evicted.
    DoNotEvict,
}

impl Loss {
    /// Each with the word that stands for it.
    pub const WORDS: [(&str, Self); 4] = [
        ("BarePods", Self::BarePods),
        ("EmptyDirs", Self::EmptyDirs),
        ("LocalVolumes", Self::LocalVolumes),
        ("DoNotEvict", Self::DoNotEvict),
    ];
}

impl FromStr for Loss {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::WORDS
            .iter()
            .find(|(word, _)| word.eq_ignore_ascii_case(text));
        found.map(|(_, loss)| *loss).ok_or_else(|| {
            format!(
                "the choices are {}",
                Self::WORDS.map(|(word, _)| word).join(", ")
            )
        })
    }
}
