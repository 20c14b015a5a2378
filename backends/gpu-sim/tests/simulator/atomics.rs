//! What atomic updates and ballots give, on the simulator and in the translation to LLVM IR alike.

use crate::harness::run_kernel;

#[test]
fn atomic_updates_combine_what_all_threads_have() {
    // The element starts as 32, and the threads have -20 to 42.
    let numbers = || (-20..43).chain([32]);
    let unsigned = |number: &i32| number.cast_unsigned();
    for (operation, expected) in [
        ("add", numbers().sum()),
        ("and", 0),
        ("or", -1),
        ("xor", numbers().fold(0, |all, number| all ^ number)),
        ("smin", -20),
        ("smax", 42),
        ("umin", numbers().min_by_key(unsigned).unwrap()),
        ("umax", numbers().max_by_key(unsigned).unwrap()),
    ] {
        let kernel = format!(
            "%mine = buffer.load %x[%i] : !row
            %offset = arith.constant 20 : i32
            %number = arith.subi %mine, %offset : i32
            buffer.store %mine, %y[%i] : !row
            kernel.barrier
            kernel.atomic {operation} %number, %y[32] : !row"
        );
        assert_eq!(run_kernel(1, 63, &kernel).unwrap()[32], expected.into(), "{operation}");
    }
}

#[test]
fn a_ballot_has_a_bit_for_each_thread_of_the_warp() {
    let kernel = "
        %limit = arith.constant 37 : index
        %vote = arith.cmpi slt, %i, %limit : index
        %votes = kernel.ballot %vote
        buffer.store %votes, %y[%i] : !row";
    assert_eq!(run_kernel(1, 96, kernel).unwrap(), [[-1; 32], [0b11111; 32], [0; 32]].concat());
}
