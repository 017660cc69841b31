//! The arguments that all three algorithms take.

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ferreco::{Algorithm, Device, Geometry, Job, Kind, Result, Settings};
use ferreco_io::text::printable;

/// The options of one algorithm. Each is short for a key of its configuration.
pub trait AlgorithmOptions: Args {
    const KIND: Kind;

    /// The keys, with the values that were given.
    fn settings(&self) -> Vec<(&'static str, Option<toml::Value>)>;

    /// The file of an earlier result to start from.
    fn earlier(&self) -> Option<PathBuf> {
        None
    }
}

/// The value of an option, if it was given.
pub fn given(option: &Option<impl Into<toml::Value> + Clone>) -> Option<toml::Value> {
    option.clone().map(Into::into)
}

/// `true`, if the switch was given.
pub fn switch(on: bool) -> Option<toml::Value> {
    on.then_some(true.into())
}

/// The options that both calorimeter algorithms take.
#[derive(Args)]
pub struct CalorimeterOptions {
    /// Cluster these collections of hits together: EDM4hep's, or lists of records
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    collections: Option<Vec<String>>,
    /// Add the columns of this table, such as a noise map, to the cell table by identifier
    #[arg(long, value_name = "FILE")]
    join: Option<Vec<String>>,
    /// Add calibrated energies, from a file that `ferreco calibrate` made with the same parameters
    #[arg(long, value_name = "FILE")]
    calibration: Option<String>,
}

impl CalorimeterOptions {
    /// An algorithm's own keys, and these.
    pub fn besides(&self, own: Vec<(&'static str, Option<toml::Value>)>) -> Vec<(&'static str, Option<toml::Value>)> {
        let calibration = vec![("calibration", given(&self.calibration))];
        [own, calibration, vec![("hits.collections", given(&self.collections)), ("cells.join", given(&self.join))]]
            .concat()
    }
}

/// The tables that these settings join to a cell table.
pub fn joined_files(settings: &Settings) -> Result<Vec<PathBuf>> {
    Ok(ferreco::cells::Config::split(settings)?.0.cells.join)
}

#[derive(Args)]
pub struct Parameters {
    /// Parameters from a TOML file, or from a result or a calibration made earlier
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Set any one parameter, as a line of the TOML file would
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    set: Vec<(String, String)>,
}

impl Parameters {
    /// These, with the keys of a command's own `options` on top.
    pub fn settings(&self, options: Vec<(&'static str, Option<toml::Value>)>) -> Result<Settings> {
        let mut settings = self.config.as_deref().map(Settings::read).transpose()?.unwrap_or_default();
        for (key, value) in &self.set {
            // A word needs no quotes.
            settings = settings.with(key, value.parse().unwrap_or_else(|_| toml::Value::from(value.as_str())));
        }
        for (key, value) in options {
            settings = value.into_iter().fold(settings, |settings, value| settings.with(key, value));
        }
        Ok(settings)
    }
}

#[derive(Args)]
pub struct Inputs<O: AlgorithmOptions> {
    /// Parquet, Arrow, ROOT (file.root:folder/tree) or CSV files, with one event or one hit in each row
    #[arg(required_unless_present = "print_config", value_name = "EVENTS")]
    files: Vec<PathBuf>,
    /// The detector: a table of cells or sensors, or a folder of CMS's binary tracker files. Calorimeter hits that
    /// carry their positions need none
    #[arg(short, long, value_name = "PATH")]
    pub geometry: Option<PathBuf>,
    #[command(flatten)]
    options: O,
    #[command(flatten)]
    parameters: Parameters,
    /// Print the whole configuration as TOML, and stop
    #[arg(long)]
    pub print_config: bool,
    /// Take only the events from A up to, but not including, B
    #[arg(long, value_name = "A..B", value_parser = range)]
    events: Option<Range<u64>>,
    /// Read one of our columns from a column with another name
    #[arg(long, value_name = "OURS=THEIRS", value_parser = pair)]
    column: Vec<(String, String)>,
    /// Give a bad event an empty row with the reason, instead of stopping
    #[arg(long)]
    skip_bad_events: bool,
    /// The most threads to use; never more than there are cores [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// Where to compute
    #[arg(long, default_value = "auto", value_parser = Device::NAMES)]
    pub device: String,
}

impl<O: AlgorithmOptions> Inputs<O> {
    /// The job, on the CPU until [`Self::algorithm`] opens the device.
    pub fn job(&self) -> Job {
        Job {
            inputs: self.files.clone(),
            earlier: self.options.earlier(),
            events: self.events.clone(),
            renames: self.column.iter().cloned().collect(),
            threads: self.threads.unwrap_or(0).into(),
            skip_bad_events: self.skip_bad_events,
            ..Job::default()
        }
    }

    pub fn settings(&self) -> Result<Settings> {
        let is_repeat =
            |&(index, (ours, _)): &(usize, &(String, String))| self.column[..index].iter().any(|pair| pair.0 == *ours);
        if let Some((_, (ours, _))) = self.column.iter().enumerate().find(is_repeat) {
            return Err(ferreco::Error::usage(format_args!("--column gives `{ours}` twice")));
        }
        Ok(self.parameters.settings(self.options.settings())?.with_renames(&self.job().renames))
    }

    pub fn algorithm(&self, job: &mut Job) -> Result<Box<dyn Algorithm>> {
        let geometry = self.geometry.clone().map_or(Geometry::None, Geometry::at);
        let settings = self.settings()?;
        job.device = Device::open(&self.device)?;
        job.prepare(O::KIND, &geometry, &settings)
    }

    /// With a geometry, this is just what a result would record.
    pub fn print_configuration(&self) -> Result<()> {
        match self.geometry {
            Some(_) => print(&self.algorithm(&mut self.job())?.description().config),
            None => print(&O::KIND.configuration(&self.settings()?)?),
        }
    }
}

/// Writes to the standard output. A reader that has stopped, such as `head`, is no fault.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(printable(text).as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(ferreco::Error::io(Path::new("stdout"), error))
        }
        _ => Ok(()),
    }
}

/// Writes a line to the standard error stream, if that is still there.
pub fn report(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable(&line.to_string()));
}

/// Reads one of these `choices` by its `name`.
pub fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let named = move |word: String| choices.into_iter().find(|&choice| name(choice) == word);
    PossibleValuesParser::new(choices.map(name)).map(move |word| named(word).expect("clap admits only these names"))
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (left, right) = text.split_once('=').ok_or("an = is missing")?;
    Ok((left.trim().to_owned(), right.trim().to_owned()))
}

pub fn range(text: &str) -> Result<Range<u64>, String> {
    let (start, end) = text.split_once("..").ok_or("expected a range such as 10..20, 10.. or ..20")?;
    let bound = |text: &str, open| if text.is_empty() { Ok(open) } else { text.parse().map_err(|e| format!("{e}")) };
    let range = bound(start, 0)?..bound(end, u64::MAX)?;
    if range.is_empty() { Err("the range holds no event".to_owned()) } else { Ok(range) }
}
