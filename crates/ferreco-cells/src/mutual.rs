//! From the cells that each cell has found to links that hold both ways, in little more memory than the links take.

use ferreco_core::{Invalid, Jagged};

use crate::links::check_total;

/// Some cells, and those that each of them has found.
#[derive(Default)]
pub struct Findings {
    pub rows: Vec<u32>,
    pub others: Jagged<u32>,
}

/// The ascending list of each of so many `rows`, in which a cell also has those that have found it.
pub fn lists(rows: usize, all: Vec<Findings>) -> Result<Jagged<u32>, Invalid> {
    check_total(all.iter().map(|findings| findings.others.values.len()).sum::<usize>() / 2)?;
    let mut lists = by_row(rows, all);
    let lacking = unreturned(&lists);
    check_total((lists.values.len() + lacking.len()) / 2)?;
    insert(&mut lists, &lacking);
    Ok(lists)
}

/// A cell may be in several findings, whose lists have nothing in common.
fn by_row(rows: usize, all: Vec<Findings>) -> Jagged<u32> {
    let mut offsets = vec![0; rows + 1];
    for Findings { rows, others } in &all {
        rows.iter().zip(others.rows()).for_each(|(&row, others)| offsets[row as usize] += others.len() as u32);
    }
    // Each offset is first the end of its row, and moves to the start as that is filled.
    for row in 0..rows {
        offsets[row + 1] += offsets[row];
    }
    let mut lists = Jagged { values: vec![0; offsets[rows] as usize], offsets };
    for Findings { rows, others } in all {
        for (&row, others) in rows.iter().zip(others.rows()) {
            let start = &mut lists.offsets[row as usize];
            *start -= others.len() as u32;
            lists.values[*start as usize..][..others.len()].copy_from_slice(others);
        }
    }
    for row in 0..rows {
        let range = lists.range(row);
        lists.values[range].sort_unstable();
    }
    lists
}

/// Each cell and one that lists it but is not in its list, ascending.
fn unreturned(lists: &Jagged<u32>) -> Vec<(u32, u32)> {
    // The rows ascend, and so does each list, so a list is read only once.
    let mut unread = lists.offsets.clone();
    let mut lacking = Vec::new();
    for (row, others) in (0..).zip(lists.rows()) {
        for &other in others {
            let rest = &lists.values[unread[other as usize] as usize..lists.offsets[other as usize + 1] as usize];
            let passed = rest.iter().take_while(|&&listed| listed < row).count();
            let is_returned = rest.get(passed) == Some(&row);
            unread[other as usize] += passed as u32 + u32::from(is_returned);
            if !is_returned {
                lacking.push((other, row));
            }
        }
    }
    lacking.sort_unstable();
    lacking
}

/// Adds each of the ascending entries to its row. The lists move back in place, from the last one on.
fn insert(lists: &mut Jagged<u32>, mut entries: &[(u32, u32)]) {
    lists.values.reserve_exact(entries.len());
    lists.values.resize(lists.values.len() + entries.len(), 0);
    for row in (0..lists.len()).rev() {
        let old = lists.range(row);
        let added = entries.iter().rev().take_while(|entry| entry.0 as usize == row).count();
        let (earlier, own) = entries.split_at(entries.len() - added);
        let new = old.start + earlier.len()..old.end + entries.len();
        lists.values.copy_within(old.clone(), new.start);
        lists.offsets[row + 1] = new.end as u32;
        if added > 0 {
            let list = &mut lists.values[new];
            list[old.len()..].iter_mut().zip(own).for_each(|(value, entry)| *value = entry.1);
            list.sort_unstable();
        }
        entries = earlier;
    }
}
