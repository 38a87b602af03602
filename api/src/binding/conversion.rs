//! Reads `bindings/conversions.api`.

use std::collections::HashMap;

use super::{Interface, for_each_object, objects, rows};
use crate::function::{Function, Parameter};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The conversion is C's argument.
    Value,
    /// It is an `Argument`, which is told of the call's outcome.
    Guard,
    /// Fortran has no such argument, and C's is zero.
    Absent,
}

pub struct Conversion {
    pub role: Role,
    pub expression: String,
    /// The guard's methods that give C's arguments for the folded parameters.
    pub supplies: Vec<String>,
    /// Which interfaces it is for.
    pub only: Interface,
}

struct Section {
    only: Interface,
    /// It is for functions that have a parameter of one of these kinds. If empty, it is for all.
    with: Vec<&'static str>,
    conversions: HashMap<String, Conversion>,
}

pub struct Conversions(Vec<Section>);

impl Conversions {
    pub fn read() -> Conversions {
        let objects = objects();
        let mut sections: Vec<Section> = Vec::new();
        for row in rows(include_str!("../../bindings/conversions.api")) {
            if let Some(title) = row.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                let (name, with) = title.split_once(" with ").unwrap_or((title, ""));
                let only = Interface { f08: name == "f08", descriptors: name == "descriptors" };
                let with = with.split_whitespace().collect();
                sections.push(Section { only, with, conversions: HashMap::new() });
                continue;
            }
            let section = sections.last_mut().expect("a section comes first");
            for row in for_each_object(row, &objects) {
                let (key, conversion) =
                    parse(&row, section.only).unwrap_or_else(|| panic!("bad conversion: {row}"));
                section.conversions.insert(key.into(), conversion);
            }
        }
        Conversions(sections)
    }

    /// The last row that applies for the parameter's kind, or failing that for its C type.
    pub fn find(&self, function: &Function, parameter: &Parameter, to: Interface) -> &Conversion {
        let has = |kind: &&str| function.parameters.iter().any(|other| other.kind.name == *kind);
        let applies = |Section { only, with, .. }: &&Section| {
            (to.f08 || !only.f08)
                && (to.descriptors || !only.descriptors)
                && (with.is_empty() || with.iter().any(has))
        };
        let row = |key: &str| {
            self.0.iter().rev().filter(applies).find_map(|section| section.conversions.get(key))
        };
        row(&parameter.kind.name)
            .or_else(|| row(&format!("'{}'", parameter.kind.c_type(function.large))))
            .unwrap_or_else(|| {
                panic!("Fortran has no conversion for {} of {}", parameter.name, function.c_name())
            })
    }
}

fn parse(row: &str, only: Interface) -> Option<(&str, Conversion)> {
    let mut columns = row.split(" | ").map(str::trim);
    let key = columns.next()?;
    let role = match columns.next()? {
        "value" => Role::Value,
        "guard" => Role::Guard,
        "absent" => Role::Absent,
        _ => return None,
    };
    let expression = columns.next().unwrap_or("0").into();
    let supplies = columns.next().unwrap_or_default().split_whitespace().map(Into::into).collect();
    Some((key, Conversion { role, expression, supplies, only }))
}
