//! Which network the job uses: verbs if every rank can, and else TCP.
//!
//! ```text
//! | length | the listener's card | checked | standing | the verbs card, if it is ready |
//! ```
//!
//! Every rank reaches the same verdict from the cards. Reasons are long, so they stay off the cards,
//! and the one rank that knows the deciding reason is the one that speaks.

use std::rc::Rc;

use boot::Error;
use boot::settings::{NetworkName, Settings};
use proto::Peer;

use super::{Dialer, Listener, Network, Roster};
use crate::tcp::Tcp;
use crate::verbs::{self, Newcomer};

/// Why a rank cannot use verbs.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// Whether its host has an RDMA device all the same.
    pub has_device: bool,
    /// A setting asks for what cannot be, which is no reason to use TCP.
    pub is_mistake: bool,
    pub reason: Error,
}

/// How a rank stands to verbs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Ready,
    NoDevice,
    UnusableDevice,
}

struct Card<'a> {
    listener: &'a [u8],
    is_checked: bool,
    standing: Standing,
    verbs: &'a [u8],
}

impl Card<'_> {
    fn decode(bytes: &[u8]) -> Option<Card<'_>> {
        let (len, rest) = bytes.split_first_chunk()?;
        let (listener, rest) = rest.split_at_checked(u16::from_le_bytes(*len).into())?;
        let (&[checked, standing], verbs) = rest.split_first_chunk()?;
        let standings = [Standing::Ready, Standing::NoDevice, Standing::UnusableDevice];
        let standing = standings.into_iter().find(|&it| it as u8 == standing)?;
        Some(Card { listener, is_checked: checked != 0, standing, verbs })
    }
}

pub struct Choice {
    pub network: Network,
    /// Why this network, on the one rank that is to say so.
    pub reason: Option<String>,
    /// What this rank is to print.
    pub warnings: Vec<Error>,
}

/// What this rank could use, before it has heard from the others.
pub struct Candidates {
    roster: Rc<Roster>,
    listener: Listener,
    /// `None` if TCP was asked for.
    verbs: Option<Result<Newcomer, Refusal>>,
    is_named: bool,
    keeps_bbr: bool,
    is_checked: bool,
}

impl Candidates {
    pub fn open(settings: &Settings, roster: &Rc<Roster>) -> Result<Candidates, Error> {
        let is_named = settings.network == NetworkName::Verbs;
        let verbs =
            match (settings.network != NetworkName::Tcp).then(|| verbs::open(settings, roster)) {
                Some(Err(Refusal { is_mistake: true, reason, .. })) => return Err(reason),
                Some(Err(Refusal { reason, .. })) if is_named => {
                    return Err(verbs_was_asked_for(&reason));
                }
                verbs => verbs,
            };
        let listener = Listener::open(settings, roster)?;
        Ok(Candidates {
            roster: roster.clone(),
            listener,
            verbs,
            is_named,
            is_checked: settings.reliable,
            keeps_bbr: settings.tcp_keep_bbr,
        })
    }

    pub fn card(&self) -> Vec<u8> {
        let listener = self.listener.card();
        let (standing, verbs) = match &self.verbs {
            Some(Ok(newcomer)) => (Standing::Ready, newcomer.card()),
            Some(Err(Refusal { has_device: true, .. })) => (Standing::UnusableDevice, Vec::new()),
            _ => (Standing::NoDevice, Vec::new()),
        };
        [
            &(listener.len() as u16).to_le_bytes()[..],
            &listener,
            &[self.is_checked.into(), standing as u8],
            &verbs,
        ]
        .concat()
    }

    /// `cards` has what [`Candidates::card`] gave on each rank.
    pub fn choose(self, cards: &[Vec<u8>]) -> Result<Choice, Error> {
        let roster = self.roster.clone();
        let choice = self.choose_bare(cards)?;
        Ok(Choice { network: choice.network.checked_if_agreed(&roster), ..choice })
    }

