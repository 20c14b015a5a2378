//! Tells one build of Terrace from another of the same version.

use findshlibs::{Avma, IterationControl, Segment, SharedLibrary, TargetSharedLibrary};
use terrace_fork::Lazy;

/// The build ID that the linker gave the executable or shared library that holds this code. It is read from memory,
/// since the file may have been replaced by a later build.
pub(super) fn identity() -> Option<&'static [u8]> {
    static IDENTITY: Lazy<Option<Vec<u8>>> = Lazy::new(|| {
        let here = Avma((identity as *const ()).addr());
        let mut found = None;
        TargetSharedLibrary::each(|library| {
            if !library.segments().any(|segment| segment.contains_avma(library, here)) {
                return IterationControl::Continue;
            }
            found = library.id().map(|id| id.as_bytes().to_vec());
            IterationControl::Break
        });
        found
    });
    IDENTITY.as_deref()
}
