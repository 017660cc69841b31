//! Any damage to a CSV file of cells or of hits, and so to the neighbours that are derived from it.

#![no_main]

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::LazyLock;

use ferreco::{Geometry, Job, Kind, Settings};
use ferreco_fuzz::try_event;

const CELLS: &str = "id,x,y,z,dx,dy,dz,deta,dphi,sampling,noise
1,100,0,900,20,20,50,0,0,0,0.1\n2,120,0,900,20,20,50,0,0,0,0.1\n3,110,0,990,40,40,50,0,0,1,0.1
4,-1500,9,0,0,0,0,0.1,0.1,2,0.1\n5,-1500,-90,0,0,0,0,0.1,0.1,2,0.1\n";
const HITS: &str = "A title\nevent;id;energy;x;y;z;layer
1;1;5,5;100;0;900;0\n1;2;0,7;120;0;900;0\n1;3;2;110;0;990;1\n2;4;3;-1500;9;0;2\n2;5;1;-1500;-90;0;2\n";
const PIECES: [&str; 16] =
    ["", ",", ";", "\n", "\"", "[", "]", "-", ".", "0", "99999", "e30", "e-30", "nan", "0x", "é"];

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| tempfile::tempdir().unwrap().keep());

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u8, u8)>)| {
    let (choice, edits) = input;
    let mut files = [("cells.csv", CELLS), ("hits.csv", HITS)].map(|(name, text)| (FOLDER.join(name), Vec::from(text)));
    let text = &mut files[usize::from(choice & 1)].1;
    for (place, how) in edits {
        let start = usize::from(place) % text.len();
        text.splice(start..start + usize::from(how & 1), PIECES[usize::from(how >> 4)].bytes());
    }
    files.iter().for_each(|(path, text)| std::fs::write(path, text).unwrap());
    let (geometry, settings) = match choice & 2 {
        0 => (Geometry::at(&files[0].0), ""),
        _ => (Geometry::None, "hits = { noise = 0.1, distance_mm = 100 }"),
    };
    let settings = Settings::parse(settings).unwrap().with("preset", "generic").with("energy_unit", "GeV");
    if let Ok(algorithm) = [Kind::Topo, Kind::Pf][usize::from(choice >> 2 & 1)].build(&geometry, &settings) {
        let job = Job { threads: 1, ..Job::new([&files[1].0]) };
        let work = |events: &mut ferreco::Events| Ok(try_event(&*algorithm, &events.table.batch));
        let _ = job.for_each_batch(&algorithm.inputs(), work, |_| Ok(()), &|_, _| ControlFlow::Continue(()));
    }
});
