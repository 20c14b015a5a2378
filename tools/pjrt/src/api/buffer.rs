//! `PJRT_Buffer`.

use std::sync::Arc;

use super::convention::{Handle, Out, Slice, Unused, functions};
use super::event::Event;
use super::memory::{MEMORIES, Memory};
use super::types::BufferType;
use crate::array::{Array, Elements};
use crate::error::Result;

/// A copy has memory of its own, so that it can be donated.
fn copy(array: &Array, memory: usize) -> Result<Box<Array>> {
    let source = array.elements()?;
    let elements = Elements::filled(array.element, &array.shape, |bytes| bytes.copy_from_slice(source.bytes()))?;
    Ok(Box::new(Array::new(array.element, &array.shape, memory, Ok(Arc::new(elements)))))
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

    fn ready_event(array: Handle<Array>, event: Out<Box<Event>>) {
        event.set(Box::new(Event::Ready(array.elements().map(drop))))
    }

    fn address(array: Handle<Array>, address: Out<*const u8>) {
        address.set(array.elements()?.bytes().as_ptr())
    }

    fn add_view(array: Handle<Array>) {
        array.add_view()?
    }

    fn remove_view(array: Handle<Array>) {
        array.remove_view()?
    }
}
