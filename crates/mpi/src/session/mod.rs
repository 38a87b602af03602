//! Sessions.

use crate::Handle;
use crate::constants::Object;
use crate::errors::{Installed, Responsible};

pub struct Session {
    handle: Handle,
    errhandler: Installed,
}

impl Responsible for Session {
    fn object(&self) -> Object {
        Object::Session
    }

    fn handle(&self) -> Handle {
        self.handle
    }

    fn errhandler(&self) -> &Installed {
        &self.errhandler
    }

    fn label(&self) -> String {
        "a session".into()
    }
}
