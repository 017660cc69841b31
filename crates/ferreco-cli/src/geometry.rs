//! `ferreco geometry`.

use std::path::PathBuf;

use ferreco::tracks::Tables;
use ferreco::{Error, Geometry, Result, Survey};
use ferreco_io::files::Target;

use crate::common::{Parameters, given, joined_files, pair, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// A table of cells or sensors, or a folder of CMS's binary tracker files
    #[arg(value_name = "CELLS_OR_TRACKER")]
    geometry: PathBuf,
    /// Write it to this .parquet, .arrow or .root file, with the derived neighbours or connections
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Add the columns of this table, such as a noise map, by identifier
    #[arg(long, value_name = "FILE")]
    join: Option<Vec<String>>,
    /// Record this unit of the noise in the output: MeV or GeV
    #[arg(long, value_name = "UNIT")]
    energy_unit: Option<String>,
    #[command(flatten)]
    parameters: Parameters,
    /// Read one of our columns from a column with another name
    #[arg(long, value_name = "OURS=THEIRS", value_parser = pair)]
    column: Vec<(String, String)>,
    /// Replace the output if it exists
    #[arg(long)]
    force: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let options = vec![("cells.join", given(&self.join)), ("energy_unit", given(&self.energy_unit))];
        let settings = self.parameters.settings(options)?;
        let joined = joined_files(&settings)?;
        let (tables, _) = Tables::split(&settings)?;
        let named = joined.iter().chain(tables.files());
        let read = [&self.geometry].into_iter().chain(&self.parameters.config).chain(named).map(PathBuf::as_path);
        let target = self.output.as_deref().map(|path| Target::new(path, self.force, read)).transpose()?;
        target.iter().try_for_each(Target::check_table_name)?;
        let geometry = Geometry::Path(self.geometry.clone(), self.column.into_iter().collect());
        let survey = Survey::new(&geometry, &settings)?;
        print(&survey.description)?;
        let faults = survey.faults.join("\n  ");
        if let Some(target) = target {
            target.write_table([survey.into_table()])?;
        }
        if faults.is_empty() {
            Ok(())
        } else {
            Err(Error::file(&self.geometry, format_args!("has faults\n  {faults}")))
        }
    }
}
