//! The operating system's errors, in the standard's classes.

use std::io::{self, ErrorKind::*};
use std::path::Path;

use crate::Error;
use crate::constants::Class;

/// `action` completes "cannot ...".
#[cold]
pub(super) fn cannot(action: &str, file: &Path, cause: io::Error) -> Error {
    let (class, help) = match cause.kind() {
        NotFound => (Class::NoSuchFile, "check the name, and that every host sees that directory"),
        AlreadyExists => (Class::FileExists, "remove it, or leave out MPI_MODE_EXCL"),
        PermissionDenied => (Class::Access, "check the permissions of the file and its directory"),
        ReadOnlyFilesystem => (Class::ReadOnly, "choose a file system that can be written"),
        StorageFull => (Class::NoSpace, "free some space, or choose another file system"),
        QuotaExceeded => (Class::Quota, "free some space, or ask for a larger quota"),
        FileTooLarge => (Class::Io, "check `ulimit -f`, and the file system's largest file"),
        InvalidFilename | NotADirectory | IsADirectory => (Class::BadFile, "check the name"),
        ResourceBusy | ExecutableFileBusy => (Class::FileInUse, "end what else is using it"),
        NotSeekable => (Class::Io, "choose a regular file, not a pipe or a terminal"),
        _ if sys::socket::is_out_of_descriptors(&cause) => {
            (Class::Io, "close some files, or raise `ulimit -n`")
        }
        _ => (Class::Io, ""),
    };
    let error = Error::new(class, format!("cannot {action} {file:?}: {cause}"));
    if help.is_empty() { error } else { error.help(help) }
}
