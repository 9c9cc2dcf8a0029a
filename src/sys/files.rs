//! Reading, listing and writing files.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::error::{Context, Result};

/// Tells "not there" from "could not look".
pub fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// At most one byte more than `limit`, so that the caller can refuse it. `None` if there is no such file.
pub fn read(path: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    if_found(read.map(|_| bytes)).context(format_args!("cannot read {}", path.display()))
}

/// One of herdlane's own files. `None` if there is none.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let cannot = || format!("cannot read {}", path.display());
    let bytes = if_found(fs::read(path)).context(cannot())?;
    bytes.map(|bytes| serde_json::from_slice(&bytes)).transpose().context(cannot())
}

/// What a folder holds, in no order. One that is not there holds nothing.
pub fn list(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    let entries = if_found(fs::read_dir(folder).and_then(Iterator::collect));
    Ok(entries.context(format_args!("cannot read {}", folder.display()))?.unwrap_or_default())
}

/// Whether anything has this name, a broken link too.
pub fn is_there(path: &Path) -> Result<bool> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => Ok(false),
        found => Ok(if_found(found)
            .context(format_args!("cannot look at {}", path.display()))?
            .is_some()),
    }
}

/// Follows links, like `Path::is_file`, which says no when it could not look.
pub fn is_file(path: &Path) -> Result<bool> {
    Ok(target(path)?.is_some_and(|meta| meta.is_file()))
}

/// The same for a folder.
pub fn is_dir(path: &Path) -> Result<bool> {
    Ok(target(path)?.is_some_and(|meta| meta.is_dir()))
}

fn target(path: &Path) -> Result<Option<fs::Metadata>> {
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => Ok(None),
        found => if_found(found).context(format_args!("cannot look at {}", path.display())),
    }
}

pub fn read_from(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The last lines of a log.
pub fn tail(path: &Path, lines: usize) -> String {
    let bytes = read_from(path, size(path).saturating_sub(64 << 10)).unwrap_or_default();
    crate::text::tail(&String::from_utf8_lossy(&bytes), lines)
}

pub fn size(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |meta| meta.len())
}

/// Differs whenever the file was written or replaced.
pub fn stamp(path: &Path) -> Option<[i64; 4]> {
    fs::metadata(path)
        .ok()
        .map(|meta| [meta.ino() as i64, meta.len() as i64, meta.mtime(), meta.mtime_nsec()])
}

pub fn make_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).map(|()| parent)
}

/// Readers see the old bytes or the new ones. A symbolic link and the file's mode are kept.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let replace = || {
        let path = resolve(path);
        if fs::read(&path).is_ok_and(|old| old == bytes.as_ref()) {
            return Ok(());
        }
        let mut file = tempfile::Builder::new()
            .prefix(".herdlane-")
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(make_parent(&path)?)?;
        if let Ok(old) = fs::metadata(&path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(bytes.as_ref())?;
        file.as_file().sync_data()?;
        file.persist(&path).map(drop).map_err(|failed| failed.error)
    };
    replace().context(format_args!("cannot write {}", path.display()))
}

/// A file that only its owner reads, opened for appending.
pub fn append(path: &Path) -> Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let open = |_| File::options().create(true).append(true).mode(0o600).open(path);
    make_parent(path).and_then(open).context(format_args!("cannot write {}", path.display()))
}

/// An absolute path without links or `..`, also where its end does not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut resolved, part| {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
        resolved.canonicalize().unwrap_or(resolved)
    })
}

/// Any text as one file name. Distinct texts give distinct names.
pub fn name_for(text: &str) -> String {
    let readable: String =
        text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let end = readable[readable.len().saturating_sub(40)..].trim_start_matches('-');
    format!("{end}-{:016x}", hash(text))
}

/// FNV-1a, which stays the same in every release.
pub fn hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
