//! Compares the same events of two results.

use std::collections::BTreeMap;

use super::pairing::{Object, Pairing, pair};
use super::{Comparison, Difference, Severity};
use crate::layout::Layout;
use ferreco::Role;
use ferreco::{Invalid, Kind, Result, Table};
use ferreco_io::table::{AnyColumn, Entry, Item, Lists, NestedLists};

const SIDES: [&str; 2] = ["first", "second"];

/// Both results of something that can fail.
fn both<T, E>([first, second]: [Result<T, E>; 2]) -> Result<[T; 2], E> {
    Ok([first?, second?])
}

/// The objects of one result: clusters, tracks, or the parts that they were made from.
struct Collection<'a> {
    table: &'a Table,
    column: &'a str,
    members: NestedLists<u32>,
    seeds: Option<Lists<i64>>,
}

impl<'a> Collection<'a> {
    fn new(table: &'a Table, column: &'a str, has_seeds: bool) -> Result<Self> {
        let seeds = has_seeds.then(|| table.lists("seed")).transpose()?;
        Ok(Self { table, column, members: table.nested_lists(column)?, seeds })
    }

    fn objects(&self, row: usize) -> Result<Vec<Object>> {
        let read = || -> Result<_, Invalid> {
            let members = self.members.row(row)?;
            let seeds = self.seeds.as_ref().map(|all| all.row(row)).transpose()?;
            Invalid::check_length("seed", seeds.map_or(members.len(), <[_]>::len), self.column, members.len())?;
            let object = |index| {
                let mut members = members.row(index).to_vec();
                members.sort_unstable();
                Object { seed: seeds.map(|seeds| seeds[index]), members }
            };
            Ok((0..members.len()).map(object).collect())
        };
        read().map_err(|fault| self.table.blame_event(row, fault))
    }
}

/// A column that both results have.
struct Shared<'a> {
    name: &'a str,
    role: Role,
    columns: [AnyColumn; 2],
}

struct Batch<'a> {
    comparison: &'a mut Comparison,
    kind: Kind,
    event: u64,
}

pub(super) fn compare(comparison: &mut Comparison, tables: [&Table; 2], first_event: u64) -> Result<()> {
    let kind = comparison.kind;
    // Tracks that another program found from hits have no seeds.
    let has_seeds = kind == Kind::Pf || (kind == Kind::Tracks && tables.iter().all(|table| table.has("seed")));
    let main = both(tables.map(|table| Collection::new(table, kind.members(), has_seeds)))?;
    let mut shared = Vec::new();
    let mut parts = Vec::new();
    for name in tables[0].batch.schema_ref().fields().iter().map(|field| field.name().as_str()) {
        let columns = tables.map(|table| table.batch.column_by_name(name));
        let [Some(first), Some(second)] = columns else { continue };
        let is_one_sided = |row| first.is_null(row) != second.is_null(row);
        if (0..first.len()).any(is_one_sided) && !comparison.partly_stored.iter().any(|noted| noted == name) {
            comparison.partly_stored.push(name.to_owned());
        }
        match (kind.role(name), [first, second].map(AnyColumn::new)) {
            _ if name == kind.members() => {}
            _ if comparison.options.ignore.iter().any(|ignored| ignored == name) => comparison.leave_out(name),
            (Role::Parts, _) => parts.push(both(tables.map(|table| Collection::new(table, name, false)))?),
            (role @ (Role::Object | Role::Shares | Role::Event), [Some(first), Some(second)]) => {
                shared.push(Shared { name, role, columns: [first, second] });
            }
            _ => comparison.leave_out(name),
        }
    }
    for row in 0..tables[0].rows() {
        let mut batch = Batch { comparison, kind, event: first_event + row as u64 };
        let objects = both(main.each_ref().map(|side| side.objects(row)))?;
        let sizes = shared.iter().find(|column| column.name == kind.size());
        let sizes = [0, 1].map(|side| sizes.and_then(|sizes| sizes.columns[side].row(row)));
        let sizes = sizes.map(|sizes| Vec::from_iter(sizes.into_iter().flat_map(Item::entries)));
        let pairing = batch.pair_up(None, &objects, &sizes);
        for column in &shared {
            batch.compare_column(column, row, &main, &pairing.same)?;
        }
        for part in parts.iter().filter(|part| part.iter().all(|side| side.members.is_stored(row))) {
            let objects = both(part.each_ref().map(|side| side.objects(row)))?;
            batch.pair_up(Some(part[0].column), &objects, &Default::default());
        }
    }
    comparison.events += tables[0].rows() as u64;
    Ok(())
}

