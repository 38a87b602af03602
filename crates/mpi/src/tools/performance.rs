//! Performance variables. Each handle has a value of its own, so tools do not disturb each other.
//!
//! Levels are always running, and cannot be written. The rest begin stopped.

use std::collections::BTreeMap;

use super::control::Input;
use super::statistics::{Sample, Statistic};
use super::{Token, Tools, at, index_of, invalid_handle, refusal};
use crate::constants::{Class, PvarClass, ToolBinding, ToolVerbosity, UNSIGNED_LONG_LONG};
use crate::{Handle, Mpi, Result};

/// What the standard calls a performance experiment session.
pub(super) type Experiment = BTreeMap<Token, Meter>;

pub(super) struct Meter {
    statistic: Statistic,
    /// As of `since`, if it is running.
    value: u64,
    /// The statistic when it was last started or set.
    since: Option<u64>,
}

impl Meter {
    fn is_level(&self) -> bool {
        self.statistic.class == PvarClass::Level
    }

    fn read(&self, sample: &Sample) -> u64 {
        let now = sample.now(&self.statistic);
        match (self.statistic.class, self.since) {
            (PvarClass::Level, _) => now,
            (PvarClass::Highwatermark, _) | (_, None) => self.value,
            (_, Some(since)) => self.value.wrapping_add(now.saturating_sub(since)),
        }
    }

    fn set(&mut self, sample: &Sample, value: u64) {
        self.value = value;
        self.since = self.since.map(|_| sample.now(&self.statistic));
    }

    fn reset(&mut self, sample: &Sample) {
        let is_mark = self.statistic.class == PvarClass::Highwatermark;
        self.set(sample, if is_mark { sample.now(&self.statistic) } else { 0 });
    }

    fn require_writable(&mut self) -> Result<&mut Meter> {
        if self.is_level() { Err(refusal(Class::TErrPvarNoWrite)) } else { Ok(self) }
    }
}

/// Brings every watermark up to date, and then runs `visit` on one session's meters.
fn measure<T>(
    mpi: &Mpi,
    session: Token,
    visit: impl FnOnce(&mut Experiment, &Sample) -> Result<T>,
) -> Result<T> {
    let mut experiments = Tools::of(mpi)?.experiments.borrow_mut();
    let sample = Sample::take(mpi);
    for meter in experiments.values_mut().flat_map(BTreeMap::values_mut) {
        if let Some(peak) = meter.since.and(sample.peak(&meter.statistic)) {
            meter.value = meter.value.max(peak);
        }
    }
    visit(experiments.get_mut(&session).ok_or_else(|| refusal(Class::TErrInvalidSession))?, &sample)
}

fn with_one<T>(
    mpi: &Mpi,
    session: Token,
    handle: Token,
    visit: impl FnOnce(&mut Meter, &Sample) -> Result<T>,
) -> Result<T> {
    measure(mpi, session, |meters, sample| {
        visit(meters.get_mut(&handle).ok_or_else(invalid_handle)?, sample)
    })
}

/// A level is refused with `objection`, but passed over by `MPI_T_PVAR_ALL_HANDLES`.
fn with_one_or_all(
    mpi: &Mpi,
    session: Token,
    handle: Token,
    objection: Class,
    change: fn(&mut Meter, &Sample),
) -> Result<()> {
    if handle != Token::ALL {
        return with_one(mpi, session, handle, |meter, sample| {
            (!meter.is_level()).then(|| change(meter, sample)).ok_or_else(|| refusal(objection))
        });
    }
    measure(mpi, session, |meters, sample| {
        meters.values_mut().filter(|it| !it.is_level()).for_each(|meter| change(meter, sample));
        Ok(())
    })
}

pub fn t_pvar_get_num(mpi: &Mpi) -> Result<usize> {
    Ok(Tools::of(mpi)?.statistics.all(mpi).len())
}

