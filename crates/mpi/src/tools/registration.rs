//! Tools' callbacks, and the delivery of events to them.
//!
//! An event is delivered within the call that causes it, without the lock, so a callback may call
//! MPI. No hint is known, so none is kept.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use engine::lock::unlocked;

use super::event::{Event, Instance, KINDS};
use super::{Token, Tools, at, invalid_handle};
use crate::comm::Comm;
use crate::constants::CallbackSafety;
use crate::info::Info;
use crate::{Handle, Mpi, Result};

/// Is given the instance and the registration.
pub type OnEvent = Rc<dyn Fn(Token, Token, CallbackSafety, *mut u8)>;
/// Is given how many events were dropped, and the registration.
pub type OnDropped = Rc<dyn Fn(i64, Token, CallbackSafety, *mut u8)>;
pub type OnFree = Box<dyn FnOnce(Token, CallbackSafety)>;

struct Registration {
    token: Token,
    event: Event,
    /// Each with the tool's data.
    callbacks: RefCell<BTreeMap<CallbackSafety, (OnEvent, *mut u8)>>,
    on_dropped: RefCell<Option<OnDropped>>,
    /// Events for which no callback was safe enough, since the tool was last told.
    dropped: Cell<i64>,
    on_free: Cell<Option<OnFree>>,
}

#[derive(Default)]
pub(super) struct Listeners {
    registrations: RefCell<BTreeMap<Token, Rc<Registration>>>,
    /// Those whose callbacks are running.
    instances: RefCell<BTreeMap<Token, Instance>>,
}

impl Listeners {
    pub fn instance(&self, token: Token) -> Result<Instance> {
        self.instances.borrow().get(&token).copied().ok_or_else(invalid_handle)
    }

    pub fn clear(&self) {
        self.registrations.take();
    }
}

fn find(mpi: &Mpi, token: Token) -> Result<Rc<Registration>> {
    let registrations = Tools::of(mpi)?.listeners.registrations.borrow();
    registrations.get(&token).cloned().ok_or_else(invalid_handle)
}

fn required_safety(mpi: &Mpi) -> CallbackSafety {
    match mpi.membership.has_many_threads() {
        true => CallbackSafety::ThreadSafe,
        false => CallbackSafety::None,
    }
}

/// Tells the tools that listen. Other calls may come in meanwhile.
pub(crate) fn announce(mpi: &Mpi, event: Event, comm: &Comm) {
    let Listeners { registrations, instances } = &mpi.tools.listeners;
    let listening: Vec<Token> =
        registrations.borrow().values().filter(|it| it.event == event).map(|it| it.token).collect();
    if listening.is_empty() {
        return;
    }
    let instance = mpi.tools.new_token();
    instances.borrow_mut().insert(instance, Instance::about(comm));
    // A callback may free the registrations that come after it.
    for registration in listening.into_iter().filter_map(|token| find(mpi, token).ok()) {
        registration.deliver(instance, required_safety(mpi));
        registration.let_go(mpi);
    }
    instances.borrow_mut().remove(&instance);
}

impl Registration {
    fn deliver(&self, instance: Token, safety: CallbackSafety) {
        let least_safe = self.callbacks.borrow().range(safety..).next().map(|it| it.1.clone());
        let Some((callback, data)) = least_safe else {
            let is_listening = !self.callbacks.borrow().is_empty();
            return self.dropped.update(|dropped| dropped + i64::from(is_listening));
        };
        self.report_dropped(safety, data);
        unlocked(|| callback(instance, self.token, safety, data));
    }

    fn report_dropped(&self, safety: CallbackSafety, data: *mut u8) {
        let handler = self.on_dropped.borrow().clone();
        if let (Some(handler), count @ 1..) = (handler, self.dropped.take()) {
            unlocked(|| handler(count, self.token, safety, data));
        }
    }

    /// The last to hold a freed registration tells the tool that no callback is to come.
    fn let_go(self: Rc<Self>, mpi: &Mpi) {
        let Some(freed) = Rc::into_inner(self) else { return };
        let safety = required_safety(mpi);
        let data = freed.callbacks.borrow().values().next().map(|callback| callback.1);
        freed.report_dropped(safety, data.unwrap_or_default());
        if let Some(on_free) = freed.on_free.take() {
            unlocked(|| on_free(freed.token, safety));
        }
    }
}

pub fn t_event_handle_alloc(mpi: &Mpi, index: i32, _: Option<Rc<Info>>) -> Result<Token> {
    let tools = Tools::of(mpi)?;
    let (event, token) = (at(&KINDS, index)?.0, tools.new_token());
    let (callbacks, on_dropped, dropped, on_free) = Default::default();
    let registration = Registration { token, event, callbacks, on_dropped, dropped, on_free };
    tools.listeners.registrations.borrow_mut().insert(token, Rc::new(registration));
    Ok(token)
}

pub fn t_event_handle_free(mpi: &Mpi, token: Token, on_free: Option<OnFree>) -> Result<()> {
    let registration = find(mpi, token)?;
    mpi.tools.listeners.registrations.borrow_mut().remove(&token);
    registration.on_free.set(on_free);
    registration.let_go(mpi);
    Ok(())
}

/// With no `callback`, removes the one for this level.
pub fn t_event_register_callback(
    mpi: &Mpi,
    token: Token,
    safety: CallbackSafety,
    _: Option<Rc<Info>>,
    data: *mut u8,
    callback: Option<OnEvent>,
) -> Result<()> {
    let registration = find(mpi, token)?;
    match callback {
        Some(callback) => registration.callbacks.borrow_mut().insert(safety, (callback, data)),
        None => registration.callbacks.borrow_mut().remove(&safety),
    };
    Ok(())
}

pub fn t_event_set_dropped_handler(
    mpi: &Mpi,
    token: Token,
    handler: Option<OnDropped>,
) -> Result<()> {
    find(mpi, token)?.on_dropped.replace(handler);
    Ok(())
}

pub fn t_event_handle_set_info(mpi: &Mpi, token: Token, _: Option<Rc<Info>>) -> Result<()> {
    find(mpi, token).map(drop)
}

pub fn t_event_handle_get_info(mpi: &Mpi, token: Token) -> Result<Handle> {
    find(mpi, token).and_then(|_| mpi.infos.insert(Rc::default()))
}

pub fn t_event_callback_set_info(
    mpi: &Mpi,
    token: Token,
    _: CallbackSafety,
    info: Option<Rc<Info>>,
) -> Result<()> {
    t_event_handle_set_info(mpi, token, info)
}

pub fn t_event_callback_get_info(mpi: &Mpi, token: Token, _: CallbackSafety) -> Result<Handle> {
    t_event_handle_get_info(mpi, token)
}
