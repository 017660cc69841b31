//! A short cut for CSV as programs write it: one line of names, and then numbers between commas. It takes one pass and
//! gives the table that the general reader would. That one reads any other file, and names its faults.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Schema};

use super::dialect::Dialect;
use super::{named_indices, text};
use crate::files::Columns;
use crate::numbers;
use crate::table::Renames;

/// The whole text is held in memory, so a longer one is left to the general reader, which takes it in blocks.
const MOST_BYTES: u64 = 1 << 27;

/// A column that is whole until it meets a number that is not.
enum Numbers {
    Whole(Vec<i64>),
    Real(Vec<f64>),
}

impl Numbers {
    fn push(&mut self, field: &str) -> Option<()> {
        match self {
            Self::Real(values) => values.push(field.parse().ok()?),
            Self::Whole(values) => match field.parse() {
                Ok(value) => values.push(value),
                // It may be an identifier of 64 bits, which must not be rounded.
                Err(_) if field.bytes().all(|byte| byte.is_ascii_digit()) => return None,
                Err(_) => {
                    *self = Self::Real(values.iter().map(|&value| value as f64).collect());
                    return self.push(field);
                }
            },
        }
        Some(())
    }

    fn finish(self) -> ArrayRef {
        match self {
            Self::Whole(values) => numbers(values),
            Self::Real(values) => numbers(values),
        }
    }
}

/// These `columns` of a file, if it is so plain and has any of them.
pub(in crate::files) fn read_plain(path: &Path, columns: Columns, renames: &Renames) -> Option<RecordBatch> {
    let bytes = text::start(path, MOST_BYTES).ok().filter(|bytes| (bytes.len() as u64) < MOST_BYTES)?;
    let text =
        str::from_utf8(&bytes).ok().filter(|text| !['"', '#', '\0'].into_iter().any(|mark| text.contains(mark)))?;
    let header = &text[..=text.find('\n')?];
    let names = Dialect::of(header.as_bytes()).filter(|dialect| dialect.delimiter == b',')?.names;
    let named = named_indices(&names).ok()?;
    let field = |&index: &usize| Field::new(&names[index], DataType::Null, true);
    let wanted = columns.indices(&Schema::new(Vec::from_iter(named.iter().map(field))), renames);
    let mut filled = Vec::from_iter(names.iter().map(|_| None));
    wanted.iter().for_each(|&column| filled[named[column]] = Some(Numbers::Whole(Vec::new())));
    for line in text[header.len()..].lines() {
        fill(&mut filled, line)?;
    }
    let columns = names.iter().zip(filled).filter_map(|(name, column)| Some((name, column?.finish())));
    let (fields, columns): (Vec<_>, _) =
        columns.map(|(name, column)| (Field::new(name, column.data_type().clone(), true), column)).unzip();
    RecordBatch::try_new(Arc::new(Schema::new(fields)), columns).ok()
}

/// Adds a line that has exactly one field for each column.
fn fill(columns: &mut [Option<Numbers>], line: &str) -> Option<()> {
    let mut start = 0;
    for column in columns {
        let rest = line.as_bytes().get(start..)?;
        let end = start + rest.iter().position(|&byte| byte == b',').unwrap_or(rest.len());
        if let Some(column) = column {
            column.push(&line[start..end])?;
        }
        start = end + 1;
    }
    (start > line.len()).then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::open;

    fn read_both_ways(text: &str) -> (Option<RecordBatch>, Option<RecordBatch>) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table.csv");
        std::fs::write(&path, text).unwrap();
        let general = open(&path).ok().and_then(|file| {
            let columns = Columns::All.indices(&file.schema(), &Renames::default());
            let rows = file.rows();
            (file.chunks(columns, 0..rows, 1).next()?.load)().ok()
        });
        (read_plain(&path, Columns::All, &Renames::default()), general)
    }

    #[test]
    fn the_short_cut_gives_what_the_general_reader_does() {
        for text in ["id,x\n1,2\n3,-4.5e-1\n", "id,x\r\n504403295704449793,1.234\r\n", ",id,x\n0,1,2\n1,3,inf"] {
            let (plain, general) = read_both_ways(text);
            assert!(plain.is_some(), "{text}");
            assert_eq!(plain, general);
        }
    }

    #[test]
    fn it_leaves_all_else_to_that_reader() {
        let rows = ["1", "1,2,3", "1,", "1,two", "\n1,2", "#1,2", "\"1\",2", "1, 2", "18446744073709551615,2"];
        for text in rows
            .map(|row| format!("id,x\n{row}\n"))
            .into_iter()
            .chain(["id;x\n1;2,5\n", "id,x\r1,2\r"].map(str::to_owned))
        {
            assert_eq!(read_both_ways(&text).0, None, "{text}");
        }
    }
}