pub fn t_pvar_get_index(mpi: &Mpi, name: &[u8], class: PvarClass) -> Result<usize> {
    let all = Tools::of(mpi)?.statistics.all(mpi);
    index_of(&all, |statistic| statistic.name.as_bytes() == name && statistic.class == class)
}

/// The last three say whether it is read-only, continuous and atomic.
type About<'a> =
    (&'a str, ToolVerbosity, PvarClass, Handle, Token, &'a str, ToolBinding, bool, bool, bool);

pub fn t_pvar_get_info(mpi: &Mpi, index: i32) -> Result<About<'_>> {
    let Statistic { name, class, help, .. } = *at(&Tools::of(mpi)?.statistics.all(mpi), index)?;
    let (verbosity, binding) = (ToolVerbosity::UserBasic, ToolBinding::NoObject);
    let (datatype, is_level) = (UNSIGNED_LONG_LONG, class == PvarClass::Level);
    Ok((
        name,
        verbosity,
        class,
        datatype,
        Token::NULL,
        help,
        binding,
        is_level,
        is_level,
        !is_level,
    ))
}

pub fn t_pvar_session_create(mpi: &Mpi) -> Result<Token> {
    let tools = Tools::of(mpi)?;
    let session = tools.new_token();
    tools.experiments.borrow_mut().insert(session, Experiment::new());
    Ok(session)
}

pub fn t_pvar_session_free(mpi: &Mpi, session: &mut Token) -> Result<()> {
    let freed = Tools::of(mpi)?.experiments.borrow_mut().remove(session);
    freed.ok_or_else(|| refusal(Class::TErrInvalidSession))?;
    *session = Token::NULL;
    Ok(())
}

pub fn t_pvar_handle_alloc(mpi: &Mpi, session: Token, index: i32) -> Result<(Token, usize)> {
    measure(mpi, session, |meters, sample| {
        let statistic = *at(&mpi.tools.statistics.all(mpi), index)?;
        let (handle, mut meter) =
            (mpi.tools.new_token(), Meter { statistic, value: 0, since: None });
        meter.reset(sample);
        meters.insert(handle, meter);
        Ok((handle, 1))
    })
}

pub fn t_pvar_handle_free(mpi: &Mpi, session: Token, handle: &mut Token) -> Result<()> {
    measure(mpi, session, |meters, _| meters.remove(handle).ok_or_else(invalid_handle))?;
    *handle = Token::NULL;
    Ok(())
}

pub fn t_pvar_start(mpi: &Mpi, session: Token, handle: Token) -> Result<()> {
    with_one_or_all(mpi, session, handle, Class::TErrPvarNoStartstop, |meter, sample| {
        meter.since.get_or_insert(sample.now(&meter.statistic));
    })
}

pub fn t_pvar_stop(mpi: &Mpi, session: Token, handle: Token) -> Result<()> {
    with_one_or_all(mpi, session, handle, Class::TErrPvarNoStartstop, |meter, sample| {
        (meter.value, meter.since) = (meter.read(sample), None);
    })
}

pub fn t_pvar_reset(mpi: &Mpi, session: Token, handle: Token) -> Result<()> {
    with_one_or_all(mpi, session, handle, Class::TErrPvarNoWrite, Meter::reset)
}

pub fn t_pvar_read(mpi: &Mpi, session: Token, handle: Token) -> Result<[u8; 8]> {
    with_one(mpi, session, handle, |meter, sample| Ok(meter.read(sample).to_ne_bytes()))
}

pub fn t_pvar_readreset(mpi: &Mpi, session: Token, handle: Token) -> Result<[u8; 8]> {
    with_one(mpi, session, handle, |meter, sample| {
        let value = meter.require_writable()?.read(sample);
        meter.reset(sample);
        Ok(value.to_ne_bytes())
    })
}

pub fn t_pvar_write(mpi: &Mpi, session: Token, handle: Token, input: impl Input) -> Result<()> {
    with_one(mpi, session, handle, |meter, sample| {
        meter.require_writable().map(|meter| meter.set(sample, input.unsigned()))
    })
}
