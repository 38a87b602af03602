//! Putting a window together from its ranks' parts.
//!
//! The ranks exchange cards, and agree after each step that can fail. So a window is made on every
//! rank or on none, and none is left waiting.

use std::io;
use std::rc::Rc;

use engine::{Context, Exposure, Tag};

use super::hints::Hints;
use super::segment::{self, Plan, Segment};
use super::{Member, Route, Win, rdma};
use crate::comm::Comm;
use crate::constants::{Class, Flavor};
use crate::info::Info;
use crate::{Error, Handle, Mpi, Result, agree, call};

/// What a rank tells the others of its part.
#[derive(Clone, Copy, Default)]
pub(super) struct Card {
    pub base: usize,
    pub size: usize,
    pub disp_unit: usize,
    pub alignment: usize,
    pub allows_gaps: bool,
    /// Only its owner can then reach it.
    pub is_on_device: bool,
    /// Names its letterbox.
    pub token: u128,
    pub mailbox: [u32; 2],
}

type Words = [usize; 9];

impl Card {
    fn encode(self) -> Words {
        let Card { base, size, disp_unit, alignment, allows_gaps, is_on_device, token, mailbox } =
            self;
        let flags = usize::from(allows_gaps) | usize::from(is_on_device) << 1;
        let ([context, tag], high) = (mailbox.map(|word| word as usize), (token >> 64) as usize);
        [base, size, disp_unit, alignment, flags, high, token as usize, context, tag]
    }

    fn decode([base, size, disp_unit, alignment, flags, high, low, context, tag]: Words) -> Card {
        let (token, mailbox) = ((high as u128) << 64 | low as u128, [context as u32, tag as u32]);
        let (allows_gaps, is_on_device) = (flags & 1 != 0, flags & 2 != 0);
        Card { base, size, disp_unit, alignment, allows_gaps, is_on_device, token, mailbox }
    }
}

pub(super) fn make(
    mpi: &'static Mpi,
    flavor: Flavor,
    card: Result<Card>,
    info: Option<&Info>,
    parent: &Rc<Comm>,
) -> Result<Rc<Win>> {
    parent.require_intra("comm")?;
    let (comm, hints) = (parent.private_copy(mpi, "a window")?, Hints::new(info));
    let (Context(context), Tag(number)) = mpi.server.new_mailbox(mpi);
    let opened = card.and_then(|card| {
        let token = sys::host::random_u128().map_err(no_memory)?;
        let card =
            Card { token, allows_gaps: hints.allow_gaps(), mailbox: [context, number], ..card };
        Ok((card, segment::open_letterbox(token).map_err(no_memory)?))
    });
    let (mine, letterbox) = agree(mpi, &comm, opened)?;
    let cards: Vec<Card> =
        exchange(mpi, &comm, mine.encode())?.into_iter().map(Card::decode).collect();

    // A shared window is tried on all ranks: the handover itself tells whether they can share.
    let peers = comm.channel.peers();
    let is_near = |rank: &usize| flavor == Flavor::Shared || mpi.engine().shares_node(peers[*rank]);
    let near: Vec<usize> = (0..cards.len()).filter(is_near).collect();
    let is_first = near[0] == comm.channel.rank();
    let planned = plan(flavor, &near, &cards).and_then(|plan| {
        let others: Vec<u128> = near[1..].iter().map(|&rank| cards[rank].token).collect();
        let file = if is_first { plan.distribute(&others)? } else { None };
        Ok((plan, file))
    });
    let (plan, file) = agree(mpi, &comm, planned.map_err(no_memory))?;
    let file = if is_first { Ok(file) } else { letterbox.collect().map(Some) };
    let mapped = file.and_then(|file| plan.map(file)).map_err(no_memory);
    let segment = agree(mpi, &comm, mapped)?;

    let mut members = members(mpi, flavor, &comm, &cards, &near, (&plan, &segment));
    let exposed = if mine.is_on_device { 0 } else { mine.size };
    let exposure = rdma::expose(mpi, peers, members[comm.channel.rank()].base, exposed);
    let is_served = locate(mpi, &comm, &mut members, exposure.as_ref())?;
    let registered = mpi.wins.insert_with(|handle| {
        Rc::new(Win {
            handle,
            errhandler: Default::default(),
            attributes: Default::default(),
            name: Default::default(),
            hints,
            flavor,
            comm: comm.clone(),
            members,
            neighbours: near.iter().map(|&rank| peers[rank]).collect(),
            disp_unit: mine.disp_unit.try_into().unwrap_or(i32::MAX),
            epochs: Default::default(),
            regions: Default::default(),
            traffic: Default::default(),
            _exposure: exposure,
            segment,
        })
    });
    let win = registered.and_then(|handle| mpi.wins.get("win", handle));
    let served = win.clone().and_then(|win| match is_served {
        false => Ok(win),
        true => mpi.server.serve(mpi, &win).map(|()| win),
    });
    // No command is sent before every server knows the window.
    agree(mpi, &comm, served).inspect_err(|_| {
        let _ = win.and_then(|win| discard(mpi, &win, &mut { win.handle }));
    })
}

