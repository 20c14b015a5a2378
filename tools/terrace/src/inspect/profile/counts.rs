//! What a call on the simulated GPU has counted, by launch, and which launches are bad by those counts.

use std::fmt;

use serde_json::{Value, json};
use terrace_core::Diagnostic;
use terrace_native::{Counter, Counts};
use terrace_passes::Remark;

use super::{KernelTime, Recorder};
use crate::{Error, Executable, Tensor};

/// The instructions that a multiprocessor starts at once: those of four warps, on every GPU since 2017.
const LANES_PER_MULTIPROCESSOR: u64 = 128;

/// A call that takes fewer [rounds](CountReport::rounds) need not fill a GPU. An estimate: a few launches' worth.
const MIN_ROUNDS: u64 = 10_000;

/// Less waste of sectors or of passes over the banks is not worth a remark. An estimate: a microsecond's worth.
const MIN_WASTE: u64 = 50_000;

/// What [`Compiler::count`](crate::Compiler::count) counts. It displays as a table and remarks for people.
#[derive(Clone, Debug)]
pub struct CountReport {
    kernels: Vec<KernelTime>,
    multiprocessors: u64,
    arena_bytes: usize,
}

impl CountReport {
    /// Calls code that has probes, on a device that reports to `counter`.
    pub(crate) fn measure(
        executable: &Executable,
        mut kernels: Vec<KernelTime>,
        arguments: &[Tensor],
        counter: &Counter,
        multiprocessors: u64,
    ) -> Result<Self, Error> {
        if host_reads_before_launch(&kernels) {
            counter.set_sample(None);
        }
        let mut caller = executable.caller()?;
        caller.settings.recorder = Some(Box::new(Recorder::new(kernels.len(), Some(counter.clone()))));
        caller.call(arguments)?;
        let recorder = caller.settings.recorder.take().expect("it was set");
        kernels.iter_mut().zip(recorder.tallies).for_each(|(kernel, tally)| kernel.tally = tally);
        Ok(Self { kernels, multiprocessors, arena_bytes: executable.device_arena_bytes().unwrap_or_default() })
    }

