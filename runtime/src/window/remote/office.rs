//! One rank's service for all its windows: it hands each message to a proxy, or to the rank's inbox.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::batch::{Batch, Route};
use super::client::Inbox;
use super::command::{Command, Verb, open};
use super::proxy::{Proxy, Reply};
use crate::Result;
use crate::error::error;
use crate::progress::Engine;
use crate::transport::{OneSidedPort, Service, lock};
use crate::window::pane::{Pane, Shared};

/// A window that other hosts may still use. It keeps the memory alive.
struct Served {
    shared: Arc<Shared>,
    rank: usize,
    /// World ranks.
    peers: Box<[u32]>,
    inbox: Arc<Mutex<Inbox>>,
    proxies: FxHashMap<usize, Proxy>,
    /// The other hosts on which some rank has the window.
    other_hosts: usize,
}

/// By key.
type Windows = FxHashMap<u64, Served>;

/// The office at work.
struct Clerk {
    office: Arc<Office>,
    /// The key and the origin of each proxy that is held up.
    held_up: Vec<(u64, usize)>,
    answers: Batch,
}

#[derive(Default)]
pub struct Office {
    keys: AtomicU64,
    windows: Mutex<Windows>,
}

impl Office {
    pub fn of(engine: &Engine) -> Arc<Self> {
        let office = engine.windows.get_or_init(|| Arc::new(Self::default()));
        office.clone().downcast().expect("only windows use the slot")
    }

    /// A number that this rank has given no other window.
    pub fn new_key(&self) -> u64 {
        self.keys.fetch_add(1, Relaxed)
    }

    /// Starts to serve the pane of `rank`. Gives the inbox for the rank's own calls.
    pub fn open(
        self: &Arc<Self>,
        port: &OneSidedPort,
        shared: &Arc<Shared>,
        (peers, rank): (&[u32], usize),
        other_hosts: usize,
    ) -> Result<Arc<Mutex<Inbox>>> {
        self.close_unused();
        let (key, inbox) = (shared.members[rank].key, Arc::<Mutex<Inbox>>::default());
        let (shared, peers, proxies) = (shared.clone(), peers.into(), FxHashMap::default());
        let served = Served { shared, rank, peers, inbox: inbox.clone(), proxies, other_hosts };
        lock(&self.windows).insert(key, served);
        port.install(Box::new(Clerk {
            office: self.clone(),
            held_up: Vec::new(),
            answers: Batch::default(),
        }))?;
        Ok(inbox)
    }

    /// Lets go of the windows that every rank has dropped.
    pub fn close_unused(&self) {
        close_unused(&mut lock(&self.windows));
    }
}

fn close_unused(windows: &mut Windows) {
    windows.retain(|_, served| served.other_hosts > 0 || served.shared.is_in_use());
}

impl Served {
    /// Runs `work` on the proxy of `origin`, and sends its answers in as few messages as may be.
    fn with_proxy<R>(
        &mut self,
        origin: usize,
        (port, answers): (&OneSidedPort, &mut Batch),
        work: impl FnOnce(&mut Proxy, Pane<'_>, Reply<'_>) -> Result<R>,
    ) -> Result<R> {
        let Self { shared, rank, peers, proxies, .. } = self;
        let route = Route {
            port,
            peer: peers[origin] as usize,
            key: shared.members[origin].key,
            sender: *rank,
        };
        let pane = shared.pane(*rank).expect("a rank is on its own host");
        let outcome = work(proxies.entry(origin).or_default(), pane, &mut |answer| {
            answers.add(route, &answer)
        })?;
        answers.send(route)?;
        Ok(outcome)
    }

    /// Files a message of answers, and wakes the rank. Gives `None` if it is anything else.
    fn file(&self, sender: usize, mut answers: &[u8]) -> Option<()> {
        let mut inbox = lock(&self.inbox);
        while !answers.is_empty() {
            let (answer, rest) = Command::decode(answers)?;
            match answer.verb {
                Verb::Answer => drop(inbox.answers.insert(answer.ticket, answer.data.to_vec())),
                Verb::Refusal => inbox.refused_by = Some(sender),
                _ => return None,
            }
            answers = rest;
        }
        drop(inbox);
        self.shared.wake(self.rank);
        Some(())
    }
}

impl Service for Clerk {
    fn serve(&mut self, peer: usize, message: &[u8], port: &OneSidedPort) -> Result<()> {
        let garbled = || error!(Transport, "got bytes that are no one-sided call from rank {peer}");
        let windows = &mut *lock(&self.office.windows);
        let (key, sender, commands) = open(message).ok_or_else(garbled)?;
        let verb = Verb::of_first(commands).ok_or_else(garbled)?;
        // A post that nobody started on can come after every rank has dropped the window.
        let Some(served) = windows.get_mut(&key) else { return Ok(()) };
        if served.peers.get(sender).is_none_or(|&world| world as usize != peer) {
            return Err(garbled());
        }
        match verb {
            Verb::Answer | Verb::Refusal => served.file(sender, commands).ok_or_else(garbled),
            Verb::Gone => {
                served.other_hosts = served.other_hosts.checked_sub(1).ok_or_else(garbled)?;
                close_unused(windows);
                Ok(())
            }
            _ => served.with_proxy(sender, (port, &mut self.answers), |proxy, pane, reply| {
                let was_held_up = proxy.is_held_up();
                proxy.take(pane, sender, commands, reply)?;
                if proxy.is_held_up() && !was_held_up {
                    self.held_up.push((key, sender));
                }
                Ok(())
            }),
        }
    }

    fn resume(&mut self, port: &OneSidedPort) -> Result<bool> {
        let Self { office, held_up, answers } = self;
        let by_key = &mut lock(&office.windows);
        let (mut moved, mut at) = (false, 0);
        while let Some(&(key, origin)) = held_up.get(at) {
            let is_held_up = by_key.get_mut(&key).map_or(Ok(false), |served| {
                served.with_proxy(origin, (port, answers), |proxy, pane, reply| {
                    moved |= proxy.resume(pane, origin, reply)?;
                    Ok(proxy.is_held_up())
                })
            })?;
            if is_held_up {
                at += 1;
            } else {
                held_up.remove(at);
            }
        }
        Ok(moved)
    }

    fn has_backlog(&self) -> bool {
        !self.held_up.is_empty()
    }
}
