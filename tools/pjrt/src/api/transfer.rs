//! Arrays from the host's memory, and back to it.

use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::{ptr, slice};

use terrace::{Element, ViewMut};

use super::convention::{Handle, Out, Slice, Unused, functions, items};
use super::event::{Event, Signal};
use super::layout::{Described, row_major};
use super::memory::Memory;
use super::types::BufferType;
use crate::array::{Array, Elements, Shape};
use crate::error::{Error, Result};
use crate::gpu;

/// Memory is shared only at XLA's alignment. Most of NumPy's arrays lack it, so programs count on getting a copy of those.
const SHARED_ALIGNMENT: usize = 64;

/// A smaller array is copied sooner than the framework is told that it has its memory back.
const MIN_SHARED_BYTES: usize = 4096;

/// Memory of the framework's, and how to give it back.
struct Loan<F: FnMut()> {
    start: *const u8,
    length: usize,
    end: F,
}

// SAFETY: the memory is only read, and PJRT lets any thread end a loan.
unsafe impl<F: FnMut()> Send for Loan<F> {}
// SAFETY: as above.
unsafe impl<F: FnMut()> Sync for Loan<F> {}

impl<F: FnMut()> AsRef<[u8]> for Loan<F> {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the framework keeps the memory alive until the loan ends.
        unsafe { items(self.start, self.length) }
    }
}

impl<F: FnMut()> Drop for Loan<F> {
    fn drop(&mut self) {
        (self.end)();
    }
}

/// Copies an array between two layouts, given by their strides in bytes.
///
/// # Safety
/// Each side is valid for all the elements that its strides reach, and the two do not overlap.
unsafe fn copy(source: *const u8, from: &[i64], target: *mut u8, to: &[i64], shape: &[i64], width: usize) {
    let [outer @ .., size] = shape else {
        // SAFETY: the caller's.
        return unsafe { ptr::copy_nonoverlapping(source, target, width) };
    };
    let (source_step, target_step) = (from[outer.len()], to[outer.len()]);
    if *size == 1 || [source_step, target_step] == [width as i64; 2] {
        // SAFETY: the last dimension is contiguous on both sides, so it counts as one wide element.
        return unsafe { copy(source, from, target, to, outer, width * *size as usize) };
    }
    for position in 0..shape[0] {
        let source = source.wrapping_offset((position * from[0]) as isize);
        let target = target.wrapping_offset((position * to[0]) as isize);
        // SAFETY: these are rows of the two arrays. A constant width makes the copy of an element one move.
        unsafe {
            match (outer.is_empty(), width) {
                (true, 4) => ptr::copy_nonoverlapping(source, target, 4),
                (true, 8) => ptr::copy_nonoverlapping(source, target, 8),
                _ => copy(source, &from[1..], target, &to[1..], &shape[1..], width),
            }
        }
    }
}

/// An array that lies in the framework's memory.
struct Foreign<'a> {
    start: *const u8,
    element: Element,
    shape: &'a [i64],
    strides: Shape,
}

impl Foreign<'_> {
    fn byte_count(&self) -> usize {
        self.shape.iter().product::<i64>() as usize * self.element.bytes()
    }

    /// Whether compiled code can read it where it lies. NumPy's booleans may be any bytes, so they never can.
    fn is_usable(&self, alignment: usize) -> bool {
        let dense = row_major(self.element, self.shape);
        let is_row_major = (0..self.shape.len()).all(|d| self.shape[d] == 1 || self.strides[d] == dense[d]);
        is_row_major && self.start.addr().is_multiple_of(alignment) && self.element != Element::I1
    }

    fn lent(&self, end: impl FnMut() + 'static) -> Elements {
        Elements::Lent(Box::new(Loan { start: self.start, length: self.byte_count(), end }))
    }

    fn copied(&self) -> Result<Elements> {
        let &Self { start, element, shape, ref strides } = self;
        Elements::filled(element, shape, |bytes| {
            if !bytes.is_empty() {
                // SAFETY: the framework vouches for its array, and the bytes are those of a new one of that shape.
                unsafe { copy(start, strides, bytes.as_mut_ptr(), &row_major(element, shape), shape, element.bytes()) }
            }
        })
    }

    fn array(&self, memory: &Option<Handle<Memory>>, elements: Elements) -> Result<Box<Array>> {
        Array::on_device(self.element, self.shape, Memory::chosen(memory), elements)
    }
}

