//! Reads `functions/*.api`.

use std::collections::HashMap;

use crate::kind::{self, Kind};

#[derive(Clone)]
pub struct Parameter {
    pub name: &'static str,
    pub kind: Kind,
    /// The parameters that this one reads, and so stands for.
    pub folds: Vec<&'static str>,
}

/// What a function needs of the library's state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    /// It runs between `MPI_Init` and `MPI_Finalize`.
    Running,
    /// It also runs before and after.
    Anytime,
    /// It takes no lock and sees no state, so any thread may call it.
    Nothing,
}

#[derive(Clone)]
pub struct Function {
    pub name: &'static str,
    /// The Rust function behind it, as a path within the `mpi` crate.
    pub target: String,
    pub parameters: Vec<Parameter>,
    /// What it returns in place of an error code.
    pub result: Option<Kind>,
    pub needs: Needs,
    /// This is the large-count twin of its row.
    pub large: bool,
    pub variadic: bool,
    /// Its errors are returned and never reach an error handler.
    pub quiet: bool,
    /// Its errors go to the handler of this kind of object's null handle.
    pub raises_on_null: Option<&'static str>,
    /// The standard ABI lacks it.
    pub removed: bool,
    /// `mpi::check` has a function to call in its place when checks are on.
    pub checked: bool,
    c_only: bool,
    no_f08: bool,
}

impl Function {
    pub fn c_name(&self) -> String {
        format!("MPI_{}{}", self.name, if self.large { "_c" } else { "" })
    }

    /// Whether `mpif.h` and the `mpi` module have it.
    pub fn in_mpif(&self) -> bool {
        !self.c_only && !self.quiet && !self.c_name().ends_with("_c")
    }

    pub fn in_f08(&self) -> bool {
        !self.c_only && !self.quiet && !self.no_f08
    }

    /// Whether Fortran has `ierror` after the parameters.
    pub fn has_ierror(&self) -> bool {
        self.result.is_none() && !self.variadic
    }

    pub fn c_result(&self) -> &str {
        self.result.as_ref().map_or("int", |kind| kind.c_type(self.large))
    }
}

/// Every function, each large-count twin after its original.
pub fn all() -> Vec<Function> {
    let kinds = kind::all();
    let mut functions = Vec::new();
    for file in crate::FUNCTIONS {
        for row in file.rows() {
            let function = parse(file.stem, row, &kinds)
                .unwrap_or_else(|problem| panic!("{}.api: {problem}: {row}", file.stem));
            if function.large {
                functions.push(Function { large: false, ..function.clone() });
            }
            functions.push(function);
        }
    }
    functions
}

type Kinds = HashMap<String, Kind>;

fn parse(chapter: &str, row: &'static str, kinds: &Kinds) -> Result<Function, String> {
    let (name, rest) = row.split_once('(').ok_or("no parameter list")?;
    let (list, tail) = rest.rsplit_once(')').ok_or("no end to the parameter list")?;
    let parameters = split_outside_parentheses(list).map(|text| parse_parameter(text, kinds));
    let mut function = Function {
        name,
        target: format!("{chapter}::{}", name.to_lowercase()),
        parameters: parameters.collect::<Result<_, _>>()?,
        result: None,
        needs: Needs::Running,
        large: false,
        variadic: false,
        quiet: false,
        raises_on_null: None,
        removed: false,
        checked: false,
        c_only: false,
        no_f08: false,
    };
    let mut words = tail.split_whitespace();
    while let Some(word) = words.next() {
        match word {
            "->" => function.result = Some(find_kind(words.next().ok_or("no result")?, kinds)?),
            "=" => {
                function.target = match words.next().ok_or("no target")? {
                    path if path.contains("::") => path.into(),
                    name => format!("{chapter}::{name}"),
                }
            }
            "on" => function.raises_on_null = Some(words.next().ok_or("no object")?),
            "anytime" => function.needs = Needs::Anytime,
            "stateless" => function.needs = Needs::Nothing,
            "large" => function.large = true,
            "variadic" => function.variadic = true,
            "quiet" => (function.quiet, function.needs) = (true, Needs::Anytime),
            "checked" => function.checked = true,
            "c_only" => function.c_only = true,
            "no_f08" => function.no_f08 = true,
            "removed" => function.removed = true,
            _ => return Err(format!("unknown flag {word}")),
        }
    }
    Ok(function)
}

fn split_outside_parentheses(list: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    let at_separator = move |character: char| {
        inside = character == '(' || inside && character != ')';
        character == ',' && !inside
    };
    list.split(at_separator).map(str::trim).filter(|text| !text.is_empty())
}

fn parse_parameter(text: &'static str, kinds: &Kinds) -> Result<Parameter, String> {
    let (name, kind) = text.split_once(": ").ok_or_else(|| format!("{text} has no kind"))?;
    let (kind, folds) = match kind.split_once('(') {
        Some((kind, list)) => (kind, list.trim_end_matches(')').split(", ").collect()),
        None => (kind, Vec::new()),
    };
    Ok(Parameter { name, kind: find_kind(kind, kinds)?, folds })
}

fn find_kind(name: &str, kinds: &Kinds) -> Result<Kind, String> {
    match name.strip_prefix('\'') {
        Some(c_type) => Ok(Kind::unconverted(c_type.trim_end_matches('\''))),
        None => kinds.get(name).cloned().ok_or_else(|| format!("unknown kind {name}")),
    }
}
