//! One-sided communication.

use crate::Handle;
use crate::constants::Object;
use crate::errors::{Installed, Responsible};

pub struct Win {
    handle: Handle,
    errhandler: Installed,
}

impl Responsible for Win {
    fn object(&self) -> Object {
        Object::Win
    }

    fn handle(&self) -> Handle {
        self.handle
    }

    fn errhandler(&self) -> &Installed {
        &self.errhandler
    }

    fn label(&self) -> String {
        "a window".into()
    }
}
