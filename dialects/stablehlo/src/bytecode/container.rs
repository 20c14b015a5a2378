//! The tables of a file of bytecode. Everything else refers to their entries by position.

use super::Outcome;
use super::cursor::Cursor;

const MAGIC: &[u8] = b"ML\xEFR";
const PRODUCER: &str = "StableHLO_v";

/// The versions of the bytecode itself, by what each brought.
pub(super) mod since {
    pub(crate) const DIALECT_VERSIONS: u64 = 1;
    pub(crate) const REGION_SECTIONS: u64 = 2;
    pub(crate) const USE_LIST_ORDERS: u64 = 3;
    pub(crate) const OPTIONAL_LOCATIONS: u64 = 4;
    pub(crate) const PROPERTIES: u64 = 5;
    pub(crate) const NEWEST: u64 = 6;
}

/// The sections' numbers. The others hold resources, which VHLO does not use.
pub(super) mod section {
    pub(crate) const STRINGS: u8 = 0;
    pub(crate) const DIALECTS: u8 = 1;
    pub(crate) const ENTRIES: u8 = 2;
    pub(crate) const ENTRY_SIZES: u8 = 3;
    pub(crate) const OPS: u8 = 4;
    pub(crate) const PROPERTIES: u8 = 8;
    pub(crate) const COUNT: usize = 9;
}

/// An attribute or a type that is not yet decoded.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub(super) encoding: Encoding<'a>,
    pub(super) data: Cursor<'a>,
}

/// How an entry is written. Each dialect has an encoding of its own, and falls back on text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding<'a> {
    Builtin,
    Vhlo,
    Other(&'a str),
    Text,
}

pub(super) struct Container<'a> {
    pub(super) size: usize,
    pub(super) version: u64,
    pub(super) stablehlo_version: [i64; 3],
    strings: Vec<Cursor<'a>>,
    /// The dialect and the name of each kind of op.
    pub(super) op_names: Vec<(&'a str, &'a str)>,
    pub(super) attributes: Vec<Entry<'a>>,
    pub(super) types: Vec<Entry<'a>>,
    /// The attributes that ops declare, in an order that only the op knows.
    pub(super) properties: Vec<Cursor<'a>>,
    pub(super) ops: Cursor<'a>,
}

/// The versions of the bytecode and of StableHLO.
fn header(file: &mut Cursor) -> Outcome<(u64, [i64; 3])> {
    let wrong = file.malformed("this is not a portable artifact of StableHLO");
    if file.take(MAGIC.len() as u64)?.rest() != MAGIC {
        return Err(wrong);
    }
    let (version, producer) = (file.unsigned()?, file.terminated()?);
    let numbers = producer.strip_prefix(PRODUCER).and_then(|dotted| {
        dotted.split('.').map(|number| number.parse().ok()).collect::<Option<Vec<i64>>>()?.try_into().ok()
    });
    Ok((version, numbers.ok_or(wrong)?))
}

impl<'a> Container<'a> {
    pub(super) fn read(bytes: &'a [u8]) -> Outcome<Self> {
        let mut file = Cursor::new(bytes);
        let (version, stablehlo_version) = header(&mut file)?;
        if version > since::NEWEST {
            let problem = format!("the bytecode has version {version}, and Terrace reads up to {}", since::NEWEST);
            return Err(file.malformed(problem));
        }

        let mut sections = [None; section::COUNT];
        while !file.is_empty() {
            let start = file;
            let (number, contents) = file.section()?;
            match sections.get_mut(usize::from(number)) {
                Some(slot @ None) => *slot = Some(contents),
                _ => return Err(start.malformed(format!("section {number} is unknown or given twice"))),
            }
        }
        let required = |number: u8| {
            sections[usize::from(number)].ok_or_else(|| file.malformed(format!("section {number} is missing")))
        };

        let mut container = Self {
            size: bytes.len(),
            version,
            stablehlo_version,
            strings: strings(required(section::STRINGS)?)?,
            op_names: Vec::new(),
            attributes: Vec::new(),
            types: Vec::new(),
            properties: match sections[usize::from(section::PROPERTIES)] {
                Some(mut properties) if !properties.is_empty() => properties.list(Cursor::blob)?,
                _ => Vec::new(),
            },
            ops: required(section::OPS)?,
        };
        let dialects = container.read_names(required(section::DIALECTS)?)?;
        container.read_entries(&dialects, required(section::ENTRY_SIZES)?, required(section::ENTRIES)?)?;
        Ok(container)
    }

    /// The string that the next integer refers to.
    pub(super) fn string(&self, data: &mut Cursor) -> Outcome<Cursor<'a>> {
        Ok(self.strings[data.index(&self.strings, "string")?])
    }

    /// The name of a dialect or an op, and the flag that goes with it from some version on.
    fn name(&self, data: &mut Cursor, flagged_since: u64) -> Outcome<(&'a str, bool)> {
        const MAX_LENGTH: usize = 256;
        let (index, flag) = if self.version >= flagged_since { data.flagged()? } else { (data.unsigned()?, false) };
        let name = self.strings[data.within(index, &self.strings, "string")?];
        if name.rest().len() > MAX_LENGTH {
            return Err(name.malformed("the name of an op or a dialect is too long"));
        }
        Ok((name.text()?, flag))
    }

    /// Reads the names of the ops, and returns those of the dialects.
    fn read_names(&mut self, mut data: Cursor<'a>) -> Outcome<Vec<&'a str>> {
        let dialects = data.list(|data| {
            let (name, has_version) = self.name(data, since::DIALECT_VERSIONS)?;
            if has_version {
                data.section()?;
            }
            Ok(name)
        })?;
        if self.version >= since::OPTIONAL_LOCATIONS {
            self.op_names.reserve(data.count()?);
        }
        while !data.is_empty() {
            let dialect = dialects[data.index(&dialects, "dialect")?];
            for _ in 0..data.count()? {
                self.op_names.push((dialect, self.name(&mut data, since::PROPERTIES)?.0));
            }
        }
        Ok(dialects)
    }

    /// Cuts `data` into the attributes and then the types, by sizes that come in runs of one dialect.
    fn read_entries(&mut self, dialects: &[&'a str], mut sizes: Cursor<'a>, mut data: Cursor<'a>) -> Outcome<()> {
        let (attributes, types) = (sizes.count()?, sizes.count()?);
        let mut entries = Vec::with_capacity(attributes + types);
        while !sizes.is_empty() {
            let own = match dialects[sizes.index(dialects, "dialect")?] {
                "builtin" => Encoding::Builtin,
                "vhlo" => Encoding::Vhlo,
                other => Encoding::Other(other),
            };
            for _ in 0..sizes.count()? {
                let (size, is_encoded) = sizes.flagged()?;
                entries.push(Entry { encoding: if is_encoded { own } else { Encoding::Text }, data: data.take(size)? });
            }
        }
        if entries.len() != attributes + types {
            return Err(sizes.malformed(format!("expected the sizes of {attributes} attributes and {types} types")));
        }
        self.types = entries.split_off(attributes);
        self.attributes = entries;
        Ok(())
    }
}

/// The lengths come first, last to first. Each counts the zero after its string.
fn strings(mut data: Cursor) -> Outcome<Vec<Cursor>> {
    let lengths = data.list(Cursor::unsigned)?;
    let string = |length: u64| data.take(length)?.take(length.wrapping_sub(1));
    let strings = lengths.into_iter().rev().map(string).collect::<Outcome<_>>()?;
    data.finish().map(|()| strings)
}
