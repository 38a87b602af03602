//! Fortran's entry points, from `bindings/*.api`: their code, which is the same for every ABI, and
//! the names and data that each ABI's Fortran library exports.

mod conversion;
mod entry;
mod exports;
mod names;

pub use entry::entry_points;
pub use exports::{Exports, exports};

use crate::constant::{self, Form};

/// A way in which Fortran calls a function.
#[derive(Clone, Copy)]
struct Interface {
    f08: bool,
    /// Choice buffers come as array descriptors, not as addresses.
    descriptors: bool,
}

/// The kinds of object that have handles, such as `Comm`.
fn objects() -> Vec<&'static str> {
    let sections = constant::sections().into_iter().filter(|section| !section.hidden);
    let object = |form| if let Form::Handle { object } = form { Some(object) } else { None };
    sections.filter_map(|section| object(section.form)).collect()
}

/// `text` for each kind of object if it names one, and otherwise once.
fn for_each_object(text: &str, objects: &[&str]) -> Vec<String> {
    if !text.to_lowercase().contains("{object}") {
        return vec![text.into()];
    }
    let instance = |object: &&str| {
        let text = text.replace("{Object}", object).replace("{object}", &object.to_lowercase());
        text.replace("{OBJECT}", &object.to_uppercase())
    };
    objects.iter().map(instance).collect()
}

fn rows(text: &'static str) -> impl Iterator<Item = &'static str> {
    crate::File { stem: "", text }.rows()
}
