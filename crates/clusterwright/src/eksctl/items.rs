//! Adding items to the lists of a `ClusterConfig`, and taking them out.

use clap::Args;
use clusterwright_aws::Subject;
use clusterwright_engine::Error;
use clusterwright_lifecycle::Edit;
use regex_lite::Regex;
use serde_json::Value;

use super::edit::IfNeedless;

/// One sort of item.
pub(super) struct Sort {
    pub(super) noun: &'static str,
    /// The JSON pointers of the lists that hold it.
    pub(super) lists: &'static [&'static str],
    /// What tells one item from the others.
    pub(super) name: fn(&Value) -> String,
    pub(super) subject: fn(String) -> Subject,
}

/// An item, with the pointer of its list.
pub(super) type Item = (&'static str, Value);

/// Which of a file's items a command is about.
#[derive(Args, Default)]
pub(super) struct Filter {
    /// Take only the file's items whose names match one of these patterns
    #[arg(long, value_name = "GLOBS", value_delimiter = ',', value_parser = pattern, requires = "file")]
    include: Vec<Regex>,
    /// Leave out those that match one of these
    #[arg(long, value_name = "GLOBS", value_delimiter = ',', value_parser = pattern, requires = "file")]
    exclude: Vec<Regex>,
}

/// A field's value as text, although YAML may have read it as a number.
pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(
        || {
            if value.is_null() {
                String::new()
            } else {
                value.to_string()
            }
        },
        str::to_owned,
    )
}

pub(super) fn by_name(item: &Value) -> String {
    text(&item["name"])
}

/// What it does not understand is refused, since an `--exclude` that matched nothing would delete too much.
fn pattern(glob: &str) -> Result<Regex, String> {
    if glob.contains(['[', '{', '\\']) {
        return Err(
            "a pattern can have * and ?, and no classes, alternatives or escapes".to_owned(),
        );
    }
    let pattern = regex_lite::escape(glob.trim())
        .replace(r"\*", ".*")
        .replace(r"\?", ".");
    Regex::new(&format!("^{pattern}$")).map_err(|it| it.to_string())
}

impl Filter {
    pub(super) fn admits(&self, name: &str) -> bool {
        let matches = |pattern: &Regex| pattern.is_match(name);
        (self.include.is_empty() || self.include.iter().any(matches))
            && !self.exclude.iter().any(matches)
    }
}

