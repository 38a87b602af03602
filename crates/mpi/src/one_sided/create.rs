//! Making and freeing windows.
//!
//! The ranks exchange cards, and then agree after each step that can fail. So a window is made on
//! every rank or on none, and none is left waiting.

use std::io;
use std::rc::Rc;

use coll::message;
use data::{Basic, Buffer, Kernel, Operation};
use engine::{Context, Exposure, Tag};

use super::hints::Hints;
use super::segment::{self, Plan, Segment};
use super::{Member, Route, Win, pointer, rdma};
use crate::comm::Comm;
use crate::constants::{Class, Flavor};
use crate::info::Info;
use crate::operation::Reduction;
use crate::{Error, Handle, Mpi, Result, call, collective, memory};

/// What a rank tells the others of its part.
#[derive(Clone, Copy, Default)]
struct Card {
    base: usize,
    size: usize,
    disp_unit: usize,
    alignment: usize,
    allows_gaps: bool,
    /// Names its letterbox.
    token: u128,
    mailbox: [u32; 2],
}

type Words = [usize; 9];

impl Card {
    fn encode(self) -> Words {
        let Card { base, size, disp_unit, alignment, allows_gaps, token, mailbox } = self;
        let ([context, tag], high) = (mailbox.map(|word| word as usize), (token >> 64) as usize);
        [base, size, disp_unit, alignment, allows_gaps.into(), high, token as usize, context, tag]
    }

    fn decode([base, size, disp_unit, alignment, gaps, high, low, context, tag]: Words) -> Card {
        let (token, mailbox) = ((high as u128) << 64 | low as u128, [context as u32, tag as u32]);
        Card { base, size, disp_unit, alignment, allows_gaps: gaps != 0, token, mailbox }
    }
}

pub fn win_create(
    mpi: &'static Mpi,
    base: *mut u8,
    size: isize,
    disp_unit: i64,
    info: Option<Rc<Info>>,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    let base = base.expose_provenance();
    let card = check_memory(base, size).and_then(|size| {
        Ok(Card { base, size, disp_unit: check_unit(disp_unit)?, ..Card::default() })
    });
    Ok(make(mpi, Flavor::Create, card, info.as_deref(), comm)?.handle)
}

pub fn win_create_dynamic(
    mpi: &'static Mpi,
    info: Option<Rc<Info>>,
    comm: &Rc<Comm>,
) -> Result<Handle> {
    let card = Card { disp_unit: 1, ..Card::default() };
    Ok(make(mpi, Flavor::Dynamic, Ok(card), info.as_deref(), comm)?.handle)
}

pub fn win_allocate(
    mpi: &'static Mpi,
    size: isize,
    disp_unit: i64,
    info: Option<Rc<Info>>,
    comm: &Rc<Comm>,
) -> Result<(*mut u8, Handle)> {
    allocate(mpi, Flavor::Allocate, size, disp_unit, info.as_deref(), comm)
}

pub fn win_allocate_shared(
    mpi: &'static Mpi,
    size: isize,
    disp_unit: i64,
    info: Option<Rc<Info>>,
    comm: &Rc<Comm>,
) -> Result<(*mut u8, Handle)> {
    allocate(mpi, Flavor::Shared, size, disp_unit, info.as_deref(), comm)
}

fn allocate(
    mpi: &'static Mpi,
    flavor: Flavor,
    size: isize,
    disp_unit: i64,
    info: Option<&Info>,
    comm: &Rc<Comm>,
) -> Result<(*mut u8, Handle)> {
    let card = check_size(size).and_then(|size| {
        let (disp_unit, alignment) = (check_unit(disp_unit)?, memory::alignment(info)?);
        Ok(Card { size, disp_unit, alignment, ..Card::default() })
    });
    let win = make(mpi, flavor, card, info, comm)?;
    Ok((pointer(win.members[win.me()].base), win.handle))
}

fn check_size(size: isize) -> Result<usize> {
    usize::try_from(size).map_err(|_| Error::negative(Class::Size, "size", size as i64))
}

