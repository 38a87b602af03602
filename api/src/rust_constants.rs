//! Generates the constants as Rust: their names for the `mpi` crate, their values for `abi`.

use std::collections::HashSet;

use heck::ToUpperCamelCase;

use crate::constant::{self, COLUMNS, Constant, Form, Section};

/// Predefined handles, and an enum for each closed set of integers.
pub fn mpi_constants() -> String {
    let sections = constant::sections();
    let mut source = String::new();
    let (mut objects, mut names) = (String::new(), String::new());
    for section in &sections {
        match section.form {
            Form::Handle { object } => {
                if !section.hidden {
                    objects += &format!("{object}, ");
                }
                let mut seen = HashSet::new();
                for constant in &section.constants {
                    let (name, value) = (constant.short_name(), constant.standard());
                    source += &format!("pub const {name}: Handle = Handle({value});\n");
                    if seen.insert(value) {
                        names += &format!("{name} => {:?},\n", constant.name);
                    }
                }
            }
            Form::Enum { name, .. } if !section.hidden => source += &rust_enum(name, &sections),
            Form::Enum { .. } | Form::Int | Form::Typed { .. } => {}
        }
    }
    source
        + &format!(
            "#[derive(Clone, Copy, Debug, PartialEq, Eq)]\npub enum Object {{ {objects} }}\n\
             pub fn predefined_name(handle: Handle) -> Option<&'static str> {{\n\
             Some(match handle {{ {names} _ => return None }})\n}}\n"
        )
}

fn rust_enum(name: &str, sections: &[Section]) -> String {
    let (mut variants, mut arms) = (String::new(), String::new());
    for (variant, constant) in variants_of(name, sections) {
        variants += &format!("{variant}, ");
        arms += &format!("Self::{variant} => {:?},\n", constant.name);
    }
    format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]\n\
         pub enum {name} {{ {variants} }}\n\
         impl {name} {{ pub fn name(self) -> &'static str {{ match self {{ {arms} }} }} }}\n"
    )
}

/// Those of the enum's hidden sections too.
fn variants_of<'a>(wanted: &str, sections: &'a [Section]) -> Vec<(String, &'a Constant)> {
    let mut variants = Vec::new();
    for section in sections {
        if let Form::Enum { name, prefix } = section.form
            && name == wanted
        {
            variants.extend(section.constants.iter().map(|it| (variant(prefix, it), it)));
        }
    }
    variants
}

fn variant(prefix: &str, constant: &Constant) -> String {
    constant.name.strip_prefix(prefix).unwrap_or(&constant.short_name()).to_upper_camel_case()
}

/// Each constant's value in each ABI, and the translation of predefined handles.
pub fn abi_constants() -> String {
    let mut source = format!("pub type PerAbi<T> = [T; {COLUMNS}];\n");
    let (mut decoding, mut encoding) = (String::new(), String::new());
    let sections = constant::sections();
    for section in &sections {
        match section.form {
            Form::Handle { object } => {
                let mut seen = HashSet::new();
                for constant in section.constants.iter().filter(|it| seen.insert(it.standard())) {
                    let name = constant.short_name();
                    for (column, value) in constant.values.iter().enumerate().skip(1) {
                        let Some(value) = value else { continue };
                        decoding += &format!("({column}, Object::{object}, {value}) => {name},\n");
                        encoding += &format!("({column}, {name}) => {value},\n");
                    }
                }
            }
            Form::Enum { .. } if section.hidden => {}
            Form::Enum { name, .. } => {
                source += &format!(
                    "impl Coded for {name} {{ const ROWS: &[(Self, &str, PerAbi<Option<i32>>)] = &[\n"
                );
                for (variant, constant) in variants_of(name, &sections) {
                    let values = constant.values;
                    let is_whole = values[0].is_none() || !values.contains(&None);
                    assert!(is_whole, "{} needs a value in every ABI", constant.name);
                    source += &format!("(Self::{variant}, {:?}, {values:?}),\n", constant.name);
                }
                source += "]; }\n";
            }
            Form::Int | Form::Typed { .. } => {
                let rust_type = if matches!(section.form, Form::Int) { "i32" } else { "isize" };
                for constant in &section.constants {
                    let (name, some) = (constant.short_name(), constant.values);
                    source += &match all_values(constant) {
                        Some(all) => format!("pub const {name}: PerAbi<{rust_type}> = {all:?};\n"),
                        None => {
                            format!("pub const {name}: PerAbi<Option<{rust_type}>> = {some:?};\n")
                        }
                    };
                }
            }
        }
    }
    source
        + &format!(
            "#[inline(always)]\n\
             pub fn decode_predefined(column: usize, object: Object, bits: u32) -> Handle {{\n\
             match (column, object, bits) {{ {decoding} _ => Handle::INVALID }}\n}}\n\
             #[inline]\npub fn encode_predefined(column: usize, handle: Handle) -> Option<u32> {{\n\
             Some(match (column, handle) {{ {encoding} _ => return None }})\n}}\n"
        )
}

/// A call of the `objects!` macro with each object that Open MPI's ABI exports, its kind, and the
/// handle that its address stands for.
pub fn exported_objects() -> String {
    let mut seen = HashSet::new();
    let mut rows = String::new();
    for section in constant::sections() {
        let Form::Handle { object } = section.form else { continue };
        for constant in &section.constants {
            if let Some(symbol) = constant.object_symbol.filter(|symbol| seen.insert(*symbol)) {
                rows += &format!("{symbol}: {object} = {},\n", constant.short_name());
            }
        }
    }
    format!("objects! {{\n{rows}}}\n")
}

fn all_values(constant: &Constant) -> Option<Vec<i64>> {
    constant.values.iter().copied().collect()
}
