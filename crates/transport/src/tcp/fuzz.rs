//! Whatever a connection brings.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use boot::settings::Settings;
use proto::{Envelope, Kind};

use super::*;
use crate::checked::Checker;
use crate::net::{Host, Listener, Secret};

const OTHER: Peer = Peer(1);
const RECEIVE: TransferId = TransferId(3);

fn sample() -> Vec<u8> {
    let eager = Header::new(Kind::Eager, 20, Envelope::NONE);
    let frames = [
        (Purpose::Frame, eager, 20),
        (Purpose::Bulk, Head::word(RECEIVE.0), 30),
        (Purpose::Frame, Head::word(RECEIVE.0), 9),
        (Purpose::Notice, Head::word(0), 0),
        (Purpose::Bulk, Head::word(RECEIVE.0), 34),
        (Purpose::Goodbye, Head::word(0), 0),
    ];
    let encode = |(sequence, (purpose, header, len)): (u32, (_, _, u32))| {
        let (congested, is_repeat, acknowledged) = (false, false, sequence.min(1));
        let head = Head { purpose, congested, is_repeat, len, sequence, acknowledged, header };
        head.encode().into_iter().chain(vec![7; len as usize])
    };
    (0..).zip(frames).flat_map(encode).collect()
}

/// Rank 0 of two, which both listen at its own port.
fn start() -> Tcp {
    let hosts = vec![Host { name: "here".into(), first: Peer(0) }];
    let roster = Rc::new(Roster::new(Peer(0), hosts, vec![0, 0], Secret([1; 32])));
    let listener = Listener::open(&Settings::default(), &roster).unwrap();
    let card = listener.card();
    Tcp::start(&roster, Dialer::new(listener, &[&card, &card]).unwrap(), false).unwrap()
}

#[test]
fn a_stream_of_frames() {
    let door = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut theirs = TcpStream::connect(door.local_addr().unwrap()).unwrap();
    let (ours, mut tcp) = (door.accept().unwrap().0, start());
    ours.set_nonblocking(true).and_then(|()| theirs.set_nodelay(true)).unwrap();
    ::fuzz::run(&[sample()], |bytes| {
        let (mut place, checker) = ([0u8; 72], Checker::new(2));
        // SAFETY: it outlives the link and the checker.
        let into = unsafe { Buffer::from_slice(&mut place[..64]).detach() };
        tcp.adopt(OTHER, ours.try_clone().unwrap());
        tcp.landing(OTHER, RECEIVE, into.clone());
        checker.over(&tcp).landing(OTHER, RECEIVE, into);
        let _ = tcp.send(OTHER, Head::word(0), Buffer::empty());
        let link = tcp.link(OTHER).unwrap();
        for part in bytes.chunks(97).take(100) {
            theirs.write_all(part).unwrap();
            tcp.read(link, &mut |event| {
                if let Event::Frame { from, header, payload } = event {
                    let _ = checker.on_frame(from, &header, payload, |_| ControlFlow::Continue(()));
                }
            });
        }
        assert_eq!(place[64..], [0; 8]);
        tcp.reject(link, "enough");
        tcp.links[OTHER.index()].take();
        for socket in [&ours, &theirs] {
            while sys::socket::try_receive(socket, &mut [0; 4096]).unwrap().is_some() {}
        }
    });
}
