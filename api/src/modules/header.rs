//! Generates `mpif.h`. Its statements lie within columns 7 to 72 and none is continued, so it is
//! valid in fixed and in free form, whatever the length of a line.

use super::constants::{self, Constant, Sentinel};
use super::{Binding, procedure};

const BINDING: Binding = Binding::Integers;

pub fn mpif_h() -> String {
    let mut statements = Vec::new();
    let constants = constants::numbers().into_iter().chain(constants::of_binding(false));
    for Constant { name, of_type, value } in constants {
        statements.push(format!("{} {name}", of_type.spelling(BINDING)));
        statements.push(format!("PARAMETER ({name}={value})"));
    }
    for Sentinel { name, block, of_type, shape } in constants::sentinels() {
        let entity = of_type.entity(BINDING, name, shape);
        statements.push(format!("{} {entity}", of_type.spelling(BINDING)));
        statements.push(format!("COMMON /{block}/ {name}"));
    }
    let procedures = procedure::all(BINDING);
    for callback in procedures.predefined_callbacks {
        statements.push(format!("EXTERNAL {}", callback.name));
    }
    for call in procedures.calls {
        let Some(result) = call.result else { continue };
        for name in [call.name.to_uppercase(), format!("P{}", call.name.to_uppercase())] {
            statements.push(format!("{} {name}", result.spelling(BINDING)));
            statements.push(format!("EXTERNAL {name}"));
        }
    }

    let version = env!("CARGO_PKG_VERSION");
    let mut text = format!("! MPI, as provided by Verbatim {version}. Generated; do not edit.\n");
    for statement in statements {
        assert!(statement.len() <= 66, "too long for fixed form: {statement}");
        text += &format!("      {statement}\n");
    }
    text
}
