//! A frontend's own passes, on either side of the request for gradients.

use terrace_passes::{DIFFERENTIATE, Pipeline, Step, pipelines};

#[derive(Clone, Debug, Default)]
pub(super) struct Frontend {
    early: Pipeline,
    late: Pipeline,
}

impl Frontend {
    pub(super) fn new(steps: impl Iterator<Item = Step>) -> Self {
        let (mut frontend, mut is_late) = (Self::default(), false);
        for step in steps {
            is_late |= std::ptr::eq(step.pass(), &DIFFERENTIATE);
            if is_late { frontend.late.push(step) } else { frontend.early.push(step) }
        }
        frontend
    }

    /// The passes after which the entry has its final signature.
    pub(super) fn early(&self) -> Pipeline {
        let mut pipeline = self.early.clone();
        pipeline.append(pipelines::signatures());
        pipeline
    }

    /// The passes from `differentiate` on.
    pub(super) fn late(&self) -> Pipeline {
        self.late.clone()
    }
}
