//! Finds the fault of a cell table whose links have vanished, as they do if its widths are halved or in cm.

use std::collections::BTreeMap;

use ferreco_core::{JaggedRef, UnionFind};

use super::links::{Linked, are_listed, columns};
use super::{Links, table};
use crate::{Argument, Error, Invalid, Kind, Result};

/// A sampling may have a cell at each end of the detector, and then none that touches another.
const MOST_CELLS_APART: usize = 2;
/// From a grid of 3 by 3 on, a sampling is a layer of cells, and not a few counters.
pub const FEWEST_CELLS_OF_A_LAYER: usize = 9;
/// A sampling of strips has one row of them, or one at each end of the detector.
const MOST_ROWS_OF_STRIPS: usize = 2;

impl Linked {
    /// The error for a run that needs links, if they have vanished.
    pub fn refusal(&self, kind: Kind) -> Result<Option<Error>> {
        Ok(self.vanished(kind)?.map(|fault| self.table.blame(fault)))
    }

    /// The fault of a table whose cells should be linked, and are not.
    pub fn vanished(&self, kind: Kind) -> Result<Option<Invalid>> {
        self.without_links(kind)?.map_or_else(|| self.linked_in_rows(), |fault| Ok(Some(fault)))
    }

    /// The fault of a sampling whose cells touch in one direction only, as they do if one of their widths is too small.
    fn linked_in_rows(&self) -> Result<Option<Invalid>> {
        let table = &self.table;
        if self.source != Links::Derive || self.knows_gaps || !table.has("neighbours") {
            return Ok(None);
        }
        #[derive(Default)]
        struct Tally {
            cells: usize,
            groups: usize,
            /// Whether some cell has more neighbours in its sampling than one in a row has.
            has_fork: bool,
        }
        let samplings = table::samplings(table)?;
        let links = table.lists::<u32>("neighbours")?;
        let links = links.all()?;
        let within = |row: usize| {
            let samplings = &samplings;
            links.row(row).iter().filter(move |&&other| samplings[other as usize] == samplings[row])
        };
        let mut tallies = BTreeMap::<u16, Tally>::new();
        for (row, &sampling) in samplings.iter().enumerate() {
            let tally = tallies.entry(sampling).or_default();
            tally.cells += 1;
            tally.has_fork = tally.has_fork || within(row).count() > 2;
        }
        tallies.retain(|_, tally| tally.cells >= FEWEST_CELLS_OF_A_LAYER && !tally.has_fork);
        if tallies.is_empty() {
            return Ok(None);
        }
        let mut groups = UnionFind::default();
        groups.reset(table.rows());
        (0..table.rows()).for_each(|row| within(row).for_each(|&other| _ = groups.join(row as u32, other)));
        for (_, sampling) in (0..).zip(samplings.iter()).filter(|&(row, _)| groups.find(row) == row) {
            tallies.entry(*sampling).and_modify(|tally| tally.groups += 1);
        }
        let is_in_rows = |tally: &Tally| tally.groups > MOST_ROWS_OF_STRIPS;
        Ok(tallies.iter().find(|(_, tally)| is_in_rows(tally)).map(|(sampling, Tally { groups, .. })| {
            self.too_small(&format!("the cells of sampling {sampling} form {groups} separate rows"))
        }))
    }

    fn too_small(&self, problem: &str) -> Invalid {
        let size = ["dx", "hexagon_width"].into_iter().find(|name| self.table.has(name)).unwrap_or("deta");
        let problem = format_args!("{problem}, since they do not touch; all sizes are full widths, lengths in mm");
        Invalid::column(size, problem).advise("if the gaps are real", Argument::key("cells.gap", "WIDTHS"))
    }

    /// The fault of a table, or of a sampling, that has no links at all.
    fn without_links(&self, kind: Kind) -> Result<Option<Invalid>> {
        let table = &self.table;
        if table.rows() < 2 || !are_listed(table) {
            return Ok(None);
        }
        let samplings = table::samplings(table)?;
        let mut has_any = false;
        let mut is_linked_within = vec![false; table.rows()];
        for name in columns().into_iter().filter(|name| table.has(name)) {
            // Derived links are read as they are, since a copy of them may take gigabytes.
            has_any |= if self.source == Links::Derive {
                note_links(table.lists::<u32>(name)?.all()?, &samplings, &mut is_linked_within)
            } else {
                let lists = table.lists::<i64>(name)?;
                note_links(lists.all().map_err(|fault| table.blame(fault))?, &samplings, &mut is_linked_within)
            };
        }
        let mut by_sampling = BTreeMap::<u16, (usize, bool)>::new();
        for (&sampling, is_linked) in samplings.iter().zip(is_linked_within) {
            let (cells, has_links) = by_sampling.entry(sampling).or_default();
            *cells += 1;
            *has_links |= is_linked;
        }
        let unlinked = Vec::from_iter(by_sampling.iter().filter(|(_, (_, has_links))| !has_links));
        let Some((sampling, (cells, _))) = unlinked.iter().max_by_key(|(_, (cells, _))| cells) else { return Ok(None) };
        let is_derived = self.source == Links::Derive;
        let problem = if !has_any && (kind == Kind::Topo || *cells > 1) {
            "no cell has a neighbour".to_owned()
        } else if unlinked.len() == by_sampling.len() && *cells > MOST_CELLS_APART {
            "no cell has a neighbour in its own sampling".to_owned()
        } else if is_derived && *cells >= FEWEST_CELLS_OF_A_LAYER {
            format!("none of the {cells} cells of sampling {sampling} has a neighbour in it")
        } else {
            return Ok(None);
        };
        let derive = Argument::key("cells.neighbours", "\"derive\"");
        Ok(Some(match self.source {
            Links::Derive => self.too_small(&problem),
            _ if self.dropped > 0 => {
                let problem = format_args!("{problem}, since {} links name no identifier of the table", self.dropped);
                Invalid::column("neighbours", problem).advise("for rows", Argument::key("cells.neighbours", "\"rows\""))
            }
            _ => Invalid::column("neighbours", problem).advise("to go by the cells' sizes", derive),
        }))
    }
}

/// Notes each cell that these `lists` link within its sampling, and says whether they link any two cells.
fn note_links<T: Copy + Into<i64>>(lists: JaggedRef<T>, samplings: &[u16], is_linked_within: &mut [bool]) -> bool {
    let mut has_any = false;
    for (row, &sampling) in samplings.iter().enumerate() {
        let others = lists.row(row).iter().map(|&other| other.into());
        let mut others = others.filter(|&other| other != -1 && other != row as i64).peekable();
        has_any |= others.peek().is_some();
        // A link to no row is a fault of its own.
        is_linked_within[row] |=
            others.any(|other| samplings.get(other as usize).is_none_or(|&there| there == sampling));
    }
    has_any
}
