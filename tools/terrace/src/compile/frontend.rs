//! A frontend's own passes, on either side of the request for gradients.

use terrace_passes::pipelines::{self, PipelineOptions};
use terrace_passes::{DIFFERENTIATE, Pipeline, Step};

#[derive(Clone, Debug, Default)]
pub(super) struct Frontend {
    early: Pipeline,
    late: Pipeline,
}

impl Frontend {
    pub(super) fn new(steps: impl Iterator<Item = Step>) -> Self {
        let (mut frontend, mut is_late) = (Self::default(), false);
        for step in steps {
            is_late |= step.pass() == &DIFFERENTIATE;
            if is_late { frontend.late.push(step) } else { frontend.early.push(step) }
        }
        frontend
    }

    /// The passes after which the entry has its final signature.
    pub(super) fn early(&self, seed: u64) -> Pipeline {
        terrace_core::pipeline![self.early.clone(), crate::formats::signatures(seed)]
    }

    /// The passes from `differentiate` on. That one gets the options of the pipeline that it takes the work from.
    pub(super) fn late(&self, options: &PipelineOptions) -> Pipeline {
        let mut pipeline = Pipeline::default();
        for step in self.late.steps() {
            if step.pass() == &DIFFERENTIATE {
                pipeline.append(pipelines::differentiation(options));
            } else {
                pipeline.push(step.clone());
            }
        }
        pipeline
    }
}
