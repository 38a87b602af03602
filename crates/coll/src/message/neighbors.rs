//! The exchange of a neighbourhood collective.

use data::Buffer;

use crate::Link;

/// Sends to and receives from the ranks listed. Where a rank is listed several times, its blocks
/// pair up in order. All are open at once: in a graph, a window could wait on itself round a cycle.
pub async fn neighbors<'a, L: Link>(
    link: &'a L,
    sends: impl Iterator<Item = (usize, Buffer<'a>)>,
    receives: impl Iterator<Item = (usize, Buffer<'a>)>,
) {
    let sends = sends.map(|(to, data)| link.send(to, data));
    let open: Vec<_> = sends.chain(receives.map(|(from, into)| link.recv(from, into))).collect();
    for transfer in open {
        transfer.await;
    }
}