impl Sort {
    pub(super) fn all_in(&self, config: &Value) -> Vec<Item> {
        let items = |list: &'static str| {
            config
                .pointer(list)
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
                .map(move |it| (list, it.clone()))
        };
        self.lists.iter().copied().flat_map(items).collect()
    }

    pub(super) fn names_in(&self, config: &Value) -> Vec<String> {
        self.all_in(config)
            .iter()
            .map(|(_, it)| (self.name)(it))
            .collect()
    }

    /// As in eksctl, a filter that picks nothing is a mistake.
    pub(super) fn chosen_from(&self, file: &Value, filter: &Filter) -> Result<Vec<Item>, Error> {
        let mut items = self.all_in(file);
        items.retain(|(_, it)| filter.admits(&(self.name)(it)));
        if items.is_empty() && !filter.include.is_empty() {
            return Err(Error::invalid(format!(
                "no {} of the file matches --include",
                self.noun
            )));
        }
        Ok(items)
    }

    /// The names that a `delete` with a file is about: the file's own, or those that it lacks.
    pub(super) fn doomed(
        &self,
        file: &Value,
        edit: &Edit,
        (filter, only): (&Filter, Option<&str>),
        only_missing: bool,
    ) -> Result<Vec<String>, Error> {
        let (source, listed) = (
            if only_missing { &edit.config } else { file },
            self.names_in(file),
        );
        let names = self
            .chosen_from(source, filter)?
            .into_iter()
            .map(|(_, it)| (self.name)(&it));
        Ok(names
            .filter(|it| listed.contains(it) != only_missing && only.is_none_or(|only| only == it))
            .collect())
    }

    pub(super) fn find<'a>(&self, config: &'a mut Value, name: &str) -> Option<&'a mut Value> {
        let (list, _) = self
            .all_in(config)
            .into_iter()
            .find(|(_, it)| (self.name)(it) == name)?;
        list_at(config, list)
            .iter_mut()
            .find(|it| (self.name)(it) == name)
    }

    /// One that exists stays as it is, as in eksctl, unless `replaces` or its creation did not finish.
    pub(super) fn add(
        &self,
        edit: &mut Edit,
        items: &[Item],
        replaces: bool,
    ) -> Result<IfNeedless, Error> {
        for (list, item) in items {
            let name = (self.name)(item);
            let (subject, is_listed) = (
                (self.subject)(name.clone()),
                self.names_in(&edit.config).contains(&name),
            );
            let may_differ = replaces || edit.is_unfinished(&subject);
            // It may be whole and at work, and these flags would be applied over it.
            if !is_listed && !may_differ && edit.has(&subject) {
                return Err(Error::invalid(format!("the deletion of the {} {name} did not finish", self.noun))
                    .remedy("Delete it again. To keep it, apply a file that has it; `clusterwright history` shows the earlier ones."));
            }
            if may_differ || !is_listed {
                self.put(&mut edit.config, (list, item.clone()));
                edit.subjects.push(subject);
            }
        }
        Ok(self.exist_already(items))
    }

    pub(super) fn exist_already(&self, items: &[Item]) -> IfNeedless {
        let names = Vec::from_iter(items.iter().map(|(_, it)| (self.name)(it))).join(", ");
        IfNeedless::Say(match items {
            [] => format!("The file has no {} to create.", self.noun),
            _ => format!(
                "The {} {names} exists already, and is left as it is. To change it, edit the file that `clusterwright export` writes, and apply that.",
                self.noun
            ),
        })
    }

    /// In the place of the item of its name, if there is one.
    pub(super) fn put(&self, config: &mut Value, (list, item): Item) {
        let name = (self.name)(&item);
        match list_at(config, list)
            .iter_mut()
            .find(|it| (self.name)(it) == name)
        {
            Some(old) => *old = item,
            None => {
                self.take_out(config, &name);
                list_at(config, list).push(item);
            }
        }
    }

    fn take_out(&self, config: &mut Value, name: &str) {
        for list in self.lists {
            let items = config.pointer_mut(list).and_then(Value::as_array_mut);
            items
                .into_iter()
                .for_each(|it| it.retain(|it| (self.name)(it) != name));
        }
    }

    /// Those that have left the file may still exist, if an earlier run did not finish.
    pub(super) fn remove(&self, edit: &mut Edit, names: &[String], must_exist: bool) -> IfNeedless {
        for name in names {
            self.take_out(&mut edit.config, name);
            edit.subjects.push((self.subject)(name.clone()));
        }
        match must_exist {
            true => IfNeedless::Fail(self.absent(&names.join(", "))),
            false if names.is_empty() => {
                IfNeedless::Say(format!("There is no {} to delete.", self.noun))
            }
            false => IfNeedless::Say(format!(
                "Clusterwright manages no {} {}, so there is nothing to delete.",
                self.noun,
                names.join(", ")
            )),
        }
    }

    pub(super) fn absent(&self, name: &str) -> Error {
        Error::invalid(format!(
            "the cluster's recorded file has no {} {name}",
            self.noun
        ))
        .remedy("Check the name. If another tool made it, `clusterwright adopt` takes it over.")
    }
}

/// The list, which is added if it is absent.
fn list_at<'a>(config: &'a mut Value, pointer: &str) -> &'a mut Vec<Value> {
    let list = pointer
        .split('/')
        .skip(1)
        .fold(config, |section, key| &mut section[key]);
    if !list.is_array() {
        *list = Value::Array(Vec::new());
    }
    list.as_array_mut().expect("just made a list")
}
