//! Replaces a config in one step, with a file that only its owner can read.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

pub(super) fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => Ok(Some(text?)),
    }
}

/// Gives the path of the backup, if there was anything to lose.
pub(super) fn replace(path: &Path, old: Option<&str>, new: &str) -> Result<Option<PathBuf>> {
    let target = behind_links(path);
    ensure!(
        !fs::metadata(&target).is_ok_and(|file| file.permissions().readonly()),
        "it is read-only"
    );
    let replacement = private_file(&target, new)?;
    // Beside the link, since what it points to is often in a repository.
    let backup = old
        .filter(|old| *old != new)
        .map(|old| back_up(path, old))
        .transpose()
        .context("cannot make a backup")?;
    ensure!(
        read(path)?.as_deref() == old,
        "another program is changing it; close the client and try again"
    );
    replacement.persist(target).map_err(|error| error.error)?;
    Ok(backup)
}

/// Unlike `canonicalize`, this follows a link to a file that is not there yet. A loop has already
/// failed to be read.
fn behind_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while let Ok(next) = fs::read_link(&path) {
        path.pop();
        path.push(next);
    }
    path
}

fn back_up(path: &Path, text: &str) -> Result<PathBuf> {
    let backup = (1..u32::MAX)
        .map(|number| path.with_added_extension(format!("{number}.bak")))
        .find(|backup| backup.symlink_metadata().is_err())
        .context("every name is taken")?;
    private_file(path, text)?
        .persist_noclobber(&backup)
        .map_err(|error| error.error)?;
    Ok(backup)
}

/// On Unix a temporary file has mode 600 from the start. On Windows it inherits the profile's rights.
fn private_file(beside: &Path, text: &str) -> Result<NamedTempFile> {
    let folder = beside.parent().context("it is in no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    // Under sudo, the user would otherwise be locked out of their own config.
    #[cfg(unix)]
    if let Ok(old) = fs::metadata(beside) {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(&file, Some(old.uid()), None).context("it belongs to another user")?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}