    fn choose_bare(self, cards: &[Vec<u8>]) -> Result<Choice, Error> {
        let Candidates { roster, listener, verbs, is_named, keeps_bbr, .. } = self;
        let decode =
            |(peer, bytes)| Card::decode(bytes).ok_or_else(|| roster.unreadable_card(peer));
        let cards = (0..).map(Peer).zip(cards.iter().map(Vec::as_slice)).map(decode);
        let cards = cards.collect::<Result<Vec<_>, _>>()?;
        // Between two jobs, either may ask for it.
        roster.set_checked(cards.iter().any(|card| card.is_checked));
        let listeners: Vec<_> = cards.iter().map(|card| card.listener).collect();
        let dialer = Dialer::new(listener, &listeners)?;

        let first = |standing| {
            cards.iter().position(|card| card.standing == standing).map(|rank| Peer(rank as u32))
        };
        let speaker = first(Standing::UnusableDevice).or_else(|| first(Standing::NoDevice));
        let device = first(Standing::UnusableDevice).or_else(|| first(Standing::Ready));
        let speaks = speaker.unwrap_or(Peer(0)) == roster.me();
        let warn = |why: String, reason: &Error| {
            let warning = device.map(|peer| slow_path(&roster.host(peer).name, &why, reason));
            (Some(why), warning)
        };
        let (reason, warning) = match (verbs, speaker) {
            (Some(Ok(newcomer)), None) => {
                let cards: Vec<_> = cards.iter().map(|card| card.verbs).collect();
                match newcomer.agree(&cards) {
                    Ok(()) => return start_verbs(newcomer, &cards, dialer, speaks, is_named),
                    Err(reason) if is_named => return Err(verbs_was_asked_for(&reason)),
                    Err(reason) if speaks => warn(reason.to_string(), &reason),
                    Err(_) => (None, None),
                }
            }
            (_, Some(peer)) if is_named => {
                let reason = Error::new(format!("{} has other settings", roster.name(peer)));
                return Err(verbs_was_asked_for(&reason.with_help("give every rank the same")));
            }
            _ if !speaks => (None, None),
            (Some(Err(Refusal { reason, .. })), _) => {
                warn(format!("{} cannot use verbs: {reason}", roster.name(roster.me())), &reason)
            }
            _ => (Some("VERBATIM_NETWORK=tcp".into()), None),
        };
        let network = Network::Tcp(Tcp::start(&roster, dialer, keeps_bbr)?);
        Ok(Choice { network, reason, warnings: warning.into_iter().collect() })
    }
}

fn start_verbs(
    newcomer: Newcomer,
    cards: &[&[u8]],
    dialer: Dialer,
    speaks: bool,
    is_named: bool,
) -> Result<Choice, Error> {
    let (verbs, warnings) = newcomer.start(cards, dialer)?;
    let reason = if is_named { "VERBATIM_NETWORK=verbs" } else { "every rank has an RDMA port" };
    let network = Network::Verbs(verbs);
    Ok(Choice { network, reason: speaks.then(|| reason.into()), warnings })
}

fn verbs_was_asked_for(reason: &Error) -> Error {
    let error = Error::new(format!("verbs was asked for by name, and cannot work: {reason}"));
    error.with_help(or_else(reason, "leave VERBATIM_NETWORK and -mca btl unset to allow TCP"))
}

fn slow_path(host: &str, why: &str, reason: &Error) -> Error {
    let warning = Error::new(format!("{host} has an RDMA device, but the job uses TCP: {why}"));
    warning.with_help(or_else(reason, "set VERBATIM_NETWORK=tcp if that is what you want"))
}

fn or_else(reason: &Error, other_way: &str) -> String {
    let fix = reason.help().unwrap_or_else(|| "see `verbatim info` on that host".into());
    match fix.ends_with("VERBATIM_NETWORK=tcp") {
        true => fix,
        false => format!("{fix}; or {other_way}"),
    }
}
