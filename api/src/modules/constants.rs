//! Fortran's constants and sentinels.

use std::collections::HashSet;

use super::declaration::Type;
use super::{Binding, rows};
use crate::constant::{self, Form, REMOVED_COMBINERS, REMOVED_HANDLES};

/// C's constants that Fortran has by another name, and what it adds, as it counts from 1.
const RENAMED: [(&str, &str, i64); 4] = [
    ("MPI_F_STATUS_SIZE", "MPI_STATUS_SIZE", 0),
    ("MPI_F_SOURCE", "MPI_SOURCE", 1),
    ("MPI_F_TAG", "MPI_TAG", 1),
    ("MPI_F_ERROR", "MPI_ERROR", 1),
];

/// A kind is not always its size in bytes.
const KINDS: [(&str, &str); 4] = [
    ("MPI_INTEGER_KIND", "SELECTED_INT_KIND(9)"),
    ("MPI_ADDRESS_KIND", "SELECTED_INT_KIND(18)"),
    ("MPI_OFFSET_KIND", "SELECTED_INT_KIND(18)"),
    ("MPI_COUNT_KIND", "SELECTED_INT_KIND(18)"),
];

pub struct Constant {
    pub name: &'static str,
    pub of_type: Type,
    pub value: String,
}

impl Constant {
    pub fn declaration(&self, binding: Binding) -> String {
        let Constant { name, of_type, value } = self;
        let value = match of_type.within(binding) {
            Type::Handle(object) => format!("MPI_{object}({value})"),
            _ => value.clone(),
        };
        format!("  {}, PARAMETER :: {name} = {value}\n", of_type.spelling(binding))
    }
}

/// Those that are the same in every binding.
pub fn numbers() -> Vec<Constant> {
    let integer =
        |(name, value): (_, &str)| Constant { name, of_type: Type::Integer, value: value.into() };
    let mut numbers: Vec<_> = KINDS.into_iter().chain(REMOVED_COMBINERS).map(integer).collect();
    let mut seen = HashSet::new();
    for section in constant::sections().iter().filter(|section| !section.hidden) {
        let of_type = match section.form {
            Form::Int | Form::Enum { .. } => Type::Integer,
            Form::Typed { c_type: "MPI_Offset" } => Type::parse("offset"),
            _ => continue,
        };
        for constant in section.constants.iter().filter(|constant| seen.insert(constant.name)) {
            let (name, change) = match RENAMED.iter().find(|row| row.0 == constant.name) {
                Some(&(_, name, change)) => (name, change),
                None if constant.name.starts_with("MPI_T_") => continue,
                // A string has no terminator.
                None if constant.name.starts_with("MPI_MAX_") => (constant.name, -1),
                None => (constant.name, 0),
            };
            let value = (constant.standard() + change).to_string();
            numbers.push(Constant { name, of_type: of_type.clone(), value });
        }
    }
    numbers
}

/// Those that differ between the bindings: the predefined handles, and whether nonblocking calls can
/// take array sections.
pub fn of_binding(has_sections: bool) -> Vec<Constant> {
    let truth = if has_sections { ".TRUE." } else { ".FALSE." };
    let promise = |name| Constant { name, of_type: Type::Logical, value: truth.into() };
    let mut all =
        vec![promise("MPI_SUBARRAYS_SUPPORTED"), promise("MPI_ASYNC_PROTECTS_NONBLOCKING")];
    for section in constant::sections() {
        let Form::Handle { object } = section.form else { continue };
        for constant in &section.constants {
            if !section.hidden || REMOVED_HANDLES.contains(&constant.name) {
                let (of_type, value) =
                    (Type::Handle(object.into()), constant.standard().to_string());
                all.push(Constant { name: constant.name, of_type, value });
            }
        }
    }
    all
}

pub struct Sentinel {
    pub name: &'static str,
    pub block: &'static str,
    pub of_type: Type,
    pub shape: &'static str,
}

impl Sentinel {
    pub fn declaration(&self, binding: Binding) -> String {
        let Sentinel { name, block, of_type, shape } = self;
        let (spelling, entity) = (of_type.spelling(binding), of_type.entity(binding, name, shape));
        format!("  {spelling}, TARGET :: {entity}\n  COMMON /{block}/ {name}\n")
    }
}

pub fn sentinels() -> impl Iterator<Item = Sentinel> {
    rows!("sentinels").map(|row| {
        let mut columns = row.split('|').map(str::trim);
        let [name, block, of_type, shape] = [(); 4].map(|()| columns.next().unwrap_or_default());
        Sentinel { name, block, of_type: Type::parse(of_type), shape }
    })
}

/// The declarations of all that `mpi` and `mpi_f08` cannot share.
pub fn declarations(binding: Binding, has_sections: bool) -> String {
    let constants = of_binding(has_sections).into_iter().map(|it| it.declaration(binding));
    let statuses = sentinels().filter(|sentinel| sentinel.of_type == Type::Status);
    constants.chain(statuses.map(|sentinel| sentinel.declaration(binding))).collect()
}