/// Checks memory of the program's own, and gives its size.
pub(super) fn check_memory(base: usize, size: isize) -> Result<usize> {
    let size = check_size(size)?;
    if base.checked_add(size).is_none() {
        return Err(Error::new(
            Class::Size,
            format!("size is {size}, which is more than lies above base"),
        ));
    }
    // A window from MPI_BOTTOM is an old way to address all of memory, so a null base is allowed.
    Ok(size)
}

fn check_unit(disp_unit: i64) -> Result<usize> {
    usize::try_from(disp_unit).ok().filter(|&unit| unit > 0).ok_or_else(|| {
        Error::new(Class::Disp, format!("disp_unit is {disp_unit}, and must be positive"))
            .help("pass 1 for displacements in bytes")
    })
}

fn make(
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
    let exposure = rdma::expose(mpi, peers, members[comm.channel.rank()].base, mine.size);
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

fn exchange<const N: usize>(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    mut mine: [usize; N],
) -> Result<Vec<[usize; N]>> {
    let mut all = vec![[0; N]; comm.channel.size()];
    let (send, receive) =
        (Buffer::from_slice(&mut mine), Buffer::from_slice(all.as_flattened_mut()));
    call::blocking(mpi, comm, async |call| message::allgather(&call.link(), send, receive).await)?;
    Ok(all)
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
        let (route, base) = match seat {
            Some(seat) if allocates(flavor) => (Route::Mapped, segment.address(plan.offsets[seat])),
            _ if rank == comm.channel.rank() => (Route::Mapped, card.base),
            Some(_) if flavor == Flavor::Create => {
                let pid = mpi.engine().attachable(comm.channel.peers()[rank]);
                (pid.map_or(Route::Commands, |pid| Route::Attached { pid }), card.base)
            }
            _ => (Route::Commands, card.base),
        };
        Member {
            route,
            base,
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

fn maximum<const N: usize>(
    mpi: &'static Mpi,
    comm: &Rc<Comm>,
    mut words: [u32; N],
) -> Result<[u32; N]> {
    let op = Reduction::Kernel(Kernel::new(Operation::Max, Basic::U32).expect("integers have one"));
    let view = Buffer::from_slice(&mut words);
    call::blocking(mpi, comm, async |call| {
        message::allreduce(&call.link(), &op, view, view).await
    })?;
    Ok(words)
}

/// Fails on every rank if `outcome` is a failure on any.
fn agree<T>(mpi: &'static Mpi, comm: &Rc<Comm>, outcome: Result<T>) -> Result<T> {
    const CLASSES: [Class; 3] = [Class::Other, Class::NoMem, Class::RmaShared];
    let mine = outcome.as_ref().err().map_or([0, 0], |error| {
        let class =
            CLASSES.iter().position(|&class| error.code() == crate::ErrorCode::Class(class));
        [comm.channel.rank() as u32 + 1, class.unwrap_or(0) as u32]
    });
    let [failed, class] = maximum(mpi, comm, mine)?;
    let value = outcome?;
    match failed.checked_sub(1) {
        None => Ok(value),
        Some(rank) => Err(Error::new(
            CLASSES[class as usize],
            "another rank could not make its part of the window",
        )
        .help(format!("see the error of rank {rank} of comm"))),
    }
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
        _ => failure,
    }
}

pub fn win_free(mpi: &'static Mpi, handle: &mut Handle) -> Result<()> {
    let win = mpi.wins.get("win", *handle)?;
    win.require_no_epoch()?;
    win.attributes.delete_all(mpi, *handle)?;
    // Others may hold locks on this rank's part until they get here.
    collective::barrier(mpi, &win.comm)?;
    discard(mpi, &win, handle)
}

fn discard(mpi: &'static Mpi, win: &Win, handle: &mut Handle) -> Result<()> {
    mpi.server.forget(mpi, win);
    mpi.wins.remove("win", handle).map(drop)
}
