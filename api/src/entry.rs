//! Generates the C entry points. They are the same text for every ABI: the crate that includes
//! them names its ABI `A`.

use crate::constant::{self, Form};
use crate::function::{self, Function, Needs, Parameter};
use crate::kind::Role;

pub fn entry_points() -> String {
    let handles: Vec<String> = constant::sections()
        .iter()
        .filter_map(|section| match section.form {
            // A file is a pointer in every ABI.
            Form::Handle { object } if object != "File" => Some(format!("MPI_{object}")),
            _ => None,
        })
        .collect();
    let functions = function::all();
    let entries = functions.iter().map(|function| entry_point(function, &handles));
    entries.chain([entry_names(&functions)]).collect()
}

/// A function that names the entry point at an address, for reports that read the stack. Unlike a
/// table, it gives the loader nothing to relocate.
fn entry_names(functions: &[Function]) -> String {
    let may_wait = functions.iter().filter(|it| it.needs != Needs::Nothing && !it.quiet);
    let tests = may_wait.map(Function::c_name).map(|name| {
        format!("if address == entry_{name} as *const () as usize {{ return Some({name:?}); }}\n")
    });
    let tests = String::from_iter(tests);
    format!("fn entry_name(address: usize) -> Option<&'static str> {{\n{tests}None\n}}\n")
}

/// One body, and its two exported names, which the compiler merges to one address.
fn entry_point(function: &Function, handles: &[String]) -> String {
    let name = function.c_name();
    let declared = join(function.parameters.iter().map(|parameter| {
        let c_type = parameter.kind.c_type(function.large);
        format!("c_{}: {}", parameter.name, rust_type(c_type, handles))
    }));
    let passed = join(function.parameters.iter().map(|parameter| format!("c_{}", parameter.name)));
    let signature = format!("({declared}) -> {}", rust_type(function.c_result(), handles));
    let head = "unsafe extern \"C-unwind\" fn";
    let mut source = format!(
        "#[inline(never)]\n{head} entry_{name}{signature} {{ unsafe {{\n{}\n}} }}\n",
        body(function)
    );
    for prefix in ["", "P"] {
        source += &format!(
            "#[unsafe(no_mangle)]\n{head} {prefix}{name}{signature} {{ unsafe {{ entry_{name}({passed}) }} }}\n"
        );
    }
    source
}

fn body(function: &Function) -> String {
    let name = function.c_name();
    let anchor = anchor(function);
    let (conversions, call, outputs) = parts(function);
    if let Some(result) = &function.result {
        let returned = result.returned.as_ref().expect("this kind can be a result");
        return format!("{conversions}{}", returned.replace("$0", &call));
    }
    let results = join(outputs.iter().map(|output| format!("result_{output}")));
    let stores: String =
        outputs.iter().map(|output| format!("arg_{output}(result_{output})?;\n")).collect();
    let (enter, state) = match function.needs {
        Needs::Running => ("running", "mpi"),
        Needs::Anytime => ("anytime", "mpi"),
        Needs::Nothing => ("stateless", ""),
    };
    // MPI is opened by one of these.
    let is_early = function.needs == Needs::Anytime;
    let names = if is_early { "mpi::watch::know_entries(entry_name);\n" } else { "" };
    let closure =
        format!("|{state}| {{\n{names}{conversions}let ({results}) = {call}?;\n{stores}Ok(())\n}}");
    match function.quiet {
        true => format!("entry::quiet::<A>({closure})"),
        false => format!("entry::{enter}::<A>({name:?}, {anchor}, {closure})"),
    }
}

/// The objects that have an error handler.
const RESPONSIBLE: [&str; 4] = ["Comm", "Win", "File", "Session"];