/// Copies an array to the host, in the layout that these strides give.
///
/// # Safety
/// The target has room for the array in that layout, and the array is not empty.
unsafe fn bring(array: &Array, target: *mut u8, strides: &[i64]) -> Result {
    let (element, shape, elements) = (array.element, &array.shape, array.elements()?);
    let dense = row_major(element, shape);
    let downloaded;
    let source = match elements.bytes() {
        Some(bytes) => bytes,
        None if *strides == *dense && target.addr().is_multiple_of(element.bytes()) => {
            // SAFETY: the caller's promise.
            let room = unsafe { slice::from_raw_parts_mut(target, array.byte_count()) };
            let source = elements.view(element, shape)?;
            let filled = ViewMut::from_bytes(element, shape, room).and_then(|mut room| room.assign(source));
            return filled.map_err(Error::of_device);
        }
        None => {
            downloaded = elements.view(element, shape)?.to_tensor().map_err(Error::of_device)?;
            downloaded.bytes().unwrap_or_default()
        }
    };
    // SAFETY: the caller's promise, and the source holds the whole array.
    unsafe { copy(source.as_ptr(), &dense, target, strides, shape, element.bytes()) };
    Ok(())
}

functions! {
    fn from_host(
        _client: Unused,
        start: *const u8,
        ty: BufferType,
        shape: Slice<i64>,
        strides: Slice<i64>,
        semantics: c_int,
        _device: Unused,
        memory: Option<Handle<Memory>>,
        _layout: Unused,
        returned: Out<Box<Event>>,
        array: Out<Box<Array>>,
    ) {
        const FIRST_ZERO_COPY_SEMANTICS: c_int = 2;
        let element = ty.element()?;
        let strides = if strides.is_empty() { row_major(element, shape) } else { Shape::from_slice(strides) };
        let host = Foreign { start: *start, element, shape, strides };
        let is_shared = *semantics >= FIRST_ZERO_COPY_SEMANTICS
            && host.byte_count() >= MIN_SHARED_BYTES
            && host.is_usable(SHARED_ALIGNMENT);
        // A loan to a GPU ends as soon as the elements are on their way.
        if is_shared || gpu().is_some() && host.is_usable(element.bytes()) {
            let signal = Arc::new(Signal::default());
            returned.set(Box::new(Event::Pending(signal.clone())));
            array.set(host.array(memory, host.lent(move || signal.set()))?);
        } else {
            array.set(host.array(memory, host.copied()?)?);
            returned.set(Event::done());
        }
    }

    /// The array of another library, through DLPack.
    fn view(
        _client: Unused,
        start: *const u8,
        shape: Slice<i64>,
        ty: BufferType,
        layout: Option<Handle<Described>>,
        _device: Unused,
        release: Option<extern "C" fn(*const u8, *mut c_void)>,
        argument: *mut c_void,
        _stream: isize,
        array: Out<Box<Array>>,
        memory: Option<Handle<Memory>>,
    ) {
        let (start, release, argument, element) = (*start, *release, *argument, ty.element()?);
        let end = move || release.into_iter().for_each(|release| release(start, argument));
        let host = Foreign { start, element, shape, strides: Described::strides(layout, element, shape)? };
        if host.is_usable(element.bytes()) {
            array.set(host.array(memory, host.lent(end))?);
        } else {
            array.set(host.array(memory, host.copied()?)?);
            end();
        }
    }

    fn zeros(
        _client: Unused,
        shape: Slice<i64>,
        ty: BufferType,
        _layout: Unused,
        _device: Unused,
        memory: Option<Handle<Memory>>,
        array: Out<Box<Array>>,
    ) {
        let element = ty.element()?;
        let elements = Elements::filled(element, shape, |bytes| bytes.fill(0))?;
        array.set(Array::on_device(element, shape, Memory::chosen(memory), elements)?)
    }

    /// Without a target, it only asks for the size.
    fn to_host(array: Handle<Array>, layout: Option<Handle<Described>>, target: *mut u8, room: usize, done: Out<Box<Event>>) {
        let Array { element, ref shape, .. } = **array;
        if target.is_null() {
            *room = array.byte_count();
        } else if *room < array.byte_count() {
            return Err(Error::invalid(format!("the array has {} bytes, but there is room for {room}", array.byte_count())));
        } else if array.byte_count() > 0 {
            let strides = Described::strides(layout, element, shape)?;
            // SAFETY: the target has room for the array, in the layout that the framework has chosen for it.
            unsafe { bring(array, *target, &strides) }?;
        }
        done.set(Event::done())
    }
}
