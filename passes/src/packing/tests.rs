use super::*;

fn below(seed: &mut u64, limit: u64) -> u64 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*seed >> 33) % limit
}

/// Requests of widely varying sizes that live for up to `longest` ticks.
fn random_requests(mut seed: u64, count: u64, longest: u64) -> Vec<Request> {
    let random = |_| {
        let (start, scale) = (below(&mut seed, count) as i64, below(&mut seed, 16));
        let request = Request::new(below(&mut seed, 2 << scale), start..start + below(&mut seed, longest) as i64);
        request.aligned(if request.size < 256 { 16 } else { 64 })
    };
    (0..count).map(random).collect()
}

/// Cuts a rectangle of time and memory into pieces, which therefore fit it exactly.
fn jigsaw(seed: &mut u64, size: u64, lifetime: Range<i64>, cuts: u32) -> Vec<Request> {
    let length = (lifetime.end - lifetime.start) as u64;
    if cuts == 0 || size < 2 || length < 2 {
        return vec![Request::new(size, lifetime)];
    }
    let parts = if cuts.is_multiple_of(2) {
        let lower = 1 + below(seed, size - 1);
        [(lower, lifetime.clone()), (size - lower, lifetime)]
    } else {
        let middle = lifetime.start + 1 + below(seed, length - 1) as i64;
        [(size, lifetime.start..middle), (size, middle..lifetime.end)]
    };
    parts.into_iter().flat_map(|(size, lifetime)| jigsaw(seed, size, lifetime, cuts - 1)).collect()
}

fn any_pair_overlaps(requests: &[Request], offsets: &[u64]) -> bool {
    let placed: Vec<_> = requests.iter().zip(offsets).collect();
    placed.iter().enumerate().any(|(i, (a, at))| {
        placed[..i]
            .iter()
            .any(|(b, bt)| a.start.max(b.start) < a.end.min(b.end) && **at.max(bt) < (*at + a.size).min(*bt + b.size))
    })
}

fn checked_size(requests: &[Request], effort: u64) -> u64 {
    let Packing { offsets, bytes } = pack(requests, effort).unwrap();
    assert_eq!(check(requests, &offsets), Ok(()));
    assert!(requests.iter().zip(&offsets).all(|(request, at)| !request.takes_room() || at + request.size <= bytes));
    bytes
}

#[test]
fn a_chain_needs_two_places() {
    let chain: Vec<_> = (0..50).map(|step| Request::new(1024, step..step + 2)).collect();
    assert_eq!(checked_size(&chain, 0), 2048);
}

#[test]
fn a_small_buffer_does_not_split_the_room_for_a_large_one() {
    assert_eq!(checked_size(&[Request::new(1024, 0..2), Request::new(256, 1..3), Request::new(2048, 2..4)], 0), 2304);
}

#[test]
fn empty_buffers_and_lifetimes_take_no_room() {
    assert_eq!(checked_size(&[], THOROUGH), 0);
    assert_eq!(checked_size(&[Request::new(0, 0..5), Request::new(8, 2..2)], THOROUGH), 0);
}

#[test]
fn overflow_is_refused() {
    assert!(pack(&[Request::new(u64::MAX, 0..1)], 0).is_none());
    assert!(pack(&[Request::new(1 << 63, 0..2), Request::new(1 << 63, 1..3)], 0).is_none());
}

#[test]
fn random_packings_are_valid_and_effort_never_hurts() {
    for seed in 0..60 {
        let requests = random_requests(seed, 1 + seed * 2, 1 + seed % 30);
        let (quick, searched) = (checked_size(&requests, 0), checked_size(&requests, 100_000));
        assert!(peak(&requests) <= searched && searched <= quick);
    }
}

#[test]
fn many_buffers_that_are_alive_together_are_packed() {
    let requests = random_requests(1, 10_000, 5_000);
    assert!(checked_size(&requests, 1_000_000) < peak(&requests) * 3 / 2);
}

#[test]
fn the_search_solves_jigsaws_that_the_heuristics_do_not() {
    let mut missed = 0;
    for mut seed in 0..10 {
        let pieces = jigsaw(&mut seed, 10_000, 0..1000, 6);
        missed += usize::from(checked_size(&pieces, 0) > 10_000);
        assert_eq!(checked_size(&pieces, 20_000_000), 10_000);
    }
    assert!(missed > 0);
}

#[test]
fn the_checker_agrees_with_a_look_at_every_pair() {
    let mut outcomes = [0, 0];
    for mut seed in 0..400 {
        let requests = random_requests(seed, 12, 6);
        let mut offsets = pack(&requests, 0).unwrap().offsets;
        offsets[below(&mut seed, 12) as usize] = 64 * below(&mut seed, 40);
        let overlaps = any_pair_overlaps(&requests, &offsets);
        assert_eq!(check(&requests, &offsets).is_err(), overlaps);
        outcomes[usize::from(overlaps)] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
}

#[test]
fn the_checker_finds_a_missing_or_misaligned_offset() {
    let requests = [Request::new(4, 0..1).aligned(16)];
    assert_eq!(check(&requests, &[8]), Err(Violation::Misplaced(0)));
    assert_eq!(check(&requests, &[]), Err(Violation::Misplaced(0)));
}

#[test]
fn the_order_of_a_packing_serves_for_other_sizes() {
    for mut seed in 0..100 {
        let mut requests = random_requests(seed, 40, 15);
        let order = supports(&requests, &pack(&requests, 0).unwrap());
        requests.iter_mut().for_each(|request| request.size = 64 * below(&mut seed, 50));
        let mut offsets = vec![0; requests.len()];
        for (buffer, below) in order {
            offsets[buffer] = below.iter().map(|&other| offsets[other] + requests[other].size).max().unwrap_or(0);
        }
        assert_eq!(check(&requests, &offsets), Ok(()));
    }
}
