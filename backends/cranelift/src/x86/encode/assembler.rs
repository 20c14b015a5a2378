//! From a mnemonic and its operands to bytes.
//!
//! A mnemonic has many encodings, for each width and kind of operand. iced-x86 knows them all, so the assembler offers
//! it each in turn, and remembers which one it took.

use std::fmt::Write;

use iced_x86::{Code, Encoder, FastFormatter, Instruction, Mnemonic, OpKind, Register};
use regalloc2::PReg;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_fork::Lazy;

use crate::x86::Isa;
use crate::x86::function::{GENERAL, VECTOR};

/// An operand with its registers assigned.
#[derive(Clone, Copy, Debug)]
pub(super) enum Argument {
    Register(Register),
    /// The base, the index and its scale, the displacement, and the bytes. With `rip`, the displacement is from the
    /// start of the code.
    Memory(Register, (Register, u8), i32, u8),
    Immediate(i64),
    /// A place in the code.
    Target(usize),
    /// A mask, and whether the other lanes become zero.
    Mask(Register, bool),
}

/// The kind of an argument, and what else about it mostly decides the encoding.
type Shape = (u8, u8);

impl Argument {
    pub(super) fn at(base: Register, displacement: i32, bytes: usize) -> Self {
        Self::Memory(base, (Register::None, 1), displacement, bytes as u8)
    }

    fn shape(self, here: usize) -> Shape {
        match self {
            Self::Register(register) => {
                (0, register.size() as u8 + u8::from(register.number() >= 16) + 128 * u8::from(register.is_gpr()))
            }
            Self::Memory(.., bytes) => (1, bytes),
            Self::Immediate(value) => {
                (2, u8::from(i8::try_from(value).is_ok()) + u8::from(i32::try_from(value).is_ok()))
            }
            Self::Target(target) => (3, u8::from(target <= here && here - target <= 126)),
            Self::Mask(..) => (4, 0),
        }
    }
}

impl From<Register> for Argument {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

/// The name of a register for an instruction on so many bytes.
pub(super) fn named(register: PReg, bytes: usize) -> Register {
    let number = register.hw_enc() as u32;
    number
        + match (register.class(), bytes) {
            // `ah` to `bh` come before the others.
            (GENERAL, 1) if number >= 4 => Register::AH,
            (GENERAL, 1) => Register::AL,
            (GENERAL, 2) => Register::AX,
            (GENERAL, 4) => Register::EAX,
            (GENERAL, _) => Register::RAX,
            (VECTOR, ..=16) => Register::XMM0,
            (VECTOR, 32) => Register::YMM0,
            (VECTOR, _) => Register::ZMM0,
            _ => Register::K0,
        }
}

/// Every encoding, by mnemonic. Making the first encoder builds iced-x86's own tables, which a fork must not cut short either.
static CODES: Lazy<Vec<Code>> = Lazy::new(|| {
    drop(Encoder::new(64));
    // `ret` has no operand by which to tell its other forms from the 64-bit one.
    let mut codes: Vec<_> =
        Code::values().filter(|&code| code.mnemonic() != Mnemonic::Ret || code == Code::Retnq).collect();
    codes.sort_by_cached_key(|code| code.mnemonic());
    codes
});

/// Builds the tables on another thread, while the passes run. They take as long as all of those do for a small program.
pub(crate) fn prepare() {
    // Without a thread, the first assembler builds them.
    let _ = std::thread::Builder::new().spawn(|| CODES.len());
}

/// An encoding, and how it holds its immediate.
type Form = (Code, OpKind);

pub(in crate::x86) struct Assembler {
    pub(super) isa: Isa,
    pub(super) bytes: Vec<u8>,
    pub(super) listing: Option<String>,
    encoder: Encoder,
    forms: FxHashMap<(Mnemonic, SmallVec<[Shape; 5]>), Form>,
}

impl Assembler {
    pub(in crate::x86) fn new(isa: Isa) -> Self {
        let _: &[Code] = &CODES;
        Self { isa, bytes: Vec::new(), listing: None, encoder: Encoder::new(64), forms: FxHashMap::default() }
    }

    pub(super) fn put(&mut self, mnemonic: Mnemonic, arguments: &[Argument]) {
        let instruction = self.put_unlisted(mnemonic, arguments);
        if let Some(listing) = &mut self.listing {
            listing.push_str("  ");
            let mut formatter = FastFormatter::new();
            formatter.options_mut().set_space_after_operand_separator(true);
            formatter.options_mut().set_use_hex_prefix(true);
            formatter.format(&instruction, listing);
            listing.push('\n');
        }
    }

    /// Adds a line to the listing, if there is one.
    pub(super) fn note(&mut self, line: std::fmt::Arguments) {
        if let Some(listing) = &mut self.listing {
            writeln!(listing, "{line}").expect("a string takes any text");
        }
    }