/// An expression for the object whose handler gets the function's errors.
fn anchor(function: &Function) -> String {
    if let Some(object) = function.raises_on_null {
        let null = format!("mpi::constants::{}_NULL", object.to_uppercase());
        return format!("Some((Object::{object}, {null}))");
    }
    let given = function.parameters.iter().find_map(|parameter| {
        let object = responsible(parameter, function)?;
        let peek = if parameter.kind.role == Role::Mut { "peek" } else { "decode" };
        let handle = format!("handles::{peek}::<A, _>(Object::{object}, c_{})", parameter.name);
        Some(format!("Some((Object::{object}, {handle}))"))
    });
    // A constructor that has no parent is given the handler itself.
    let handler = function.parameters.iter().find_map(|Parameter { name, kind, .. }| {
        let handle = format!("handles::decode::<A, _>(Object::Errhandler, c_{name})");
        (kind.c_type(function.large) == "MPI_Errhandler")
            .then(|| format!("Some((Object::Errhandler, {handle}))"))
    });
    given.or(handler).unwrap_or("None".into())
}

/// The kind of object that the parameter gives to the call, if that kind has an error handler.
fn responsible(parameter: &Parameter, function: &Function) -> Option<&'static str> {
    let c_type = parameter.kind.c_type(function.large).strip_prefix("MPI_")?;
    let given = if parameter.kind.role == Role::Mut { c_type.strip_suffix(" *")? } else { c_type };
    RESPONSIBLE.into_iter().find(|object| *object == given)
}

/// The statements that convert the arguments, the call, and the names of its outputs.
fn parts(function: &Function) -> (String, String, Vec<&'static str>) {
    let folded = |name| function.parameters.iter().any(|other| other.folds.contains(&name));
    let mut converted: Vec<&Parameter> = (function.parameters.iter())
        .filter(|parameter| parameter.kind.role != Role::None && !folded(parameter.name))
        .collect();

    let state = (function.needs != Needs::Nothing).then(|| "mpi".to_owned());
    let arguments = converted.iter().filter_map(|parameter| match parameter.kind.role {
        Role::Value => Some(format!("arg_{}", parameter.name)),
        Role::Ref => Some(format!("&arg_{}", parameter.name)),
        Role::Mut => Some(format!("&mut arg_{}", parameter.name)),
        Role::Out | Role::None => None,
    });
    let call = format!("{}({})", function.target, join(state.into_iter().chain(arguments)));
    let call = match function.checked {
        true => format!("(if mpi::check::is_on() {{ mpi::check::{call} }} else {{ mpi::{call} }})"),
        false => format!("mpi::{call}"),
    };
    let outputs = converted.iter().filter(|parameter| parameter.kind.role == Role::Out);
    let outputs = outputs.map(|parameter| parameter.name).collect();

    // The communicator or window goes first: ranks are checked against it.
    converted.sort_by_key(|parameter| responsible(parameter, function).is_none());
    (
        converted.iter().map(|parameter| conversion(parameter, function.large)).collect(),
        call,
        outputs,
    )
}

fn conversion(parameter: &Parameter, large: bool) -> String {
    let mut expression = parameter.kind.conversion.replace("$large", &large.to_string());
    for (index, name) in [&parameter.name].into_iter().chain(&parameter.folds).enumerate() {
        expression = expression.replace(&format!("${index}"), &format!("c_{name}"));
        expression = expression.replace(&format!("#{index}"), &format!("{name:?}"));
    }
    let binding = if parameter.kind.role == Role::Mut { "let mut" } else { "let" };
    format!("{binding} arg_{} = {expression};\n", parameter.name)
}

fn rust_type(c_type: &str, handles: &[String]) -> String {
    let c_type = c_type.trim_start_matches("const ");
    let (base, declarator) = c_type.split_at(c_type.find([' ', '[']).unwrap_or(c_type.len()));
    let depth = declarator.matches('*').count() + usize::from(declarator.contains('['));
    let base = match base {
        "int" | "MPI_Fint" => "i32",
        "MPI_Aint" => "isize",
        "MPI_Count" | "MPI_Offset" => "i64",
        "double" => "f64",
        "char" => "c_char",
        "MPI_Status" => "<A as Abi>::Status",
        _ if handles.iter().any(|handle| handle == base) => "<A as Abi>::Handle",
        _ if depth > 0 && base != "MPI_File" => "c_void",
        _ => "usize",
    };
    "*mut ".repeat(depth) + base
}

fn join(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
