//! One rank of a job, which its threads share.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use terrace_core::{Result, Tensor, bail, ensure};
use terrace_dialects::effect::{Alone, Collective, Job};

use crate::office::{Office, Peer};
use crate::wire::{Subject, Wire};
use crate::{collectives, session};

/// How long a wait keeps its core busy. An estimate: ranks that are in step meet sooner.
const BUSY: Duration = Duration::from_millis(2);
/// How long a wait then sleeps between looks at the mail. An estimate: a twentieth of what it has waited already.
const NAP: Duration = Duration::from_micros(100);

/// When a wait sends its first probe. Each later one comes after twice the time. An estimate: rare in a healthy job,
/// and soon enough for a person.
const FIRST_PROBE: Duration = Duration::from_millis(500);

/// How long a rank of a job that has failed waits at its exit, so that the others can report too. An estimate: long for
/// a message, and short for a person.
const GRACE: Duration = Duration::from_secs(2);

/// The living threads that have communicated. If there are several, that one waits does not mean that the rank does.
static USERS: AtomicUsize = AtomicUsize::new(0);

struct User;

impl User {
    fn enroll() {
        thread_local!(static USER: User = {
            USERS.fetch_add(1, Relaxed);
            User
        });
        _ = USER.try_with(|_| {});
    }
}

impl Drop for User {
    fn drop(&mut self) {
        USERS.fetch_sub(1, Relaxed);
    }
}

pub(crate) struct Member {
    pub(crate) rank: usize,
    pub(crate) ranks: usize,
    /// It is locked only for a look at the mail, never for a whole wait. There is none after the exit.
    office: Mutex<Option<Office>>,
    /// Held by the thread that takes part in a collective.
    turn: Mutex<()>,
    /// For what it sends to itself.
    own: Alone,
    courier: OnceLock<Thread>,
}

impl Member {
    pub(crate) fn join(wire: Wire) -> Result<&'static Self> {
        let member: &Self = Box::leak(Box::new(Self {
            rank: wire.rank(),
            ranks: wire.ranks(),
            office: Mutex::new(Some(Office::new(wire))),
            turn: Mutex::default(),
            own: Alone::default(),
            courier: OnceLock::new(),
        }));
        if session::allows_background_calls() {
            let courier = session::spawn("terrace-courier", move || member.deliver())?;
            member.courier.get_or_init(|| courier.thread().clone());
        }
        Ok(member)
    }

    /// MPI moves a large message only while its sender is inside a call, so a thread makes those calls. Without it, the
    /// message moves at the rank's next use of MPI.
    fn deliver(&self) {
        while let Ok(is_done) = self.at_office(|office| Ok(office.wire.flush())) {
            if is_done { thread::park() } else { thread::sleep(NAP) }
        }
    }

    fn at_office<T>(&self, work: impl FnOnce(&mut Office) -> Result<T>) -> Result<T> {
        match &mut *self.office.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(office) => work(office),
            None => bail!("MPI has been finalized already"),
        }
    }

    /// Has `write` send some letters, and sees to it that they leave.
    pub(crate) fn post(&self, write: impl FnOnce(&mut Office)) -> Result<()> {
        self.at_office(|office| {
            write(office);
            let has_left = office.wire.flush();
            if !has_left && let Some(courier) = self.courier.get() {
                courier.unpark();
            }
            Ok(())
        })
    }

    /// Reads the mail, and fails if the job has.
    pub(crate) fn check(&self) -> Result<()> {
        self.at_office(|office| office.read_mail().and_then(|_| office.check()))
    }

    /// Waits until `take` finds something in the mail from a peer.
    pub(crate) fn wait_for<T>(
        &self,
        peer: usize,
        is_cancelled: &dyn Fn() -> bool,
        mut take: impl FnMut(&mut Peer) -> Option<T>,
    ) -> Result<T> {
        let mut next_probe = FIRST_PROBE;
        self.poll(is_cancelled, |office, waited| {
            let probes = office.read_mail()?;
            if let Some(found) = take(&mut office.peers[peer]) {
                return Ok(Some(found));
            }
            office.check()?;
            ensure!(!office.peers[peer].has_left, "this would wait forever: rank {peer} has exited");
            if USERS.load(Relaxed) == 1 {
                probes.into_iter().try_for_each(|probe| office.chase(peer, probe))?;
                if waited > next_probe {
                    office.probe(peer, Vec::new());
                    next_probe = waited * 2;
                }
            }
            Ok(None)
        })
    }

    /// Repeats an attempt, which is told how long this has taken so far, until it gives something.
    fn poll<T>(
        &self,
        is_cancelled: &dyn Fn() -> bool,
        mut attempt: impl FnMut(&mut Office, Duration) -> Result<Option<T>>,
    ) -> Result<T> {
        let start = Instant::now();
        loop {
            let waited = start.elapsed();
            if let Some(found) = self.at_office(|office| attempt(office, waited))? {
                return Ok(found);
            }
            ensure!(!is_cancelled(), "the call was cancelled");
            if waited < BUSY { thread::yield_now() } else { thread::sleep(NAP) }
        }
    }

    /// Says goodbye, waits for the others to, and returns whether MPI may now be finalized. If the job has failed it may
    /// do without them, and the launcher then ends those that are left.
    pub(crate) fn leave(&self, status: i32) -> bool {
        let announced = self.post(|office| {
            if status != 0 {
                office.fail(&format!("it has exited with status {status}"));
            }
            office.announce(&Subject::Goodbye);
            office.peers[self.rank].has_left = true;
        });
        let mut failed_at = None;
        let all_have_left = |office: &mut Office, waited: Duration| {
            office.read_mail()?;
            if office.failure.is_some() && waited > *failed_at.get_or_insert(waited) + GRACE {
                office.check()?;
            }
            Ok((office.wire.flush() && office.peers.iter().all(|peer| peer.has_left)).then_some(()))
        };
        let outcome = announced.and_then(|()| self.poll(&|| false, all_have_left));
        let office = self.office.lock().unwrap_or_else(PoisonError::into_inner).take();
        if outcome.is_err() {
            // MPI may still read what is being sent.
            std::mem::forget(office);
        }
        outcome.is_ok()
    }
}

impl Job for Member {
    fn rank(&self) -> Result<usize> {
        Ok(self.rank)
    }

    fn ranks(&self) -> Result<usize> {
        Ok(self.ranks)
    }

    fn send(&self, peer: usize, tag: usize, value: &Tensor) -> Result<()> {
        User::enroll();
        if peer == self.rank {
            return self.own.send(peer, tag, value);
        }
        self.check()?;
        self.post(|office| office.send(peer, Subject::Message { tag }, value))
    }

    fn receive(&self, peer: usize, tag: usize, is_cancelled: &dyn Fn() -> bool) -> Result<Tensor> {
        User::enroll();
        if peer == self.rank {
            return self.own.receive(peer, tag, is_cancelled);
        }
        self.wait_for(peer, is_cancelled, |mail| mail.messages.get_mut(&tag)?.pop_front())
    }

    fn collective(&self, collective: Collective, value: &Tensor, is_cancelled: &dyn Fn() -> bool) -> Result<Tensor> {
        User::enroll();
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        self.at_office(|office| office.check())?;
        let outcome = collectives::run(self, collective, value, is_cancelled);
        // The ranks no longer agree on which collective is next.
        outcome.inspect_err(|error| self.abandon(error.message()))
    }

    fn abandon(&self, reason: &str) {
        // A rank that is alone holds nobody up.
        if self.ranks > 1 {
            _ = self.post(|office| office.fail(reason));
        }
    }
}
