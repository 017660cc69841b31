//! The fields of a cell's identifier, as DD4hep describes them and podio stores that: `system:5,side:-2,layer:19:9`.

use crate::{Error, Invalid, Result, Table};

/// Where podio keeps the encoding of a collection, after that one's name.
pub const STORED: &str = "__CellIDEncoding";

/// Some bits of an identifier.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    offset: u32,
    width: u32,
    is_signed: bool,
}

impl Field {
    /// The field of this `name`, if the `encoding` has one. A field is `name:width` and follows the one before it, or
    /// `name:offset:width`. A negative width stands for a signed number.
    pub fn named(name: &str, encoding: &str) -> Result<Option<Self>, String> {
        let mut next = 0;
        let mut used = 0u64;
        let mut found = None;
        for text in encoding.split(',').map(str::trim) {
            let mut parts = text.split(':').map(str::trim);
            let own_name = parts.next().unwrap_or_default();
            let (offset, width) = match parts.map(str::parse::<i8>).collect::<Result<Vec<_>, _>>().as_deref() {
                Ok(&[width]) if width != 0 => (next, width),
                Ok(&[offset, width]) if offset >= 0 && width != 0 => (offset as u32, width),
                _ => return Err(format!("`{text}` is neither NAME:WIDTH nor NAME:OFFSET:WIDTH")),
            };
            let field = Self { offset, width: width.unsigned_abs().into(), is_signed: width < 0 };
            next = offset + field.width;
            if next > u64::BITS || used & field.mask() != 0 {
                return Err(format!("`{text}` overlaps another field or reaches beyond 64 bits"));
            }
            used |= field.mask();
            found = found.or((own_name == name).then_some(field));
        }
        Ok(found)
    }

    /// The field `layer` of an encoding that the user has stated under this `key`, who means it to have one.
    pub fn stated_layer(key: &str, encoding: &str) -> Result<Self> {
        let field =
            Self::named("layer", encoding).and_then(|field| field.ok_or("no field is called `layer`".to_owned()));
        field.map_err(|problem| Error::usage(format_args!("configuration: `{key}`: {problem}")))
    }

    /// The field `layer` of the encoding that the metadata of some `events` have for a `collection`, if they do.
    pub fn stored_layer(events: &Table, collection: &str) -> Result<Option<Self>> {
        let key = format!("{collection}{STORED}");
        let Some(encoding) = events.batch.schema_ref().metadata().get(&key) else { return Ok(None) };
        Self::named("layer", encoding).map_err(|problem| {
            let problem = format_args!("has the stored encoding `{encoding}`, in which {problem}");
            events.blame(Invalid::column(&format!("{collection}.cellID"), problem))
        })
    }

    fn mask(self) -> u64 {
        u64::MAX >> (u64::BITS - self.width) << self.offset
    }

    /// Its value in an identifier.
    pub fn of(self, id: u64) -> i64 {
        let at_top = id << (u64::BITS - self.offset - self.width);
        let down = u64::BITS - self.width;
        if self.is_signed { at_top.cast_signed() >> down } else { (at_top >> down).cast_signed() }
    }
}

#[test]
fn fields_follow_each_other_or_state_their_offset() {
    let value = |name, id| Field::named(name, "system:5, side:-2,layer:19:9,x:32:-16,y:-16").unwrap().unwrap().of(id);
    let id = 0xfffe_0003_0000_0000 | 37 << 19 | 0b11 << 5 | 20;
    assert_eq!(["system", "side", "layer", "x", "y"].map(|name| value(name, id)), [20, -1, 37, 3, -2]);
    assert_eq!(Field::named("layer", "all:64"), Ok(None));
    for bad in ["", "layer", "layer:0", "layer:x", "a:5,layer:4:3", "layer:60:5", "layer:-1:4", "layer:100"] {
        assert!(Field::named("layer", bad).is_err(), "{bad}");
    }
}
