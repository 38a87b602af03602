//! Generates `mpi.h`: the standard ABI, and what older sources need beyond it.

use std::collections::HashSet;

use crate::constant::{self, Form, REMOVED_COMBINERS, REMOVED_HANDLES, Section};
use crate::function::{self, Function};

pub fn header() -> String {
    let mut sections = constant::sections();
    let mut removed: Vec<_> = sections.extract_if(.., |section| section.hidden).collect();
    for section in &mut removed {
        section.constants.retain(|constant| REMOVED_HANDLES.contains(&constant.name));
    }
    removed.retain(|section| !section.constants.is_empty());
    let combiners = REMOVED_COMBINERS.map(|(name, value)| format!("#define {name} {value}\n"));
    let functions = function::all();
    let prototypes =
        |prefix| functions.iter().map(|function| prototype(prefix, function)).collect::<String>();
    include_str!("../mpi.h.in")
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@HANDLES@\n", &handle_types(&sections))
        .replace("@CONSTANTS@\n", &constants(&sections))
        .replace("@REMOVED@\n", &(combiners.concat() + &constants(&removed)))
        .replace("@FUNCTIONS@\n", &format!("{}\n{}", prototypes(""), prototypes("P")))
}

fn handle_types(sections: &[Section]) -> String {
    let typedefs = sections.iter().filter_map(|section| match section.form {
        Form::Handle { object } => {
            Some(format!("typedef struct MPI_ABI_{object} *MPI_{object};\n"))
        }
        _ => None,
    });
    typedefs.collect()
}

fn constants(sections: &[Section]) -> String {
    let mut seen = HashSet::new();
    let mut text = String::new();
    for section in sections {
        for constant in section.constants.iter().filter(|constant| seen.insert(constant.name)) {
            let value = constant.standard();
            let value = match section.form {
                Form::Handle { object } => format!("((MPI_{object}){value:#x})"),
                Form::Typed { c_type } => format!("(({c_type}){value})"),
                _ if value < 0 => format!("({value})"),
                _ => value.to_string(),
            };
            text += &format!("#define {} {value}\n", constant.name);
        }
        text.push('\n');
    }
    text
}

fn prototype(prefix: &str, function: &Function) -> String {
    let declarations = function.parameters.iter().map(|parameter| {
        let c_type = parameter.kind.c_type(function.large);
        let (base, brackets) = c_type.split_at(c_type.find('[').unwrap_or(c_type.len()));
        let space = if base.ends_with('*') { "" } else { " " };
        format!("{base}{space}{}{brackets}", parameter.name)
    });
    let declarations: Vec<String> =
        declarations.chain(function.variadic.then(|| "...".into())).collect();
    let list = if declarations.is_empty() { "void".into() } else { declarations.join(", ") };
    format!("{} {prefix}{}({list});\n", function.c_result(), function.c_name())
}
