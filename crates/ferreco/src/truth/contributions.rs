//! Which particles made each hit: one for each, or lists of them with their energies as EDM4hep and ColliderML have.

use ferreco_core::Jagged;
use ferreco_io::table::{Lists, NestedLists};
use rustc_hash::FxHashMap;

use super::digitised::{self, ID, SharedCells, WITHOUT_TRUTH};
use super::{Particle, TruthOptions, check_energies, find, name, names};
use crate::cells::collections::{Collections, OF_SIMULATED, listed};
use crate::{Argument, Invalid, Result, Table};

const OWN_COLUMNS: [&str; 5] =
    ["particle", "particle_share", "contrib_particle_ids", "contrib_energies", "true_energy"];

/// A particle's index, unless the event does not list it, and the energy that it left on the scale of the input.
pub(super) type Contribution = (Option<u32>, f32);
type Named<C> = (String, C);

/// The truth of one event's hits.
pub struct Contributions {
    /// Those to each hit. A hit of noise has none. Where the events name one particle for a hit, its energy is its
    /// share of the hit, and the rest is that of particles without a name.
    pub by_hit: Jagged<Contribution>,
    /// All that was deposited in each hit's cell, in the absorber and unseen too, if the events say.
    pub true_energy: Option<Vec<f32>>,
    /// Which collections of digitised hits met simulated ones.
    pub shared_cells: SharedCells,
}

impl Contributions {
    /// Appends so many hits that no particle made.
    pub fn add_noise_hits(&mut self, count: usize) {
        (0..count).for_each(|_| self.by_hit.end_row());
        self.true_energy.iter_mut().for_each(|energies| energies.resize(self.by_hit.len(), 0.0));
    }
}

/// The truth of one collection of hits.
enum Source {
    Owners { particles: Box<Named<Lists<i64>>>, shares: Option<Box<Named<Lists<f32>>>> },
    Lists { particles: Box<Named<NestedLists<u64>>>, energies: Box<Named<NestedLists<f32>>> },
    Edm4hep(Box<Relations>),
}

/// A hit has a range of `links`, each link names a contribution, and each contribution a particle.
struct Relations {
    range: [Named<Lists<u32>>; 2],
    links: Named<Lists<u32>>,
    energies: Named<Lists<f32>>,
    particles: Named<Lists<i64>>,
}