impl Batch<'_> {
    /// Pairs the clusters or tracks, or else the objects in the column `part`, and notes those that differ.
    fn pair_up(&mut self, part: Option<&str>, objects: &[Vec<Object>; 2], sizes: &[Vec<Entry>; 2]) -> Pairing {
        let Self { kind, event, .. } = *self;
        let pairing = pair([&objects[0], &objects[1]], kind == Kind::Pf && part.is_none());
        let noun = part.map_or(kind.object().to_owned(), |column| format!("{column} entry"));
        let differing = pairing.alike.len() + pairing.alone[0].len() + pairing.alone[1].len();
        let tally = self.comparison.tally(part.unwrap_or(&format!("{noun}s")), None);
        tally.compared += (pairing.same.len() + differing) as u64;
        tally.differing += differing as u64;

        let size = |side: usize, index: usize| sizes[side].get(index).map(|size| size.number().abs());
        let weight = |side: usize, index: usize| size(side, index).unwrap_or(objects[side][index].members.len() as f64);
        let describe = |side: usize, index: usize| {
            let Object { seed, members } = &objects[side][index];
            let seed = seed.filter(|&seed| seed >= 0).map(|seed| format!("seed {seed}"));
            let size = sizes[side].get(index).map(|size| format!("{} {size}", kind.size()));
            let unit = if members.len() == 1 { kind.members().trim_end_matches('s') } else { kind.members() };
            let facts = Vec::from_iter([format!("{} {unit}", members.len())].into_iter().chain(seed).chain(size));
            format!("{noun} {index} of the {} ({})", SIDES[side], facts.join(", "))
        };
        let severity = |severity| if part.is_some() { Severity::Part } else { severity };
        for (side, indices) in pairing.alone.iter().enumerate() {
            for &index in indices {
                let text = || format!("{} has no counterpart", describe(side, index));
                self.comparison.note(Difference::new(severity(Severity::Missing), weight(side, index), event), text);
            }
        }
        for &([first, second], shared) in &pairing.alike {
            let text = || format!("{} shares {shared} with {}", describe(0, first), describe(1, second));
            self.comparison.note(Difference::new(severity(Severity::Changed), weight(0, first), event), text);
        }
        pairing
    }

    fn compare_column(
        &mut self,
        column: &Shared,
        row: usize,
        main: &[Collection; 2],
        pairs: &[[usize; 2]],
    ) -> Result<()> {
        // A reference may store a bulky column for only some events.
        let [Some(first), Some(second)] = column.columns.each_ref().map(|side| side.row(row)) else { return Ok(()) };
        let members = both(main.each_ref().map(|side| side.members.row(row)))?;
        let items = [first, second].map(|side| Vec::from_iter(side.items()));
        let fits = [0, 1].map(|side| items[side].len() == members[side].len());
        if column.role == Role::Event || !first.is_list() || fits != [true; 2] {
            self.compare_entries(column, None, first.entries(), second.entries());
            return Ok(());
        }
        for &indices in pairs {
            let [first, second] = [0, 1].map(|side| items[side][indices[side]]);
            if Some(column.name) != self.kind.shares() {
                self.compare_entries(column, Some(indices), first.entries(), second.entries());
                continue;
            }
            // A cell that a cluster does not list has no share in it.
            let mut shares = BTreeMap::<u32, [f64; 2]>::new();
            for (side, item) in [first, second].into_iter().enumerate() {
                let cells = members[side].row(indices[side]);
                let entries = item.entries();
                Invalid::check_length(column.name, entries.len(), "cells", cells.len())
                    .map_err(|fault| main[side].table.blame_event(row, fault))?;
                cells
                    .iter()
                    .zip(entries)
                    .for_each(|(&cell, share)| shares.entry(cell).or_default()[side] += share.number());
            }
            let [first, second] = [0, 1].map(|side| shares.values().map(move |shares| Entry::Number(shares[side])));
            self.compare_entries(column, Some(indices), first, second);
        }
        Ok(())
    }

    /// Counts one object's, or the event's, values in a column as agreeing only if all of them do.
    fn compare_entries<'e>(
        &mut self,
        column: &Shared,
        indices: Option<[usize; 2]>,
        first: impl ExactSizeIterator<Item = Entry<'e>>,
        second: impl ExactSizeIterator<Item = Entry<'e>>,
    ) {
        let name = column.name;
        let lengths = [first.len(), second.len()];
        let tally = self.comparison.tally(name, Some(column.columns.iter().any(|side| side.is_real)));
        let mut worst = (if lengths[0] == lengths[1] { 1.0 } else { f64::INFINITY }, None);
        for (first, second) in first.zip(second).filter(|_| lengths[0] == lengths[1]) {
            let (gap, excess) = tally.tolerance.unwrap_or_default().measure(name, first, second);
            tally.largest = tally.largest.max(gap);
            if excess > worst.0 {
                worst = (excess, Some((first, second)));
            }
        }
        tally.compared += 1;
        if worst.0 > 1.0 {
            tally.differing += 1;
            let text = || {
                let object =
                    indices.map(|[first, second]| format!("{} {first} (second: {second}): ", self.kind.object()));
                let values = worst.1.map(|(first, second)| format!("is {first} against {second}"));
                let values = values.unwrap_or_else(|| format!("has {} entries against {}", lengths[0], lengths[1]));
                format!("{}{name} {values}", object.unwrap_or_default())
            };
            let severity = if indices.is_some() { Severity::Value } else { Severity::Count };
            self.comparison.note(Difference::new(severity, worst.0, self.event), text);
        }
    }
}
