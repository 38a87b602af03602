//! A memory fence that one thread pays for on behalf of all.

use std::time::Duration;

use rustix::thread::{MembarrierCommand, membarrier};

/// Far longer than a store stays in a processor's buffer.
const DRAIN_TIME: Duration = Duration::from_millis(10);

/// Makes every other thread's compiler fences act as full ones, with respect to this call. Slow.
pub fn fence_all_threads() {
    let fenced = membarrier(MembarrierCommand::RegisterPrivateExpedited)
        .and_then(|()| membarrier(MembarrierCommand::PrivateExpedited));
    if fenced.is_err() {
        std::thread::sleep(DRAIN_TIME);
    }
}