    pub(super) fn put_unlisted(&mut self, mnemonic: Mnemonic, arguments: &[Argument]) -> Instruction {
        let key = (mnemonic, arguments.iter().map(|argument| argument.shape(self.bytes.len())).collect());
        if let Some(instruction) = self.forms.get(&key).copied().and_then(|form| self.try_form(form, arguments)) {
            return instruction;
        }
        // The shortest immediate comes first, and so do the encodings that need no AVX-512.
        for kind in immediate_kinds(arguments) {
            for code in codes_of(mnemonic) {
                if let Some(instruction) = self.try_form((code, kind), arguments) {
                    self.forms.insert(key, (code, kind));
                    return instruction;
                }
            }
        }
        panic!("{:?} has no {mnemonic:?} that takes {arguments:?}", self.isa)
    }

    fn try_form(&mut self, (code, immediate): Form, arguments: &[Argument]) -> Option<Instruction> {
        const EVEX_PREFIX: u8 = 0x62;
        let instruction = instruction(code, immediate, arguments)?;
        let start = self.bytes.len();
        self.encoder.set_buffer(std::mem::take(&mut self.bytes));
        let outcome = self.encoder.encode(&instruction, start as u64);
        self.bytes = self.encoder.take_buffer();
        // The encoder passes over a mask that an encoding has no room for.
        let is_evex = self.bytes.get(start) == Some(&EVEX_PREFIX);
        let suits = if is_evex { self.isa == Isa::Avx512 } else { !instruction.has_op_mask() };
        if outcome.is_err() || !suits {
            self.bytes.truncate(start);
            return None;
        }
        Some(instruction)
    }

    /// Pads the code to a multiple of some bytes, with instructions that do nothing.
    pub(super) fn align(&mut self, bytes: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0F, 0x1F, 0],
            &[0x0F, 0x1F, 0x40, 0],
            &[0x0F, 0x1F, 0x44, 0, 0],
            &[0x66, 0x0F, 0x1F, 0x44, 0, 0],
            &[0x0F, 0x1F, 0x80, 0, 0, 0, 0],
            &[0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0],
        ];
        let end = self.bytes.len().next_multiple_of(bytes);
        while self.bytes.len() < end {
            self.bytes.extend(NOPS[(end - self.bytes.len()).min(NOPS.len()) - 1]);
        }
    }
}

fn codes_of(mnemonic: Mnemonic) -> impl Iterator<Item = Code> {
    let first = CODES.partition_point(|code| code.mnemonic() < mnemonic);
    CODES[first..].iter().copied().take_while(move |code| code.mnemonic() == mnemonic)
}

/// The ways to hold the immediate among some arguments, from the shortest. Without one, any will do.
fn immediate_kinds(arguments: &[Argument]) -> impl Iterator<Item = OpKind> {
    let value = arguments
        .iter()
        .find_map(|argument| if let Argument::Immediate(value) = argument { Some(*value) } else { None });
    let kinds: [(OpKind, std::ops::RangeInclusive<i64>); 8] = [
        (OpKind::Immediate8to64, -128..=127),
        (OpKind::Immediate8to32, -128..=127),
        (OpKind::Immediate8to16, -128..=127),
        (OpKind::Immediate8, -128..=255),
        (OpKind::Immediate16, i16::MIN.into()..=u16::MAX.into()),
        (OpKind::Immediate32to64, i32::MIN.into()..=i32::MAX.into()),
        (OpKind::Immediate32, i32::MIN.into()..=u32::MAX.into()),
        (OpKind::Immediate64, i64::MIN..=i64::MAX),
    ];
    let fitting = kinds.into_iter().filter(move |(_, range)| value.is_none_or(|value| range.contains(&value)));
    fitting.map(|(kind, _)| kind).take(if value.is_some() { usize::MAX } else { 1 })
}

/// The instruction, unless the encoding has other operands than these, as far as the encoder would not notice.
fn instruction(code: Code, immediate: OpKind, arguments: &[Argument]) -> Option<Instruction> {
    let mut instruction = Instruction::with(code);
    let mut count = 0;
    for &argument in arguments {
        let kind = match argument {
            Argument::Mask(mask, zeroes) => {
                instruction.set_op_mask(mask);
                instruction.set_zeroing_masking(zeroes);
                continue;
            }
            Argument::Register(register) => {
                instruction.try_set_op_register(count, register).ok()?;
                OpKind::Register
            }
            Argument::Memory(base, (index, scale), displacement, bytes) => {
                if instruction.memory_size().size() != bytes.into() {
                    return None;
                }
                instruction.set_memory_base(base);
                instruction.set_memory_index(index);
                instruction.set_memory_index_scale(scale.into());
                instruction.set_memory_displacement64(i64::from(displacement) as u64);
                instruction.set_memory_displ_size(u32::from(displacement != 0 || base == Register::RIP));
                OpKind::Memory
            }
            Argument::Immediate(_) => immediate,
            Argument::Target(target) => {
                instruction.set_near_branch64(target as u64);
                OpKind::NearBranch64
            }
        };
        instruction.try_set_op_kind(count, kind).ok()?;
        if let Argument::Immediate(value) = argument {
            instruction.try_set_immediate_i64(count, value).ok()?;
        }
        count += 1;
    }
    (count == instruction.op_count()).then_some(instruction)
}
