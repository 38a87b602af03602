//! The table as C sees it, for tests that call every function.

use crate::function::{self, Function};
use crate::kind::Role;

pub struct Signature {
    pub name: String,
    pub result: String,
    pub returns_a_code: bool,
    /// `MPI_Error_string` says what was wrong with a call.
    pub explains_errors: bool,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub name: &'static str,
    pub c_type: String,
    /// The function stores through it, and never reads what was there.
    pub is_result: bool,
}

pub fn signatures() -> Vec<Signature> {
    function::all().iter().map(signature).collect()
}

fn signature(function: &Function) -> Signature {
    let parameters = function.parameters.iter().map(|parameter| Parameter {
        name: parameter.name,
        c_type: parameter.kind.c_type(function.large).into(),
        is_result: parameter.kind.role == Role::Out,
    });
    Signature {
        name: function.c_name(),
        result: function.c_result().into(),
        returns_a_code: function.result.is_none(),
        explains_errors: function.result.is_none() && !function.quiet,
        parameters: parameters.collect(),
    }
}
