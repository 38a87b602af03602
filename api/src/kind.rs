//! Reads `kinds/*.api`: how each kind of parameter looks in C and how it is converted.

use std::collections::HashMap;

use heck::ToSnakeCase;

use crate::constant::{self, Form};

/// What an entry point does with a parameter's converted value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Passes it.
    Value,
    /// Lends it.
    Ref,
    /// Lends it mutably; it writes itself back, after an error too.
    Mut,
    /// Calls it with the function's next result.
    Out,
    /// Nothing: another parameter reads it, or nobody does.
    None,
}

#[derive(Clone)]
pub struct Kind {
    /// Empty for a bare C type.
    pub name: String,
    c_type: String,
    pub role: Role,
    pub conversion: String,
    /// Converts a function's result, for the kinds that can be a return value.
    pub returned: Option<String>,
}

impl Kind {
    /// A bare C type, for parameters that are not converted.
    pub fn unconverted(c_type: &str) -> Kind {
        let (name, conversion) = (String::new(), String::new());
        Kind { name, c_type: c_type.into(), role: Role::None, conversion, returned: None }
    }

    pub fn c_type(&self, large: bool) -> &str {
        match self.c_type.split_once(" / ") {
            Some((_, wide)) if large => wide,
            Some((narrow, _)) => narrow,
            None => &self.c_type,
        }
    }
}

/// Every kind by name, with the rows for `{object}` and `{enum}` repeated for each of them.
pub fn all() -> HashMap<String, Kind> {
    let sections = constant::sections();
    let mut kinds = HashMap::new();
    let rows = crate::KINDS.iter().flat_map(crate::File::rows);
    let (rows, aliases): (Vec<_>, Vec<_>) = rows.partition(|row| row.contains(" | "));
    for row in rows {
        let instances = sections.iter().filter_map(|section| match section.form {
            _ if section.hidden => None,
            Form::Handle { object } => instantiate(row, "{object}", "{Object}", object),
            Form::Enum { name, .. } => instantiate(row, "{enum}", "{Enum}", name),
            _ => None,
        });
        let mut rows: Vec<String> = instances.collect();
        if rows.is_empty() {
            rows.push(row.into());
        }
        for row in rows {
            let (name, kind) = parse(&row).unwrap_or_else(|| panic!("bad kind: {row}"));
            assert!(kinds.insert(name.to_owned(), kind).is_none(), "kind {name} is defined twice");
        }
    }
    for row in aliases {
        let (name, other) = row.split_once(" = ").unwrap_or_else(|| panic!("bad kind: {row}"));
        let other = kinds.get(other).unwrap_or_else(|| panic!("unknown kind: {row}"));
        let kind = Kind { name: name.into(), ..other.clone() };
        assert!(kinds.insert(name.to_owned(), kind).is_none(), "kind {name} is defined twice");
    }
    kinds
}

fn instantiate(row: &str, snake: &str, camel: &str, name: &str) -> Option<String> {
    row.contains(snake).then(|| row.replace(snake, &name.to_snake_case()).replace(camel, name))
}

fn parse(row: &str) -> Option<(&str, Kind)> {
    let mut columns = row.split(" | ").map(str::trim);
    let (name, c_type) = (columns.next()?, columns.next()?.to_owned());
    let role = match columns.next()? {
        "value" => Role::Value,
        "ref" => Role::Ref,
        "mut" => Role::Mut,
        "out" => Role::Out,
        "none" => Role::None,
        _ => return None,
    };
    let conversion = columns.next().unwrap_or_default().to_owned();
    let returned = columns.next().map(str::to_owned);
    Some((name, Kind { name: name.into(), c_type, role, conversion, returned }))
}
