//! `ferreco demo`.

mod folder;

use std::path::PathBuf;
use std::time::Instant;

use ferreco::{Geometry, Job, Kind, Progress, Result, Settings};
use ferreco_inspect::score::{Cuts, Rate, score_files};
use ferreco_inspect::show::page_from_files;
use ferreco_sim::Conditions;
use folder::Folder;

use crate::common::print;
use crate::progress::with_progress;
use crate::run::describe;
use crate::simulate::{command, geometry_name, simulation};

const EVENTS: u64 = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the events, the results and the pages
    #[arg(short, long, value_name = "DIR", default_value = "ferreco-demo")]
    output: PathBuf,
}

/// The events, the geometry, the result and the page.
fn file_names(kind: Kind) -> [String; 4] {
    let name = kind.name();
    let geometry = geometry_name(kind);
    [
        format!("{name}-events.parquet"),
        format!("{name}-{geometry}.parquet"),
        format!("{name}.parquet"),
        format!("{name}.html"),
    ]
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut folder = Folder::claim(&self.output, Kind::ALL.map(file_names).as_flattened())?;
        print(&format!("Simulated events in the built-in detector, at pile-up {}:\n", Conditions::default().pileup))?;
        for kind in Kind::ALL {
            print(&with_progress(|progress| self.demonstrate(kind, &mut folder, progress))?)?;
        }
        Ok(())
    }

    fn demonstrate(&self, kind: Kind, folder: &mut Folder, progress: Progress) -> Result<String> {
        let names = file_names(kind);
        let simulation = simulation(kind, true, Conditions::default())?;
        let [events, geometry, result, page] = names.each_ref().map(|name| self.output.join(name));
        folder.write(&names[0], |target| simulation.write_events(EVENTS, target, progress))?;
        folder.write(&names[1], |target| target.write_table([simulation.geometry()]))?;

        let start = Instant::now();
        let job = Job::new([&events]);
        let detector = Geometry::at(&geometry);
        let (settings, option) = match kind {
            Kind::Tracks => (Settings::default().with("keep", vec!["vertices"]), " --keep vertices"),
            _ => (Settings::default(), ""),
        };
        let algorithm = kind.build(&detector, &settings)?;
        let summary = folder.write(&names[2], |target| job.run(&*algorithm, target, progress))?;
        let mut report = format!("\n{}{option}\n", command(kind, &simulation, [&events, &geometry, &result]));
        report += &format!("  {} in {:.0?}\n", describe(&summary), start.elapsed());
        if kind == Kind::Tracks {
            let all = score_files(&job, &result, &Cuts::default(), None, progress)?.all;
            let [found, fakes, duplicates] = [all.efficiency, all.fake_rate, all.duplicate_rate].map(Rate::percent);
            report += &format!("  against the truth: efficiency {found}, fakes {fakes}, duplicates {duplicates}\n");
        }
        folder.write(&names[3], |target| target.write_text(&page_from_files(&job, &result, None, Some(&detector))?))?;
        Ok(report + &format!("  to see the first event, open {} in a browser\n", page.display()))
    }
}