    /// The counts of the whole call.
    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.kernels.iter().for_each(|kernel| total += kernel.tally.counts);
        total
    }

    /// A remark for each way in which a launch or a transfer is bad by its counts.
    pub fn remarks(&self) -> Vec<Remark> {
        let remark = |kernel: &KernelTime, (_, message): Flaw| {
            Remark::new("gpu-sim", Diagnostic::new(message).at(&kernel.location))
        };
        let of_kernel = |kernel| self.flaws(kernel).into_iter().map(move |flaw| remark(kernel, flaw));
        self.kernels.iter().flat_map(of_kernel).collect()
    }

    /// The counts as one JSON object.
    pub fn to_json(&self) -> String {
        let figures = |counts: Counts, rounds: u64| {
            let mut figures = json!(counts);
            figures["rounds"] = json!(rounds);
            figures["busy"] = json!(self.busy(&counts, rounds));
            figures
        };
        let kernel = |kernel: &KernelTime| {
            let mut object = figures(kernel.tally.counts, self.rounds(&kernel.tally.counts));
            object["kernel"] = json!(kernel.description());
            object["source"] = json!(kernel.position());
            object["depth"] = json!(kernel.depth());
            object["runs"] = json!(kernel.runs());
            object["remarks"] = self.flaws(kernel).into_iter().collect();
            object
        };
        let mut total = figures(self.total(), self.total_rounds());
        total["arena_bytes"] = json!(self.arena_bytes);
        total["kernels"] = self.kernels.iter().map(kernel).collect::<Value>();
        total.to_string()
    }

    /// How many instructions must follow one another, if each multiprocessor that has a block starts all that it can.
    fn rounds(&self, counts: &Counts) -> u64 {
        let occupied = counts.blocks.checked_div(counts.launches).unwrap_or(1).min(self.multiprocessors);
        counts.longest_chain.max(counts.instructions.div_ceil(occupied * LANES_PER_MULTIPROCESSOR))
    }

    fn total_rounds(&self) -> u64 {
        self.kernels.iter().map(|kernel| self.rounds(&kernel.tally.counts)).sum()
    }

    /// The share of the GPU's lanes that have an instruction, over some rounds.
    fn busy(&self, counts: &Counts, rounds: u64) -> f64 {
        counts.instructions as f64 / (rounds.max(1) * self.multiprocessors * LANES_PER_MULTIPROCESSOR) as f64
    }

    fn flaws(&self, kernel: &KernelTime) -> Vec<Flaw> {
        let (counts, mut flaws) = (&kernel.tally.counts, Vec::new());
        let (rounds, total_rounds) = (self.rounds(counts), self.total_rounds());
        let (busy, share) = (self.busy(counts, rounds), rounds as f64 / total_rounds as f64);
        if total_rounds >= MIN_ROUNDS && busy < 0.5 && share >= 0.25 {
            let (busy, share, chain) = (busy * 100.0, share * 100.0, counts.longest_chain / counts.launches);
            let message = format!(
                "this launch holds {share:.0}% of the work but keeps {busy:.0}% of the GPU busy: one thread runs {chain} instructions"
            );
            flaws.push(("idle", message));
        }
        if let Some(ratio) = waste(counts.sectors_requested, counts.sectors_if_coalesced) {
            let message =
                format!("this launch is not coalesced: its warps ask for {ratio:.1} times the sectors that they use");
            flaws.push(("uncoalesced", message));
        }
        if let Some(ratio) = waste(counts.shared_accesses + counts.bank_conflicts, counts.shared_accesses) {
            let message = format!("this launch has bank conflicts: an access to shared memory takes {ratio:.1} passes");
            flaws.push(("bank_conflicts", message));
        }
        if kernel.runs() > 1 && counts.waits > 0 {
            let message = format!("the host waits for the GPU at each step of a loop, {} times in all", counts.waits);
            flaws.push(("waits", message));
        }
        flaws
    }
}

/// The kind of a remark, and its message.
type Flaw = (&'static str, String);

/// The ratio of a count to the least that it could be, if that is worth a remark.
fn waste(count: u64, least: u64) -> Option<f64> {
    (count > 2 * least && count - least >= MIN_WASTE).then(|| count as f64 / least as f64)
}

/// Whether the host looks at anything from the device that could decide a launch.
fn host_reads_before_launch(kernels: &[KernelTime]) -> bool {
    let mut from_first_read = kernels.iter().skip_while(|kernel| !matches!(kernel.kernel.kind(), "download" | "host"));
    from_first_read.any(|kernel| kernel.kernel.kind() != "download" || kernel.depth() > 0)
}

impl fmt::Display for CountReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |f: &mut fmt::Formatter, counts: Counts, rounds, runs: u64, what: &dyn fmt::Display| {
            let Counts { instructions, longest_chain, bank_conflicts, waits, .. } = counts;
            let Counts { sectors_requested, sectors_moved, sectors_needed, .. } = counts;
            write!(f, "{instructions:13} {longest_chain:10} {:4.0}% ", self.busy(&counts, rounds) * 100.0)?;
            write!(f, "{sectors_requested:11} {sectors_moved:11} {sectors_needed:11} {bank_conflicts:10} ")?;
            writeln!(f, "{waits:6} {runs:6}x  {what}")
        };
        writeln!(f, " instructions      chain  busy   requested       moved      needed  conflicts  waits    runs")?;
        for kernel in &self.kernels {
            row(f, kernel.tally.counts, self.rounds(&kernel.tally.counts), kernel.runs(), &kernel.kernel)?;
        }
        let total = self.total();
        row(f, total, self.total_rounds(), 1, &"the call")?;
        if total.skipped_blocks > 0 {
            writeln!(f, "\nscaled up from {} of {} blocks", total.blocks - total.skipped_blocks, total.blocks)?;
        }
        self.remarks().iter().try_for_each(|remark| writeln!(f, "\n{remark}"))
    }
}
