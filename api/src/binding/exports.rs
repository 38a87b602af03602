//! Reads what an ABI's Fortran library exports, and writes it for the linker and the C compiler.

use std::collections::{BTreeMap, BTreeSet};

use super::conversion::Conversions;
use super::entry::{Entry, PREFIXES};
use super::{Interface, names, objects, rows};
use crate::constant::{self, Form};
use crate::function::{self, Function};
use crate::library::{self, Library};

const COMMON: &str = include_str!("../../bindings/common.api");

/// In the order of [`library::ALL`].
const TABLES: [&str; constant::COLUMNS] = [
    include_str!("../../bindings/standard.api"),
    include_str!("../../bindings/mpich.api"),
    include_str!("../../bindings/openmpi.api"),
];

#[derive(Default)]
pub struct Exports {
    /// Each procedure's name, and the symbol of its code in `crates/fortran`.
    pub procedures: BTreeMap<String, String>,
    /// Each variable's name, and its definition in C.
    pub variables: BTreeMap<String, String>,
    /// Each sentinel's addresses, as a symbol and an offset.
    sentinels: BTreeMap<&'static str, Vec<(String, usize)>>,
    objects: Vec<&'static str>,
    column: usize,
}

pub fn exports(library: &Library) -> Exports {
    let column = library::ALL.iter().position(|it| it.abi == library.abi).expect("it is listed");
    let mut exports = Exports { objects: objects(), column, ..Exports::default() };
    let (functions, conversions) = (function::all(), Conversions::read());
    for row in rows(COMMON).chain(rows(TABLES[column])) {
        match row.split_whitespace().collect::<Vec<_>>()[..] {
            ["entries", set, plain, profiling] => {
                for function in &functions {
                    exports.entries(function, &conversions, set, [plain, profiling]);
                }
            }
            ["alias", code, ref patterns @ ..] => {
                for name in exports.expand(patterns) {
                    exports.procedures.insert(name, format!("verbatim_{code}"));
                }
            }
            ["variable", size, ref patterns @ ..] => {
                for name in exports.expand(patterns) {
                    // As gfortran aligns a common block when it may use AVX-512.
                    let definition = format!("_Alignas(64) char {name}[{size}];");
                    exports.variables.insert(name, definition);
                }
            }
            ["sentinel", sentinel, ref patterns @ ..] => exports.sentinel(sentinel, patterns),
            ["handles", ref patterns @ ..] => exports.handles(patterns),
            ["types", ref modules @ ..] => modules.iter().for_each(|module| exports.types(module)),
            _ => panic!("bad export: {row}"),
        }
    }
    exports
}

impl Exports {
    fn expand(&self, patterns: &[&str]) -> Vec<String> {
        patterns.iter().flat_map(|pattern| names::expand(pattern, &self.objects)).collect()
    }

    fn entries(&mut self, function: &Function, all: &Conversions, set: &str, patterns: [&str; 2]) {
        let to = Interface { f08: set.starts_with("f08"), descriptors: set.ends_with("ts") };
        let has_pointer = || function.parameters.iter().any(|it| it.kind.name == "address_out");
        let name = function.c_name().replacen("MPI_", "", 1);
        let twin = name.strip_suffix("_c").map(str::to_lowercase);
        if !(if to.f08 { function.in_f08() } else { function.in_mpif() })
            || set == "cptr" && !has_pointer()
            || patterns[0].contains("{twin}") && twin.is_none()
        {
            return;
        }
        let entry = Entry::new(function, all, to);
        if to.descriptors && !entry.takes_descriptors() {
            return;
        }
        for (prefix, pattern) in PREFIXES.into_iter().zip(patterns) {
            let pattern = pattern.replace("{Name}", &name).replace("{name}", &name.to_lowercase());
            let names =
                self.expand(&[&pattern.replace("{twin}", twin.as_deref().unwrap_or_default())]);
            self.procedures.extend(names.into_iter().map(|name| (name, entry.symbol(prefix))));
        }
    }

    fn sentinel(&mut self, sentinel: &'static str, patterns: &[&str]) {
        let places = self.expand(patterns).into_iter().map(|place| match place.split_once('+') {
            Some((name, offset)) => (name.into(), offset.parse().expect("an offset is a number")),
            None => (place, 0),
        });
        self.sentinels.entry(sentinel).or_default().extend(places);
    }

    /// A compiler keeps a constant of a derived type in the module's own code.
    fn handles(&mut self, patterns: &[&str]) {
        let sections = constant::sections();
        let handles = sections.iter().filter(|it| matches!(it.form, Form::Handle { .. }));
        for handle in handles.flat_map(|section| &section.constants) {
            let Some(value) = handle.values[self.column] else { continue };
            for pattern in patterns {
                for name in
                    self.expand(&[&pattern.replace("{handle}", &handle.name.to_lowercase())])
                {
                    self.variables.insert(name.clone(), format!("int {name} = {};", value as i32));
                }
            }
        }
    }

    /// What gfortran imports to put a handle or a status in a polymorphic variable.
    fn types(&mut self, module: &str) {
        let sections = constant::sections();
        let mut constants = sections.iter().flat_map(|section| &section.constants);
        let status = constants
            .find(|it| it.name == "MPI_F_STATUS_SIZE")
            .and_then(|it| it.values[self.column]);
        let types = self.objects.iter().map(|object| (object.to_lowercase(), 1));
        for (name, words) in types.chain([("status".into(), status.expect("every ABI has it"))]) {
            let name = format!("{module}_Mpi_{name}");
            let hash = name
                .bytes()
                .fold(0_u32, |hash, byte| hash.wrapping_mul(65599).wrapping_add(byte.into()));
            let [table, initial, copy] = ["vtab", "def_init", "copy"]
                .map(|part| names::gfortran(module, &format!("__{part}_{name}")));
            let (hash, bytes) = (hash % 100_000_000, 4 * words);
            let definition = format!(
                "int {initial}[{words}];\n\
                 void {copy}(const int *from, int *to) {{ for (int i = 0; i < {words}; i++) to[i] = from[i]; }}\n\
                 struct gfortran_type {table} = {{{hash}, {bytes}, 0, {initial}, {copy}, 0, 0}};"
            );
            self.variables.insert(table, definition);
        }
    }

    /// A linker script that gives the code its names.
    pub fn script(&self) -> String {
        self.procedures.iter().map(|(name, code)| format!("{name} = {code};\n")).collect()
    }

    /// A C file with the variables, and the lists of each sentinel's addresses.
    pub fn data(&self) -> String {
        let mut source = String::from(
            "struct gfortran_type {\n\
             int hash; long bytes; void *parent; int *initial;\n\
             void (*copy)(const int *, int *); void *finalise, *deallocate;\n};\n",
        );
        source.extend(self.variables.values().map(|definition| format!("{definition}\n")));
        let named: BTreeSet<_> = self.sentinels.values().flatten().map(|place| &place.0).collect();
        let others = named.into_iter().filter(|name| !self.variables.contains_key(*name));
        source.extend(others.map(|name| format!("extern char {name}[];\n")));
        for (sentinel, places) in &self.sentinels {
            let list: String =
                places.iter().map(|(name, offset)| format!("{name} + {offset}, ")).collect();
            source += &format!("char *const verbatim_sentinel_{sentinel}[] = {{{list}0}};\n");
        }
        source
    }
}
