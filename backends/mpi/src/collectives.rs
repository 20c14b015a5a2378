//! The collectives, as rounds in which every rank writes to every other. So each sees for itself whether all agree.

use terrace_core::{Result, Tensor, ensure};
use terrace_dialects::effect::Collective;

use crate::member::Member;
use crate::wire::Subject;

/// Among more than two ranks, a reduction of this size is worth a second round that saves traffic. An estimate: sending
/// it takes several times a message's latency.
const MIN_SPLIT_BYTES: usize = 64 << 10;

pub(crate) fn run(
    member: &Member,
    collective: Collective,
    value: &Tensor,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Tensor> {
    let rounds = Rounds { member, operation: format!("`{collective}` of {}", value.ty()), is_cancelled };
    let is_large = value.count() * value.element().bytes() >= MIN_SPLIT_BYTES;
    match collective {
        Collective::Reduce(_) if is_large && member.ranks > 2 => reduce_in_slices(&rounds, collective, value),
        Collective::Broadcast { root } if root != member.rank => {
            Ok(rounds.share(&Tensor::zeros(value.element(), &[0])?)?.swap_remove(root))
        }
        _ => collective.outcome(&rounds.share(value)?),
    }
}

/// Each rank reduces one slice, and then they gather those. A rank sends twice the tensor, however many there are.
fn reduce_in_slices(rounds: &Rounds, collective: Collective, value: &Tensor) -> Result<Tensor> {
    let (element, ranks, bytes) = (value.element(), rounds.member.ranks, value.bytes().expect("it is not a splat"));
    let start = |rank: usize| (value.count().div_ceil(ranks) * rank).min(value.count());
    let range = |rank: usize| start(rank) * element.bytes()..start(rank + 1) * element.bytes();
    let slice =
        |rank: usize| Tensor::from_bytes(element, &[(start(rank + 1) - start(rank)) as i64], &bytes[range(rank)]);
    let terms = rounds.exchange(&(0..ranks).map(slice).collect::<Result<Vec<_>>>()?)?;

    let mut whole = Tensor::zeros(element, value.shape())?;
    for (rank, reduced) in rounds.share(&collective.outcome(&terms)?)?.iter().enumerate() {
        whole.bytes_mut()?[range(rank)].copy_from_slice(reduced.bytes().expect("it is not a splat"));
    }
    Ok(whole)
}

struct Rounds<'a> {
    member: &'a Member,
    /// What all must agree on.
    operation: String,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl Rounds<'_> {
    /// Gives every rank the same tensor, and returns what each has given.
    fn share(&self, value: &Tensor) -> Result<Vec<Tensor>> {
        self.exchange(&vec![value.clone(); self.member.ranks])
    }

    /// Gives each rank its tensor, and returns what each has given to this one.
    fn exchange(&self, given: &[Tensor]) -> Result<Vec<Tensor>> {
        let (Self { member, operation, is_cancelled }, rank) = (self, self.member.rank);
        member.post(|office| {
            for (peer, share) in given.iter().enumerate().filter(|&(peer, _)| peer != rank) {
                office.send(peer, Subject::Share { operation: operation.clone() }, share);
            }
        })?;
        let take = |peer: usize| {
            if peer == rank {
                return Ok(given[rank].clone());
            }
            let (theirs, share) = member.wait_for(peer, is_cancelled, |mail| mail.shares.pop_front())?;
            ensure!(
                theirs == *operation,
                "the ranks disagree: rank {rank} is at {operation}, and rank {peer} at {theirs}"
            );
            Ok(share)
        };
        (0..member.ranks).map(take).collect()
    }
}
