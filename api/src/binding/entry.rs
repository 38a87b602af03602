//! Generates the entry points. Each converts its arguments to words and calls C's function.

use std::collections::HashSet;

use super::Interface;
use super::conversion::{Conversion, Conversions, Role};
use crate::function::{self, Function, Parameter};

/// A function as one of Fortran's interfaces calls it.
pub struct Entry<'a> {
    function: &'a Function,
    parameters: Vec<(&'a Parameter, &'a Conversion)>,
}

/// C has each function under these two prefixes, and so has Fortran.
pub const PREFIXES: [&str; 2] = ["", "P"];

pub fn entry_points() -> String {
    let conversions = Conversions::read();
    let mut source = String::new();
    let mut seen = HashSet::new();
    for function in function::all().iter().filter(|it| it.in_mpif() || it.in_f08()) {
        source += &declaration(function);
        for (f08, descriptors) in [(false, false), (false, true), (true, false), (true, true)] {
            let entry = Entry::new(function, &conversions, Interface { f08, descriptors });
            if seen.insert(entry.symbol("")) {
                source.extend(PREFIXES.map(|prefix| entry.source(prefix)));
            }
        }
    }
    source
}

fn declaration(function: &Function) -> String {
    let (name, result) = (function.c_name(), result(function));
    let words = vec!["_: Word"; function.parameters.len()].join(", ");
    let both = PREFIXES.map(|prefix| format!("fn {prefix}{name}({words}) -> {result};"));
    format!("unsafe extern \"C\" {{ {} }}\n", both.join(" "))
}

fn result(function: &Function) -> &'static str {
    match function.c_result() {
        "int" => "i32",
        "double" => "f64",
        "MPI_Aint" => "isize",
        other => panic!("Fortran has no function that returns {other}"),
    }
}

impl<'a> Entry<'a> {
    pub fn new(function: &'a Function, conversions: &'a Conversions, to: Interface) -> Self {
        let convert = |parameter| (parameter, conversions.find(function, parameter, to));
        Entry { function, parameters: function.parameters.iter().map(convert).collect() }
    }

    pub fn takes_descriptors(&self) -> bool {
        self.parameters.iter().any(|(_, conversion)| conversion.only.descriptors)
    }

    /// What the code is called before the linker gives it Fortran's names. Interfaces that convert
    /// alike share it.
    pub fn symbol(&self, prefix: &str) -> String {
        let is_f08 = self.parameters.iter().any(|(_, conversion)| conversion.only.f08);
        let f08 = if is_f08 { "_f08" } else { "" };
        let ts = if self.takes_descriptors() { "_ts" } else { "" };
        format!("verbatim_{prefix}{}{f08}{ts}", self.function.c_name())
    }

    fn source(&self, prefix: &str) -> String {
        let (symbol, call) = (self.symbol(prefix), self.call(prefix));
        let (returns, body) = match self.function.result {
            Some(_) => (format!(" -> {}", result(self.function)), call),
            None if !self.function.has_ierror() => (String::new(), format!("{{ {call} }};")),
            None if self.takes_descriptors() => {
                let attempt = format!("(|| Ok({{\n{call}\n}}))().unwrap_or_else(|code: i32| code)");
                (String::new(), format!("words::report(f_ierror, {attempt})"))
            }
            None => (String::new(), format!("words::report(f_ierror, {{\n{call}\n}})")),
        };
        format!(
            "#[unsafe(no_mangle)]\nunsafe extern \"C\" fn {symbol}({}){returns} {{ unsafe {{\n\
             {body}\n}} }}\n",
            self.dummy_arguments().join(", ")
        )
    }

    /// The lengths of strings come last.
    fn dummy_arguments(&self) -> Vec<String> {
        let present = self.parameters.iter().filter(|(_, it)| it.role != Role::Absent);
        let named = present.map(|(parameter, _)| parameter.name);
        let references = named.chain(self.function.has_ierror().then_some("ierror"));
        let strings = self.parameters.iter().filter(|(_, it)| it.expression.contains("$len"));
        let lengths = strings.map(|(parameter, _)| format!("len_{}: Length", parameter.name));
        references.map(|name| format!("f_{name}: Reference")).chain(lengths).collect()
    }

    /// Values are converted before guards, which may read them. Guards finish in reverse, so that
    /// a buffer's can see the request.
    fn call(&self, prefix: &str) -> String {
        let (guards, values): (Vec<_>, Vec<_>) =
            self.parameters.iter().partition(|(_, conversion)| conversion.role == Role::Guard);
        let mut source = String::new();
        for (parameter, conversion) in values {
            source +=
                &format!("let c_{} = {};\n", parameter.name, self.fill(parameter, conversion));
        }
        for (parameter @ Parameter { name, folds, .. }, conversion) in &guards {
            source += &format!("let mut g_{name} = {};\n", self.fill(parameter, conversion));
            source += &format!("let c_{name} = g_{name}.word();\n");
            for (folded, method) in folds.iter().zip(&conversion.supplies) {
                source += &format!("let c_{folded} = g_{name}.{method}();\n");
            }
        }
        let words: Vec<_> = self.parameters.iter().map(|it| format!("c_{}", it.0.name)).collect();
        source +=
            &format!("let code = {prefix}{}({});\n", self.function.c_name(), words.join(", "));
        for (parameter, _) in guards.iter().rev() {
            source += &format!("g_{}.finish(code);\n", parameter.name);
        }
        source + "code"
    }

    fn fill(&self, parameter: &Parameter, conversion: &Conversion) -> String {
        let mut text = conversion.expression.replace("$len", &format!("len_{}", parameter.name));
        if let Some((owner, _)) =
            self.parameters.iter().find(|it| it.0.folds.contains(&parameter.name))
        {
            text = text.replace("$owner", &format!("c_{}", owner.name));
        }
        for (index, name) in [&parameter.name].into_iter().chain(&parameter.folds).enumerate() {
            text = text.replace(&format!("${index}"), &format!("f_{name}"));
            text = text.replace(&format!("@{index}"), &format!("c_{name}"));
            text = text.replace(&format!("#{index}"), &format!("c{name:?}"));
        }
        text.replace("$site", &self.site())
    }

    /// An expression for the function's name, and the object whose handler gets its errors.
    fn site(&self) -> String {
        let anchor =
            self.function.parameters.iter().find_map(|Parameter { name, kind, .. }| {
                let object = kind.c_type(self.function.large).strip_prefix("MPI_")?;
                let anchor = format!("Anchor::{object}(f_{name}.cast::<i32>().read())");
                ["Comm", "Win", "File", "Session"].contains(&object).then_some(anchor)
            });
        let anchor = anchor.unwrap_or("Anchor::None".into());
        format!("Site {{ function: c{:?}.as_ptr(), anchor: {anchor} }}", self.function.c_name())
    }
}
