//! Generates the module that holds what `mpi` and `mpi_f08` have in common. So a handle's type is
//! the same in both, and a name that comes in through both is not ambiguous.

use super::declaration::Type;
use super::{Binding, Dialect, constants};
use crate::constant::{self, Form};

pub const NAME: &str = "verbatim_mpi";

const STATUS: &str = "  TYPE, BIND(C) :: MPI_Status
    INTEGER(KIND=C_INT) :: MPI_SOURCE, MPI_TAG, MPI_ERROR
    INTEGER(KIND=C_INT) :: MPI_internal(MPI_STATUS_SIZE - 3)
  END TYPE
";

const SIZEOF: &str = "  INTERFACE MPI_Sizeof
    SUBROUTINE MPI_Sizeof_f08ts(x, size, ierror)
      TYPE(*), INTENT(IN) :: x(..)
      INTEGER, INTENT(OUT) :: size
      INTEGER, OPTIONAL, INTENT(OUT) :: ierror
    END SUBROUTINE
  END INTERFACE
";

/// The numeric types that every compiler has, and their sizes.
const NUMERIC_TYPES: [(&str, usize); 8] = [
    ("INTEGER(KIND=SELECTED_INT_KIND(2))", 1),
    ("INTEGER(KIND=SELECTED_INT_KIND(4))", 2),
    ("INTEGER(KIND=SELECTED_INT_KIND(9))", 4),
    ("INTEGER(KIND=SELECTED_INT_KIND(18))", 8),
    ("REAL(KIND=SELECTED_REAL_KIND(6))", 4),
    ("REAL(KIND=SELECTED_REAL_KIND(15))", 8),
    ("COMPLEX(KIND=SELECTED_REAL_KIND(6))", 8),
    ("COMPLEX(KIND=SELECTED_REAL_KIND(15))", 16),
];
const HIGHEST_RANK: usize = 7;

pub fn module(dialect: Dialect) -> String {
    let mut text = format!(
        "MODULE {NAME}\n  USE, INTRINSIC :: ISO_C_BINDING, ONLY: C_INT\n  IMPLICIT NONE\n  PRIVATE :: C_INT\n"
    );
    text.extend(constants::numbers().iter().map(|number| number.declaration(Binding::F08)));
    let sentinels = constants::sentinels().filter(|sentinel| sentinel.of_type != Type::Status);
    text.extend(sentinels.map(|sentinel| sentinel.declaration(Binding::F08)));
    text += STATUS;
    for section in constant::sections().iter().filter(|section| !section.hidden) {
        if let Form::Handle { object } = section.form {
            text += &handle(object);
        }
    }
    if dialect.has_descriptors() {
        text += SIZEOF;
        text += &SIZEOF.replace("MPI_Sizeof", "PMPI_Sizeof");
    } else {
        text += &sizeof_by_type();
    }
    text + "END MODULE\n"
}

/// The module `name`, which has all of this one and `declarations`.
pub fn using_it(name: &str, declarations: &str) -> String {
    format!(
        "MODULE {name}
  USE, INTRINSIC :: ISO_C_BINDING, ONLY: C_PTR
  USE {NAME}
  IMPLICIT NONE
  PRIVATE :: C_PTR
{declarations}END MODULE
"
    )
}

fn handle(object: &str) -> String {
    let operator = |(symbol, word)| {
        format!(
            "  INTERFACE OPERATOR({symbol})
    ELEMENTAL LOGICAL FUNCTION MPI_{object}_{word}_f08(a, b)
      IMPORT
      TYPE(MPI_{object}), INTENT(IN) :: a, b
    END FUNCTION
  END INTERFACE
  PRIVATE :: MPI_{object}_{word}_f08
"
        )
    };
    let operators = [("==", "eq"), ("/=", "ne")].map(operator).concat();
    format!(
        "  TYPE, BIND(C) :: MPI_{object}\n    INTEGER(KIND=C_INT) :: MPI_VAL\n  END TYPE\n{operators}"
    )
}

/// Without a descriptor to read the size from, it takes a procedure for each type and rank.
fn sizeof_by_type() -> String {
    let (mut members, mut privates, mut bodies) = (String::new(), String::new(), String::new());
    for (number, (spelling, size)) in NUMERIC_TYPES.into_iter().enumerate() {
        for rank in 0..=HIGHEST_RANK {
            let name = format!("sizeof_{number}_{rank}");
            let x = if rank == 0 { "x".into() } else { format!("x({}*)", "1, ".repeat(rank - 1)) };
            members += &format!("    MODULE PROCEDURE {name}\n");
            privates += &format!("  PRIVATE :: {name}\n");
            bodies += &format!(
                "  SUBROUTINE {name}(x, size, ierror)
    {spelling}, INTENT(IN) :: {x}
    INTEGER, INTENT(OUT) :: size
    INTEGER, OPTIONAL, INTENT(OUT) :: ierror
    size = {size}
    IF (PRESENT(ierror)) ierror = MPI_SUCCESS
  END SUBROUTINE
"
            );
        }
    }
    let generic = |name| format!("  INTERFACE {name}\n{members}  END INTERFACE\n");
    format!("{}{}{privates}CONTAINS\n{bodies}", generic("MPI_Sizeof"), generic("PMPI_Sizeof"))
}
