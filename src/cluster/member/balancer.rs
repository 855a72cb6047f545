//! One term of a node: keeping the lease, and starting and stopping slots as the map demands.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::registry::{SlotMap, Transfer};
use super::term::Term;
use super::{MemberState, plan};
use crate::cluster::database::{Database, DatabaseError, Fence};
use crate::cluster::{Done, Order};
use crate::placement::{SLOTS, core_of};
use crate::results;
use crate::store::{Request, Store};

/// How often the lease is renewed, and the map read.
const RENEW_INTERVAL: Duration = Duration::from_millis(250);
const FULL_MAILBOX_PAUSE: Duration = Duration::from_millis(5);

/// Renews the lease until it is over. It has a thread to itself, so that nothing holds it up.
pub(crate) fn keep_lease(
    state: &MemberState,
    term: &Term,
    database: &mut Database,
    mut map: SlotMap,
    balancer: &Thread,
) {
    while term.lease.holds() {
        let asked = Instant::now();
        match database.renew(term.id, term.ready.load(SeqCst), &map) {
            Ok(Some(new)) if term.lease.extend(asked) => {
                map = new;
                state.map.send_if_modified(|old| std::mem::replace(old, map.clone()).differs_from(&map));
            }
            Ok(_) => term.lease.end(),
            Err(error) => database.log_failure("renew this node's lease", &error),
        }
        balancer.unpark();
        thread::park_timeout(RENEW_INTERVAL.saturating_sub(asked.elapsed()));
    }
    balancer.unpark();
}

/// Takes and hands over slots until this node has its share.
pub(crate) struct Balancer<'a> {
    pub state: &'a MemberState,
    pub store: &'a Store,
    pub term: &'a Term,
    pub database: &'a mut Database,
    /// By slot: the last fence under which it was served.
    pub used_fences: Vec<Option<Fence>>,
}

impl Balancer<'_> {
    /// Runs until the lease is over or the node leaves. Returns whether it left with everything saved.
    pub(crate) fn run(&mut self, renewing: &Thread) -> bool {
        // An order about no slots shows that every shard runs. A node that fails to start must disturb no room.
        self.order(&[], |_, slots, done| Order::Stop { slots, done });
        self.term.ready.store(true, SeqCst);
        renewing.unpark();
        while self.term.lease.holds() && !self.state.leaving.load(SeqCst) {
            let map = self.state.map.borrow().clone();
            match self.follow(&map) {
                Ok(true) => renewing.unpark(),
                Ok(false) => {}
                Err(error) => self.database.log_failure("take or hand over slots", &error),
            }
            thread::park_timeout(RENEW_INTERVAL);
        }
        if self.term.lease.holds() {
            self.stop(&(0..SLOTS).filter(|&slot| self.term.fence(slot).is_some()).collect::<Vec<_>>());
        }
        let saved = self.term.lease.holds();
        if !saved {
            tracing::error!(
                "this node's lease is over: its rooms go back to their last saves, on whichever node takes them"
            );
        }
        self.term.lease.end();
        renewing.unpark();
        self.store.set_healthy(false);
        self.store.set_delivers_results(false);
        self.order(&[], |_, _, done| Order::Lapse(done));
        self.await_store();
        saved
    }

    /// Does this node's part towards a fair map. Returns whether it asked for slots to be moved.
    fn follow(&mut self, map: &SlotMap) -> Result<bool, DatabaseError> {
        let me = self.term.id;
        let ready: Vec<_> = map.nodes.iter().filter(|node| node.ready).map(|node| node.id).collect();
        let Some(fair) = plan::fair_owners(&map.owners, &ready) else { return Ok(false) };
        let (mut starting, mut stopping, mut transfers) = (Vec::new(), Vec::new(), Vec::<Transfer>::new());
        for (slot, taker) in (0..SLOTS).zip(fair) {
            let (owner, fence) = (map.owner(slot).map(|node| node.id), map.fences[usize::from(slot)]);
            let is_fresh = self.used_fences[usize::from(slot)] != Some(fence);
            match self.term.fence(slot) {
                // Only a database that has gone back in time does this.
                Some(held) if held != fence || owner != Some(me) => {
                    self.term.lease.end();
                    return Ok(false);
                }
                Some(_) if taker == me => {}
                Some(_) => {
                    stopping.push(slot);
                    transfers.push((slot, fence, taker));
                }
                None if owner == Some(me) && taker == me && is_fresh => starting.push(slot),
                None if owner == Some(me) || (owner.is_none() && taker == me) => transfers.push((slot, fence, taker)),
                None => {}
            }
        }
        self.start(&starting, map)?;
        self.stop(&stopping);
        if !transfers.is_empty() {
            self.database.transfer(me, &transfers)?;
        }
        Ok(!transfers.is_empty())
    }

    fn start(&mut self, slots: &[u16], map: &SlotMap) -> Result<(), DatabaseError> {
        if slots.is_empty() {
            return Ok(());
        }
        let mut lobbies = self.database.load_lobbies(slots)?;
        for &slot in slots {
            self.used_fences[usize::from(slot)] = Some(map.fences[usize::from(slot)]);
            self.term.set_fence(slot, self.used_fences[usize::from(slot)]);
        }
        let cores = self.state.cores;
        self.order(slots, |core, slots, done| {
            let lobbies = lobbies.extract_if(.., |(key, _)| core_of(key.slot, cores) == core).collect();
            Order::Start { lease: self.term.lease.clone(), slots, lobbies, done }
        });
        self.term.set_open(slots, true);
        self.store.set_delivers_results(self.term.is_open(results::SLOT));
        self.state.map.send_modify(|_| {});
        tracing::info!(slots = slots.len(), nodes = map.nodes.len(), "took slots");
        Ok(())
    }

    /// Once this returns, the slots' last saves are in the database, or the lease is over.
    fn stop(&mut self, slots: &[u16]) {
        if slots.is_empty() {
            return;
        }
        self.term.set_open(slots, false);
        self.store.set_delivers_results(self.term.is_open(results::SLOT));
        self.order(slots, |_, slots, done| Order::Stop { slots, done });
        slots.iter().for_each(|&slot| self.term.set_fence(slot, None));
        // The sender of results may have a commit under way.
        self.await_store();
        tracing::info!(slots = slots.len(), "handing slots over");
    }

    /// Gives each core an order about its part of `slots`, and waits until all are carried out.
    fn order(&self, slots: &[u16], mut make: impl FnMut(usize, Vec<u16>, Done) -> Order) {
        let (done, all_done) = mpsc::channel();
        for core in 0..self.state.cores {
            let slots = slots.iter().copied().filter(|&slot| core_of(slot, self.state.cores) == core).collect();
            let mut order = make(core, slots, done.clone());
            while let Err(returned) = (self.state.post)(core, order) {
                order = returned;
                thread::sleep(FULL_MAILBOX_PAUSE);
            }
        }
        drop(done);
        _ = all_done.recv();
    }

    /// Waits until the store has answered all that was sent to it so far.
    fn await_store(&self) {
        let (answered, answer) = mpsc::channel();
        let mut client = self.store.client(move || _ = answered.send(()));
        client.send((), Request::Commit(Vec::new()));
        _ = answer.recv();
    }
}
