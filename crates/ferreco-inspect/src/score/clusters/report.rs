//! A score of clusters as JSON and as tables to read.

use ferreco_io::text::aligned;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Axis, Figures, Group, Score};
use crate::score::Spread;

/// Measured over true energy.
#[derive(Clone, Copy, Serialize)]
struct Response {
    n: u64,
    median: f64,
    /// Half the central 68.3% over the median, if that is positive.
    resolution: Option<f64>,
    mean: f64,
}

impl Response {
    fn of(less_one: &Spread) -> Option<Self> {
        let statistics = less_one.statistics()?;
        let round = |value: f64| (value * 1e4).round_ties_even() / 1e4;
        let median = round(1.0 + statistics.median);
        let resolution = (median > 0.0).then(|| round(statistics.width / median));
        Some(Self { n: statistics.n, median, resolution, mean: round(1.0 + statistics.mean) })
    }
}

impl Figures {
    fn responses(&self) -> [(&'static str, Option<Response>); 4] {
        let [raw, calibrated] = self.response.each_ref().map(Response::of);
        let [of_event, calibrated_of_event] = self.event_response.each_ref().map(Response::of);
        [
            ("response", raw),
            ("calibrated_response", calibrated),
            ("event_response", of_event),
            ("calibrated_event_response", calibrated_of_event),
        ]
    }

    /// Those that have entries.
    fn to_json(&self) -> Map<String, Value> {
        let rates = [
            ("efficiency", self.efficiency),
            ("weighted_efficiency", self.weighted_efficiency),
            ("pair_efficiency", self.pair_efficiency),
            ("split_rate", self.split_rate),
            ("merge_rate", self.merge_rate),
        ];
        let rates = rates.map(|(name, rate)| (name, (rate.of > 0).then(|| rate.to_json())));
        let shares = [("purity", &self.purity), ("completeness", &self.completeness)];
        let shares = shares.map(|(name, spread)| (name, spread.statistics().map(|statistics| json!(statistics))));
        let responses = self.responses().map(|(name, response)| (name, response.map(|response| json!(response))));
        let at = ("at", self.values.statistics().map(|values| values.median.into()));
        let all = [at].into_iter().chain(rates).chain(shares).chain(responses);
        all.filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    /// The cells of a table of particles, and of a table of events.
    fn to_cells(&self) -> [Vec<String>; 2] {
        let [own, calibrated, of_event, calibrated_of_event] = self.responses().map(|(_, response)| response);
        let dash = || "-".to_owned();
        let cells = |response: Option<Response>| {
            let resolution = response.and_then(|response| response.resolution);
            [
                response.map_or_else(dash, |response| format!("{:.3}", response.median)),
                resolution.map_or_else(dash, |resolution| format!("{:.1}%", 100.0 * resolution)),
            ]
        };
        let rates =
            [self.efficiency, self.pair_efficiency, self.split_rate, self.merge_rate].map(|rate| rate.percent());
        let shares = [&self.purity, &self.completeness]
            .map(|spread| spread.statistics().map_or_else(dash, |statistics| format!("{:.3}", statistics.mean)));
        let events = of_event.map_or(0, |response| response.n);
        [
            [&[self.efficiency.of.to_string()][..], &rates, &shares, &cells(own), &cells(calibrated)].concat(),
            [&[events.to_string()][..], &cells(of_event), &cells(calibrated_of_event)].concat(),
        ]
    }
}

const HEADS: [&[&str]; 2] = [
    &[
        "particles",
        "found",
        "pairs",
        "split",
        "merged",
        "purity",
        "completeness",
        "response",
        "resolution",
        "calibrated response",
        "calibrated resolution",
    ],
    &["events", "response", "resolution", "calibrated response", "calibrated resolution"],
];

/// A table of the particles and one of the events, without the lines and the columns that are empty.
fn tables(title: &str, lines: &[(String, &Figures)]) -> String {
    let table = |side: usize| {
        let lines = lines.iter().map(|(name, figures)| (name, std::mem::take(&mut figures.to_cells()[side])));
        let lines = Vec::from_iter(lines.filter(|(_, cells)| cells[0] != "0"));
        let shown = (0..HEADS[side].len()).filter(|&column| lines.iter().any(|(_, cells)| cells[column] != "-"));
        let line = |name: &str, cell: &dyn Fn(usize) -> String| {
            Vec::from_iter([name.to_owned()].into_iter().chain(shown.clone().map(cell)))
        };
        let head = line(title, &|column| HEADS[side][column].to_owned());
        let body = lines.iter().map(|(name, cells)| line(name, &|column| cells[column].clone()));
        if lines.is_empty() {
            String::new()
        } else {
            format!("\n{}", aligned(&Vec::from_iter([head].into_iter().chain(body))))
        }
    };
    table(0) + &table(1)
}

impl Score {
    fn bins<'a>(&self, group: &'a Group, axis: Axis) -> impl Iterator<Item = (String, &'a Figures)> {
        group.binned[axis as usize].iter().map(move |(&bin, figures)| (self.options.label(axis, bin), figures))
    }

    fn group_to_json(&self, group: &Group) -> Map<String, Value> {
        let mut report = group.all.to_json();
        for axis in Axis::ALL {
            let bins = self.bins(group, axis).map(|(label, figures)| (label, figures.to_json()));
            report.insert(format!("by_{}", axis.name()), bins.collect());
        }
        report
    }

    /// Every figure.
    pub fn to_json(&self) -> Value {
        let mut report = json!({
            "events": self.events, "skipped_events": self.skipped_events, "clusters": self.clusters,
            "options": self.options,
        });
        if self.has_hit_truth {
            report["fake_rate"] = self.fake_rate.to_json();
        }
        if let Some(column) = &self.dropped_column {
            report["missing_truth_column"] = json!(column);
        }
        self.group_to_json(&self.all).into_iter().for_each(|(name, value)| report[name] = value);
        let species = self.by_species.iter().map(|(species, group)| (species.name(), self.group_to_json(group)));
        report["by_particle"] = species.collect();
        report
    }

    /// Tables of all particles and of each species, and then of each species in the bins of these `axes`.
    pub fn to_text(&self, axes: &[Axis]) -> String {
        let skipped = format!(", leaving out {} that were skipped", self.skipped_events);
        let mut text = format!("events: {}{}\n", self.events, if self.skipped_events > 0 { &skipped } else { "" });
        text += &format!("clusters: {}", self.clusters);
        text += &match self.fake_rate.of {
            _ if !self.has_hit_truth => {
                let more = match &self.dropped_column {
                    Some(column) => format!("The events lack the column `{column}`."),
                    None => {
                        "If they are EDM4hep's digitised hits, name their simulated hits with --sim-hits.".to_owned()
                    }
                };
                format!("\nThe hits do not say which particles made them, so only events are scored.\n{more}\n")
            }
            0 => "\n".to_owned(),
            of => format!(", and {} of the {of} above {} GeV are noise\n", self.fake_rate.n, self.options.energy_min),
        };
        let species = self.by_species.iter().map(|(species, group)| (species.name().to_owned(), group));
        let has_several = self.by_species.values().all(|group| *group != self.all);
        let groups = Vec::from_iter(has_several.then(|| ("all".to_owned(), &self.all)).into_iter().chain(species));
        text += &tables("", &Vec::from_iter(groups.iter().map(|(name, group)| (name.clone(), &group.all))));
        for &axis in axes {
            let lines = groups.iter().flat_map(|(name, group)| {
                self.bins(group, axis).map(move |(label, figures)| (format!("{name}, {label}"), figures))
            });
            text += &tables(["GeV", "|eta|", "mm apart"][axis as usize], &Vec::from_iter(lines));
        }
        text
    }
}
