//! A score as JSON and as a table to read.

use serde_json::{Map, Value, json};

use super::{Axis, Figures, PARAMETERS, Rate, Score, Selection, Spread, TrackType, VertexFigures};
use ferreco_io::text::aligned;

/// The lowest edge, the width and the number of the bins of a histogram of pulls.
const PULL_BINS: (f64, f64, usize) = (-5.0, 0.25, 40);
/// Each parameter with the unit that it is printed in, and the factor to that unit.
const UNITS: [(&str, f64); 5] = [("pt/%", 1e2), ("eta/1e-3", 1e3), ("phi/mrad", 1e3), ("dxy/µm", 1e4), ("dz/µm", 1e4)];
const COORDINATES: [&str; 3] = ["x", "y", "z"];

impl Rate {
    pub(super) fn to_json(self) -> Value {
        json!({"value": self.rounded(), "n": self.n, "of": self.of})
    }

    fn rounded(self) -> Option<f64> {
        self.value().map(|value| (value * 1e5).round_ties_even() / 1e5)
    }

    /// Such as "12.34%", or "-" if nothing was counted.
    pub fn percent(self) -> String {
        self.value().map_or("-".to_owned(), |value| format!("{:.2}%", 100.0 * value))
    }
}

/// Each parameter that has entries.
fn spreads_to_json(names: &[&str], spreads: &[Spread]) -> Value {
    names.iter().zip(spreads).filter_map(|(&name, spread)| Some((name, json!(spread.statistics()?)))).collect()
}

/// The same, as histograms of pulls.
fn histograms_to_json(names: &[&str], pulls: &[Spread]) -> Value {
    let (low, width, count) = PULL_BINS;
    let filled = names.iter().zip(pulls).filter(|(_, pull)| pull.statistics().is_some());
    let histogram = |pull: &Spread| json!({"low": low, "width": width, "counts": pull.histogram(low, width, count)});
    filled.map(|(&name, pull)| (name, histogram(pull))).collect()
}

/// A line with the median and width of each pull, if there are any.
fn pulls_to_text(title: &str, names: &[&str], pulls: &[Spread]) -> String {
    let pull = |(name, spread): (&&str, &Spread)| {
        spread.statistics().map(|pull| format!("{name} {:+.2} ± {:.2}", pull.median, pull.width))
    };
    let pulls = Vec::from_iter(names.iter().zip(pulls).filter_map(pull));
    if pulls.is_empty() { String::new() } else { format!("{title}: {}\n", pulls.join(", ")) }
}

