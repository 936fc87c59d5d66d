//! A store in a local folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use sha2::{Digest, Sha256};

use super::{Store, Version};
use crate::{Error, Result};

/// A store in a folder, for one machine or a file system with working locks.
#[derive(Debug)]
pub struct FileStore {
    root: PathBuf,
}

impl FileStore {
    /// The store in `root`, which should be absolute. The folder is made on the first write.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    fn explain(&self, error: &io::Error) -> Error {
        Error::invalid(format!("cannot use the store {}: {error}", self.url()))
    }

    /// Keeps other processes from writing until the returned file is closed.
    fn lock(&self) -> io::Result<File> {
        let folder = File::open(&self.root)?;
        folder.lock()?;
        Ok(folder)
    }

    fn swap(&self, path: &Path, body: &[u8], expected: Option<&Version>) -> io::Result<bool> {
        let _lock = self.lock()?;
        if if_present(fs::read(path))?.as_deref().map(version).as_ref() != expected {
            return Ok(false);
        }
        let folder = path.parent().unwrap_or(&self.root);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(body)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(true)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let _lock = self.lock()?;
        fs::remove_file(path)?;
        // Removing a folder fails unless it is empty, which ends the tidying.
        let mut folders = path.ancestors().skip(1).take_while(|it| *it != self.root);
        folders.try_for_each(fs::remove_dir).ok();
        Ok(())
    }

    fn names_in(&self, folder: &str) -> io::Result<Vec<String>> {
        fs::read_dir(self.root.join(folder))?
            .map(|entry| Ok(format!("{folder}/{}", entry?.file_name().display())))
            .collect()
    }
}

#[async_trait]
impl Store for FileStore {
    fn url(&self) -> String {
        format!("file://{}", self.root.display())
    }

    async fn prepare(&self) -> Result<()> {
        fs::create_dir_all(&self.root).map_err(|error| self.explain(&error))
    }

    async fn get(&self, name: &str) -> Result<Option<(Vec<u8>, Version)>> {
        let body = if_present(fs::read(self.root.join(name))).map_err(|it| self.explain(&it))?;
        Ok(body.map(|body| {
            let version = version(&body);
            (body, version)
        }))
    }

    async fn put(
        &self,
        name: &str,
        body: Vec<u8>,
        expected: Option<&Version>,
    ) -> Result<Option<Version>> {
        let swapped = self.swap(&self.root.join(name), &body, expected);
        Ok(swapped
            .map_err(|it| self.explain(&it))?
            .then(|| version(&body)))
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let names = if_present(self.names_in(folder)).map_err(|it| self.explain(&it))?;
        Ok(names.unwrap_or_default())
    }

    async fn delete(&self, name: &str) -> Result<()> {
        if_present(self.remove(&self.root.join(name))).map_err(|it| self.explain(&it))?;
        Ok(())
    }
}

fn version(body: &[u8]) -> Version {
    Version(hex::encode(Sha256::digest(body)))
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
