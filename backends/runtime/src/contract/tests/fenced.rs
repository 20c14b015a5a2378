//! Buffers that border on inaccessible memory, so that even a read whose value is discarded faults.

/// Which end of a buffer touches the fence.
#[derive(Clone, Copy)]
pub(super) enum Fence {
    Before,
    After,
}

/// Calls `body` with a copy of `values`.
#[cfg(unix)]
pub(super) fn fenced<T: Copy, R>(values: &[T], fence: Fence, body: impl FnOnce(&mut [T]) -> R) -> R {
    use libc::{MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};

    /// A multiple of any page size.
    const PAGE: usize = 64 << 10;
    let bytes = size_of_val(values);
    let open = (bytes + 1).next_multiple_of(PAGE);
    // SAFETY: the slice lies in the accessible middle of a fresh mapping, and ends before that does.
    unsafe {
        let mapping = libc::mmap(std::ptr::null_mut(), open + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
        assert_ne!(mapping, MAP_FAILED);
        assert_eq!(libc::mprotect(mapping.byte_add(PAGE), open, PROT_READ | PROT_WRITE), 0);
        let start = match fence {
            Fence::Before => mapping.byte_add(PAGE).cast::<T>(),
            Fence::After => mapping.byte_add(PAGE + open - bytes).cast::<T>(),
        };
        start.copy_from_nonoverlapping(values.as_ptr(), values.len());
        let result = body(std::slice::from_raw_parts_mut(start, values.len()));
        assert_eq!(libc::munmap(mapping, open + 2 * PAGE), 0);
        result
    }
}

#[cfg(not(unix))]
pub(super) fn fenced<T: Copy, R>(values: &[T], _: Fence, body: impl FnOnce(&mut [T]) -> R) -> R {
    body(&mut values.to_vec())
}
