//! Generates, from the API table, a call of each function for `programs/every_handle.c`.

use std::fmt::Write;

use anyhow::{Result, ensure};
use api::signature::{Parameter, Signature, signatures};
use regex_lite::Regex;

/// The handle types, without `MPI_`. The program's `enum kind` has the same names.
const KINDS: &str = "Comm Datatype Group Op Info Errhandler Request Message Win File Session \
    T_cvar_handle T_pvar_session T_pvar_handle T_event_registration T_event_instance T_enum";

/// Where the standard allows a null handle, as patterns for `function parameter`.
const MAY_BE_NULL: [&str; 4] = [
    // An info object that holds hints, as opposed to the subject of the call.
    r"MPI_(Comm|Intercomm|Dist|Win|File|Session|Alloc|Open|Lookup|Publish|Unpublish|T_event|\w+_init)\w* (array_of_)?info",
    r"MPI_(Wait|Test|Request_get_status|Parrived)\w* (array_of_)?requests?",
    r"MPI_(Comm|Type|Win)_get_name \w+",
    r"MPI_File_(get|set|call)_errhandler (fh|file)",
];

/// It ends the job, whatever it is given.
const UNTESTABLE: &str = "MPI_Abort";

/// The C source, and how many places it lists.
pub fn generate() -> Result<(String, usize)> {
    let may_be_null = Regex::new(&format!("^({})$", MAY_BE_NULL.join("|")))?;
    let (mut calls, mut places) = (String::new(), Vec::new());
    for function in signatures().iter().filter(|function| function.name != UNTESTABLE) {
        let (name, before) = (&function.name, places.len());
        for (position, parameter) in function.parameters.iter().enumerate() {
            let Some(kind) = kind(parameter) else { continue };
            let nullable = may_be_null.is_match(&format!("{name} {}", parameter.name));
            places.push(format!(
                "{{{name:?}, {:?}, call_{name}, {position}, {kind}, {nullable}, {}, {}}},\n",
                parameter.name, function.returns_a_code, function.explains_errors
            ));
        }
        if places.len() > before {
            writeln!(calls, "{}", call(function))?;
        }
    }
    ensure!(places.len() > 900, "found only {} parameters that are handles", places.len());
    let table = format!("static const struct place places[] = {{\n{}}};\n", places.concat());
    Ok((calls + &table, places.len()))
}

/// It goes through a pointer, since a header may lack the function or have a macro for it.
fn call(function: &Signature) -> String {
    let parameters = function.parameters.iter();
    let types: Vec<_> = parameters.clone().map(|parameter| parameter.c_type.as_str()).collect();
    let values: Vec<_> = parameters.enumerate().map(|(at, it)| argument(it, at)).collect();
    format!(
        "static int call_{}(void *function) {{\n    return (int)(intptr_t)(({} (*)({}))function)({});\n}}",
        function.name,
        function.result,
        types.join(", "),
        values.join(", ")
    )
}

/// The type that a parameter is, or points to, or is an array of; and whether it is that itself.
fn base(parameter: &Parameter) -> (&str, bool) {
    let c_type = parameter.c_type.trim_start_matches("const ");
    let end = c_type.find([' ', '[']);
    (&c_type[..end.unwrap_or(c_type.len())], end.is_none())
}

/// The kind of handle that the function reads from this parameter, if any.
fn kind(parameter: &Parameter) -> Option<&str> {
    let kind = match parameter.name {
        "keyval" | "comm_keyval" => "Comm_keyval",
        "type_keyval" => "Type_keyval",
        "win_keyval" => "Win_keyval",
        _ => {
            let name = base(parameter).0.strip_prefix("MPI_")?;
            KINDS.split_whitespace().find(|kind| *kind == name)?
        }
    };
    (!parameter.is_result).then_some(kind)
}

/// A valid value. Arrays have two elements, since the communicator has two neighbours.
fn argument(parameter: &Parameter, position: usize) -> String {
    let (name, (base, is_plain)) = (parameter.name, base(parameter));
    let array = |element: &str| format!("({base}[]){{{element}, {element}}}");
    if let Some(kind) = kind(parameter) {
        let handle = format!("HANDLE({base}, {kind}, {position})");
        return if is_plain { handle } else { array(&handle) };
    }
    let is_amount =
        name == "n" || ["count", "size", "len", "dims"].iter().any(|it| name.contains(it));
    match (parameter.c_type.as_str(), name) {
        (_, "order") => "MPI_ORDER_C".into(),
        (_, "split_type") => "MPI_COMM_TYPE_SHARED".into(),
        (_, "lock_type") => "MPI_LOCK_SHARED".into(),
        ("int", "amode") => "MPI_MODE_RDONLY".into(),
        (_, "array_of_distribs") => array("MPI_DISTRIBUTE_NONE"),
        (_, "array_of_commands") => "(char *[]){\"true\"}".into(),
        (_, "datarep") if !parameter.is_result => "\"external32\"".into(),
        (_, "disp_unit" | "partitions" | "maxprocs") if is_plain => "1".into(),
        (_, "array_of_maxprocs" | "array_of_dargs") => array("1"),
        ("const char *", _) => "\"name\"".into(),
        _ if is_plain => u8::from(is_amount).to_string(),
        (c_type, _) if is_amount && c_type.starts_with("const") => array("1"),
        _ => format!("(void *)zeros[{position}]"),
    }
}
