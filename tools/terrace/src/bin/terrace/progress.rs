//! Shows on a terminal that long work is going on.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use terrace::Compiler;

/// Shorter work shows nothing.
const DELAY: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(200);

static LINE: LazyLock<ProgressBar> = LazyLock::new(|| {
    ProgressBar::hidden().with_style(ProgressStyle::with_template("{spinner} {msg}, {elapsed}").expect("it is valid"))
});

/// Does some work, with a line on standard error that is cleared afterwards.
pub(crate) fn during<T>(activity: &'static str, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (working, done) = mpsc::channel::<()>();
    let show = move || {
        let lasts = |time| done.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        LINE.reset();
        LINE.set_message(activity);
        if lasts(DELAY) {
            LINE.set_draw_target(ProgressDrawTarget::stderr());
            while lasts(TICK) {
                LINE.tick();
            }
            LINE.finish_and_clear();
            LINE.set_draw_target(ProgressDrawTarget::hidden());
        }
    };
    thread::scope(|scope| {
        // The work matters more than the display.
        let _ = thread::Builder::new().spawn_scoped(scope, show);
        let _working = working;
        work()
    })
}

/// Keeps what a program prints from mingling with the display.
pub(crate) fn printing_above(compiler: Compiler) -> Compiler {
    if !io::stdout().is_terminal() {
        return compiler;
    }
    compiler.print_to(|text| LINE.suspend(|| writeln!(io::stdout(), "{text}")))
}
