//! Generates the `mpi` module.
//!
//! A name is generic only where it must be: a specific procedure also takes an array element for an
//! array, or a status for an array of them, as programs of Fortran 77's time expect.

use super::declaration::Type;
use super::interface::Style;
use super::procedure::{self, Procedure};
use super::{Binding, Dialect, constants, shared};

pub fn module(dialect: Dialect) -> String {
    let style = Style { binding: Binding::Integers, dialect };
    let procedures = procedure::all(style.binding);
    let mut text = constants::declarations(style.binding, style.passes_descriptors());
    text += &style.block("INTERFACE", &procedures.predefined_callbacks);
    for call in &procedures.calls {
        for call in [call, &call.named(format!("P{}", call.name))] {
            text += &if call.takes(&Type::Pointer) {
                style.block(&format!("INTERFACE {}", call.name), [call, &with_c_pointer(call)])
            } else {
                style.block("INTERFACE", [call])
            };
        }
    }
    shared::using_it("mpi", &text)
}

fn with_c_pointer(call: &Procedure) -> Procedure {
    let mut twin = call.named(format!("{}_cptr", call.name));
    for argument in twin.arguments.iter_mut().filter(|it| it.of_type == Type::Pointer) {
        argument.of_type = Type::CPointer;
    }
    twin
}
