//! What the leader knows of the cluster, which watches keep up to date.

mod feed;
mod nodes;
mod resource;
mod rival;
mod spot;

use std::collections::BTreeMap;

use clusterwright_k8s::Kubernetes;
use futures::StreamExt;
use futures::stream::{BoxStream, select_all};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::ResourceExt;
use kube::api::Api;
use kube::runtime::watcher::Config;

use self::feed::{Mirror, Update, feed};
pub(crate) use self::nodes::{Nodes, relabel};
pub(crate) use self::resource::Resource;
pub(crate) use self::spot::Recommendation;
use crate::defaults::CONFIG_MAP;
use crate::{Options, definition};

const EXCLUDED: &str = "instancemgr.keikoproj.io/config-excluded";

/// Objects go by `namespace/name`, or by their name alone.
#[derive(Default)]
pub(crate) struct Watched {
    pub(crate) groups: Mirror<Resource>,
    /// The data of the ConfigMap, if there is one.
    pub(crate) config: Mirror<BTreeMap<String, String>>,
    /// The namespaces that it does not apply to.
    pub(crate) excluded: Mirror<()>,
    pub(crate) recommendations: Mirror<Recommendation>,
    pub(crate) nodes: Mirror<nodes::Node>,
    /// The Deployments of instance-manager that run, or are to.
    pub(crate) rivals: Mirror<()>,
}

#[expect(clippy::large_enum_variant, reason = "one is held at a time")]
pub(crate) enum News {
    Groups(Update<Resource>),
    Config(Update<BTreeMap<String, String>>),
    Excluded(Update<()>),
    Recommendations(Update<Recommendation>),
    Nodes(Update<nodes::Node>),
    Rivals(Update<()>),
}

/// What some news has changed.
pub(crate) enum Impact {
    Nothing,
    Group(String),
    AllGroups,
    Nodes,
}

pub(crate) fn news(kubernetes: &Kubernetes, options: &Options) -> BoxStream<'static, News> {
    let (client, all) = (|| kubernetes.client().clone(), Config::default);
    let groups = Api::all_with(client(), &definition::resource());
    let config = Api::<ConfigMap>::namespaced(client(), &options.config_namespace);
    let is_excluded = |it: Namespace| {
        it.annotations()
            .get(EXCLUDED)
            .is_some_and(|it| it.eq_ignore_ascii_case("true"))
    };
    select_all([
        feed(groups, all(), Resource::read)
            .map(News::Groups)
            .boxed(),
        feed(
            config,
            all().fields(&format!("metadata.name={CONFIG_MAP}")),
            |it| it.data,
        )
        .map(News::Config)
        .boxed(),
        feed(Api::all(client()), all(), move |it| {
            is_excluded(it).then_some(())
        })
        .map(News::Excluded)
        .boxed(),
        feed(
            Api::all(client()),
            all().fields(spot::SELECTOR),
            Recommendation::read,
        )
        .map(News::Recommendations)
        .boxed(),
        feed(Api::all(client()), all(), nodes::Node::read)
            .map(News::Nodes)
            .boxed(),
        feed(Api::all(client()), all(), |it| {
            rival::is_rival(&it).then_some(())
        })
        .map(News::Rivals)
        .boxed(),
    ])
    .boxed()
}

impl Watched {
    pub(crate) fn take_in(&mut self, news: News) -> Impact {
        let (has_changed, impact) = match news {
            News::Groups(Update::One(key, it)) => (
                self.groups.take_in(Update::One(key.clone(), it)),
                Impact::Group(key),
            ),
            News::Groups(update) => (self.groups.take_in(update), Impact::AllGroups),
            News::Config(update) => (self.config.take_in(update), Impact::AllGroups),
            News::Excluded(update) => (self.excluded.take_in(update), Impact::AllGroups),
            News::Recommendations(update) => {
                (self.recommendations.take_in(update), Impact::AllGroups)
            }
            News::Nodes(update) => (self.nodes.take_in(update), Impact::Nodes),
            News::Rivals(update) => (self.rivals.take_in(update), Impact::Nothing),
        };
        if has_changed { impact } else { Impact::Nothing }
    }

    /// Until then a group could seem to lack its defaults, and be changed to match.
    pub(crate) fn is_complete(&self) -> bool {
        self.groups.is_listed
            && self.config.is_listed
            && self.excluded.is_listed
            && self.recommendations.is_listed
            && self.nodes.is_listed
            && self.rivals.is_listed
    }
}
