//! How a CSV file is written: what parts its fields and its lines, and where its header is.

use std::cmp::Reverse;
use std::io::BufRead;

use super::records::{Record, Records};
use super::value::Value;

/// The header is among this many first records.
const LEADING_RECORDS: usize = 100;

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub delimiter: u8,
    terminator: u8,
    /// The number of records before the header.
    pub before_header: usize,
}

impl Dialect {
    /// The one under which a line near the `start` of a file looks most like a header.
    pub fn of(start: &[u8]) -> Option<Self> {
        let terminator = if start.contains(&b'\n') { b'\n' } else { b'\r' };
        let candidates = [b'\t', b';', b','].into_iter().flat_map(|delimiter| {
            let mut reader = Records::new(start, delimiter, terminator);
            let records = Vec::from_iter(std::iter::from_fn(|| reader.read().ok()?.cloned()).take(LEADING_RECORDS));
            (0..records.len()).filter_map(move |place| {
                Some((
                    (likeness(&records[place..])?, Reverse(place)),
                    Self { delimiter, terminator, before_header: place },
                ))
            })
        });
        candidates.max_by_key(|(rank, _)| *rank).map(|(_, dialect)| dialect)
    }

    pub fn records<R: BufRead>(self, source: R) -> Records<R> {
        Records::new(source, self.delimiter, self.terminator)
    }
}

/// How much the first record looks like a header, if it holds several names and nothing else. Unlike most titles, a
/// header is as wide as the record after it.
fn likeness(records: &[Record]) -> Option<(bool, usize)> {
    let mut names = records[0].names();
    names.retain(|name| !name.is_empty());
    let fits = records[1..].iter().find(|next| next.has_content()).is_none_or(|next| next.width == records[0].width);
    let are_names = names.len() > 1 && names.iter().all(|name| Value::parse(name) == Value::Text);
    are_names.then_some((fits, names.len()))
}
