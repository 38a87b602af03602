//! What the library keeps in one of the program's contexts.
//!
//! The program may destroy a context, and a new one may get the same handle. A station therefore
//! has a witness, an allocation that dies with the context, and is used only while that is there.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use sys::cuda::{Allocation, Context, Current, Function, Result};

use super::ptx::Program;
use super::{dock, gpu, ipc, lock, scratch};

static STATIONS: Mutex<Vec<Arc<Station>>> = Mutex::new(Vec::new());

pub(super) struct Station {
    context: Context,
    device: i32,
    /// Its address and its id.
    witness: (usize, Option<u64>),
    /// `None` for those that the driver would not load.
    kernels: Mutex<HashMap<Program, Option<Function>>>,
    pub docks: Mutex<dock::Pool>,
    pub scratch: Mutex<scratch::Pool>,
    pub imports: Mutex<ipc::Imports>,
}

/// A `cudaMemcpy` may return before its bytes are on the device, and only the default stream would
/// wait for them. This has the driver wait, for the copies that are under way and for all later ones.
pub(super) fn settle(allocation: &Allocation) {
    let context = allocation.context.filter(|_| allocation.is_classic());
    // SAFETY: the context of an allocation lives.
    let enter = |context| unsafe { gpu().driver.enter(context) }.ok();
    if let Some(current) = context.filter(|_| !allocation.is_synchronous).and_then(enter) {
        let _ = current.make_synchronous(allocation.range.start);
    }
}

impl Station {
    /// In the allocation's context. For one that has none: in the caller's, or else in any other
    /// on its device.
    pub fn of(allocation: &Allocation) -> Result<Arc<Station>> {
        let (driver, device) = (&gpu().driver, allocation.device);
        let wanted = allocation.context.or_else(|| driver.current_context_on(device));
        let suits = |station: &Arc<Station>| {
            wanted.map_or(station.device == device, |context| context == station.context)
        };
        let mut stations = lock(&STATIONS);
        stations.retain(|station| !suits(station) || station.is_alive());
        if let Some(station) = stations.iter().find(|station| suits(station)) {
            return Ok(station.clone());
        }
        let context = wanted.map_or_else(|| driver.primary_context(device), Ok)?;
        // SAFETY: the driver has just named the context.
        let witness = unsafe { driver.enter(context) }?.allocate_pinned(1)?;
        let witness = (witness, driver.allocation_at(witness).map(|it| it.id));
        let (kernels, docks, scratch, imports) = Default::default();
        let station = Station { context, device, witness, kernels, docks, scratch, imports };
        Ok(stations.push_mut(Arc::new(station)).clone())
    }

    fn is_alive(&self) -> bool {
        let (address, id) = self.witness;
        gpu().driver.allocation_at(address).map(|it| it.id) == id
    }

    pub fn enter(&self) -> Result<Current<'static>> {
        // SAFETY: the context lived when the operation began, and the program keeps it to the end.
        unsafe { gpu().driver.enter(self.context) }
    }

    /// Whether this station's kernels can touch the allocation.
    pub fn reaches(&self, allocation: &Allocation) -> bool {
        allocation.context.map_or(allocation.device == self.device, |it| it == self.context)
    }

    /// Compiles it on first use. Without it, as when the device is full, the host does the work.
    pub fn kernel(&self, program: Program) -> Option<Function> {
        let compile = || self.enter().ok()?.compile(&program.source(), program.entry()).ok();
        gpu().options.uses_kernels.then_some(())?;
        *lock(&self.kernels).entry(program).or_insert_with(compile)
    }
}