impl Figures {
    fn to_json(&self, is_cms: bool) -> Map<String, Value> {
        let figures = [
            ("candidates", self.candidates.into()),
            ("efficiency", self.efficiency.to_json()),
            ("fake_rate", self.fake_rate.to_json()),
            ("duplicate_rate", self.duplicate_rate.to_json()),
            ("wrong_charge_rate", self.wrong_charge_rate.to_json()),
            ("resolution", spreads_to_json(&PARAMETERS, &self.resolution)),
            ("pull", spreads_to_json(&PARAMETERS, &self.pull)),
        ];
        let of_hits = (!is_cms).then(|| ("hit_efficiency", self.hit_efficiency.to_json()));
        figures.into_iter().chain(of_hits).map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

impl Score {
    /// Every figure.
    pub fn to_json(&self) -> Value {
        let is_cms = self.selection.is_cms();
        let mut report =
            json!({"events": self.events, "skipped_events": self.skipped_events, "selection": self.selection});
        self.all.to_json(is_cms).into_iter().for_each(|(name, value)| report[name] = value);
        report["displaced_efficiency"] = self.displaced_efficiency.to_json();
        if is_cms {
            report["linked_efficiency"] = self.linked_efficiency.to_json();
            report["linked_efficiency_with_pileup"] = self.linked_efficiency_with_pileup.to_json();
        } else {
            report["trackml_score"] = self.trackml_score.rounded().into();
        }
        report["pull_histogram"] = histograms_to_json(&PARAMETERS, &self.all.pull);
        if let Some(vertices) = &self.vertices {
            report["vertex_efficiency"] = vertices.efficiency.to_json();
            report["false_vertex_rate"] = vertices.false_rate.to_json();
            report["vertex_resolution"] = spreads_to_json(&COORDINATES, &vertices.resolution);
            report["vertex_pull"] = spreads_to_json(&COORDINATES, &vertices.pull);
            report["vertex_pull_histogram"] = histograms_to_json(&COORDINATES, &vertices.pull);
        }
        for (kind, figures) in TrackType::ALL.into_iter().zip(&self.by_type) {
            report["by_type"][kind.name()] = figures.to_json(is_cms).into();
        }
        for axis in Axis::ALL {
            for (bin, figures) in self.bins(axis) {
                for (name, value) in figures.to_json(is_cms).into_iter().filter(|(name, _)| applies(name, axis)) {
                    report[format!("{name}_by_{}", axis.name())][&bin] = value;
                }
            }
        }
        report
    }

    /// A short table of all tracks and of each type, and then one for each of `axes`.
    pub fn to_text(&self, axes: &[Axis]) -> String {
        let skipped = format!(", leaving out {} that the track finder skipped", self.skipped_events);
        let mut text = format!("events: {}{}\n\n", self.events, if self.skipped_events > 0 { &skipped } else { "" });
        let types = TrackType::ALL.map(|kind| kind.name().to_owned()).into_iter().zip(&self.by_type);
        let has_seeds =
            self.selection.is_cms() || self.by_type[TrackType::T5 as usize].candidates < self.all.candidates;
        let types = types.filter(|_| has_seeds);
        text += &self.table("type", [("all".to_owned(), &self.all)].into_iter().chain(types), true);
        for &axis in axes {
            let bins = self.bins(axis);
            text += &format!("\n{}", self.table(axis.name(), bins, applies("fake_rate", axis)));
        }
        text += &if self.selection.is_cms() { self.lines_for_cms() } else { self.lines_for_hits() };
        text += &self.line_of_biases();
        text += &pulls_to_text("pulls", &PARAMETERS, &self.all.pull);
        if self.lacks_collisions {
            text += "the vertices are not scored, because the events have no `collision_z`\n";
        }
        if let Some(VertexFigures { efficiency, false_rate, pull, .. }) = &self.vertices {
            text += &format!("vertex efficiency: {} of {} collisions\n", efficiency.percent(), efficiency.of);
            text += &format!("false vertices: {} of {}\n", false_rate.percent(), false_rate.of);
            text += &pulls_to_text("vertex pulls", &COORDINATES, pull);
        }
        text
    }

    /// The widths in the table do not show a fault that shifts all tracks, such as a wrong field.
    fn line_of_biases(&self) -> String {
        let bias = |(&(name, scale), spread): (&(&str, f64), &Spread)| {
            spread.statistics().map(|all| format!("{name} {:+.2}", all.median * scale))
        };
        let biases = Vec::from_iter(UNITS.iter().zip(&self.all.resolution).filter_map(bias));
        if biases.is_empty() { String::new() } else { format!("median of measured - true: {}\n", biases.join(", ")) }
    }

    fn lines_for_cms(&self) -> String {
        let [signal, all] = [self.linked_efficiency, self.linked_efficiency_with_pileup].map(Rate::percent);
        let Selection { pt_min, eta_max, .. } = self.selection;
        format!("\ncounted: pT > {pt_min} GeV, |eta| < {eta_max}\n")
            + &format!("linked efficiency (|eta| < 2.4, bare seeds aside): {signal}; with pile-up: {all}\n")
    }

    fn lines_for_hits(&self) -> String {
        let Selection { pt_min, eta_max, hits_min, radius_max, .. } = self.selection;
        let displaced = self.displaced_efficiency;
        let trackml = self.trackml_score.rounded();
        let trackml = trackml.map_or("none, since no hit has a `hit_weight`".to_owned(), |score| score.to_string());
        let mut text =
            format!("\ncounted: pT > {pt_min} GeV, |eta| < {eta_max}, particles with {hits_min} hits or more\n");
        text += &format!("hit efficiency: {}\n", self.all.hit_efficiency.percent());
        text += &format!(
            "displaced efficiency (made beyond {radius_max} cm): {} of {}\n",
            displaced.percent(),
            displaced.of
        );
        text += &format!("TrackML score: {trackml}\n");
        if self.lacks_field {
            text += "no field is recorded or stated, so true parameters that depend on it are left out\n";
        }
        text
    }

    fn table<'a>(&self, title: &str, rows: impl Iterator<Item = (String, &'a Figures)>, has_fakes: bool) -> String {
        let measured: Vec<_> = (0..UNITS.len()).filter(|&i| self.all.resolution[i].statistics().is_some()).collect();
        let heads = [title, "tracks", "particles", "efficiency", "fakes", "duplicates"].map(str::to_owned).into_iter();
        let heads = heads.chain(measured.iter().map(|&i| format!("σ {}", UNITS[i].0))).collect();
        let line = |(name, figures): (String, &Figures)| {
            let fakes = if has_fakes { figures.fake_rate } else { Rate::default() };
            let counts = [figures.candidates, figures.efficiency.of].map(|count| count.to_string());
            let rates = [figures.efficiency, fakes, figures.duplicate_rate].map(Rate::percent);
            let widths = measured.iter().map(|&i| {
                let statistics = figures.resolution[i].statistics();
                statistics.map_or("-".to_owned(), |all| ((all.width * UNITS[i].1) as f32).to_string())
            });
            [name].into_iter().chain(counts).chain(rates).chain(widths).collect()
        };
        aligned(&[heads].into_iter().chain(rows.map(line)).collect::<Vec<_>>())
    }
}

/// A fake has no particle, and so no place on the particles' axes.
fn applies(figure: &str, axis: Axis) -> bool {
    figure != "fake_rate" || matches!(axis, Axis::Pt | Axis::Eta)
}