fn agree<T>(mpi: &'static Mpi, comm: &Rc<Comm>, mine: Result<T>) -> Result<T> {
    call::blocking(mpi, comm, async |call| agree::all_succeed(&call.link(), mine).await)?
}

fn exchange<const N: usize>(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    mine: [usize; N],
) -> Result<Vec<[usize; N]>> {
    call::blocking(mpi, comm, async |call| agree::from_each(&call.link(), mine).await)
}

/// Learns where the members that are not mapped have their parts, and says whether any rank sends commands.
fn locate(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    members: &mut [Member],
    exposure: Option<&Exposure>,
) -> Result<bool> {
    let sends_commands = members.iter().any(|member| member.route == Route::Commands);
    let key = exposure.map_or(usize::MAX, |exposure| exposure.key() as usize);
    let all = exchange(mpi, comm, [members[comm.channel.rank()].base, key, sends_commands.into()])?;
    for ((member, &[base, key, _]), &peer) in
        members.iter_mut().zip(&all).zip(&**comm.channel.peers())
    {
        if member.route != Route::Mapped {
            member.base = base;
            member.key = key.try_into().ok().filter(|_| mpi.engine().rdma(peer).is_some());
        }
    }
    Ok(all.iter().any(|&[.., sends_commands]| sends_commands != 0))
}

fn plan(flavor: Flavor, near: &[usize], cards: &[Card]) -> io::Result<Plan> {
    let cards = near.iter().map(|&rank| &cards[rank]);
    let has_gaps = flavor == Flavor::Allocate || cards.clone().all(|card| card.allows_gaps);
    let part = |card: &Card| (if allocates(flavor) { card.size } else { 0 }, card.alignment);
    Plan::new(&cards.map(part).collect::<Vec<_>>(), has_gaps)
}

fn allocates(flavor: Flavor) -> bool {
    matches!(flavor, Flavor::Allocate | Flavor::Shared)
}

fn members(
    mpi: &Mpi,
    flavor: Flavor,
    comm: &Comm,
    cards: &[Card],
    near: &[usize],
    (plan, segment): (&Plan, &Segment),
) -> Box<[Member]> {
    let member = |(rank, card): (usize, &Card)| {
        let seat = near.binary_search(&rank).ok();
        let mapped = match seat {
            Some(seat) if allocates(flavor) => Some(segment.address(plan.offsets[seat])),
            _ => (rank == comm.channel.rank()).then_some(card.base),
        };
        // Only what goes as a message is checked.
        let is_direct = rank == comm.channel.rank() || !mpi.engine().settings().reliable;
        let (route, base) = match seat {
            _ if let Some(base) = mapped.filter(|_| is_direct) => (Route::Mapped, base),
            Some(_) if flavor == Flavor::Create && !card.is_on_device => {
                let pid = mpi.engine().attachable(comm.channel.peers()[rank]);
                (pid.map_or(Route::Commands, |pid| Route::Attached { pid }), card.base)
            }
            _ => (Route::Commands, card.base),
        };
        Member {
            route,
            base,
            mapped,
            size: card.size,
            disp_unit: card.disp_unit,
            seat: seat.map(|seat| seat as u32),
            mailbox: (Context(card.mailbox[0]), Tag(card.mailbox[1])),
            key: None,
            grant: Default::default(),
        }
    };
    cards.iter().enumerate().map(member).collect()
}

fn no_memory(error: io::Error) -> Error {
    let failure = Error::new(Class::NoMem, format!("cannot set up the window's memory: {error}"));
    match error.kind() {
        io::ErrorKind::ConnectionRefused | io::ErrorKind::PermissionDenied => {
            Error::new(Class::RmaShared, "the ranks of comm cannot all share memory")
                .help("split it with MPI_Comm_split_type and MPI_COMM_TYPE_SHARED first")
        }
        io::ErrorKind::FileTooLarge => {
            failure.help("raise `ulimit -f`, which also limits shared memory")
        }
        io::ErrorKind::OutOfMemory => failure.help(
            "a node's parts must fit its memory together; free the windows that are no longer used",
        ),
        _ if sys::socket::is_out_of_descriptors(&error) => {
            failure.help("close some files, or raise `ulimit -n`")
        }
        _ => failure,
    }
}

pub(super) fn discard(mpi: &'static Mpi, win: &Win, handle: &mut Handle) -> Result<()> {
    mpi.server.forget(mpi, win);
    mpi.wins.remove("win", handle).map(drop)
}
