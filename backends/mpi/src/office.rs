//! What a rank knows of the others: the mail that it has not used yet, and who has failed or left.
//!
//! Ranks that wait for each other are found by edge chasing, after Chandy, Misra and Haas. One that has waited for a
//! while sends a probe to the rank that it waits for. If that one waits too, and has nothing on its way to the sender,
//! it passes the probe on. A probe that comes back has gone round a cycle.

use std::collections::{BTreeMap, VecDeque};

use terrace_core::text::Separated;
use terrace_core::{Diagnostic, Result, Tensor, bail};

use crate::wire::{Letter, Subject, Wire};

#[derive(Default)]
pub(crate) struct Peer {
    /// By tag.
    pub(crate) messages: BTreeMap<usize, VecDeque<Tensor>>,
    /// Each with its description of the collective.
    pub(crate) shares: VecDeque<(String, Tensor)>,
    pub(crate) has_left: bool,
    /// How many tensors have gone to it, and come from it.
    sent: u64,
    received: u64,
}

pub(crate) struct Probe {
    waiting: Vec<usize>,
    received: u64,
}

pub(crate) struct Office {
    pub(crate) wire: Wire,
    pub(crate) peers: Vec<Peer>,
    /// Why the job cannot go on.
    pub(crate) failure: Option<String>,
    rank: usize,
}

impl Office {
    pub(crate) fn new(wire: Wire) -> Self {
        let (rank, peers) = (wire.rank(), (0..wire.ranks()).map(|_| Peer::default()).collect());
        Self { wire, peers, failure: None, rank }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.failure.as_ref().map_or(Ok(()), |reason| Err(Diagnostic::new(reason.as_str())))
    }

    pub(crate) fn send(&mut self, peer: usize, subject: Subject, value: &Tensor) {
        self.peers[peer].sent += 1;
        self.wire.post(peer, subject, Some(value));
    }

    /// Writes to all the other ranks.
    pub(crate) fn announce(&mut self, subject: &Subject) {
        for peer in (0..self.peers.len()).filter(|&peer| peer != self.rank) {
            self.wire.post(peer, subject.clone(), None);
        }
    }

    /// Tells the others that this rank has failed, unless one of them has been first.
    pub(crate) fn fail(&mut self, cause: &str) {
        if self.failure.is_none() {
            let reason = format!("rank {} has failed: {cause}", self.rank);
            self.announce(&Subject::Failure { reason: reason.clone() });
            self.failure = Some(reason);
        }
    }

    /// Files what has arrived, and returns the probes among it.
    pub(crate) fn read_mail(&mut self) -> Result<Vec<Probe>> {
        let mut probes = Vec::new();
        while let Some(Letter { sender, subject, enclosed }) = self.wire.fetch()? {
            let peer = &mut self.peers[sender];
            peer.received += u64::from(enclosed.is_some());
            match subject {
                Subject::Message { tag } => peer.messages.entry(tag).or_default().extend(enclosed),
                Subject::Share { operation } => peer.shares.extend(enclosed.map(|share| (operation, share))),
                Subject::Probe { waiting, received } => probes.push(Probe { waiting, received }),
                Subject::Failure { reason } => _ = self.failure.get_or_insert(reason),
                Subject::Goodbye => peer.has_left = true,
            }
        }
        Ok(probes)
    }

    /// Tells `awaited` that this rank waits for it, as those before do for this one.
    pub(crate) fn probe(&mut self, awaited: usize, mut waiting: Vec<usize>) {
        waiting.push(self.rank);
        self.wire.post(awaited, Subject::Probe { waiting, received: self.peers[awaited].received }, None);
    }

    /// Deals with a probe, while this rank can do nothing until `awaited` sends something.
    pub(crate) fn chase(&mut self, awaited: usize, Probe { mut waiting, received }: Probe) -> Result<()> {
        if waiting.last().is_none_or(|&sender| self.peers[sender].sent != received) {
            return Ok(());
        }
        match waiting.iter().position(|&rank| rank == self.rank) {
            None => self.probe(awaited, waiting),
            Some(own) if waiting.get(own + 1) == Some(&awaited) => {
                waiting[own..].sort_unstable();
                bail!("this would wait forever: ranks {} wait for each other", Separated(&waiting[own..]));
            }
            // It is from a wait that has ended.
            Some(_) => {}
        }
        Ok(())
    }
}