/// The collection and the member of each column of [`Relations`], in its order. The relations have two names, the
/// second being that of podio before 0.17.
fn relation_columns(hits: &str) -> [(Vec<String>, &'static str); 5] {
    let steps = format!("{hits}Contributions");
    [
        (vec![hits.to_owned()], "contributions_begin"),
        (vec![hits.to_owned()], "contributions_end"),
        (vec![format!("_{hits}_contributions"), format!("{hits}#0")], "index"),
        (vec![steps.clone()], "energy"),
        (vec![format!("_{steps}_particle"), format!("{steps}#0")], "index"),
    ]
}

/// Whether simulated `hits` have all the columns of their truth, which a file may have dropped to save space.
pub(crate) fn has_contributions(all: &Collections, hits: &str) -> bool {
    relation_columns(hits).iter().all(|(collections, member)| collections.iter().any(|name| all.has(name, member)))
}

/// The columns that simulated `hits` refer to, but that the events lack.
fn dropped_columns(events: &Table, hits: &str) -> Vec<String> {
    if find(events, hits, OF_SIMULATED).is_none() || find(events, hits, "contrib_particle_ids").is_some() {
        return Vec::new();
    }
    let columns = relation_columns(hits).into_iter();
    let lacking = columns.filter(|(owners, member)| owners.iter().all(|owner| find(events, owner, member).is_none()));
    lacking.map(|(owners, member)| name(events, &owners[0], member)).collect()
}

/// Refuses a collection that was named for its truth, but has none.
fn check_sim_hits(events: &Table, hits: &str) -> Result<()> {
    let dropped = dropped_columns(events, hits);
    if let Some(first) = dropped.first() {
        let fault = Invalid::column(first, format_args!("not found, so `{hits}` has no truth; {WITHOUT_TRUTH}"));
        let advise = |fault: Invalid, column: &String| {
            fault.advise(&format!("if `{column}` has another name"), Argument::column(column))
        };
        return Err(events.blame(dropped.iter().fold(fault, advise)));
    }
    if Source::new(events, hits)?.is_some() {
        return Ok(());
    }
    let all = Collections::behind(events);
    let offer = listed("collections of simulated hits", &all.simulated());
    Err(events.refusal(match all.has(hits, ID) {
        true => format!("has a collection `{hits}`, but its hits are not simulated ones{offer}"),
        false => format!("has no collection of hits called `{hits}`{offer}"),
    }))
}

impl Source {
    /// None if the collection has no truth.
    fn new(events: &Table, collection: &str) -> Result<Option<Self>> {
        if let Some(particles) = find(events, collection, "contrib_particle_ids") {
            let energies = name(events, collection, "contrib_energies");
            return Ok(Some(Self::Lists {
                particles: Box::new((particles.clone(), events.nested_lists(&particles)?)),
                energies: Box::new((energies.clone(), events.nested_lists(&energies)?)),
            }));
        }
        if find(events, collection, OF_SIMULATED).is_some() {
            return Ok(Some(Self::Edm4hep(Box::new(Relations::new(events, collection)?))));
        }
        let Some(particles) = find(events, collection, "particle") else { return Ok(None) };
        let shares = find(events, collection, "particle_share");
        Ok(Some(Self::Owners {
            particles: Box::new((particles.clone(), events.lists(&particles)?)),
            shares: shares.map(|name| events.lists(&name).map(|lists| Box::new((name, lists)))).transpose()?,
        }))
    }

    /// Appends a row to `by_hit` for each hit.
    fn read(&self, row: usize, particles: &Indices, by_hit: &mut Jagged<Contribution>) -> Result<(), Invalid> {
        match self {
            Self::Owners { particles: named, shares } => {
                let (name, owners) = &**named;
                let owners = owners.row(row)?;
                let checked = |(share_name, shares): &Named<Lists<f32>>| {
                    let shares = shares.row(row)?;
                    Invalid::check_length(share_name, shares.len(), name, owners.len())?;
                    let is_share = |share| (0.0..=1.0).contains(&share);
                    Invalid::check_each(share_name, shares, is_share, "is not from 0 to 1").map(|()| shares.to_vec())
                };
                let shares = shares.as_deref().map_or_else(|| Ok(vec![1.0; owners.len()]), checked)?;
                for (hit, (&owner, share)) in owners.iter().zip(shares).enumerate() {
                    if owner != -1 {
                        by_hit.values.push((particles.of(name, hit, owner)?, share));
                        by_hit.values.extend((share < 1.0).then_some((None, 1.0 - share)));
                    }
                    by_hit.end_row();
                }
            }
            Self::Lists { particles: named, energies } => {
                let (name, ids) = &**named;
                let (energy_name, energies) = &**energies;
                let ids = ids.row(row)?;
                let energies = energies.row(row)?;
                Invalid::check_length(energy_name, energies.len(), name, ids.len())?;
                for hit in 0..ids.len() {
                    Invalid::check_length(energy_name, energies.row(hit).len(), name, ids.row(hit).len())?;
                    check_energies(energy_name, energies.row(hit))?;
                    for (&id, &energy) in ids.row(hit).iter().zip(energies.row(hit)) {
                        by_hit.values.push((particles.of(name, hit, id.cast_signed())?, energy));
                    }
                    by_hit.end_row();
                }
            }
            Self::Edm4hep(relations) => relations.read(row, particles, by_hit)?,
        }
        Ok(())
    }
}

impl Relations {
    fn new(events: &Table, hits: &str) -> Result<Self> {
        let [begin, end, links, energies, particles] = relation_columns(hits).map(|(collections, member)| {
            let found = collections.iter().find_map(|collection| find(events, collection, member));
            found.unwrap_or_else(|| name(events, &collections[0], member))
        });
        let indices = |name: String| events.lists(&name).map(|lists| (name, lists));
        Ok(Self {
            range: [indices(begin)?, indices(end)?],
            links: indices(links)?,
            energies: (energies.clone(), events.lists(&energies)?),
            particles: (particles.clone(), events.lists(&particles)?),
        })
    }

    fn read(&self, row: usize, particles: &Indices, by_hit: &mut Jagged<Contribution>) -> Result<(), Invalid> {
        let [(begin_name, begins), (end_name, ends)] = &self.range;
        let begins = begins.row(row)?;
        let ends = ends.row(row)?;
        let links = self.links.1.row(row)?;
        let energies = self.energies.1.row(row)?;
        let owners = self.particles.1.row(row)?;
        Invalid::check_length(end_name, ends.len(), begin_name, begins.len())?;
        Invalid::check_length(&self.particles.0, owners.len(), &self.energies.0, energies.len())?;
        check_energies(&self.energies.0, energies)?;
        let is_contribution = |link: u32| (link as usize) < energies.len();
        Invalid::check_each(&self.links.0, links, is_contribution, format_args!("is not in `{}`", self.energies.0))?;
        for (hit, (&begin, &end)) in begins.iter().zip(ends).enumerate() {
            let outside = || Invalid::entry(end_name, hit, end, format_args!("ends no range of `{}`", self.links.0));
            for link in links.get(begin as usize..end as usize).ok_or_else(outside)?.iter().map(|&link| link as usize) {
                // podio gives a relation that was never set a negative index.
                let index = (owners[link] >= 0).then(|| particles.of(&self.particles.0, link, owners[link]));
                by_hit.values.push((index.transpose()?.flatten(), energies[link]));
            }
            by_hit.end_row();
        }
        Ok(())
    }
}

/// Finds the particle that a hit names.
struct Indices {
    count: usize,
    by_id: Option<FxHashMap<u64, u32>>,
}

impl Indices {
    fn new(particles: &[Particle]) -> Self {
        let by_id = particles.iter().zip(0..).map(|(particle, index)| Some((particle.id?, index))).collect();
        Self { count: particles.len(), by_id }
    }

    /// An identifier may be that of a particle which was not saved, but an index must be in the list.
    fn of(&self, column: &str, entry: usize, named: i64) -> Result<Option<u32>, Invalid> {
        match &self.by_id {
            Some(by_id) => Ok(by_id.get(&named.cast_unsigned()).copied()),
            None if (0..self.count as i64).contains(&named) => Ok(Some(named as u32)),
            None => Err(Invalid::entry(column, entry, named, format_args!("is not one of {} particles", self.count))),
        }
    }
}

/// The truth of the hits in a batch of events.
pub struct ContributionColumns {
    events: Table,
    /// The column that stands for them all in errors.
    name: String,
    sources: Vec<Source>,
    /// If the hits are digitised ones, and the `sources` are of the simulated hits.
    cells: Option<digitised::Cells>,
    true_energy: Vec<Lists<f32>>,
}

/// The collections that were clustered, of which there is one without a name if none was named.
fn or_unnamed(collections: &[String]) -> Vec<&str> {
    if collections.is_empty() { vec![""] } else { collections.iter().map(String::as_str).collect() }
}

impl ContributionColumns {
    /// The event columns that are read if they are there, for the hits of these `collections`.
    pub fn inputs(collections: &[String], options: &TruthOptions) -> Vec<String> {
        let mut inputs = Vec::new();
        for hits in or_unnamed(collections).into_iter().chain(options.sim_hits.iter().map(String::as_str)) {
            let own = OWN_COLUMNS.into_iter().chain((!options.sim_hits.is_empty()).then_some(ID));
            inputs.extend(own.flat_map(|member| names(hits, member)));
            for (collections, member) in relation_columns(hits).into_iter().filter(|_| !hits.is_empty()) {
                inputs.extend(collections.iter().flat_map(|collection| names(collection, member)));
            }
        }
        inputs
    }

    /// The further columns that are read from events with `all` these collections.
    pub fn further_inputs(all: &Collections, options: &TruthOptions) -> Vec<String> {
        if options.sim_hits.is_empty() { Vec::new() } else { digitised::inputs(all) }
    }

    /// A column that the simulated hits among these `collections` need for their truth, but that the events lack.
    pub fn dropped_column(events: &Table, collections: &[String]) -> Option<String> {
        let events = events.unpacked();
        collections.iter().find_map(|hits| dropped_columns(&events, hits).into_iter().next())
    }

    /// The truth of the hits in these `collections`, unless none of them has any, or a column of it was dropped.
    pub fn new(events: &Table, collections: &[String], options: &TruthOptions) -> Result<Option<Self>> {
        let events = events.unpacked();
        let clustered = or_unnamed(collections);
        let is_digitised = !options.sim_hits.is_empty();
        options.sim_hits.iter().try_for_each(|hits| check_sim_hits(&events, hits))?;
        if !is_digitised && Self::dropped_column(&events, collections).is_some() {
            return Ok(None);
        }
        let simulated = if is_digitised { or_unnamed(&options.sim_hits) } else { clustered.clone() };
        let sources =
            simulated.iter().map(|collection| Source::new(&events, collection)).collect::<Result<Vec<_>>>()?;
        if let Some(lacking) = sources.iter().position(Option::is_none) {
            if sources.iter().all(Option::is_none) {
                return Ok(None);
            }
            let column = name(&events, simulated[lacking], OF_SIMULATED);
            return Err(
                events.blame(Invalid::column(&column, "not found, nor is `particle`, so these hits lack truth"))
            );
        }
        let sources = Vec::from_iter(sources.into_iter().flatten());
        let has_true_energy = clustered.iter().any(|collection| find(&events, collection, "true_energy").is_some());
        let true_energy = clustered.iter().filter(|_| has_true_energy);
        Ok(Some(Self {
            name: match &sources[0] {
                Source::Owners { particles, .. } => particles.0.clone(),
                Source::Lists { particles, .. } => particles.0.clone(),
                Source::Edm4hep(relations) => relations.range[0].0.clone(),
            },
            cells: is_digitised.then(|| digitised::Cells::new(&events, &clustered, &simulated)).transpose()?,
            true_energy: true_energy
                .map(|collection| events.lists(&name(&events, collection, "true_energy")))
                .collect::<Result<_>>()?,
            sources,
            events,
        }))
    }

    /// Whether they say how much energy each particle left in each cell.
    pub fn have_true_energies(&self) -> bool {
        !self.true_energy.is_empty() || self.sources.iter().all(|source| !matches!(source, Source::Owners { .. }))
    }

    /// The truth of the event in `row`, which has these `particles` and so many `hits`.
    pub fn row(&self, row: usize, particles: &[Particle], hits: usize) -> Result<Contributions> {
        self.read(row, particles, hits).map_err(|fault| self.events.blame_event(row, fault))
    }

    fn read(&self, row: usize, particles: &[Particle], hits: usize) -> Result<Contributions, Invalid> {
        fn joined<T: ferreco_io::table::Number>(columns: &[Lists<T>], row: usize) -> Result<Vec<T>, Invalid> {
            Ok(columns.iter().map(|lists| lists.row(row)).collect::<Result<Vec<_>, _>>()?.concat())
        }
        let indices = Indices::new(particles);
        let mut by_hit = Jagged::default();
        self.sources.iter().try_for_each(|source| source.read(row, &indices, &mut by_hit))?;
        let (by_hit, shared_cells) = match &self.cells {
            Some(cells) => cells.transfer(row, &by_hit, &self.name)?,
            None => (by_hit, SharedCells::default()),
        };
        Invalid::check_length(&self.name, by_hit.len(), "energy", hits)?;
        let true_energy = (!self.true_energy.is_empty()).then(|| joined(&self.true_energy, row)).transpose()?;
        if let Some(energies) = &true_energy {
            Invalid::check_length("true_energy", energies.len(), "energy", hits)?;
            // The unseen part is negative where a nucleus gives energy back.
            Invalid::check_finite("true_energy", energies)?;
        }
        Ok(Contributions { by_hit, true_energy, shared_cells })
    }
}
