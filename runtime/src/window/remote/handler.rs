//! One rank's active-message handler for all its windows. It gives each message to a proxy or to the
//! rank's inbox, and lets go of a window once every rank has dropped it.
//!
//! To learn that, the ranks form a binary tree, in which rank `r` has the children `2r + 1` and `2r + 2`.
//! `Dropped` goes up it, and then `Closed` comes down.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::batch::{Batch, Route};
use super::client::Inbox;
use super::command::{Command, Opcode, open};
use super::proxy::{Context, Proxy};
use crate::error::error;
use crate::progress::Engine;
use crate::transport::{OneSidedPort, Service, lock};
use crate::window::host_state::HostState;
use crate::window::order::RemoteOrder;
use crate::window::target::Target;
use crate::{Comm, Result};

/// A window that other hosts may still use. It keeps the memory alive.
struct ServedWindow {
    state: Arc<HostState>,
    key: u64,
    rank: usize,
    size: usize,
    inbox: Arc<Mutex<Inbox>>,
    order: RemoteOrder,
    /// By origin, each with the origin's world rank.
    proxies: FxHashMap<usize, (usize, Proxy)>,
    /// World ranks.
    parent: Option<usize>,
    children: Vec<usize>,
    /// How many of this rank and its children have yet to report the window dropped.
    users: usize,
    /// Every rank has dropped it. It stays only until its proxies have ended their last commands.
    is_closed: bool,
}

/// The windows that a rank serves, by key.
#[derive(Default)]
pub struct Served(Mutex<FxHashMap<u64, ServedWindow>>);

struct Handler {
    served: Arc<Served>,
    /// The key and the origin of each proxy that is held up.
    held_up: Vec<(u64, usize)>,
    answers: Batch,
}

impl Served {
    /// The windows of this rank, whose handler is running from now on.
    pub fn of(engine: &Engine, port: &OneSidedPort) -> Result<Arc<Self>> {
        let served = engine.windows().get_or_init(|| Arc::new(Self::default()));
        let served: Arc<Self> = served.clone().downcast().expect("only windows use the slot");
        let (held_up, answers) = Default::default();
        port.install(Box::new(Handler { served: served.clone(), held_up, answers }))?;
        Ok(served)
    }

    /// Starts to serve this rank's part of a window. Gives the inbox for the rank's own calls.
    pub fn open(&self, comm: &Comm, key: u64, state: &Arc<HostState>) -> Arc<Mutex<Inbox>> {
        let (rank, size, inbox) = (comm.rank(), comm.size(), Arc::<Mutex<Inbox>>::default());
        let world_rank = |rank: usize| comm.peers[rank] as usize;
        let children = Vec::from_iter((2 * rank + 1..size).take(2).map(world_rank));
        let window = ServedWindow {
            state: state.clone(),
            key,
            rank,
            size,
            inbox: inbox.clone(),
            order: RemoteOrder::default(),
            proxies: FxHashMap::default(),
            parent: rank.checked_sub(1).map(|before| world_rank(before / 2)),
            is_closed: false,
            users: 1 + children.len(),
            children,
        };
        lock(&self.0).insert(key, window);
        comm.engine.keep_serving();
        inbox
    }

    /// Notes that this rank, or all from one of its children down, have dropped a window.
    pub fn note_dropped(&self, port: &OneSidedPort, key: u64) -> Result<()> {
        let mut windows = lock(&self.0);
        let Some(window) = windows.get_mut(&key) else { return Ok(()) };
        window.users = window.users.saturating_sub(1);
        match (window.users, window.parent) {
            (1.., _) => Ok(()),
            (0, Some(parent)) => window.tell(port, parent, Opcode::Dropped),
            (0, None) => close(&mut windows, key, port),
        }
    }
}

/// Passes on the news that every rank has dropped a window.
fn close(windows: &mut FxHashMap<u64, ServedWindow>, key: u64, port: &OneSidedPort) -> Result<()> {
    let Some(window) = windows.get_mut(&key) else { return Ok(()) };
    window.is_closed = true;
    window.children.iter().try_for_each(|&child| window.tell(port, child, Opcode::Closed))?;
    remove_if_over(windows, key);
    Ok(())
}

fn remove_if_over(windows: &mut FxHashMap<u64, ServedWindow>, key: u64) {
    if windows.get(&key).is_some_and(ServedWindow::is_over) {
        windows.remove(&key);
    }
}

