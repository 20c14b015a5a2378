//! Links an ELF object into a flat image that runs at any multiple of [`ALIGNMENT`].
//!
//! The code refers only to itself and to its constant pools, relative to the program counter. So every relocation can be
//! resolved here, from offsets in the image.

use object::{Architecture, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionKind, elf};
use rustc_hash::FxHashMap;
use terrace_core::Result;
use terrace_runtime::ALIGNMENT;

use crate::machine::failure;

/// Appends an object's code and constants to an image. Returns where the symbol `entry` lies in that.
pub(super) fn append(object: &[u8], entry: &str, image: &mut Vec<u8>) -> Result<usize> {
    let file = object::File::parse(object).map_err(failure)?;
    let is_loaded = |section: &object::Section| matches!(section.kind(), SectionKind::Text | SectionKind::ReadOnlyData);
    let mut starts = FxHashMap::default();
    for section in file.sections().filter(is_loaded) {
        if section.align() > ALIGNMENT as u64 {
            return Err(failure(format_args!("its code asks for an alignment of {}", section.align())));
        }
        image.resize(image.len().next_multiple_of(ALIGNMENT), 0);
        starts.insert(section.index(), image.len());
        image.extend_from_slice(section.data().map_err(failure)?);
    }

    let offset_of = |symbol: object::Symbol| match symbol.section_index().and_then(|section| starts.get(&section)) {
        Some(start) => Ok(start + symbol.address() as usize),
        None => {
            Err(failure(format_args!("its code needs `{}`, which is not in it", symbol.name().unwrap_or_default())))
        }
    };
    for section in file.sections().filter(is_loaded) {
        for (offset, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                return Err(failure("its code has a relocation without a symbol"));
            };
            let target = offset_of(file.symbol_by_index(symbol).map_err(failure)?)? as i64 + relocation.addend();
            let place = starts[&section.index()] + offset as usize;
            let word = image[place..].first_chunk_mut().expect("a relocation lies in its section");
            let resolve = if file.architecture() == Architecture::Aarch64 { resolve_aarch64 } else { resolve_x86 };
            let resolved = resolve(r_type, u32::from_le_bytes(*word), place as i64, target);
            *word = resolved
                .ok_or_else(|| failure(format_args!("a relocation of type {r_type} cannot be resolved")))?
                .to_le_bytes();
        }
    }
    offset_of(file.symbol_by_name(entry).ok_or_else(|| failure("its code has no entry"))?)
}

fn resolve_x86(kind: u32, _: u32, place: i64, target: i64) -> Option<u32> {
    matches!(kind, elf::R_X86_64_PC32 | elf::R_X86_64_PLT32).then(|| signed_field(target - place, 32))?
}

/// An address comes in two parts: a page from `adrp`, and twelve bits in the instruction that uses it. An image need not
/// start at a page, so `adrp` becomes `adr`, of the same multiple of 4096 counted from the image's start.
fn resolve_aarch64(kind: u32, instruction: u32, place: i64, target: i64) -> Option<u32> {
    const PAGE: i64 = 4096;
    const PAGE_FLAG: u32 = 1 << 31;
    let low_bits = |scale: u32| instruction | ((target % PAGE) as u32 >> scale) << 10;
    Some(match kind {
        elf::R_AARCH64_ADR_PREL_PG_HI21 => {
            let distance = signed_field(target - target % PAGE - place, 21)?;
            instruction & !PAGE_FLAG | (distance & 3) << 29 | (distance >> 2) << 5
        }
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => low_bits(0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => low_bits(1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => low_bits(2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC => low_bits(3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => low_bits(4),
        elf::R_AARCH64_PREL32 => signed_field(target - place, 32)?,
        _ => return None,
    })
}

/// The low bits of a number, if they hold all of it.
fn signed_field(value: i64, bits: u32) -> Option<u32> {
    matches!(value >> (bits - 1), 0 | -1).then_some((value & ((1 << bits) - 1)) as u32)
}

#[cfg(test)]
mod tests {
    use inkwell::context::Context;
    use inkwell::memory_buffer::MemoryBuffer;

    use super::*;
    use crate::machine::Machine;

    fn link(triple: &str, function: &str, image: &mut Vec<u8>) -> Result<usize> {
        let (context, text) = (Context::create(), format!("{function}\0"));
        let module =
            context.create_module_from_ir(MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "test"));
        append(&Machine::new(triple, "generic", "")?.object(&module.unwrap())?, "f", image)
    }

    #[test]
    fn aarch64_code_reaches_its_constant_pool() {
        let mut image = vec![0; 5000];
        let function = "define <2 x i64> @f() nounwind { ret <2 x i64> <i64 123456789, i64 987654321> }";
        let start = link("aarch64-unknown-linux-gnu", function, &mut image).unwrap();

        let [adr, ldr] = [start, start + 4].map(|at| u32::from_le_bytes(*image[at..].first_chunk().unwrap()));
        assert_eq!((adr & 0x9F00_0000, ldr & 0xFFC0_0000), (0x1000_0000, 0x3DC0_0000), "`adr`, and `ldr` of a vector");
        let distance = ((adr << 8) as i32 >> 13 << 2) | (adr >> 29 & 3) as i32;
        let pool = start.strict_add_signed(distance as isize) + (ldr >> 10 & 0xFFF) as usize * 16;
        assert_eq!(image[pool..][..16], [123_456_789_i64, 987_654_321].map(i64::to_le_bytes).concat());
    }

    #[test]
    fn a_call_of_the_c_library_is_an_error() {
        let function = "define double @f(double %x) nounwind { %y = frem double 1.0, %x ret double %y }";
        let error = link("x86_64-unknown-linux-gnu", function, &mut Vec::new()).unwrap_err();
        assert!(error.message().contains("needs `fmod`"), "{error}");
    }
}
