//! What a checkpoint's file and a sink's files both need of the file system.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread;
use std::time::Duration;

/// The pauses between tries at a file that is busy. They double, and add up to two seconds.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const PAUSES: u32 = 11;

/// Creates an empty file in place of any at `path`. A link there is replaced, never written through.
pub fn create_anew(path: &Path) -> io::Result<File> {
    remove(path).and_then(|()| File::create_new(path))
}

/// Removes a file, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    match retry_while(is_busy, || fs::remove_file(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Moves a file, in place of any at `to`.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    retry_while(is_busy, || fs::rename(from, to))
}

/// Windows neither moves nor removes a file that most other programs have open, as a virus scanner
/// or a backup has for a moment after every write.
fn is_busy(error: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION))
}

fn retry_while(
    is_busy: fn(&io::Error) -> bool,
    mut change: impl FnMut() -> io::Result<()>,
) -> io::Result<()> {
    for doublings in 0..PAUSES {
        match change() {
            Err(error) if is_busy(&error) => thread::sleep(FIRST_PAUSE * (1 << doublings)),
            result => return result,
        }
    }
    change()
}

/// Makes a file's contents survive a loss of power. Windows needs it open for writing.
pub fn sync_file(file: &File) -> io::Result<()> {
    // macOS is asked to empty the drive's own cache, which a network share has no way to do.
    const ENOTSUP: i32 = 45;
    match file.sync_all() {
        Err(error) if cfg!(target_os = "macos") && error.raw_os_error() == Some(ENOTSUP) => Ok(()),
        result => result,
    }
}

/// Makes a folder's list of names survive a loss of power, where the system offers that.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder).and_then(|folder| sync_file(&folder)).or_else(unless_unavailable)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_file_is_waited_for_but_not_for_ever() {
        let tries = |kind: ErrorKind, failures: u32| {
            let mut count = 0;
            let change = || {
                count += 1;
                if count <= failures { Err(kind.into()) } else { Ok(()) }
            };
            let result = retry_while(|error| error.kind() == ErrorKind::ResourceBusy, change);
            (result.is_ok(), count)
        };
        assert_eq!(tries(ErrorKind::ResourceBusy, 3), (true, 4));
        assert_eq!(tries(ErrorKind::ResourceBusy, u32::MAX), (false, PAUSES + 1));
        assert_eq!(tries(ErrorKind::StorageFull, 3), (false, 1));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_folder_that_cannot_be_synced_is_no_error_but_a_failing_disk_is() {
        assert!(File::open("/proc").unwrap().sync_all().is_err());
        sync_folder(Path::new("/proc")).unwrap();
        let [denied, unsupported, broken, full] = [13, 95, 5, 28].map(io::Error::from_raw_os_error);
        assert!(unless_unavailable(denied).is_ok() && unless_unavailable(unsupported).is_ok());
        assert!(unless_unavailable(broken).is_err() && unless_unavailable(full).is_err());
    }
}
