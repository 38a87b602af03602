//! Generates the `mpi_f08` module. Each call is a generic name for procedures that have the
//! standard's specific names, which are the ones that a profiler replaces.

use super::declaration::Type;
use super::interface::Style;
use super::procedure::{self, Procedure};
use super::{Binding, Dialect, constants, shared};

pub fn module(dialect: Dialect) -> String {
    let style = Style { binding: Binding::F08, dialect };
    let procedures = procedure::all(style.binding);
    let mut text = constants::declarations(style.binding, style.passes_descriptors());
    text += &style.block("ABSTRACT INTERFACE", &procedures.callbacks);
    text += &style.block("INTERFACE", &procedures.predefined_callbacks);
    for generic in generics(&procedures.calls) {
        for prefix in ["", "P"] {
            let specific = |call: &Procedure| {
                let has_descriptor = style.passes_descriptors() && call.takes(&Type::Choice);
                let suffix = if has_descriptor { "f08ts" } else { "f08" };
                call.named(format!("{prefix}{}_{suffix}", call.name))
            };
            let specifics: Vec<_> = generic.iter().map(specific).collect();
            text += &style.block(&format!("INTERFACE {prefix}{}", generic[0].name), &specifics);
        }
    }
    shared::using_it("mpi_f08", &text)
}

/// The calls that share each generic name.
fn generics(calls: &[Procedure]) -> Vec<&[Procedure]> {
    let mut generics = Vec::new();
    for family in calls.chunk_by(|call, next| next.name.strip_suffix("_c") == Some(&call.name)) {
        match family {
            [narrow, large] if !is_wider(large, narrow) => {
                generics.push(&family[..1]);
                // Fortran cannot choose by a callback's interface, so the form keeps its C name.
                // With no difference at all, the original already takes large counts.
                if large.arguments.iter().any(|it| matches!(it.of_type, Type::Procedure(_))) {
                    generics.push(&family[1..]);
                }
            }
            _ => generics.push(family),
        }
    }
    generics
}

fn is_wider(large: &Procedure, narrow: &Procedure) -> bool {
    let mut pairs = large.arguments.iter().zip(&narrow.arguments);
    pairs.any(|pair| matches!((&pair.0.of_type, &pair.1.of_type), (Type::Wide(_), Type::Integer)))
}
