//! The integers, lists and sections that bytecode is made of.

use super::{Failure, Outcome};

/// The bytes that remain of some part of a file.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    /// Where they start in the file.
    offset: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(file: &'a [u8]) -> Self {
        Self { bytes: file, offset: 0 }
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        self.bytes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    #[cold]
    pub(super) fn malformed(&self, problem: impl Into<String>) -> Failure {
        Failure::Malformed { offset: self.offset, problem: problem.into() }
    }

    /// Fails unless all has been read.
    pub(super) fn finish(&self) -> Outcome<()> {
        if self.is_empty() { Ok(()) } else { Err(self.malformed("there is more data than expected")) }
    }

    pub(super) fn take(&mut self, length: u64) -> Outcome<Self> {
        let parts = usize::try_from(length).ok().and_then(|length| self.bytes.split_at_checked(length));
        let (taken, rest) = parts.ok_or_else(|| self.malformed("the data ends too early"))?;
        let part = Self { bytes: taken, offset: self.offset };
        *self = Self { bytes: rest, offset: self.offset + taken.len() };
        Ok(part)
    }

    pub(super) fn byte(&mut self) -> Outcome<u8> {
        Ok(self.take(1)?.bytes[0])
    }

    /// An integer of one to nine bytes. The first has as many trailing zeros as there are bytes after it.
    pub(super) fn unsigned(&mut self) -> Outcome<u64> {
        let first = self.byte()?;
        if first & 1 == 1 {
            return Ok(u64::from(first >> 1));
        }
        let further = first.trailing_zeros();
        let mut word = [0; 16];
        word[0] = first;
        word[1..=further as usize].copy_from_slice(self.take(further.into())?.bytes);
        Ok((u128::from_le_bytes(word) >> (further + 1).min(8)) as u64)
    }

    /// An integer with its sign in the lowest bit.
    pub(super) fn signed(&mut self) -> Outcome<i64> {
        let (magnitude, is_negative) = self.flagged()?;
        Ok(if is_negative { !magnitude } else { magnitude } as i64)
    }

    /// An integer with a flag in the lowest bit.
    pub(super) fn flagged(&mut self) -> Outcome<(u64, bool)> {
        self.unsigned().map(|bits| (bits >> 1, bits & 1 == 1))
    }

    /// The length of a list whose items follow. Each takes a byte or more, which bounds what is allocated for them.
    pub(super) fn count(&mut self) -> Outcome<usize> {
        let count = self.unsigned()?;
        if count > self.bytes.len() as u64 {
            return Err(self.malformed(format!("there is no room for {count} items")));
        }
        Ok(count as usize)
    }

    pub(super) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
        (0..self.count()?).map(|_| item(self)).collect()
    }

    /// A position in a table of `what`.
    pub(super) fn index<T>(&mut self, table: &[T], what: &str) -> Outcome<usize> {
        let index = self.unsigned()?;
        self.within(index, table, what)
    }

    /// Checks a position that was just read.
    pub(super) fn within<T>(&self, index: u64, table: &[T], what: &str) -> Outcome<usize> {
        if index >= table.len() as u64 {
            return Err(self.malformed(format!("there is no {what} {index}")));
        }
        Ok(index as usize)
    }

    /// Some bytes, after their length.
    pub(super) fn blob(&mut self) -> Outcome<Self> {
        let length = self.unsigned()?;
        self.take(length)
    }

    /// Text that ends in a zero.
    pub(super) fn terminated(&mut self) -> Outcome<&'a str> {
        let length = self.bytes.iter().position(|&byte| byte == 0).unwrap_or(self.bytes.len());
        let text = self.take(length as u64)?.text()?;
        self.byte().map(|_| text)
    }

    /// All that remains, as text.
    pub(super) fn text(&self) -> Outcome<&'a str> {
        str::from_utf8(self.bytes).map_err(|_| self.malformed("a name is not UTF-8"))
    }

    /// A section's number and contents.
    pub(super) fn section(&mut self) -> Outcome<(u8, Self)> {
        const IS_ALIGNED: u8 = 0x80;
        let (number, length) = (self.byte()?, self.unsigned()?);
        if number & IS_ALIGNED != 0 {
            let alignment = self.unsigned()?;
            if !alignment.is_power_of_two() {
                return Err(self.malformed(format!("the alignment {alignment} is not a power of two")));
            }
            self.take((self.offset as u64).wrapping_neg() % alignment)?;
        }
        Ok((number & !IS_ALIGNED, self.take(length)?))
    }
}
