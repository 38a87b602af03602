//! Control variables: one for each setting, under the setting's name.

use boot::settings::{self, Description, Settings, Topic, Value};

use super::{Token, Tools, at, enumeration, index_of, invalid_handle, refusal};
use crate::constants::{
    CHAR, Class, INT, ToolBinding, ToolScope, ToolVerbosity, UNSIGNED_LONG_LONG,
};
use crate::{Handle, Mpi, Result};

/// The count of a variable that holds text, which includes the terminator.
const TEXT_BYTES: usize = 4096;

/// A value that the program has, read as whichever type the variable has.
pub trait Input {
    fn int(&self) -> i32;
    fn unsigned(&self) -> u64;
    fn text(&self) -> &[u8];
}

pub(super) struct Controls {
    /// Of the defaults.
    pub all: Vec<Description>,
    /// Whether the tool came before MPI started. A variable's scope must never change.
    is_in_time: bool,
}

impl Controls {
    pub fn new(mpi: &Mpi) -> Controls {
        Controls { all: Settings::default().describe(), is_in_time: mpi.job.get().is_none() }
    }

    pub fn of(mpi: &Mpi) -> Result<&Controls> {
        Ok(Tools::of(mpi)?.controls.get().expect("the first initialisation makes them"))
    }

    fn scope(&self, setting: &Description) -> ToolScope {
        match setting.topic {
            _ if !self.is_in_time => ToolScope::Readonly,
            Topic::Commands => ToolScope::Readonly,
            Topic::Network => ToolScope::AllEq,
            _ => ToolScope::Local,
        }
    }
}

fn datatype(setting: &Description) -> Handle {
    match setting.value {
        Value::Bytes(_) | Value::Count(_) => UNSIGNED_LONG_LONG,
        Value::Text(_) if setting.choices.is_empty() => CHAR,
        Value::Text(_) => INT,
    }
}

fn index_behind(mpi: &Mpi, handle: Token) -> Result<usize> {
    Tools::of(mpi)?.control_handles.borrow().get(&handle).copied().ok_or_else(invalid_handle)
}

pub fn t_cvar_get_num(mpi: &Mpi) -> Result<usize> {
    Ok(Controls::of(mpi)?.all.len())
}

pub fn t_cvar_get_index(mpi: &Mpi, name: &[u8]) -> Result<usize> {
    index_of(&Controls::of(mpi)?.all, |setting| setting.name.as_bytes() == name)
}

pub fn t_cvar_get_info(
    mpi: &Mpi,
    index: i32,
) -> Result<(&str, ToolVerbosity, Handle, Token, String, ToolBinding, ToolScope)> {
    let controls = Controls::of(mpi)?;
    let setting = at(&controls.all, index)?;
    let verbosity = match setting.topic {
        Topic::Network | Topic::Process | Topic::Commands => ToolVerbosity::UserBasic,
        Topic::Messages | Topic::SharedMemory | Topic::Cuda => ToolVerbosity::TunerBasic,
        Topic::Tcp | Topic::Verbs => ToolVerbosity::TunerDetail,
    };
    let choices = enumeration::of_setting(index as usize, setting);
    let help = format!("{} It takes {}.", setting.help, setting.accepts);
    let (binding, scope) = (ToolBinding::NoObject, controls.scope(setting));
    Ok((setting.name, verbosity, datatype(setting), choices, help, binding, scope))
}

pub fn t_cvar_handle_alloc(mpi: &Mpi, index: i32) -> Result<(Token, usize)> {
    let count = if datatype(at(&Controls::of(mpi)?.all, index)?) == CHAR { TEXT_BYTES } else { 1 };
    let handle = mpi.tools.new_token();
    mpi.tools.control_handles.borrow_mut().insert(handle, index as usize);
    Ok((handle, count))
}

pub fn t_cvar_handle_free(mpi: &Mpi, handle: &mut Token) -> Result<()> {
    Tools::of(mpi)?.control_handles.borrow_mut().remove(handle).ok_or_else(invalid_handle)?;
    *handle = Token::NULL;
    Ok(())
}

/// Before MPI starts, a bad value in the environment cannot be read, but can be replaced.
pub fn t_cvar_read(mpi: &Mpi, handle: Token) -> Result<Vec<u8>> {
    let index = index_behind(mpi, handle)?;
    let name = Controls::of(mpi)?.all[index].name;
    let settings = match mpi.membership.settings.get() {
        Some(settings) => settings.clone(),
        None => Settings::only(|other| other == name).map_err(|_| refusal(Class::TErrInvalid))?,
    };
    let Description { value, choices, .. } = settings.describe().swap_remove(index);
    Ok(match value {
        Value::Bytes(number) | Value::Count(number) => (number as u64).to_ne_bytes().into(),
        Value::Text(text) => match choices.iter().position(|choice| *choice == text) {
            Some(choice) => (choice as i32).to_ne_bytes().into(),
            None => text.bytes().take(TEXT_BYTES - 1).chain([0]).collect(),
        },
    })
}

pub fn t_cvar_write(mpi: &Mpi, handle: Token, input: impl Input) -> Result<()> {
    let controls = Controls::of(mpi)?;
    let setting = &controls.all[index_behind(mpi, handle)?];
    if controls.scope(setting) == ToolScope::Readonly || mpi.job.get().is_some() {
        return Err(refusal(Class::TErrCvarSetNever));
    }
    let text = match datatype(setting) {
        INT => at(&setting.choices, input.int()).ok().map(|&choice| choice.to_owned()),
        CHAR => String::from_utf8(input.text().into()).ok().filter(|it| it.len() < TEXT_BYTES),
        _ => Some(input.unsigned().to_string()),
    };
    let written = text.and_then(|text| settings::overrule(setting.name, text).ok());
    written.ok_or_else(|| refusal(Class::TErrInvalid))
}
