//! Enumerations: the words that a setting takes, and the names of an event's elements.

use boot::settings::Description;

use super::control::Controls;
use super::event::ELEMENTS;
use super::{Token, at, invalid_handle};
use crate::{Mpi, Result};

pub(super) const OF_ELEMENTS: Token = Token(2);
/// Past the predefined handles of the standard ABI, and below the tokens of objects, so that
/// either is refused.
const FIRST_OF_SETTINGS: usize = 1 << 11;

pub(super) fn of_setting(index: usize, setting: &Description) -> Token {
    if setting.choices.is_empty() { Token::NULL } else { Token(FIRST_OF_SETTINGS + index) }
}

/// Its name, and those of its items, whose values count from 0.
fn find(mpi: &Mpi, enumeration: Token) -> Result<(&str, &[&'static str])> {
    let settings = &Controls::of(mpi)?.all;
    if enumeration == OF_ELEMENTS {
        return Ok(("communicator_elements", &ELEMENTS));
    }
    let setting = settings.get(enumeration.0.wrapping_sub(FIRST_OF_SETTINGS));
    let setting = setting.filter(|it| !it.choices.is_empty()).ok_or_else(invalid_handle)?;
    Ok((setting.name, &setting.choices))
}

pub fn t_enum_get_info(mpi: &Mpi, enumeration: Token) -> Result<(usize, &str)> {
    find(mpi, enumeration).map(|(name, items)| (items.len(), name))
}

pub fn t_enum_get_item(mpi: &Mpi, enumeration: Token, index: i32) -> Result<(i32, &str)> {
    Ok((index, at(find(mpi, enumeration)?.1, index)?))
}
