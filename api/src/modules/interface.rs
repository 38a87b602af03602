//! Writes interface bodies.

use super::declaration::{Argument, Type};
use super::procedure::Procedure;
use super::{Binding, Dialect};

/// So many names fit a line of free form, after the longest name of a procedure.
const NAMES_IN_A_LINE: usize = 3;

#[derive(Clone, Copy)]
pub struct Style {
    pub binding: Binding,
    pub dialect: Dialect,
}

impl Style {
    /// Whether a choice buffer is passed with its shape and strides.
    pub fn passes_descriptors(self) -> bool {
        self.binding == Binding::F08 && self.dialect.has_descriptors()
    }

    /// An interface block, which `opening` starts.
    pub fn block<'a>(self, opening: &str, of: impl IntoIterator<Item = &'a Procedure>) -> String {
        let bodies: String = of.into_iter().map(|procedure| self.body(procedure)).collect();
        format!("  {opening}\n{bodies}  END INTERFACE\n")
    }

    fn body(self, procedure: &Procedure) -> String {
        let Procedure { name, arguments, result } = procedure;
        let names: Vec<_> = arguments.iter().map(|argument| &*argument.name).collect();
        let names: Vec<_> = names.chunks(NAMES_IN_A_LINE).map(|line| line.join(", ")).collect();
        let keyword = if result.is_some() { "FUNCTION" } else { "SUBROUTINE" };

        let mut lines = vec!["IMPORT".into(), "IMPLICIT NONE".into()];
        lines.extend(result.iter().map(|it| format!("{} :: {name}", it.spelling(self.binding))));
        // What gives a length or a bound has to be declared first.
        let (first, then): (Vec<_>, Vec<_>) = arguments.iter().partition(|argument| {
            argument.shape.is_empty() && !matches!(argument.of_type, Type::String(_))
        });
        lines.extend(first.into_iter().chain(then).flat_map(|argument| self.declare(argument)));

        let names = names.join(", &\n        ");
        let lines = lines.join("\n      ");
        format!("    {keyword} {name}({names})\n      {lines}\n    END {keyword}\n")
    }

    fn declare(self, argument: &Argument) -> Vec<String> {
        let name = &argument.name;
        let (mut of_type, mut shape) = (argument.of_type.within(self.binding), &*argument.shape);
        let mut attributes = argument.attributes.clone();
        if self.binding == Binding::Integers {
            // The standard gives this binding no intents, and leaves lengths and sizes open.
            attributes.clear();
            if let Type::String(length) = &mut of_type {
                *length = "*".into();
            }
        }
        let opened;
        if self.binding == Binding::Integers && !shape.is_empty() {
            opened = format!("{}*", &shape[..shape.rfind(' ').map_or(0, |space| space + 1)]);
            shape = &opened;
        }

        let is_kept = of_type == Type::Choice && argument.attributes.contains(&"ASYNCHRONOUS");
        if is_kept && self.dialect.keeps_only_targets() {
            attributes.push("TARGET");
        }

        let mut directives: &[&str] = &[];
        if of_type == Type::Choice && self.passes_descriptors() {
            shape = "..";
        } else if of_type == Type::Choice {
            // TYPE(*) would refuse a type that has bound procedures, and ASYNCHRONOUS a section.
            (of_type, shape) = (Type::Integer, "*");
            attributes.retain(|attribute| *attribute != "ASYNCHRONOUS");
            directives = self.dialect.unchecking_directives();
        }

        let spelling = of_type.spelling(self.binding);
        let head = [&[&*spelling], &attributes[..]].concat().join(", ");
        let mut lines = vec![format!("{head} :: {}", of_type.entity(self.binding, name, shape))];
        lines.extend(directives.iter().map(|directive| format!("{directive} {name}")));
        lines
    }
}
