//! A routine for each algorithm of `terrace-decompositions`. The threads share out the batch.

use std::array;

use terrace_decompositions::{ALGORITHMS, Algorithm, MAX_ARRAYS, Problem, fill_with_nan};

use crate::linear_algebra::{Routine, WORK_PER_THREAD};
use crate::memory::{ALIGNMENT, input, part};
use crate::workspace::Context;

macro_rules! routines {
    ($($position:literal)*) => { [$(routine::<$position>),*] };
}

const ROUTINES: [Routine; ALGORITHMS.len()] = routines!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);

/// An element takes about as long as this many multiplications, for each row or column. An estimate.
const WORK_PER_TERM: usize = 16;

pub(crate) fn lookup(name: &str) -> Option<*const u8> {
    Algorithm::position(name).map(|position| ROUTINES[position] as *const u8)
}

/// # Safety
///
/// As for [`run`].
unsafe extern "C" fn routine<const POSITION: usize>(context: *const Context, words: *const usize) {
    // SAFETY: the caller's promises.
    unsafe { run(&ALGORITHMS[POSITION], context.cast_mut(), words) }
}

/// The words are the addresses of the operands, the results and no scratch space; then the size of the batch, the numbers
/// of rows and columns, the bytes of a float and two flags; and then the bytes that one problem has of each array.
///
/// # Safety
///
/// `context` is live, and not otherwise in use. The words describe arrays of which no result overlaps another array.
unsafe fn run(algorithm: &Algorithm, context: *mut Context, words: *const usize) {
    let count = algorithm.operands + algorithm.results;
    // SAFETY: the caller's promises.
    let (context, words) = unsafe { (&mut *context, std::slice::from_raw_parts(words, 2 * count + 7)) };
    let (addresses, words) = words.split_at(count);
    let Some((&[_, batch, rows, columns, width, first, second], lengths)) = words.split_first_chunk() else { return };
    if batch == 0 || lengths[algorithm.operands..].iter().all(|&length| length == 0) {
        return;
    }
    let problem = Problem { rows, columns, flags: [first != 0, second != 0], is_single: width == size_of::<f32>() };

    let work = (batch * rows * columns).saturating_mul(rows.min(columns) * WORK_PER_TERM);
    let team = context.members.all();
    let threads = (work / WORK_PER_THREAD).clamp(1, team.threads().min(batch));
    let scratch = algorithm.scratch(problem);
    let bytes = scratch.bytes.next_multiple_of(ALIGNMENT);
    let memory = context.spare.reserve(bytes.saturating_mul(threads)).map(|start| start as usize);

    team.distribute(threads, batch, &|member, numbers| {
        for number in numbers {
            // SAFETY: nothing writes an operand, and each problem has its own parts of the results.
            let (operands, mut results): ([&[u8]; MAX_ARRAYS], [&mut [u8]; MAX_ARRAYS]) = unsafe {
                let operand =
                    |at| if at < algorithm.operands { input(addresses[at], number, lengths[at]) } else { &[] };
                let result = |at| if at < count { part(addresses[at], number, lengths[at]) } else { &mut [] };
                (array::from_fn(operand), array::from_fn(|at| result(algorithm.operands + at)))
            };
            let Ok(memory) = memory else {
                fill_with_nan(&mut results);
                continue;
            };
            // SAFETY: there is a part for each of the members that run at once.
            let memory = unsafe { part(memory, member.number, bytes) };
            algorithm.solve(problem, (&operands, &mut results), (scratch, memory));
        }
    });
}
