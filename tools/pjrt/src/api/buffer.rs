//! `PJRT_Buffer`.

use super::convention::{Handle, Out, Slice, Unused, functions};
use super::event::Event;
use super::memory::{MEMORIES, Memory};
use super::types::BufferType;
use crate::array::{Array, Elements};
use crate::error::{Error, Result};
use crate::gpu;

/// A copy has memory of its own, so that it can be donated.
fn copy(array: &Array, memory: usize) -> Result<Box<Array>> {
    let source = array.elements()?;
    let elements = match &*source {
        Elements::Resident(tensor) => Elements::Resident(tensor.clone()),
        _ => Elements::filled(array.element, &array.shape, |bytes| {
            bytes.copy_from_slice(source.bytes().unwrap_or_default());
        })?,
    };
    Array::on_device(array.element, &array.shape, memory, elements)
}

functions! {
    fn destroy(array: Option<Box<Array>>) {
        drop(array.take())
    }

    fn element_type(array: Handle<Array>, ty: Out<BufferType>) {
        ty.set(BufferType::of(array.element))
    }

    fn dimensions(array: Handle<Array>, shape: Out<Slice<i64>>) {
        shape.set(Slice::of(&array.shape))
    }

    fn dynamic_dimensions(_array: Unused, dimensions: Out<Slice<usize>>) {
        dimensions.set(Slice::of(&[]))
    }

    fn byte_count(array: Handle<Array>, count: Out<usize>) {
        count.set(array.byte_count())
    }

    fn memory(array: Handle<Array>, memory: Out<&'static Memory>) {
        memory.set(MEMORIES[array.memory])
    }

    fn delete(array: Handle<Array>) {
        array.delete()
    }

    fn is_deleted(array: Handle<Array>, is_deleted: Out<bool>) {
        is_deleted.set(array.is_deleted())
    }

    fn copy_to_device(array: Handle<Array>, _device: Unused, made: Out<Box<Array>>) {
        made.set(copy(array, 0)?)
    }

    fn copy_to_memory(array: Handle<Array>, memory: Handle<Memory>, made: Out<Box<Array>>) {
        made.set(copy(array, memory.number)?)
    }

    fn is_on_cpu(_array: Unused, answer: Out<bool>) {
        answer.set(gpu().is_none())
    }

    /// The framework asks for it only when it is about to wait.
    fn ready_event(array: Handle<Array>, event: Out<Box<Event>>) {
        event.set(Box::new(Event::Ready(array.elements().and_then(|elements| elements.wait()))))
    }

    fn address(array: Handle<Array>, address: Out<*const u8>) {
        let start = array.elements()?.bytes().map(<[u8]>::as_ptr);
        address.set(start.ok_or_else(|| Error::unimplemented("an array on the GPU does not give its address"))?)
    }

    fn add_view(array: Handle<Array>) {
        array.add_view()?
    }

    fn remove_view(array: Handle<Array>) {
        array.remove_view()?
    }
}
