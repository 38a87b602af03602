//! The procedures that Fortran has: the rows of `functions/`, and those of `modules/procedures.api`.

use super::declaration::{Argument, Context, Declarations, Type};
use super::{Binding, rows};
use crate::constant::{self, Form};
use crate::function::{self, Function};

#[derive(Clone)]
pub struct Procedure {
    /// As in C.
    pub name: String,
    pub arguments: Vec<Argument>,
    pub result: Option<Type>,
}

impl Procedure {
    pub fn takes(&self, of_type: &Type) -> bool {
        self.arguments.iter().any(|argument| argument.of_type == *of_type)
    }

    pub fn named(&self, name: String) -> Procedure {
        Procedure { name, ..self.clone() }
    }
}

pub struct Procedures {
    /// What programs call. Each has a `PMPI_` twin, and a large-count form follows its original.
    pub calls: Vec<Procedure>,
    pub callbacks: Vec<Procedure>,
    pub predefined_callbacks: Vec<Procedure>,
}

pub fn all(binding: Binding) -> Procedures {
    let declarations = Declarations::read();
    let is_declared = |function: &&Function| match binding {
        // The calls that MPI 3.0 removed still link, and old programs take liberties with them.
        Binding::Integers => function.in_mpif() && (!function.removed || function.in_f08()),
        Binding::F08 => function.in_f08(),
    };
    let functions = function::all();
    let calls = functions.iter().filter(is_declared).map(|function| call(function, &declarations));
    let (mut calls, mut callbacks): (Vec<_>, Vec<_>) = (calls.collect(), Vec::new());
    for row in rows!("procedures") {
        let (mut procedure, flags) =
            parse(row, &declarations).unwrap_or_else(|| panic!("bad procedure: {row}"));
        let is_wanted = match binding {
            Binding::Integers => !procedure.name.ends_with("_c"),
            Binding::F08 => !flags.contains("no_f08"),
        };
        if is_wanted && flags.contains("callback") {
            for argument in &mut procedure.arguments {
                argument.attributes.retain(|attribute| !attribute.starts_with("INTENT"));
            }
            callbacks.push(procedure);
        } else if is_wanted {
            calls.push(procedure);
        }
    }
    Procedures { calls, predefined_callbacks: predefined(&callbacks), callbacks }
}

fn call(function: &Function, declarations: &Declarations) -> Procedure {
    let outlasts = rows!("outlasting").flat_map(str::split_whitespace).any(|word| {
        word == function.name || function.parameters.iter().any(|it| it.kind.name == word)
    });
    let context = Context { large: function.large, outlasts, folded: "" };
    let arguments = function.parameters.iter().filter_map(|parameter| {
        let context = Context { folded: parameter.folds.first().unwrap_or(&""), ..context };
        declarations.argument((function.name, parameter.name), &parameter.kind.name, context)
    });
    let ierror = function.has_ierror().then(|| Argument {
        name: "ierror".into(),
        of_type: Type::Integer,
        attributes: vec!["OPTIONAL", "INTENT(OUT)"],
        shape: String::new(),
    });
    let result = function.result.as_ref();
    let result =
        result.and_then(|it| declarations.argument((function.name, ""), &it.name, context));
    Procedure {
        name: function.c_name(),
        arguments: arguments.chain(ierror).collect(),
        result: result.map(|result| result.of_type),
    }
}

/// The procedure, and the row's flags.
fn parse(row: &'static str, declarations: &Declarations) -> Option<(Procedure, &'static str)> {
    let (name, rest) = row.split_once('(')?;
    let (list, flags) = rest.split_once(')')?;
    let arguments = list.split(", ").map(|text| {
        let (parameter, kind) = text.split_once(": ")?;
        declarations.argument((name, parameter), kind, Context::default())
    });
    let arguments = arguments.collect::<Option<_>>()?;
    Some((Procedure { name: format!("MPI_{name}"), arguments, result: None }, flags))
}

fn predefined(callbacks: &[Procedure]) -> Vec<Procedure> {
    let mut predefined = Vec::new();
    for section in constant::sections().iter().filter(|section| !section.hidden) {
        let Form::Typed { c_type } = section.form else { continue };
        for callback in callbacks.iter().filter(|it| c_type.strip_suffix(" *") == Some(&it.name)) {
            predefined.extend(section.constants.iter().map(|it| callback.named(it.name.into())));
        }
    }
    predefined
}
