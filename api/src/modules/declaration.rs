//! Reads `modules/declarations.api`: how each kind of parameter looks in Fortran.

use std::collections::HashMap;

use heck::ToSnakeCase;

use super::{Binding, rows};
use crate::constant::{self, Form};

#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    Integer,
    /// An integer of this named kind. Each is 8 bytes.
    Wide(&'static str),
    Double,
    Logical,
    Handle(String),
    /// A status as the binding at hand has it.
    Status,
    /// A status as this binding has it.
    StatusOf(Binding),
    /// Any type, kind and rank.
    Choice,
    /// An address that the library gives.
    Pointer,
    /// A C pointer in `mpi_f08`, and elsewhere the memory itself.
    Buffer,
    CPointer,
    /// Of this length.
    String(String),
    /// With the abstract interface of this name.
    Procedure(String),
}

impl Type {
    pub const ADDRESS: Type = Type::Wide("MPI_ADDRESS_KIND");

    pub fn parse(text: &str) -> Type {
        match text.split_once(' ').unwrap_or((text, "")) {
            ("integer", "") => Type::Integer,
            ("address", "") => Type::ADDRESS,
            ("count", "") => Type::Wide("MPI_COUNT_KIND"),
            ("offset", "") => Type::Wide("MPI_OFFSET_KIND"),
            ("double", "") => Type::Double,
            ("logical", "") => Type::Logical,
            ("status", "") => Type::Status,
            ("f08_status", "") => Type::StatusOf(Binding::F08),
            ("integer_status", "") => Type::StatusOf(Binding::Integers),
            ("choice", "") => Type::Choice,
            ("pointer", "") => Type::Pointer,
            ("buffer", "") => Type::Buffer,
            ("handle", object) => Type::Handle(object.into()),
            ("string", length) => Type::String(length.into()),
            ("procedure", name) => Type::Procedure(name.into()),
            _ => panic!("bad Fortran type: {text}"),
        }
    }

    /// Settles what depends on the binding.
    pub fn within(&self, binding: Binding) -> Type {
        match (self, binding) {
            (Type::Status, _) => Type::StatusOf(binding),
            (Type::Pointer | Type::Buffer, Binding::F08) => Type::CPointer,
            (Type::Pointer, Binding::Integers) => Type::ADDRESS,
            (Type::Buffer, Binding::Integers) => Type::Choice,
            (Type::Handle(_), Binding::Integers) => Type::Integer,
            _ => self.clone(),
        }
    }

    /// What a declaration starts with.
    pub fn spelling(&self, binding: Binding) -> String {
        match self.within(binding) {
            Type::Integer | Type::StatusOf(Binding::Integers) => "INTEGER".into(),
            Type::Wide(kind) => format!("INTEGER(KIND={kind})"),
            // A flag that promotes REAL may make DOUBLE PRECISION 16 bytes.
            Type::Double => "REAL(KIND=SELECTED_REAL_KIND(15))".into(),
            Type::Logical => "LOGICAL".into(),
            Type::Handle(object) => format!("TYPE(MPI_{object})"),
            Type::StatusOf(Binding::F08) => "TYPE(MPI_Status)".into(),
            Type::Choice => "TYPE(*)".into(),
            Type::CPointer => "TYPE(C_PTR)".into(),
            Type::String(length) => format!("CHARACTER(LEN={length})"),
            Type::Procedure(name) if binding == Binding::F08 => format!("PROCEDURE(MPI_{name})"),
            Type::Procedure(_) => "EXTERNAL".into(),
            Type::Status | Type::Pointer | Type::Buffer => unreachable!("the binding settles it"),
        }
    }

    /// `name` with its bounds, for an array of this type and `shape`, or a scalar if that is empty.
    pub fn entity(&self, binding: Binding, name: &str, shape: &str) -> String {
        let is_integer_status = self.within(binding) == Type::StatusOf(Binding::Integers);
        match (is_integer_status, shape) {
            (false, "") => name.into(),
            (false, _) => format!("{name}({shape})"),
            (true, "") => format!("{name}(MPI_STATUS_SIZE)"),
            (true, _) => format!("{name}(MPI_STATUS_SIZE, {shape})"),
        }
    }
}

/// A dummy argument.
#[derive(Clone)]
pub struct Argument {
    pub name: String,
    pub of_type: Type,
    /// Such as `INTENT(IN)`. Only `mpi_f08` has them.
    pub attributes: Vec<&'static str>,
    pub shape: String,
}

/// A row's columns, by kind or by `Function.parameter`.
pub struct Declarations(HashMap<String, Vec<String>>);

/// What a declaration depends on, beside its row.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub large: bool,
    /// The call's operation goes on after it returns.
    pub outlasts: bool,
    pub folded: &'static str,
}

impl Declarations {
    pub fn read() -> Self {
        let mut fillings = Vec::new();
        for section in constant::sections().iter().filter(|section| !section.hidden) {
            match section.form {
                Form::Handle { object } => fillings.push(("{object}", object)),
                Form::Enum { name, .. } => fillings.push(("{enum}", name)),
                _ => {}
            }
        }
        let mut all = HashMap::new();
        for row in rows!("declarations") {
            let (keys, rest) = row.split_once('|').unwrap_or_else(|| panic!("bad row: {row}"));
            let mut add = |key: String, rest: &str| {
                let columns = rest.split('|').map(|column| column.trim().to_owned()).collect();
                assert!(all.insert(key, columns).is_none(), "declared before: {row}");
            };
            for key in keys.split_whitespace() {
                for (blank, name) in fillings.iter().filter(|(blank, _)| key.contains(blank)) {
                    add(key.replace(blank, &name.to_snake_case()), &rest.replace("{Object}", name));
                }
                if !key.contains('{') {
                    add(key.into(), rest);
                }
            }
        }
        Self(all)
    }

    /// The parameter `name` of `function`, unless Fortran has none such.
    pub fn argument(
        &self,
        (function, name): (&str, &str),
        kind: &str,
        context: Context,
    ) -> Option<Argument> {
        let columns = self.0.get(&format!("{function}.{name}")).or_else(|| self.0.get(kind));
        let columns = columns.unwrap_or_else(|| panic!("{function}: {kind} has no declaration"));
        let column = |n: usize| columns.get(n).map_or("", String::as_str);
        let of_type = match column(0).split_once(" / ") {
            _ if column(0) == "absent" => return None,
            Some((_, wide)) if context.large => wide,
            Some((narrow, _)) => narrow,
            None => column(0),
        };
        let attributes = column(1).split_whitespace().filter_map(|word| match word {
            "in" => Some("INTENT(IN)"),
            "out" => Some("INTENT(OUT)"),
            "inout" => Some("INTENT(INOUT)"),
            "value" => Some("VALUE"),
            "asynchronous" => Some("ASYNCHRONOUS"),
            "kept" => context.outlasts.then_some("ASYNCHRONOUS"),
            _ => panic!("{kind} has a bad attribute: {word}"),
        });
        Some(Argument {
            name: if column(3).is_empty() { name } else { column(3) }.into(),
            of_type: Type::parse(&of_type.replace("$1", context.folded)),
            attributes: attributes.collect(),
            shape: column(2).replace("$1", context.folded),
        })
    }
}
