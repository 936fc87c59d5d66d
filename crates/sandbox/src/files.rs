//! Folders and locks that several processes share.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use crate::error::{Context, Result};

/// Creates a folder, and any missing parents, that only this user can enter.
pub(crate) fn create_private_folder(path: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.on_path("create", path)
}

pub(crate) fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome.on_path("remove", path),
    }
}

/// Waits for the lock on a folder. It lasts until the file is dropped or the process dies.
pub(crate) async fn lock(folder: &Path) -> Result<File> {
    let file = File::open(folder).on_path("open", folder)?;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(20)).await,
            outcome => return outcome.map(|()| file).on_path("lock", folder),
        }
    }
}

/// Whether someone holds the [`lock`] on a folder.
pub(crate) fn is_locked(folder: &Path) -> Result<bool> {
    let file = match File::open(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        outcome => outcome.on_path("open", folder)?,
    };
    match file.try_lock_shared() {
        Err(TryLockError::WouldBlock) => Ok(true),
        outcome => outcome.map(|()| false).on_path("lock", folder),
    }
}
