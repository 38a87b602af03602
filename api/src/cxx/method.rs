//! Generates a method that only calls one C function.

use crate::function::{Function, Parameter};

/// A method as the table writes it, such as `Comm_spawn->Intercomm`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Method {
    pub word: &'static str,
    /// What `this` holds, if there is one.
    pub handle: Option<&'static str>,
}

impl Method {
    pub fn is_handwritten(self) -> bool {
        self.word.starts_with(char::is_lowercase)
    }

    pub fn c_name(self) -> String {
        match self.is_handwritten() {
            true => self.word.into(),
            false => {
                let word = self.word.replace('-', "_short").replace('>', "_to");
                format!("{}_{word}", self.handle.unwrap_or("function"))
            }
        }
    }

    pub fn definition(self, functions: &[Function]) -> String {
        let (name, class) =
            self.word.split_once('>').map_or((self.word, None), |(a, b)| (a, Some(b)));
        let (name, is_short) = name.strip_suffix('-').map_or((name, false), |name| (name, true));
        let function = functions.iter().find(|function| function.name == name);
        let function = function.unwrap_or_else(|| panic!("no C function for {}", self.word));
        let parameters = &function.parameters;

        let this = self.handle.map(|handle| {
            let found = parameters.iter().position(|it| object_of(it) == Some(handle));
            found.unwrap_or_else(|| panic!("{} takes no {handle}", self.word))
        });
        let result = class.and_then(|_| parameters.iter().rposition(|it| !is_optional(it)));
        let mut declared = Vec::from_iter(this.map(|_| "Object *self".to_owned()));
        let mut passed = Vec::new();
        for (index, parameter) in parameters.iter().enumerate() {
            passed.push(match Some(index) {
                at if at == this => argument("self", parameter),
                at if at == result => match object_of(parameter) {
                    Some(object) => format!("&result.{object}"),
                    None => "&result".into(),
                },
                _ if is_short && is_optional(parameter) => left_out(parameter).into(),
                _ => {
                    let name = format!("{}_", parameter.name);
                    declared.push(format!("{} {name}", cxx_type(parameter)));
                    argument(&name, parameter)
                }
            });
        }

        let (name, list) = (self.c_name(), declared.join(", "));
        let call = format!("{}({})", function.c_name(), passed.join(", "));
        if function.result.is_some() {
            return format!("METHOD {} {name}({list}) {{ return {call}; }}\n", function.c_result());
        }
        let checked = match self.handle {
            Some(owner @ ("Comm" | "Win" | "File")) => {
                format!("check(OF_{}, self, {call});", owner.to_uppercase())
            }
            _ => format!("check(OF_WORLD, NULL, {call});"),
        };
        let Some(result) = result.map(|index| &parameters[index]) else {
            return format!("METHOD void {name}({list}) {{ {checked} }}\n");
        };
        if let Some(object) = object_of(result) {
            let class = class.filter(|class| !class.is_empty()).unwrap_or(object);
            let head = [vec![name], declared].concat().join(", ");
            return format!(
                "RETURNS_OBJECT({head}) {{ Object result = OBJECT({class}, {object}, MPI_{}_NULL); \
                 {checked} return put(place, result); }}\n",
                object.to_uppercase()
            );
        }
        let stored = match c_type(result) {
            "int *" => "int",
            "void *" => "void *",
            _ => "long",
        };
        let returned = if is_flag(result) { "bool" } else { stored };
        format!(
            "METHOD {returned} {name}({list}) {{ {stored} result = 0; {checked} return result; }}\n"
        )
    }
}

/// Its type for a prototype, which has no use for what a pointer points to.
pub fn plain_type(parameter: &Parameter) -> &str {
    match c_type(parameter) {
        pointer if pointer.contains(['*', '[']) => "const void *",
        "MPI_Aint" | "MPI_Count" | "MPI_Offset" => "long",
        "MPI_Fint" => "int",
        other => other,
    }
}

fn c_type(parameter: &Parameter) -> &str {
    parameter.kind.c_type(false).trim_start_matches("const ")
}

/// The class of one handle or status, or of a pointer to one.
fn object_of(parameter: &Parameter) -> Option<&str> {
    let name = c_type(parameter).trim_end_matches(" *").strip_prefix("MPI_")?;
    let is_number = ["Aint", "Count", "Offset"].contains(&name);
    (!is_number && name.chars().all(char::is_alphabetic)).then_some(name)
}

fn is_flag(parameter: &Parameter) -> bool {
    ["bool", "unused_bool", "bool_out", "flag_set"].contains(&&*parameter.kind.name)
}

fn is_optional(parameter: &Parameter) -> bool {
    ["status_out", "errcodes", "main_argc", "main_argv"].contains(&&*parameter.kind.name)
}

fn left_out(parameter: &Parameter) -> &'static str {
    if object_of(parameter).is_some() { "(void *)MPI_STATUS_IGNORE" } else { "NULL" }
}

fn cxx_type(parameter: &Parameter) -> &str {
    match object_of(parameter) {
        Some(_) => "Object *",
        None if is_flag(parameter) => "bool",
        None => plain_type(parameter),
    }
}

fn argument(name: &str, parameter: &Parameter) -> String {
    match object_of(parameter) {
        Some(object) if c_type(parameter).ends_with('*') => format!("&{name}->{object}"),
        Some(object) => format!("{name}->{object}"),
        None => name.into(),
    }
}
