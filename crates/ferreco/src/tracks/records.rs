//! What the metadata of a table records.

use crate::{Error, Result, Table};

/// The text under this name with our prefix, and that under the bare name.
fn spellings<'a>(table: &'a Table, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let metadata = table.batch.schema_ref().metadata();
    [metadata.get(&format!("ferreco.{name}")), metadata.get(name)].into_iter().flatten().map(|text| text.trim())
}

/// The value under this name, with or without our prefix. `problem` is said of a text that `parse` makes nothing of.
pub fn record<T: PartialEq>(
    table: &Table,
    name: &str,
    parse: impl Fn(&str) -> Option<T>,
    problem: &str,
) -> Result<Option<T>> {
    let mut texts = spellings(table, name);
    let Some(text) = texts.next() else { return Ok(None) };
    let value = parse(text).ok_or_else(|| bad_record(table, name, problem))?;
    match texts.find(|other| parse(other).as_ref() != Some(&value)) {
        Some(other) => Err(bad_record(table, name, &format!("and also as `{other}`"))),
        None => Ok(Some(value)),
    }
}

pub fn bad_record(table: &Table, name: &str, problem: &str) -> Error {
    let text = spellings(table, name).next().unwrap_or_default();
    table.refusal(format_args!("records `{name}` as `{text}`, {problem}"))
}
