//! File I/O.

use crate::Handle;
use crate::constants::Object;
use crate::errors::{Installed, Responsible};

pub struct File {
    handle: Handle,
    errhandler: Installed,
}

impl Responsible for File {
    fn object(&self) -> Object {
        Object::File
    }

    fn handle(&self) -> Handle {
        self.handle
    }

    fn errhandler(&self) -> &Installed {
        &self.errhandler
    }

    fn label(&self) -> String {
        "a file".into()
    }
}
