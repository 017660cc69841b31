//! The moments of clusters that another algorithm has just found.

use arrow_array::{ArrayRef, UInt32Array};
use ferreco_core::Pool;
use ferreco_io::table::{items_of, with_items};
use ferreco_topo::{Clusters, Config, Detector, Event, GivenClusters, Hits, Moment, Workspace};

use super::needs::{self, Contents};
use super::{cells, columns};
use crate::calorimeter::Rows;
use crate::{Error, Result, StageClock, Table};

/// Measures given clusters, and leaves them in their order.
pub(crate) struct Measurer {
    detector: Detector,
    names_moments: bool,
    workspaces: Pool<Workspace>,
    #[cfg(feature = "gpu")]
    gpu: Option<ferreco_topo::OnGpu>,
}

impl Measurer {
    /// `lack` says what else, if anything, the other algorithm lacks for a moment. With `names_moments` such a moment
    /// is refused, and without it left out.
    pub fn new(
        table: &Table,
        rows: Rows,
        config: &Config,
        names_moments: bool,
        lack: impl Fn(Moment) -> Option<&'static str>,
    ) -> Result<Self> {
        let contents = Contents::of(table, rows)?;
        let moments = needs::possible(&config.moments, names_moments, |moment| {
            let is_density = [Moment::FIRST_ENG_DENS, Moment::SECOND_ENG_DENS].contains(&moment);
            let volume = (is_density && !table.has("volume")).then_some("a `volume`");
            lack(moment).or(volume).or_else(|| contents.lack(moment, config))
        })?;
        let detector = cells::prepare(table, &Config { moments, ..config.clone() })?;
        contents.check_keys(config, &config.preset.config(), &detector.config().moments)?;
        Ok(Self {
            detector,
            names_moments,
            workspaces: Pool::default(),
            #[cfg(feature = "gpu")]
            gpu: None,
        })
    }

    #[cfg(feature = "gpu")]
    pub fn use_gpu(&mut self, gpu: &crate::Gpu) -> Result<()> {
        self.gpu = Some(ferreco_topo::OnGpu::new(gpu, &self.detector)?);
        Ok(())
    }

    /// The columns for some events of a `table`, which have passed the other algorithm's checks.
    pub fn measure<'a>(
        &'a self,
        table: &Table,
        events: impl Iterator<Item = (Hits<'a>, GivenClusters<'a>)>,
        clock: &mut StageClock,
    ) -> Result<Vec<(String, ArrayRef)>> {
        let is_unknown = |moment: Moment| moment == Moment::SECOND_TIME && !table.has("time");
        let moments = &self.detector.config().moments;
        if self.names_moments && table.rows() > 0 && moments.iter().copied().any(is_unknown) {
            return Err(needs::missing(table, "time", "the moment SECOND_TIME"));
        }
        let events = events.map(|(hits, given)| Event::new(&self.detector, hits)?.starting_from(given));
        let clusters = self.run(&events.collect::<Result<Vec<_>, _>>()?, clock)?;
        let order = as_given(&clusters);
        let known = moments.iter().filter(|&&moment| !is_unknown(moment));
        let output = columns::output(&self.detector, clusters, known, Vec::new());
        let names = Vec::from_iter(columns::measured().map(|column| column.name));
        let measured = output.columns.into_iter().filter(|(name, _)| names.contains(&name.as_str()));
        let reordered = |(name, column): (String, ArrayRef)| {
            let items = items_of(&column).expect("it has a list for each event");
            let items = arrow_select::take::take(&items, &order, None).map_err(Error::usage)?;
            Ok((name, with_items(&column, &items)))
        };
        measured.map(reordered).collect()
    }

    fn run(&self, events: &[Event], clock: &mut StageClock) -> Result<Clusters> {
        let mut clusters = Clusters::default();
        #[cfg(feature = "gpu")]
        if let Some(gpu) = &self.gpu {
            let mut batch = ferreco_topo::Batch::default();
            events.iter().try_for_each(|&event| batch.push(event))?;
            gpu.run(&batch, &mut clusters, clock)?;
            return Ok(clusters);
        }
        self.workspaces.with(|work| events.iter().try_for_each(|event| work.run(event, &mut clusters, clock)))?;
        Ok(clusters)
    }
}

/// Where each given cluster is among the measured ones, which are sorted by transverse energy.
fn as_given(clusters: &Clusters) -> UInt32Array {
    let mut order = vec![0; clusters.parent.len()];
    for of_event in (0..clusters.seed.len()).map(|event| clusters.seed.range(event)) {
        of_event.clone().for_each(|index| order[of_event.start + clusters.parent[index] as usize] = index as u32);
    }
    order.into()
}
