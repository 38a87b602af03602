//! The predefined datatypes, and finding one by its properties. Fortran's default kinds are those
//! of every common compiler: four-byte `INTEGER`, `REAL` and `LOGICAL`.

use std::cell::RefCell;
use std::rc::Rc;

use data::{Basic, Layout};

use super::recipe::Recipe;
use super::{Datatype, Life};
use crate::constants::*;
use crate::{Error, Handle, Integer, Mpi, Result};

const PREDEFINED: &[(Basic, &[Handle])] = &[
    (Basic::Opaque, &[PACKED]),
    (Basic::Byte, &[BYTE]),
    (Basic::CHAR, &[CHAR, CHARACTER]),
    (Basic::WideChar, &[WCHAR]),
    (Basic::I8, &[SIGNED_CHAR, INT8_T, INTEGER1]),
    (Basic::I16, &[SHORT, INT16_T, INTEGER2]),
    (Basic::I32, &[INT, INT32_T, INTEGER, INTEGER4]),
    (Basic::I64, &[LONG_LONG_INT, INT64_T, INTEGER8, AINT, COUNT, OFFSET]),
    (Basic::I128, &[INTEGER16]),
    (Basic::U8, &[UNSIGNED_CHAR, UINT8_T]),
    (Basic::U16, &[UNSIGNED_SHORT, UINT16_T]),
    (Basic::U32, &[UNSIGNED, UINT32_T]),
    (Basic::U64, &[UNSIGNED_LONG_LONG, UINT64_T]),
    (Basic::Long, &[LONG]),
    (Basic::UnsignedLong, &[UNSIGNED_LONG]),
    (Basic::F16, &[REAL2, MPIX_C_FLOAT16]),
    (Basic::F32, &[FLOAT, REAL, REAL4]),
    (Basic::F64, &[DOUBLE, DOUBLE_PRECISION, REAL8]),
    (Basic::F128, &[REAL16]),
    (Basic::LongDouble, &[LONG_DOUBLE]),
    (Basic::ComplexF16, &[COMPLEX4, MPIX_C_SHORT_FLOAT_COMPLEX, MPIX_CXX_SHORT_FLOAT_COMPLEX]),
    (Basic::ComplexF32, &[C_FLOAT_COMPLEX, CXX_FLOAT_COMPLEX, COMPLEX, COMPLEX8]),
    (Basic::ComplexF64, &[C_DOUBLE_COMPLEX, CXX_DOUBLE_COMPLEX, DOUBLE_COMPLEX, COMPLEX16]),
    (Basic::ComplexF128, &[COMPLEX32]),
    (Basic::ComplexLongDouble, &[C_LONG_DOUBLE_COMPLEX, CXX_LONG_DOUBLE_COMPLEX]),
    (Basic::Bool8, &[C_BOOL, CXX_BOOL, LOGICAL1]),
    (Basic::Bool16, &[LOGICAL2]),
    (Basic::Bool32, &[LOGICAL, LOGICAL4]),
    (Basic::Bool64, &[LOGICAL8]),
    (Basic::Bool128, &[LOGICAL16]),
    (Basic::ShortInt, &[SHORT_INT]),
    (Basic::IntInt, &[TWO_INT, TWO_INTEGER]),
    (Basic::LongInt, &[LONG_INT]),
    (Basic::FloatInt, &[FLOAT_INT]),
    (Basic::DoubleInt, &[DOUBLE_INT]),
    (Basic::LongDoubleInt, &[LONG_DOUBLE_INT]),
    (Basic::FloatFloat, &[TWO_REAL]),
    (Basic::DoubleDouble, &[TWO_DOUBLE_PRECISION]),
];

/// Fortran's kinds, each with the decimal range that it covers.
const INTEGER_KINDS: [(Basic, i64); 5] =
    [(Basic::I8, 2), (Basic::I16, 4), (Basic::I32, 9), (Basic::I64, 18), (Basic::I128, 38)];
/// A real kind and its complex one, with their decimal precision and range.
const REAL_KINDS: [([Basic; 2], [i64; 2]); 4] = [
    ([Basic::F32, Basic::ComplexF32], [6, 37]),
    ([Basic::F64, Basic::ComplexF64], [15, 307]),
    ([Basic::LongDouble, Basic::ComplexLongDouble], [18, 4931]),
    ([Basic::F128, Basic::ComplexF128], [33, 4931]),
];

/// The types that `MPI_Type_create_f90_` calls made: the same arguments give the same handle.
#[derive(Default)]
pub struct Registry(RefCell<Vec<(Combiner, Vec<Integer>, Handle)>>);

