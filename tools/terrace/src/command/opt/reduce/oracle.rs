//! Runs the command that tells whether a program still fails.

use std::fs::{self, File};
use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use terrace_core::{Diagnostic, Result, ensure};

/// A smaller program may loop for ever. Its command is stopped after this long and ten times the first run's time.
const PATIENCE: Duration = Duration::from_secs(2);

/// The file goes to the shell in a variable, so that its name is never read as code.
const VARIABLE: &str = "TERRACE_CANDIDATE";

pub(super) struct Oracle<'a> {
    script: String,
    folder: TempDir,
    matching: Option<&'a str>,
    first: Option<Failure>,
    limit: Duration,
}

#[derive(PartialEq)]
struct Failure {
    status: ExitStatus,
    /// The first line that speaks of an error, without its digits: those are mostly positions and values.
    headline: String,
}

impl<'a> Oracle<'a> {
    /// Learns how the command fails on the whole program.
    pub(super) fn new(command: &str, matching: Option<&'a str>, program: &str) -> Result<Self> {
        let command = if command.contains("{}") { command.to_owned() } else { format!("{command} {{}}") };
        let script = command.replace("{}", &format!("\"${VARIABLE}\""));
        let folder = TempDir::new().map_err(cannot_run)?;
        let (mut oracle, start) =
            (Self { script, folder, matching, first: None, limit: Duration::MAX }, Instant::now());
        oracle.first = oracle.run(program).map_err(cannot_run)?;
        oracle.limit = PATIENCE + 10 * start.elapsed();
        let how = matching.map(|text| format!(" with the text `{text}`")).unwrap_or_default();
        // If the reducer is interrupted, nothing else stops a command that loops in a process group of its own.
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
        oracle.script.insert_str(0, &format!("ulimit -t {} 2>/dev/null\n", (oracle.limit.as_secs() + 2) * cores));
        let status = oracle.first.as_ref().map(|first| first.status.code());
        ensure!(status.is_some(), "`{command}` does not fail on this program{how}, so there is nothing to reduce");
        ensure!(!matches!(status, Some(Some(126 | 127))), "the shell cannot start `{command}`");
        Ok(oracle)
    }

    pub(super) fn fails_alike(&self, program: &str) -> Result<bool> {
        let failure = self.run(program).map_err(cannot_run)?;
        Ok(failure.is_some() && (self.matching.is_some() || failure == self.first))
    }

    fn run(&self, program: &str) -> io::Result<Option<Failure>> {
        let (candidate, log) = (self.folder.path().join("candidate.mlir"), self.folder.path().join("log"));
        fs::write(&candidate, program)?;
        let file = File::create(&log)?;
        let mut shell = Command::new("sh");
        shell.args(["-c", &self.script]).env(VARIABLE, candidate);
        shell.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let Some(status) = self.wait(shell)?.filter(|status| !status.success()) else { return Ok(None) };
        let output = String::from_utf8_lossy(&fs::read(log)?).into_owned();
        let headline = output.lines().find(|line| line.contains("error") || line.contains("panicked"));
        let headline = headline.unwrap_or_default().replace(|c: char| c.is_ascii_digit(), "");
        Ok(self.matching.is_none_or(|text| output.contains(text)).then_some(Failure { status, headline }))
    }

    /// The status of a command that ends in time. One that does not is killed, with all that it has started.
    fn wait(&self, mut command: Command) -> io::Result<Option<ExitStatus>> {
        #[cfg(unix)]
        if self.limit != Duration::MAX {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
        let (mut child, start) = (command.spawn()?, Instant::now());
        while start.elapsed() < self.limit {
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status));
            }
            thread::sleep(start.elapsed() / 16);
        }
        Command::new("sh").args(["-c", &format!("kill -9 -{}", child.id())]).stderr(Stdio::null()).status()?;
        child.kill()?;
        child.wait().map(|_| None)
    }
}

fn cannot_run(error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot run the command: {error}"))
}
