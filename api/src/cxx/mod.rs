//! Generates the C source of a family's C++ bindings. `cxx/README.md` describes them.

mod method;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use self::method::{Method, plain_type};
use self::table::{Bindings, Class};
use crate::constant::{self, Constant, Form};
use crate::function::{self, Function};
use crate::library::{self, Library};

/// It includes the files of `crates/abi/cxx`.
pub fn cxx_bindings(library: &Library) -> String {
    let column = library::ALL.iter().position(|it| it.abi == library.abi).expect("it is listed");
    let bindings = Bindings::of(library.abi);
    let mut functions = function::all();
    functions.retain(|function| !function.large && !function.quiet);

    let mut source = handles_and_constants(column);
    source.extend(functions.iter().map(prototypes));
    source.extend(bindings.classes.iter().map(class_declaration));
    for file in ["runtime", "arrays", "callbacks", library.abi] {
        source += &format!("#include \"{file}.c\"\n");
    }

    let exports = bindings.exports.iter().map(|it| Method { word: it.method, handle: it.handle });
    let methods: BTreeSet<_> =
        bindings.classes.iter().flat_map(methods_of).chain(exports.clone()).collect();
    let generated = methods.iter().filter(|method| !method.is_handwritten());
    source.extend(generated.map(|method| method.definition(&functions)));
    for (export, method) in bindings.exports.iter().zip(exports) {
        source += &format!("EXPORT({}, {});\n", export.symbol, method.c_name());
    }
    source.extend(bindings.classes.iter().map(class_definition));
    source + &variables(&bindings, column)
}

fn methods_of(class: &Class) -> impl Iterator<Item = Method> {
    class.methods.iter().map(|word| Method { word, handle: Some(class.handle) })
}

/// The part of a symbol that stands for `MPI::name`.
fn mangled(name: &str) -> String {
    format!("N3MPI{}{name}E", name.len())
}

/// The object whose address is the handle, in the last ABI.
fn symbol_of(constant: &Constant, column: usize) -> Option<&'static str> {
    constant.object_symbol.filter(|_| library::ALL[column].abi == library::OPENMPI.abi)
}

/// What the family's `mpi.h` would define.
fn handles_and_constants(column: usize) -> String {
    let mut source = String::new();
    for section in constant::sections() {
        let mut c_type = "long".to_owned();
        if let Form::Handle { object } = section.form {
            c_type = format!("MPI_{object}");
            let is_pointer = object == "File" || symbol_of(&section.constants[0], column).is_some();
            source += &format!("typedef {} {c_type};\n", if is_pointer { "void *" } else { "int" });
        }
        for constant in &section.constants {
            let (name, Some(value)) = (constant.name, constant.values[column]) else { continue };
            source += &match symbol_of(constant, column) {
                Some(symbol) => {
                    format!("extern char {symbol}[];\n#define {name} ((void *){symbol})\n")
                }
                None => format!("#define {name} (({c_type}){value})\n"),
            };
        }
    }
    source + "typedef long MPI_Aint;\n"
}

fn prototypes(function: &Function) -> String {
    let types = function.parameters.iter().map(plain_type);
    let types: Vec<_> = types.chain(function.variadic.then_some("...")).collect();
    let (name, list) = (function.c_name(), types.join(", "));
    format!("{} {name}({list}), P{name}({list});\n", function.c_result())
}

fn class_declaration(Class { name, .. }: &Class) -> String {
    let mangled = mangled(name);
    format!(
        "extern const void *const methods_of_{name}[] __asm__(\"_ZTV{mangled}\");\n\
         extern const void *const type_of_{name}[] __asm__(\"_ZTI{mangled}\");\n"
    )
}

/// Its name, its type information and its table of virtual methods.
fn class_definition(class: &Class) -> String {
    let (name, mangled) = (class.name, mangled(class.name));
    let type_info = match class.base {
        Some(base) => format!("&derived_class[2], name_of_{name}, type_of_{base}"),
        None => format!("&root_class[2], name_of_{name}"),
    };
    let methods: Vec<_> = methods_of(class).map(Method::c_name).collect();
    format!(
        "const char name_of_{name}[] __asm__(\"_ZTS{mangled}\") = \"{mangled}\";\n\
         const void *const type_of_{name}[] = {{{type_info}}};\n\
         const void *const methods_of_{name}[] = {{0, type_of_{name}, {}}};\n",
        methods.join(", ")
    )
}

/// The objects and constants. A program may hold copies of them, so no constructor fills them in.
fn variables(bindings: &Bindings, column: usize) -> String {
    let object = |class: &Class, constant| {
        ("Object", format!("OBJECT({}, {}, {constant})", class.name, class.handle))
    };
    let mut variables = BTreeMap::new();
    for section in constant::sections() {
        for constant in section.constants.iter().filter(|it| it.values[column].is_some()) {
            let Some(name) = constant.name.strip_prefix("MPI_") else { continue };
            let variable = match section.form {
                Form::Handle { object: class } => match bindings.class(class) {
                    Some(class) => object(class, constant.name),
                    None => continue,
                },
                Form::Typed { .. } => ("const long", constant.name.into()),
                Form::Enum { .. } | Form::Int => ("const int", constant.name.into()),
            };
            let name = name.strip_prefix('2').map_or(name.into(), |rest| format!("TWO{rest}"));
            variables.insert(name, variable);
        }
    }
    for it in &bindings.objects {
        let class = bindings.class(it.class).unwrap_or_else(|| panic!("no class {}", it.class));
        variables.insert(it.name.into(), object(class, it.constant));
    }
    let definition = |(name, (c_type, value)): (&String, &(&str, String))| {
        format!("{c_type} cxx_{name} __asm__(\"_Z{}\") = {value};\n", mangled(name))
    };
    variables.iter().map(definition).collect()
}
