//! The library in a job of two ranks. Each test starts its own binary again, under `mpirun`.

#![cfg(feature = "mpi")]

use std::path::Path;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, thread};

use terrace::{Cancellation, Compiler, Error, Executable, Source, Tensor};

const PROGRAM: &str = r#"
func.func @sum(%x: tensor<i64>) -> tensor<i64> {
  %y = effect.all_reduce sum %x : tensor<i64>
  return %y : tensor<i64>
}

func.func @send(%x: tensor<i64>, %peer: index) {
  effect.send %x to %peer tag 0 : tensor<i64>
  return
}

func.func @receive(%peer: index) -> tensor<i64> {
  %x = effect.receive from %peer tag 0 : tensor<i64>
  return %x : tensor<i64>
}"#;

fn function(name: &str) -> Executable {
    Compiler::default().entry(name).compile(&Source::new("ranks.mlir", PROGRAM)).unwrap()
}

fn sum(term: i64) -> Result<i64, Error> {
    Ok(function("sum").run(&[Tensor::scalar(term)])?[0].get(0).to_i64())
}

fn other_rank() -> Tensor {
    Tensor::splat(terrace::Scalar::index(1 - terrace::rank().unwrap() as i64), &[]).unwrap()
}

/// Has two ranks run `work`, and checks whether the job succeeds and that it reports something.
fn check_job(succeeds: bool, report: &str, work: impl FnOnce(usize)) {
    if env::var_os("OMPI_COMM_WORLD_SIZE").is_some() {
        assert_eq!(terrace::ranks().unwrap(), 2);
        return work(terrace::rank().unwrap());
    }
    let mut job = Command::new("sh");
    job.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/mpirun-here")).args(["-n", "2"]);
    job.arg(env::current_exe().unwrap()).args(["--exact", "--nocapture", thread::current().name().unwrap()]);
    let outcome = job.output().unwrap();
    let printed = String::from_utf8_lossy(&[outcome.stdout, outcome.stderr].concat()).into_owned();
    assert!(outcome.status.success() == succeeds && printed.contains(report), "{printed}");
    assert!(!printed.contains("time limit"), "{printed}");
}

#[test]
fn threads_take_turns_in_collectives() {
    check_job(true, "1 passed", |rank| {
        let work = || (0..50).for_each(|_| assert_eq!(sum(rank as i64 + 1).unwrap(), 3));
        thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(work)));
    });
}

#[test]
fn a_thread_that_waits_holds_up_no_other() {
    check_job(true, "1 passed", |rank| {
        let receive = || function("receive").run(&[other_rank()]).unwrap()[0].get(0).to_i64();
        let send = |number: i64| function("send").run(&[Tensor::scalar(number), other_rank()]).unwrap();
        sum(0).unwrap();
        if rank == 1 {
            send(receive() + 1);
            return;
        }
        thread::scope(|scope| {
            let answer = scope.spawn(receive);
            // Both ranks wait for long enough to look for a deadlock.
            thread::sleep(Duration::from_secs(1));
            send(41);
            assert_eq!(answer.join().unwrap(), 42);
        });
    });
}

#[test]
fn a_cancelled_wait_fails_the_job_on_all_ranks() {
    check_job(true, "rank 0 has failed: the call was cancelled", |rank| {
        if rank == 0 {
            let (mut caller, cancellation) = (function("receive").caller().unwrap(), Cancellation::default());
            caller.cancel_by(&cancellation);
            thread::spawn(move || {
                thread::sleep(Duration::from_millis(100));
                cancellation.cancel();
            });
            assert!(matches!(caller.call(&[other_rank()]), Err(Error::Cancelled(_))));
        } else {
            thread::sleep(Duration::from_millis(300));
        }
        println!("{}", sum(1).unwrap_err());
    });
}

#[test]
fn a_panic_reaches_a_rank_that_waits() {
    check_job(false, "rank 1 has failed: it has exited with status 101", |rank| {
        assert_eq!(rank, 0);
        sum(1).unwrap();
    });
}

#[test]
fn an_exit_ends_a_rank_that_waits_for_nothing() {
    check_job(false, "exit", |rank| if rank == 1 { process::exit(7) } else { thread::sleep(Duration::MAX) });
}