impl ServedWindow {
    fn target(&self) -> Target<'_> {
        self.state.target(self.rank).expect("a rank is on its own host")
    }

    fn tell(&self, port: &OneSidedPort, peer: usize, opcode: Opcode) -> Result<()> {
        let route = Route { port, peer, key: self.key, sender: self.rank };
        let mut batch = Batch::default();
        batch.add(route, &Command::of(opcode, 0))?;
        batch.send(route)
    }

    fn is_over(&self) -> bool {
        self.is_closed && !self.proxies.values().any(|(_, proxy)| proxy.is_held_up())
    }

    /// Runs `work` on the proxy of `origin`, and sends its answers in as few messages as may be.
    fn with_proxy<R>(
        &mut self,
        origin: usize,
        (port, answers): (&OneSidedPort, &mut Batch),
        work: impl FnOnce(&mut Proxy, &mut Context<'_>) -> Result<R>,
    ) -> Result<R> {
        let Self { state, key, rank, inbox, order, proxies, .. } = self;
        let (peer, proxy) = proxies.get_mut(&origin).expect("its first message made it");
        let route = Route { port, peer: *peer, key: *key, sender: *rank };
        let target = state.target(*rank).expect("a rank is on its own host");
        let reply = &mut |answer: Command<'_>| answers.add(route, &answer);
        let outcome = work(
            proxy,
            &mut Context {
                state,
                target,
                order,
                inbox,
                origin,
                peer: *peer,
                wire: port.wire(),
                reply,
            },
        )?;
        answers.send(route)?;
        Ok(outcome)
    }

    /// Files a message of answers, and wakes the rank. Gives `None` if it is anything else.
    fn file(&self, sender: usize, mut answers: &[u8]) -> Option<()> {
        let mut inbox = lock(&self.inbox);
        while !answers.is_empty() {
            let (Command { opcode, ticket, data, .. }, rest) = Command::decode(answers)?;
            match opcode {
                Opcode::Answer => drop(inbox.answers.insert(ticket, (sender, data.to_vec()))),
                Opcode::Refusal => inbox.refused_by = Some(sender),
                _ => return None,
            }
            answers = rest;
        }
        drop(inbox);
        self.target().wake_owner();
        Some(())
    }
}

impl Service for Handler {
    fn serve(&mut self, peer: usize, message: &[u8], port: &OneSidedPort) -> Result<()> {
        let garbled = || error!(Transport, "got bytes that are no one-sided call from rank {peer}");
        let (key, sender, commands) = open(message).ok_or_else(garbled)?;
        let opcode = Opcode::of_first(commands).ok_or_else(garbled)?;
        let mut windows = lock(&self.served.0);
        // A post that nobody started on can come after every rank has dropped the window.
        let Some(window) = windows.get_mut(&key) else { return Ok(()) };
        match opcode {
            Opcode::Dropped if window.children.contains(&peer) => {
                drop(windows);
                self.served.note_dropped(port, key)
            }
            Opcode::Closed if window.parent == Some(peer) && window.users == 0 => {
                close(&mut windows, key, port)
            }
            _ if sender >= window.size || window.state.target(sender).is_some() => Err(garbled()),
            Opcode::Answer | Opcode::Refusal => window.file(sender, commands).ok_or_else(garbled),
            _ => {
                if window.proxies.entry(sender).or_insert_with(|| (peer, Proxy::default())).0
                    != peer
                {
                    return Err(garbled());
                }
                window.with_proxy(sender, (port, &mut self.answers), |proxy, context| {
                    let was_held_up = proxy.is_held_up();
                    // SAFETY: a proxy stays with its window, and a handler with its port.
                    unsafe { proxy.take(context, commands) }?;
                    if proxy.is_held_up() && !was_held_up {
                        self.held_up.push((key, sender));
                    }
                    Ok(())
                })
            }
        }
    }

    fn resume(&mut self, port: &OneSidedPort) -> Result<bool> {
        let Self { served, held_up, answers } = self;
        let windows = &mut lock(&served.0);
        let (mut moved, mut at) = (false, 0);
        while let Some(&(key, origin)) = held_up.get(at) {
            let is_held_up = windows.get_mut(&key).map_or(Ok(false), |window| {
                window.with_proxy(origin, (port, answers), |proxy, context| {
                    // SAFETY: as in `serve`.
                    moved |= unsafe { proxy.resume(context) }?;
                    Ok(proxy.is_held_up())
                })
            })?;
            if is_held_up {
                at += 1;
            } else {
                held_up.remove(at);
                remove_if_over(windows, key);
            }
        }
        Ok(moved)
    }

    fn has_backlog(&self) -> bool {
        !self.held_up.is_empty()
    }

    fn is_needed(&self) -> bool {
        !lock(&self.served.0).is_empty()
    }
}
