//! Whatever a buffer or a side channel brings.

use data::Buffer;

use super::connect::Record;
use super::frame::{self, Control, WORD};
use crate::net::Head;

#[test]
fn frames_and_records() {
    let frame = |control: Control| {
        let ((purpose, header), mut words) = (control.encode(), vec![0; frame::size(9) / WORD]);
        let (congested, is_repeat, sequence, acknowledged) = Default::default();
        let head = Head { purpose, congested, is_repeat, len: 9, sequence, acknowledged, header };
        frame::write(&mut words, &head, Buffer::from_slice(&mut [7u8; 9]), 1, |_| {});
        Vec::from_iter(words.into_iter().flat_map(u64::to_ne_bytes))
    };
    let hello = "hello 4096 7 64 true 0 99 [fd00::1]:40000 12345 3 fe80::2 4096 false 17";
    let samples = [frame(Control::Lend(2)), frame(Control::Wake), hello.into(), "restart 1".into()];
    fuzz::run(&samples, |bytes| {
        let mut copy = bytes.to_vec();
        if let Some((head, payload, _)) = frame::read(Buffer::from_slice(&mut copy), |_| true) {
            assert!(frame::size(payload.len()) <= bytes.len());
            Control::decode(&head);
        }
        if let Some(record) = Record::parse(bytes) {
            assert_eq!(Record::parse(record.to_string().as_bytes()), Some(record));
        }
    });
}
