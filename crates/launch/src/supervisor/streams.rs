//! The standard streams of this host's ranks. Their output is read only while there is credit.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::time::Instant;

use rustix::io::{ioctl_fionbio, ioctl_fionread};
use sys::process::Poller;

use super::Source;
use crate::hosts::HostId;
use crate::output::cost;
use crate::tree::{Outbox, Report, Stream};

/// What a pipe holds by default, so one read usually empties it.
const CHUNK: usize = 64 << 10;

struct Pipe {
    reader: PipeReader,
    rank: usize,
    stream: Stream,
    /// How much more is wanted from it.
    left: usize,
}

pub(super) struct Streams<'a> {
    host: HostId,
    poller: &'a Poller,
    /// Watches the pipes, by index. `poller` watches it while there is credit.
    readable: Poller,
    watched: bool,
    pipes: Vec<Option<Pipe>>,
    open: usize,
    /// Pipes that were readable when the credit ran out keep their turns.
    turns: VecDeque<u64>,
    credit: isize,
    chunk: Vec<u8>,
    /// Rank 0's input, if that comes from another host.
    input: Option<Outbox<'a>>,
    owes_receipt: bool,
}

impl<'a> Streams<'a> {
    pub fn new(host: HostId, window: usize, poller: &'a Poller) -> io::Result<Self> {
        Ok(Self {
            host,
            poller,
            readable: Poller::new()?,
            watched: false,
            pipes: Vec::new(),
            open: 0,
            turns: VecDeque::new(),
            credit: window.cast_signed(),
            chunk: vec![0; CHUNK],
            input: None,
            owes_receipt: false,
        })
    }

    /// Takes on a rank's standard output and standard error.
    pub fn add(&mut self, rank: usize, readers: [PipeReader; 2]) -> io::Result<()> {
        for (reader, stream) in readers.into_iter().zip([Stream::Output, Stream::Errors]) {
            ioctl_fionbio(&reader, true)?;
            if self.open == self.pipes.len() {
                self.pipes.push(None);
            }
            let index = self.pipes.iter().rposition(Option::is_none).expect("one is not open");
            self.readable.add(&reader, index as u64)?;
            self.pipes[index] = Some(Pipe { reader, rank, stream, left: usize::MAX });
            self.open += 1;
        }
        Ok(())
    }

    /// Makes rank 0's standard input.
    pub fn open_input(&mut self) -> io::Result<PipeReader> {
        let (reader, writer) = io::pipe()?;
        self.input = Some(Outbox::new(writer.into(), self.poller, Source::Streams.key())?);
        Ok(reader)
    }

    /// The next piece comes only after a receipt for this one. No bytes mean the end.
    pub fn feed(&mut self, bytes: &[u8]) {
        let Some(input) = &mut self.input else { return };
        if bytes.is_empty() {
            input.close();
        }
        input.push(bytes);
        self.owes_receipt = true;
    }

    pub fn credit(&mut self, cost: usize) {
        self.credit = self.credit.saturating_add_unsigned(cost);
    }

    /// Reads once from each pipe that has something.
    pub fn serve(&mut self, reports: &mut Vec<Report>) -> io::Result<()> {
        if self.turns.is_empty() {
            self.turns = self.readable.wait(Some(Instant::now()))?.into();
        }
        while self.credit > 0
            && let Some(index) = self.turns.pop_front()
        {
            let Some(pipe) = &mut self.pipes[index as usize] else { continue };
            let length = match pipe.reader.read(&mut self.chunk) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => continue,
                length => length.unwrap_or(0),
            };
            pipe.left = if length == 0 { 0 } else { pipe.left.saturating_sub(length) };
            let (rank, stream, left) = (pipe.rank, pipe.stream, pipe.left);
            if length > 0 {
                self.pass_on(rank, stream, self.chunk[..length].into(), reports);
            }
            if left == 0 {
                self.close_pipe(index as usize, reports);
            }
        }
        Ok(())
    }

    /// Call before each wait.
    pub fn advance(&mut self, reports: &mut Vec<Report>) -> io::Result<()> {
        if let Some(input) = &mut self.input {
            input.flush()?;
            if self.owes_receipt && input.is_empty() && input.is_open() {
                self.owes_receipt = false;
                reports.push(Report::InputTaken);
            }
        }
        match (self.watched, self.credit > 0) {
            (false, true) => self.poller.add(&self.readable, Source::Streams.key())?,
            (true, false) => self.poller.remove(&self.readable),
            _ => {}
        }
        self.watched = self.credit > 0;
        Ok(())
    }

    /// From now on, only what the pipes hold already is read. Their closing is not awaited, since a
    /// process outside the job, such as an ssh master, may have been given one.
    pub fn wind_down(&mut self, reports: &mut Vec<Report>) {
        for index in 0..self.pipes.len() {
            let Some(pipe) = &mut self.pipes[index] else { continue };
            pipe.left = ioctl_fionread(&pipe.reader).unwrap_or(0) as usize;
            if pipe.left == 0 {
                self.close_pipe(index, reports);
            }
        }
    }

    pub fn close(&mut self, stream: Stream, reports: &mut Vec<Report>) {
        for index in 0..self.pipes.len() {
            if self.pipes[index].as_ref().is_some_and(|pipe| pipe.stream == stream) {
                self.close_pipe(index, reports);
            }
        }
    }

    pub fn all_closed(&self) -> bool {
        self.open == 0
    }

    fn close_pipe(&mut self, index: usize, reports: &mut Vec<Report>) {
        let Some(Pipe { reader, rank, stream, .. }) = self.pipes[index].take() else { return };
        self.readable.remove(reader);
        self.open -= 1;
        self.pass_on(rank, stream, Vec::new(), reports);
    }

    fn pass_on(&mut self, rank: usize, stream: Stream, bytes: Vec<u8>, reports: &mut Vec<Report>) {
        self.credit -= cost(&bytes).cast_signed();
        reports.push(Report::Output { host: self.host, rank, stream, bytes });
    }
}
