//! Keeping files and folders from users who cannot read their originals.

use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

/// Makes a folder that only its owner enters, or closes the one that is there.
pub fn private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    limit(folder, 0)
}

/// The original's permissions, for a copy that may belong to another group.
pub fn like(original: &Metadata, copy: &Metadata) -> Permissions {
    Permissions::from_mode(original.mode() & 0o700 | granted(original, copy))
}

/// Takes from group and others what the folder `original` does not give them.
pub fn narrow(folder: &Path, original: &Path) -> io::Result<()> {
    limit(folder, granted(&original.metadata()?, &folder.metadata()?))
}

/// Like `narrow`, and also shuts out whoever cannot pass a folder that lies above `original` only.
pub fn guard(folder: &Path, original: &Path) -> io::Result<()> {
    let own = folder.metadata()?;
    let mut allowed = granted(&original.metadata()?, &own);
    for above in original.ancestors().take_while(|above| !folder.starts_with(above)) {
        let passes = granted(&above.metadata()?, &own) & 0o011;
        allowed &= passes * 0o7;
    }
    limit(folder, allowed)
}

/// The bits for group and others. To the original, the members of another group are others.
fn granted(original: &Metadata, copy: &Metadata) -> u32 {
    let mode = original.mode();
    if original.gid() == copy.gid() { mode & 0o077 } else { (mode & mode >> 3 & 0o007) * 0o011 }
}

fn limit(path: &Path, allowed: u32) -> io::Result<()> {
    let mode = path.metadata()?.mode() & 0o7777;
    match mode & (0o7700 | allowed) {
        narrower if narrower == mode => Ok(()),
        narrower => fs::set_permissions(path, Permissions::from_mode(narrower)),
    }
}
