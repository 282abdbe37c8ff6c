//! What a checkpoint's file and a sink's files both need of the file system.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Creates an empty file in place of any at `path`. A link there is replaced, never written through.
pub fn create_anew(path: &Path) -> io::Result<File> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => File::create_new(path),
    }
}

/// Makes a folder's list of names survive a loss of power, where the system offers that.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder).and_then(|folder| folder.sync_all()).or_else(unless_unavailable)
}

/// A folder of mode 711 cannot be opened, nor can any on Windows, and many network file systems
/// have no way to sync one. None of that says that anything was lost.
fn unless_unavailable(error: io::Error) -> io::Result<()> {
    const EBADF: i32 = 9;
    match error.kind() {
        ErrorKind::PermissionDenied | ErrorKind::InvalidInput | ErrorKind::Unsupported => Ok(()),
        ErrorKind::ReadOnlyFilesystem => Ok(()),
        _ if error.raw_os_error() == Some(EBADF) => Ok(()),
        _ => Err(error),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_cannot_be_synced_is_no_error_but_a_failing_disk_is() {
        assert!(File::open("/proc").unwrap().sync_all().is_err());
        sync_folder(Path::new("/proc")).unwrap();
        let [denied, unsupported, broken, full] = [13, 95, 5, 28].map(io::Error::from_raw_os_error);
        assert!(unless_unavailable(denied).is_ok() && unless_unavailable(unsupported).is_ok());
        assert!(unless_unavailable(broken).is_err() && unless_unavailable(full).is_err());
    }
}