pub(crate) fn predefine(mpi: &Mpi) {
    let basics = PREDEFINED.iter().map(|&(basic, handles)| (Layout::basic(basic), handles));
    let markers = [(Layout::lower_marker(), &[LB][..]), (Layout::upper_marker(), &[UB])];
    let two = |basic| Layout::basic(basic).contiguous(2).expect("two numbers are not too large");
    let complex_pairs = [
        (two(Basic::ComplexF32), &[TWO_COMPLEX][..]),
        (two(Basic::ComplexF64), &[TWO_DOUBLE_COMPLEX]),
    ];
    for (layout, handles) in basics.chain(markers).chain(complex_pairs) {
        for &handle in handles {
            let datatype =
                Datatype::new(layout.clone(), Recipe::of(Combiner::Named, &[]), Life::Permanent);
            datatype.handle.set(handle);
            mpi.datatypes.predefine(handle, Rc::new(datatype));
        }
    }
}

pub fn type_create_f90_integer(mpi: &Mpi, range: Integer) -> Result<Handle> {
    let kind = INTEGER_KINDS.iter().find(|(_, covered)| covers(*covered, range));
    fortran_type(mpi, Combiner::F90Integer, &[range], kind.map(|kind| kind.0))
}

pub fn type_create_f90_real(mpi: &Mpi, precision: Integer, range: Integer) -> Result<Handle> {
    fortran_type(
        mpi,
        Combiner::F90Real,
        &[precision, range],
        real_kind(precision, range).map(|kind| kind[0]),
    )
}

pub fn type_create_f90_complex(mpi: &Mpi, precision: Integer, range: Integer) -> Result<Handle> {
    fortran_type(
        mpi,
        Combiner::F90Complex,
        &[precision, range],
        real_kind(precision, range).map(|kind| kind[1]),
    )
}

fn real_kind(precision: Integer, range: Integer) -> Option<[Basic; 2]> {
    let kind = REAL_KINDS
        .iter()
        .find(|(_, [digits, reach])| covers(*digits, precision) && covers(*reach, range));
    kind.map(|kind| kind.0)
}

fn covers(available: i64, asked: Integer) -> bool {
    !matches!(asked, Integer::Plain(asked) if asked > available)
}

fn fortran_type(
    mpi: &Mpi,
    combiner: Combiner,
    asked: &[Integer],
    basic: Option<Basic>,
) -> Result<Handle> {
    let Some(basic) = basic.filter(|_| asked.iter().any(|it| *it != Integer::Undefined)) else {
        let asked: Vec<String> = asked.iter().map(Integer::to_string).collect();
        return Err(Error::new(
            Class::Arg,
            format!("no Fortran kind is selected by ({})", asked.join(", ")),
        ));
    };
    let mut made = mpi.types.0.borrow_mut();
    if let Some((.., handle)) = made.iter().find(|it| (it.0, &*it.1) == (combiner, asked)) {
        return Ok(*handle);
    }
    let recipe = Recipe::of(combiner, &[]).integers(asked.iter().copied());
    let handle =
        Rc::new(Datatype::new(Layout::basic(basic), recipe, Life::Permanent)).enter_table(mpi)?;
    made.push((combiner, asked.into(), handle));
    Ok(handle)
}

pub fn type_match_size(_: &Mpi, class: TypeClass, size: i32) -> Result<Handle> {
    let sized: &[(i32, Handle)] = match class {
        TypeClass::Integer => {
            &[(1, INTEGER1), (2, INTEGER2), (4, INTEGER4), (8, INTEGER8), (16, INTEGER16)]
        }
        TypeClass::Real => &[(2, REAL2), (4, REAL4), (8, REAL8), (16, REAL16)],
        TypeClass::Complex => &[(4, COMPLEX4), (8, COMPLEX8), (16, COMPLEX16), (32, COMPLEX32)],
    };
    let found = sized.iter().find(|(bytes, _)| *bytes == size).map(|(_, handle)| *handle);
    found.ok_or_else(|| {
        Error::new(Class::Arg, format!("no datatype of {} has {size} bytes", class.name()))
    })
}

/// Only the named pairs exist. For others the standard's answer is `MPI_DATATYPE_NULL`.
pub fn type_get_value_index(_: &Mpi, value: &Datatype, index: &Datatype) -> Result<Handle> {
    Ok(match (value.handle(), index.handle()) {
        (SHORT, INT) => SHORT_INT,
        (INT, INT) => TWO_INT,
        (LONG, INT) => LONG_INT,
        (FLOAT, INT) => FLOAT_INT,
        (DOUBLE, INT) => DOUBLE_INT,
        (LONG_DOUBLE, INT) => LONG_DOUBLE_INT,
        (INTEGER, INTEGER) => TWO_INTEGER,
        (REAL, REAL) => TWO_REAL,
        (DOUBLE_PRECISION, DOUBLE_PRECISION) => TWO_DOUBLE_PRECISION,
        _ => DATATYPE_NULL,
    })
}
