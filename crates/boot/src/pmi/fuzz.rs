//! Whatever a PMI server, or mpiexec, answers.

use std::io::Write;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use super::pieces;
use super::wire::{Version, Wire};
use crate::errand::{self, Errand};
use crate::protocol::{self, Request};

#[test]
fn replies_and_requests() {
    let samples = [
        Version::One.encode("set rc=0 size=7 value=2.YWJj").repeat(2).into_bytes(),
        Version::Two.encode("set rc=0 size=7 value=1.YWJj").repeat(2).into_bytes(),
        Request::Abort { status: 3, report: "why".into() }.encode(),
        protocol::encode_answer([b"one".to_vec(), b"two".to_vec()]),
        errand::pack([errand::pack(["a", "b"]), errand::pack(["c"])]),
    ];
    fuzz::run(&samples, |bytes| {
        for version in [Version::One, Version::Two] {
            let (ours, mut server) = UnixStream::pair().unwrap();
            server.write_all(&bytes[..bytes.len().min(1 << 16)]).unwrap();
            server.shutdown(Shutdown::Write).unwrap();
            let wire = Wire::new(ours.into()).unwrap();
            while let Ok(reply) = wire.expect(version, "set") {
                let _ = reply.field::<u32>("size");
                let _ = reply.field::<String>("value").map(|value| pieces::read_first(&value));
            }
        }
        let mut received = bytes.to_vec();
        while let Ok(Some(_)) = Request::take_from(&mut received) {}
        let _ =
            (protocol::read_answer(bytes, 2), Errand::decode(bytes), errand::decode_reply(bytes));
    });
}
