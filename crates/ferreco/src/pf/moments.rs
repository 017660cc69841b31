//! The moments of the clusters, from the stage that topological clustering has for given ones.

use arrow_array::ArrayRef;
use ferreco_core::Jagged;
use ferreco_pf::{Clusters, Config, Hits};
use ferreco_topo::Moment;

use super::cells::depth_name;
use crate::calorimeter::Rows;
use crate::cells::table::column_of;
use crate::topo::{Joined, Measurer};
use crate::{Output, Result, StageClock, Table, numbers};

/// The columns of a cell table that moments take as they are.
pub(super) const COLUMNS: [&str; 10] = ["x", "y", "z", "eta", "phi", "deta", "dphi", "dr", "dz", "volume"];

/// What measures the clusters, if the configuration asks for that.
pub(super) fn prepare(table: &Table, rows: Rows, config: &Config) -> Result<Option<Measurer>> {
    let Some(measuring) = config.measuring() else { return Ok(None) };
    let mut cells = Output::default();
    COLUMNS.into_iter().filter_map(|name| Some((name, table.column(name)?))).for_each(|(name, column)| {
        cells.add(name, column.clone());
    });
    let depths = table.column(depth_name(config)).cloned();
    cells.add("sampling", depths.unwrap_or_else(|| numbers(vec![0u16; table.rows()])));
    // CMS's presets do not read the noise. Only the significances depend on it.
    let noise = table.column("noise").filter(|_| config.noise_multiples.is_some());
    cells.add("noise", noise.cloned().unwrap_or_else(|| numbers(vec![1.0f32; table.rows()])));
    let links = table.lists::<i32>("neighbours")?;
    let links = links.all().map_err(|fault| table.blame(fault))?;
    let without_gaps = |row| links.row(row).iter().filter_map(|&other| u32::try_from(other).ok());
    cells.add("neighbours", column_of(Jagged::from_iter((0..links.len()).map(without_gaps))));

    let lack = |moment| {
        use Moment::*;
        match moment {
            SIGNIFICANCE | CELL_SIGNIFICANCE | CELL_SIG_SAMPLING if noise.is_none() => {
                Some("the preset `generic` and a `noise`")
            }
            ENG_BAD_CELLS | N_BAD_CELLS | N_BAD_CELLS_CORR | BAD_CELLS_CORR_E | BADLARQ_FRAC | AVG_LAR_Q
            | AVG_TILE_Q | ENG_BAD_HV_CELLS | N_BAD_HV_CELLS => {
                Some("the state of the readout, which only `topo` reads; give it these clusters")
            }
            _ => None,
        }
    };
    Measurer::new(&table.holding(cells.into_batch()), rows, &measuring, !config.moments.is_empty(), lack).map(Some)
}

/// The columns for the `clusters` that were found in these `hits`, of some events of a `table`.
pub(super) fn measure(
    measurer: &Measurer,
    table: &Table,
    hits: &[Hits],
    clusters: &Clusters,
    clock: &mut StageClock,
) -> Result<Vec<(String, ArrayRef)>> {
    let mut joined = Joined::default();
    for (index, &seed) in clusters.seed.iter().enumerate() {
        let fractions = &clusters.fractions[clusters.cells.range(index)];
        let members = clusters.cells[index].iter().copied().zip(fractions.iter().copied());
        // Sums are taken from the seed, which a cluster can lose to others under `share_seeds`.
        joined.push(members.chain([(seed, 0.0)]));
    }
    let events = hits.iter().zip(clusters.events.windows(2)).map(|(&Hits { cell, energy, time }, ends)| {
        let of_event = ends[0] as usize..ends[1] as usize;
        let hits = ferreco_topo::Hits { cell, energy, time, ..Default::default() };
        (hits, joined.clusters(of_event.clone(), Some(&clusters.seed[of_event])))
    });
    measurer.measure(table, events, clock)
}
